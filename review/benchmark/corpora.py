"""Loading a benchmark corpus from a release on this site or from a dataset on disk."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from django.urls.converters import UUIDConverter
from more_itertools import chunked

from collector.corpus.models import Clip
from collector.errors import InputError
from collector.speech.audio.decoding import Audio, AudioError, decode_audio
from collector.speech.text.normalisation import Language
from collector.tables.datasets import Dataset, Recording
from prompts.models import Campaign
from prompts.postcodes import has_numeric_postcodes, restore_postcode
from review.benchmark.analysis.inputs import TEXT_COLUMNS, BenchmarkClip, Corpus, Location
from review.benchmark.cache import compute_digest
from review.benchmark.locations import LOCALITIES_NOTE, PUBLISHED_REGIONS_NOTE, RegionLocator
from review.benchmark.models import filter_entries
from review.releases.models import Entry, Release
from review.releases.retraction import get_removed_clip_ids

MAX_CLIP_SECONDS = 600
_TEXTLESS_LABEL = "Clips left out because they have no {}"
UUID_PATTERN = re.compile(UUIDConverter.regex)


@dataclass(frozen=True)
class DatasetScan:
    """A dataset's corpus, its audio digests by clip id, and the ids of this site's clips."""

    corpus: Corpus
    digests: dict[str, str]
    site_clip_ids: set[str]


def load_release_corpus(release: Release, split: str, against: str = "reference") -> Corpus:
    locator = RegionLocator(release.campaign)
    locations = locator.locate_published_regions()
    entries, column = filter_entries(release, split), TEXT_COLUMNS[against]
    clips = [
        _build_clip(entry, str(entry.clip_id), text, entry.duration, locations.get(entry.region))
        for entry in entries.iterator()
        if (text := getattr(entry, column))
    ]
    corpus = _build_corpus(release.about, str(release), get_release_language(release), clips)
    if textless_count := entries.count() - len(clips):
        caveat = f"{_TEXTLESS_LABEL.format(column)}: {textless_count:,}."
        corpus = replace(corpus, caveats=[*corpus.caveats, caveat])
    return replace(
        corpus, split=split, against=against, areas=locator.areas, locations=PUBLISHED_REGIONS_NOTE
    )


def get_release_language(release: Release) -> Language:
    """Return the language frozen in `release`, unaffected by later edits of spellings."""
    return Language(release.about["recogniser_language"], release.about["spellings"])


def get_dataset_language(dataset: Dataset, code: str, campaign: Campaign | None) -> Language:
    """Return the language `code`, or the dataset's; spellings default to `campaign`'s."""
    about = dataset.about
    fallback = campaign.speech_language if campaign else None
    code = (
        code or about.get("recogniser_language") or (fallback and fallback.code) or dataset.language
    )
    if not code:
        raise InputError(f"{dataset.root} does not specify a language. Pass --language.")
    return Language(code, about.get("spellings", fallback.spellings if fallback else ()))


def decode_recording(recording: Recording) -> Audio:
    return decode_audio(recording.audio, max_seconds=MAX_CLIP_SECONDS)


def scan_dataset(
    dataset: Dataset,
    language: Language,
    campaign: Campaign | None,
    *,
    against: str,
    published_regions: bool,
    progress: Callable[[Iterable[Recording]], Iterable[Recording]],
    warn: Callable[[str], None],
) -> DatasetScan:
    """Read `dataset` in one pass. Skip and count unreadable rows, and pass them to `warn`."""
    problems: list[str] = []

    def skip_row(problem: str) -> None:
        problems.append(problem)
        warn(f"Left out: {problem}")

    withdrawn = set(get_removed_clip_ids())
    column = TEXT_COLUMNS[against]
    clips, digests, withdrawn_count, textless_count = [], {}, 0, 0
    for recording in progress(dataset.iterate_recordings(skip_row)):
        if recording.id in withdrawn:
            withdrawn_count += 1
            continue
        if not (text := getattr(recording, column)):
            textless_count += 1
            continue
        try:
            duration = decode_recording(recording).duration
        except AudioError as error:
            skip_row(f"{recording.where}: {error.detail}")
            continue
        digests[recording.id] = compute_digest(recording.audio)
        clips.append(_build_clip(recording, recording.id, text, duration))
    if textless_count and not clips:
        raise InputError(
            f"--against {against} needs the column {column}, which no clip of {dataset.root} has."
        )

    corpus = _build_corpus(dataset.about, dataset.root.resolve().name, language, clips)
    prefixes = _get_site_prefixes(list(digests))
    if prefixes and len(prefixes) == len(clips):
        locator = RegionLocator(Campaign.objects.get(clips=UUID(next(iter(prefixes)))))
        by_label = locator.locate_published_regions()
        locations = {
            clip.id: by_label.get(clip.region)
            if published_regions
            else locator.locate_prefix(prefixes[clip.id])
            for clip in clips
        }
        description = PUBLISHED_REGIONS_NOTE if published_regions else LOCALITIES_NOTE
        corpus = replace(corpus, areas=locator.areas, locations=description)
    else:
        corpus, by_region = _locate_external_regions(corpus, dataset.about, campaign)
        locations = {clip.id: by_region.get(clip.region) for clip in clips}
    unlocated_count = sum(bool(clip.region) and not locations[clip.id] for clip in clips)
    counts = {
        "Clips left out because they could not be read": len(problems),
        "Clips left out because they were withdrawn after this copy was made": withdrawn_count,
        _TEXTLESS_LABEL.format(column): textless_count,
        "Clips left out of the regional analysis because their region is unknown": unlocated_count,
    }
    caveats = [f"{label}: {count:,}." for label, count in counts.items() if count]
    clips = [replace(clip, location=locations[clip.id]) for clip in clips]
    corpus = replace(
        corpus,
        split=dataset.split,
        against=against,
        clips=clips,
        caveats=[*corpus.caveats, *caveats],
    )
    return DatasetScan(corpus, digests, set(prefixes))


def _build_clip(
    source: Entry | Recording,
    clip_id: str,
    text: str,
    duration: float,
    location: Location | None = None,
) -> BenchmarkClip:
    fields = {name: getattr(source, name) for name in ("speaker", "prompt", "tier", "region")}
    is_clean = source.configuration == "clean"
    return BenchmarkClip(clip_id, text, duration, clean=is_clean, location=location, **fields)


def _build_corpus(
    about: Mapping[str, Any], name: str, language: Language, clips: Sequence[BenchmarkClip]
) -> Corpus:
    caveats = []
    if undecided := about.get("left_out", {}).get("undecided"):
        caveats.append(
            f"Clips that still waited for review when this release was made: {undecided:,}. Hard "
            "clips wait longest, so these figures probably flatter every model."
        )
    return Corpus(
        name=about.get("name", name),
        version=about.get("version", ""),
        language=language,
        clips=clips,
        country=about.get("country", ""),
        panel=about.get("panel", ()),
        licence=about.get("licence", ""),
        caveats=caveats,
    )


def _get_site_prefixes(ids: list[str]) -> dict[str, str]:
    """Map each of `ids` that is a clip on this site to its contributor's postcode prefix."""
    prefixes: dict[str, str] = {}
    for page in chunked(filter(UUID_PATTERN.fullmatch, ids), 500):
        rows = Clip.objects.filter(pk__in=page).values_list("pk", "contributor__prefix")
        prefixes |= {str(pk): prefix for pk, prefix in rows}
    return prefixes


