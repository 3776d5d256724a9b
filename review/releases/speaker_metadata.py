"""Speaker pseudonyms, and the details that a release publishes about each speaker."""

import secrets
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from more_itertools import chunked

from collector.corpus.anonymity import ANONYMITY_THRESHOLD
from collector.corpus.detail_changes import DECLARED_FIELDS
from collector.corpus.published_regions import assign_regions, locate_regions
from collector.corpus.region_hierarchy import RegionHierarchy
from prompts.models import Campaign
from review.releases.answers import encode_public_answers, list_public_questions
from review.releases.entries import PAGE_SIZE
from review.releases.models import Entry, Release, Speaker
from review.releases.suppression import suppress_rare_values

DETAIL_FIELDS = ("region", "answers", *DECLARED_FIELDS)


@dataclass(frozen=True)
class SpeakerMetadata:
    """The published `details` by contributor id, and the `positions` by region label."""

    details: dict[UUID, dict[str, str]]
    positions: dict[str, dict[str, Any]]
    questions: list[dict[str, str]]
    source_rows: dict[UUID, Any]  # private: the contributors' values when `details` was computed


def assign_speaker_names(campaign: Campaign, contributors: Collection[UUID]) -> dict[UUID, str]:
    """Return pseudonyms by contributor id, creating any that `contributors` lack."""
    pairs = Speaker.objects.filter(contributor__campaign=campaign).values_list("pk", "name")
    existing_ids = {pk for pk, _ in pairs.iterator()}
    for page in chunked((pk for pk in contributors if pk not in existing_ids), PAGE_SIZE):
        speakers = [Speaker(pk=pk, name=_generate_name()) for pk in page]
        Speaker.objects.bulk_create(speakers, ignore_conflicts=True)
    return dict(pairs.iterator())


def _generate_name() -> str:
    # The prefix stops type inference from parsing a name such as "12e345" as a number.
    return "s" + secrets.token_hex(7)


def build_speaker_metadata(
    campaign: Campaign, contributors: Collection[UUID], previous: Release | None
) -> SpeakerMetadata:
    """Return the publishable details of `contributors`, with frequencies counted among them only.

    A published region is used once `ANONYMITY_THRESHOLD` of them have it, because the rest of its
    batch may not be in the release. Until then the label comes from `previous`.
    """
    hierarchy = RegionHierarchy(campaign)
    assign_regions(campaign, hierarchy)
    rows = _deduplicate_values(_iterate_details(campaign, contributors))
    published = {
        name: suppress_rare_values({pk: row[name] for pk, row in rows.items()})
        for name in DECLARED_FIELDS
    }
    questions = list_public_questions(campaign)
    answers = {pk: row["answers"] for pk, row in rows.items()}
    published["answers"] = encode_public_answers(questions, answers)
    labels = {pk: row["published_region__label"] for pk, row in rows.items()}
    counts = Counter(labels.values())
    rare_labels = [label for label, count in counts.items() if count < ANONYMITY_THRESHOLD]
    released = Entry.objects.filter(clip__contributor__published_region__label__in=rare_labels)
    pairs = released.filter(release=previous).values_list("clip__contributor", "region")
    released_regions = dict(pairs.distinct()) if previous else {}
    published["region"] = {
        pk: label if counts[label] >= ANONYMITY_THRESHOLD else released_regions.get(pk, "")
        for pk, label in labels.items()
        if label
    }
    details = ((pk, {name: published[name].get(pk, "") for name in DETAIL_FIELDS}) for pk in rows)
    return SpeakerMetadata(
        details=_deduplicate_values(details),
        positions=get_positions(campaign, hierarchy),
        questions=questions,
        source_rows=rows,
    )


def _deduplicate_values[Value](pairs: Iterable[tuple[UUID, Value]]) -> dict[UUID, Value]:
    """Build a dict from `pairs`, interning equal values: most contributors' rows are equal."""
    instances: dict[str, Value] = {}
    return {pk: instances.setdefault(repr(value), value) for pk, value in pairs}


def has_outdated_details(campaign: Campaign, metadata: SpeakerMetadata) -> bool:
    """Return whether a contributor has removed or replaced a value published in `metadata`."""
    return any(
        value and row[column] != metadata.source_rows[pk][column]
        for pk, row in _iterate_details(campaign, metadata.details)
        for name, value in metadata.details[pk].items()
        for column in ["prefix" if name == "region" else name]
    )


def _iterate_details(campaign: Campaign, ids: Collection[UUID]) -> Iterator[tuple[UUID, Any]]:
    rows = campaign.contributors.values(
        "id", "prefix", "published_region__label", "answers", *DECLARED_FIELDS
    )
    return ((row.pop("id"), row) for row in rows.iterator() if row["id"] in ids)


def get_positions(campaign: Campaign, hierarchy: RegionHierarchy) -> dict[str, dict[str, Any]]:
    """Return coordinates and dialect area by published region, in the `release.json` format."""
    positions: dict[str, dict[str, Any]] = {}
    for label, location in locate_regions(campaign, hierarchy).items():
        positions[label] = {"area": location.dialect_area}
        if position := location.position:
            positions[label] |= {"lat": round(position[0], 2), "lon": round(position[1], 2)}
    return positions
