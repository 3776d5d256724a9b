"""An XAB study's trials, from a table or from a campaign's released clips."""

import random
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from django.db.models import QuerySet

from collector.corpus.models import Clip
from collector.errors import InputError
from collector.speech.text.normalisation import normalise_text
from collector.studies.models import Comparison, Recording, Study
from collector.studies.speaker_regions import SpeakerRegions
from collector.tables.manifests import ALIASES as MANIFEST_ALIASES
from collector.tables.reading import Row, TableError, normalise_key, read_table
from prompts.models import Campaign
from review.studies import material
from review.studies.uploads import (
    RowErrors,
    SourceResolver,
    Upload,
    fold_name,
    get_released_clips,
    parse_gender,
    parse_text,
)

SIDES = ("x", "a", "b")
MAX_COMPARISONS = 200
MAX_TEXT_LENGTH = 1000
MAX_CANDIDATES_PER_REGION = 12


class _Reading(NamedTuple):
    clip: UUID
    speaker: UUID
    gender: str


def _shares_gender(x: str, *candidates: str) -> bool:
    """Return whether gender `x` is among `candidates`, which confounds voice with accent."""
    return bool(x) and x in candidates


def _has_same_origin(first: Recording, second: Recording) -> bool:
    return first.name == second.name or (bool(first.region) and first.region == second.region)


def _save_comparisons(batch: material.RecordingBatch, comparisons: list[Comparison]) -> int:
    previous = batch.study.recordings.filter(is_origin_reference=True).first()
    reference = comparisons[0].x
    reference.is_origin_reference = True
    with material.replace_recordings(batch, [Recording.Use.SENTENCE]):
        if previous and not _has_same_origin(previous, reference):
            Study.objects.filter(pk=batch.study.pk).update(accepted_origins="")
        return len(Comparison.objects.bulk_create(comparisons))


def import_comparisons(study: Study, upload: Upload, *, allow_same_gender: bool = False) -> int:
    """Replace the trials of `study` with those in `upload`, and return the trial count."""
    table = upload.read_table(
        default_name="trials",
        required=(*SIDES, "system_a", "system_b"),
        optional=("text", *(f"gender_{side}" for side in SIDES)),
        aliases={f"gender_{side}": (f"{side}_gender",) for side in SIDES},
    )
    if len(table) > MAX_COMPARISONS:
        raise TableError(f"{table.name} has {len(table)} trials. The limit is {MAX_COMPARISONS}.")
    resolver = SourceResolver(upload, (row[side] for row in table for side in SIDES))
    genders = _read_manifest_genders(upload)
    batch, errors, comparisons = material.RecordingBatch(study), RowErrors(table), []
    systems: dict[str, str] = {}

    def add_recording(row: Row, side: str) -> Recording:
        source = resolver.resolve_cell(row[side])
        recording = batch.add_recording(source, Recording.Use.SENTENCE, row[side])
        recording.gender = (
            parse_gender(row[f"gender_{side}"]) or recording.gender or genders.get(source, "")
        )
        return recording

    def parse_system(row: Row, column: str) -> str:
        name = parse_text(row, column, max_length=200, required=True)
        return systems.setdefault(fold_name(name).rstrip("."), name)

    for row in table:
        with errors.catch_errors(row):
            x, a, b = (add_recording(row, side) for side in SIDES)
            if x is a or x is b or a is b:
                raise TableError(
                    "x, a and b must differ. Attention checks are added automatically."
                )
            if _shares_gender(x.gender, a.gender, b.gender) and not allow_same_gender:
                raise TableError(f"x and a candidate are both {x.gender}.")
            system_a, system_b = parse_system(row, "system_a"), parse_system(row, "system_b")
            if system_a == system_b:
                raise TableError(f"both candidates are from “{system_a}”.")
            text = parse_text(row, "text", max_length=MAX_TEXT_LENGTH, required=study.show_text)
            comparisons.append(
                Comparison(
                    study=study, x=x, a=a, b=b, text=text, system_a=system_a, system_b=system_b
                )
            )
    errors.raise_if_any()
    return _save_comparisons(batch, comparisons)