def _locate_external_regions(
    corpus: Corpus, about: Mapping[str, Any], campaign: Campaign | None
) -> tuple[Corpus, Mapping[str, Location | None]]:
    if "regions" in about:
        description = "Contributors are placed by the regions that the release publishes."
        return replace(corpus, locations=description), {
            region: Location(entry.get("area", ""), entry["lat"], entry["lon"])
            for region, entry in about["regions"].items()
            if "lat" in entry
        }
    regions = {clip.region for clip in corpus.clips} - {""}
    if campaign:
        locator = RegionLocator(campaign)
        is_numeric = has_numeric_postcodes(campaign, regions)
        found: dict[str, Location | None] = {}
        for region in regions:
            with suppress(InputError):  # an ambiguous region is reported as unknown
                code = restore_postcode(campaign, region, is_numeric_column=is_numeric)
                found[region] = locator.locate_prefix(code.upper())
        if any(found.values()):
            description = (
                f"Regions are read as postcode prefixes in {locator.country}. "
                "Positions: GeoNames, CC BY 4.0."
            )
            located = replace(
                corpus, country=locator.country, areas=locator.areas, locations=description
            )
            return located, found
    description = "Each of the dataset's regions is taken as an area, with no place on a map."
    return replace(corpus, locations=description), {region: Location(region) for region in regions}
