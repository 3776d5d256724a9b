"""Writing a release's entries and metadata. Memory use is linear in speakers, not clips."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from datetime import datetime
from tempfile import TemporaryFile
from typing import IO, Any
from uuid import UUID

from more_itertools import chunked

from collector.corpus.anonymity import ANONYMITY_THRESHOLD
from collector.corpus.decisions import USABLE_STATES
from collector.corpus.models import Clip
from collector.corpus.rejections import filter_sensitive_rejections
from collector.speech.decision.prompt_kinds import KINDS
from review.releases import coverage, metadata, prompt_hold_out, speaker_metadata, splits
from review.releases.entries import PAGE_SIZE, iterate_entries
from review.releases.formats.rows import FORMAT_VERSION, SPLITS
from review.releases.models import Entry, Release, lock_releases

# Entry field: the Clip field that it is copied from.
CLIP_FIELDS = {
    "clip_id": "id",
    "configuration": "state",
    "text": "reference",
    "prompt": "prompt_text",
    "kind": "kind",
    "variants": "variants",
    "tier": "tier",
    "duration": "duration",
    "verified_by": "decided_by",
}

TransactionFactory = Callable[[], AbstractContextManager[object]]
ClipValues = dict[str, Any]


@dataclass(frozen=True)
class FreezeOptions:
    cutoff: datetime | None = None
    allow_undecided: bool = False
    shares: splits.Shares = field(default_factory=dict)  # empty: the previous version's
    publisher: str = ""
    hold_out_prompts: bool = False  # with empty `shares`, the previous version's value also counts


class ClipSpool:
    """The usable clips of `release`, read by one query for consistency and buffered in `file`."""

    def __init__(self, release: Release, file: IO[bytes]) -> None:
        self._file, self._page_count = file, 0
        self.state_counts: Counter[str] = Counter()
        self.contributor_counts: Counter[UUID] = Counter()
        clips = coverage.get_covered_clips(release.campaign, release.cutoff)
        clips = clips.filter(state__in=[*USABLE_STATES, *coverage.UNDECIDED_STATES])
        # Sort by the random id, so that row order does not reveal recording time.
        rows = clips.order_by("id").values("contributor_id", "standard_text", *CLIP_FIELDS.values())
        for page in chunked(rows.iterator(PAGE_SIZE), PAGE_SIZE):
            self.state_counts.update(row["state"] for row in page)
            usable_rows = [row for row in page if row["state"] in USABLE_STATES]
            self.contributor_counts.update(row["contributor_id"] for row in usable_rows)
            pickle.dump(usable_rows, file)
            self._page_count += 1

    def __iter__(self) -> Iterator[ClipValues]:
        self._file.seek(0)
        for _ in range(self._page_count):
            yield from pickle.load(self._file)


def write_snapshot(release: Release, options: FreezeOptions, atomic: TransactionFactory) -> bool:
    """Write the entries and metadata of `release`.

    Return False after a concurrent withdrawal or retraction.
    """
    previous = release.campaign.releases.ready().defer("changes").first()
    with TemporaryFile() as file:
        speakers = _write_entries(release, previous, ClipSpool(release, file), options, atomic)
    if speakers is None:
        return False
    # Each step frees its working set before the next begins, which bounds peak memory.
    release.about |= metadata.compute_statistics(iterate_entries(release), speakers.positions)
    release.changes = [metadata.compute_diff(previous, release)] if previous else []
    release.about |= (
        metadata.build_identity(release)
        | metadata.count_changes(release.changes)
        | {"region_batch_size": ANONYMITY_THRESHOLD, "format_version": FORMAT_VERSION}
        | ({"questions": speakers.questions} if speakers.questions else {})
    )
    with atomic():
        lock_releases(release.campaign_id)
        if (
            release.entries.count() != release.clip_count
            or filter_sensitive_rejections(Clip.objects.filter(entries__release=release)).exists()
            or speaker_metadata.has_outdated_details(release.campaign, speakers)
        ):
            return False
        release.state = Release.State.FROZEN
        release.save()
    return True


def _write_entries(
    release: Release,
    previous: Release | None,
    clips: ClipSpool,
    options: FreezeOptions,
    atomic: TransactionFactory,
) -> speaker_metadata.SpeakerMetadata | None:
    """Write the entries, and set the provenance. Return None after a concurrent withdrawal."""
    campaign = release.campaign
    counts = replace(
        coverage.compute_coverage(campaign, release.cutoff),
        clean=clips.state_counts[Clip.State.CLEAN],
        raw=clips.state_counts[Clip.State.RAW],
        undecided=sum(clips.state_counts[state] for state in coverage.UNDECIDED_STATES),
    )
    coverage.validate_coverage(counts, allow_undecided=options.allow_undecided)
    names = speaker_metadata.assign_speaker_names(campaign, clips.contributor_counts)
    if not clips.contributor_counts.keys() <= names.keys():
        return None
    shares, holds_out = splits.resolve_shares(options.shares, options.hold_out_prompts, previous)
    speaker_splits = splits.assign_splits(
        {names[pk]: count for pk, count in clips.contributor_counts.items()},
        shares,
        splits.get_earlier_splits(release),
    )

    def iterate_clips() -> Iterator[tuple[ClipValues, str]]:
        return ((clip, speaker_splits[names[clip["contributor_id"]]]) for clip in clips)

    plan = prompt_hold_out.plan_hold_out(release, iterate_clips, shares) if holds_out else None
    contributors = plan.contributors if plan else clips.contributor_counts.keys()
    speakers = speaker_metadata.build_speaker_metadata(campaign, contributors, previous)
    if len(speakers.details) < len(contributors):
        return None
    entries = (
        Entry(
            release_id=release.pk,
            speaker=names[clip["contributor_id"]],
            split=split,
            standard_text=KINDS[clip["kind"]].get_standard_text(
                clip["reference"], clip["standard_text"]
            ),
            **{name: clip[source] for name, source in CLIP_FIELDS.items()},
            **speakers.details[clip["contributor_id"]],
        )
        for current_split in SPLITS
        if current_split in shares
        for clip, split in iterate_clips()
        if split == current_split and (not plan or plan.includes(clip["prompt_text"], split))
    )
    release.clip_count = 0
    for page in chunked(entries, PAGE_SIZE):
        with atomic():
            release.clip_count += len(Entry.objects.bulk_create(page))
    release.about = (
        metadata.build_provenance(release, counts, options.publisher)
        | {"shares": shares}
        | ({"prompt_hold_out": plan.cost} if plan else {})
    )
    return speakers