def _read_manifest_genders(upload: Upload) -> dict[Path | Clip, str]:
    """Return the gender of each file that a dataset manifest in `upload` lists."""
    genders: dict[Path | Clip, str] = {}
    for manifest in upload.tables:
        if normalise_key(manifest.stem) != "manifest":
            continue
        with suppress(TableError):
            rows = read_table(manifest, required=("file", "gender"), aliases=MANIFEST_ALIASES)
            for row in rows:
                with suppress(TableError):
                    genders[upload.resolve_file(row["file"], manifest.parent)] = parse_gender(
                        row["gender"]
                    )
    return genders


def _get_regions_by_speaker(campaign: Campaign) -> dict[object, str]:
    regions = SpeakerRegions(campaign)
    contributors = campaign.contributors.filter(
        pk__in=_get_clean_released_clips(campaign).values("contributor")
    )
    contributors = contributors.only("campaign", "published_region", "dialect")
    return {
        contributor.pk: regions.get_released_region(contributor) for contributor in contributors
    }


def _get_clean_released_clips(campaign: Campaign) -> QuerySet[Clip]:
    return get_released_clips().filter(campaign=campaign, state=Clip.State.CLEAN)


def count_speakers_by_region(campaign: Campaign) -> list[tuple[str, int]]:
    """Return each region of the campaign's released clips, with its speaker count."""
    return sorted(Counter(filter(None, _get_regions_by_speaker(campaign).values())).items())


def draw_comparisons(
    study: Study, campaign: Campaign, regions: tuple[str, str, str], count: int
) -> int:
    """Sample up to `count` sentences, each read by speakers from the three `regions`."""
    if regions[1] == regions[2]:
        raise InputError(f"Both candidates are from {regions[1]}. Their regions must differ.")
    speaker_regions = _get_regions_by_speaker(campaign)
    readings: dict[str, dict[str, list[_Reading]]] = defaultdict(lambda: defaultdict(list))
    rows = _get_clean_released_clips(campaign).order_by("pk")
    for pk, text, speaker, gender in rows.values_list(
        "pk", "reference", "contributor_id", "contributor__gender"
    ):
        if speaker_regions.get(speaker) in regions and len(text) <= MAX_TEXT_LENGTH:
            reading = _Reading(pk, speaker, parse_gender(gender))
            readings[normalise_text(text)][speaker_regions[speaker]].append(reading)
    rng = random.Random()
    sentences = rng.sample(list(readings.values()), len(readings))
    triples = list(
        islice(filter(None, (_select_triple(each, regions, rng) for each in sentences)), count)
    )
    if not triples:
        raise InputError(
            "No sentence was read by three speakers from these regions, with the reference of "
            "another gender than the candidates."
        )
    clips = get_released_clips().in_bulk([pk for triple in triples for pk in triple])
    batch, comparisons = material.RecordingBatch(study), []
    for triple in triples:
        x, a, b = (batch.add_recording(clips[pk], Recording.Use.SENTENCE, str(pk)) for pk in triple)
        text, (_, system_a, system_b) = clips[triple[0]].reference, regions
        comparisons.append(
            Comparison(study=study, x=x, a=a, b=b, text=text, system_a=system_a, system_b=system_b)
        )
    return _save_comparisons(batch, comparisons)


def _select_triple(
    by_region: dict[str, list[_Reading]], regions: tuple[str, str, str], rng: random.Random
) -> tuple[UUID, UUID, UUID] | None:
    pools = [by_region[region] for region in regions]
    for x, a, b in product(
        *(rng.sample(pool, min(len(pool), MAX_CANDIDATES_PER_REGION)) for pool in pools)
    ):
        if len({x.speaker, a.speaker, b.speaker}) == 3 and not _shares_gender(
            x.gender, a.gender, b.gender
        ):
            return x.clip, a.clip, b.clip
    return None
