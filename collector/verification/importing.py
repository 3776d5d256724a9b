"""Import of audio files into a campaign."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from django.db.models import QuerySet

from collector.corpus import intake
from collector.corpus.decisions import append_decision
from collector.corpus.import_keys import compute_file_key, compute_prompt_key
from collector.corpus.models import Clip, Contributor, Decision, Removal
from collector.corpus.rejections import filter_sensitive_rejections
from collector.errors import InputError
from collector.parallel import map_in_threads
from collector.speech.audio.decoding import read_audio_bytes
from collector.tables.datasets import Recording, is_dataset, open_dataset
from collector.tables.manifests import read_manifest
from collector.verification.prompt_matching import PromptMatcher
from collector.verification.submission import submit_clip
from collector.web.tokens import generate_token, hash_token
from prompts.models import Campaign
from prompts.places import parse_locality
from prompts.postcodes import restore_postcode

ProblemCallback = Callable[[str], None]

WITHDRAWN_MESSAGE = "Its contributor has withdrawn it, or staff have erased it."
REJECTED_MESSAGE = "It was rejected here for abuse or personal information."


@dataclass
class ImportCounts:
    added: int = 0
    duplicates: int = 0


@dataclass(frozen=True)
class ImportSource:
    """An opened manifest or dataset. `regions` are the distinct values under `region_heading`."""

    row_count: int
    recordings: Iterable[Recording]
    regions: set[str]
    region_heading: str = ""
    encoding_notice: str = ""


def open_source(path: Path, report: ProblemCallback, encoding: str = "") -> ImportSource:
    """Open the manifest or dataset at `path`, and pass each invalid row to `report`."""
    if is_dataset(path):
        if encoding:
            raise InputError(f"--encoding applies to a CSV or TSV manifest, not to {path.name}.")
        dataset = open_dataset(path)
        recordings = dataset.iterate_recordings(on_problem=report)
        return ImportSource(dataset.count_rows(), recordings, dataset.list_regions())
    manifest = read_manifest(path, encoding=encoding)
    for problem in manifest.problems:
        report(str(problem))
    table = manifest.table
    return ImportSource(
        len(manifest.rows),
        (
            Recording(
                row.name,
                row.audio,
                row.text,
                row.speaker,
                row.region,
                row.tier,
                standard_text=row.standard_text,
                kind=row.kind,
                variants=row.variants,
                where=f"line {row.line}",
            )
            for row in manifest.rows
        ),
        {row["region"] for row in table},
        table.header[table.columns["region"]] if "region" in table.columns else "",
        table.encoding_notice,
    )


def import_recordings(
    campaign: Campaign,
    rows: Iterable[Recording],
    *,
    trusted: bool,
    include_withdrawn: bool = False,
    numeric_postcodes: bool = False,
    report: ProblemCallback,
) -> ImportCounts:
    """Add the `rows` that `campaign` does not have, and pass each unusable row to `report`."""
    counts = ImportCounts()
    prompts = PromptMatcher(campaign)
    exclusions = _load_exclusions(campaign, include_withdrawn=include_withdrawn)
    for row, decoded in map_in_threads(_decode_row, rows):
        try:
            if isinstance(decoded, InputError):
                raise decoded
            region = restore_postcode(campaign, row.region, is_numeric_column=numeric_postcodes)
            row = replace(row, region=region)
            if _add_clip(campaign, row, decoded, prompts, exclusions, trusted=trusted):
                counts.added += 1
            else:
                counts.duplicates += 1
        except InputError as error:
            report(f"{row.where}: {row.id}: {error.detail}")
    return counts


def _load_exclusions(campaign: Campaign, *, include_withdrawn: bool) -> dict[str, str]:
    """Map each clip id, fingerprint and import key excluded from `campaign` to the reason.

    The id matches a release row, the fingerprint the original file, and the import key a
    re-encoded file. With `include_withdrawn`, withdrawn clips are not excluded.
    """
    rejected = filter_sensitive_rejections(campaign.clips.all())
    sources: list[tuple[QuerySet[Any], str]] = [(rejected, REJECTED_MESSAGE)]
    if not include_withdrawn:
        sources.append((Removal.objects.all(), WITHDRAWN_MESSAGE))
    return {
        str(identifier): message
        for rows, message in sources
        for identifiers in rows.values_list("pk", "fingerprint", "import_key")
        for identifier in identifiers
        if identifier
    }


def _decode_row(row: Recording) -> tuple[Recording, intake.Recording | InputError]:
    try:
        return row, intake.decode_upload(read_audio_bytes(row.audio))
    except InputError as error:
        return row, error


def _add_clip(
    campaign: Campaign,
    row: Recording,
    recording: intake.Recording,
    prompts: PromptMatcher,
    exclusions: dict[str, str],
    *,
    trusted: bool,
) -> bool:
    spec, prompt = prompts.match_row(row, trusted=trusted)
    prompt_text = spec.text
    # Each recording without a speaker gets its own contributor.
    speaker = (row.speaker or f"unnamed-{recording.upload_sha256[:16]}")[:200]
    same_audio = Clip.objects.filter(upload_sha256=recording.upload_sha256)
    existing = same_audio.values_list("campaign_id", "contributor__imported_as", "prompt_text")
    if (campaign.pk, speaker, prompt_text) in existing:
        return False
    file_key = compute_file_key(speaker=row.speaker, file_name=row.id, text=row.text)
    prompt_key = compute_prompt_key(speaker=speaker, prompt_text=prompt_text)
    for identifier in (row.id, recording.fingerprint, file_key, prompt_key):
        if identifier in exclusions:
            raise InputError(exclusions[identifier])
    with intake.store_clip(
        recording,
        contributor=_get_or_create_contributor(campaign, speaker, row),
        prompt_text=prompt_text,
        prompt=prompt,
        spec=spec,
        tier=row.tier or (prompt.tier.level if prompt else None),
    ) as clip:
        clip.import_key = file_key
        clip.save(update_fields=["import_key"])
        if trusted:
            append_decision(
                clip,
                outcome=row.configuration,
                reference=row.text if row.prompt else spec.text,
                standard_text=row.standard_text,
                source=Decision.Source.IMPORT,
            )
        else:
            submit_clip(clip, player_waits=False)
    return True


def _get_or_create_contributor(campaign: Campaign, speaker: str, row: Recording) -> Contributor:
    try:
        prefix, dialect = parse_locality(campaign, row.region), row.dialect
    except InputError:
        if any(character.isdigit() for character in row.region):
            raise
        # A place's name, as in a release. A placeholder such as "-" or "?" is no name.
        place_name = row.region if any(map(str.isalpha, row.region)) else ""
        prefix, dialect = "", row.dialect or place_name
    contributor, _ = Contributor.objects.exclude(imported_as="").get_or_create(
        campaign=campaign,
        imported_as=speaker,
        defaults={"token_hash": hash_token(generate_token())},
    )
    details = {
        "prefix": prefix,
        "dialect": dialect[:80],
        "age_band": row.age_band[:12],
        "gender": _parse_gender(row.gender),
    }
    # A table may give a speaker's details on any one of their rows.
    if updates := {
        name: value for name, value in details.items() if value and not getattr(contributor, name)
    }:
        Contributor.objects.filter(pk=contributor.pk).update(**updates)
    return contributor


def _parse_gender(value: str) -> str:
    """Map a `value` such as `female_feminine`, `F` or `woman` to a stored gender, or ""."""
    return {"f": "female", "w": "female", "m": "male", "o": "other"}.get(value[:1].lower(), "")
