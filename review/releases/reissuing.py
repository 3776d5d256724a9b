"""Withdrawing the releases that contain retracted data, and reissuing them without it."""

import json
import re
from itertools import count
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from collector.corpus.detail_changes import DECLARED_FIELDS
from collector.corpus.models import Clip
from collector.corpus.region_hierarchy import RegionHierarchy
from collector.errors import InputError
from collector.jobs.queue import enqueue
from prompts.models import Campaign
from review.releases import metadata, speaker_metadata
from review.releases.answers import encode_public_answers
from review.releases.entries import iterate_entries
from review.releases.models import (
    Build,
    Entry,
    Part,
    Progress,
    Release,
    get_build_directory,
    lock_releases,
)
from review.releases.suppression import suppress_rare_values


class WithdrawnError(InputError):
    code = "withdrawn"
    status = 410


def retract_clips(clips: QuerySet[Clip]) -> list[str]:
    """Withdraw every release that contains one of `clips`; return the storage paths to erase."""
    return retract_entries(Entry.objects.filter(clip__in=clips), is_deletion=True)


def retract_entries(entries: QuerySet[Entry], *, is_deletion: bool) -> list[str]:
    """Withdraw the releases of `entries` before these change; return the storage paths to erase."""
    for campaign_id in sorted(set(entries.values_list("release__campaign", flat=True))):
        lock_releases(campaign_id)
    # A running freeze detects the change itself and restarts.
    affected = Release.objects.filter(pk__in=entries.values("release"))
    directories = []
    for release in affected.exclude(state=Release.State.FREEZING).defer("about", "changes"):
        if is_deletion:
            release.withdrawn_ids += [
                str(clip) for _, clip in _list_release_entries(release, entries)
            ]
        release.retraction_count += 1
        release.state = Release.State.WITHDRAWN
        release.save(update_fields=["state", "withdrawn_ids", "retraction_count"])
        # The builds' rows stay until the reissue, which is built in the same formats.
        directories += [get_build_directory(build.pk) for build in release.builds.all()]
        Part.objects.filter(build__release=release).delete()
        release.builds.update(state=Progress.FAILED, staged=[])
        release.copies.filter(state=Progress.RUNNING).update(
            state=Progress.FAILED, error="Stopped by a withdrawal."
        )
        enqueue("reissue", release.pk)
    return directories


def _list_release_entries(release: Release, entries: QuerySet[Entry]) -> list[tuple[int, UUID]]:
    """Return (entry id, clip id) pairs. Filtering on `release` makes SQLite scan its rows."""
    rows = entries.values_list("release", "pk", "clip")
    return [(pk, clip) for release_id, pk, clip in rows if release_id == release.pk]


def reissue_release(release_id: int) -> None:
    """Move the remaining entries of the withdrawn `release_id` to a new version. Idempotent."""
    pending = _filter_pending_reissues().filter(pk=release_id).select_related("campaign")
    while old := pending.first():
        # Computed outside the lock, which blocks uploads on SQLite.
        detail_updates, statistics = _compute_reissue(old)
        with transaction.atomic():
            lock_releases(old.campaign_id)
            if pending.filter(retraction_count=old.retraction_count).exists():
                _create_successor(old, detail_updates, statistics)


def _filter_pending_reissues() -> QuerySet[Release]:
    return Release.objects.filter(state=Release.State.WITHDRAWN).exclude(about={})


def _compute_reissue(old: Release) -> tuple[dict[UUID, dict[str, str]], metadata.Metadata]:
    """Return the detail updates by contributor, and the statistics of the remaining entries.

    Only entries are read, so a reissue discloses nothing new. Regions are unchanged. Any other
    detail is blanked if its frequency has fallen below the anonymity threshold.
    """
    rows = list(old.entries.values_list("clip__contributor", *DECLARED_FIELDS).distinct())
    detail_updates: dict[UUID, dict[str, str]] = {}
    for index, name in enumerate(DECLARED_FIELDS, 1):
        values = {row[0]: row[index] for row in rows}
        for contributor_id, value in suppress_rare_values(values).items():
            if value != values[contributor_id]:
                detail_updates.setdefault(contributor_id, {})[name] = value
    encoded = dict(old.entries.values_list("clip__contributor", "answers").distinct())
    answers = {pk: json.loads(text or "{}") for pk, text in encoded.items()}
    for pk, text in encode_public_answers(old.about.get("questions", []), answers).items():
        if text != encoded[pk]:
            detail_updates.setdefault(pk, {})["answers"] = text
    positions = speaker_metadata.get_positions(old.campaign, RegionHierarchy(old.campaign))
    statistics = metadata.compute_statistics(iterate_entries(old), positions)
    return detail_updates, statistics | {"imported": metadata.count_imported_clips(old)}


def _create_successor(
    old: Release, detail_updates: dict[UUID, dict[str, str]], statistics: metadata.Metadata
) -> None:
    formats = list(old.builds.values_list("format", "masters"))
    old.builds.all().delete()
    # The old metadata still counts the withdrawn speakers.
    Release.objects.filter(pk=old.pk).update(about={}, changes=[])
    if not old.entries.exists():
        return
    new = Release(
        campaign=old.campaign,
        version=_get_next_version(old),
        state=Release.State.READY if old.first_built_at else Release.State.FROZEN,
        is_public=old.is_public,
        cutoff=old.cutoff,
        frozen_at=old.frozen_at,
        first_built_at=old.first_built_at,
        replaces=old,
        clip_count=statistics["configurations"]["raw"]["clips"],
        changes=[*old.changes, _describe_retraction(old)],
    )
    new.about = (
        old.about | metadata.build_identity(new) | statistics | metadata.count_changes(new.changes)
    )
    new.save()
    old.entries.update(release=new)
    for contributor_id, details in detail_updates.items():
        entry_pairs = _list_release_entries(
            new, Entry.objects.filter(clip__contributor=contributor_id)
        )
        Entry.objects.filter(pk__in=[pk for pk, _ in entry_pairs]).update(**details)
    for format_name, masters in formats:
        enqueue(
            "release_build",
            Build.objects.create(release=new, format=format_name, masters=masters).pk,
        )


def _describe_retraction(old: Release) -> metadata.Metadata:
    """Return the change record of `old`: existing clips as rejected, deleted ones as withdrawn."""
    clip_ids = sorted(old.withdrawn_ids)
    rejected_ids = sorted(map(str, Clip.objects.only("pk").in_bulk(clip_ids)))
    step = {"since": old.version, "withdrawn": sorted(set(clip_ids) - set(rejected_ids))}
    return step | {"rejected": rejected_ids} if rejected_ids else step


def reissue_pending(campaign: Campaign) -> None:
    """Run the pending reissues of `campaign` synchronously."""
    for pk in list(
        _filter_pending_reissues().filter(campaign=campaign).values_list("pk", flat=True)
    ):
        reissue_release(pk)


def _get_next_version(old: Release) -> str:
    stem = re.sub(r"-r[0-9]+$", "", old.version) if old.replaces_id else old.version
    used_versions = {
        version.lower() for version in old.campaign.releases.values_list("version", flat=True)
    }
    return next(name for n in count(1) if (name := f"{stem}-r{n}").lower() not in used_versions)


def get_latest_reissue(release: Release) -> Release | None:
    """Return the current successor of `release`, itself if not withdrawn, or None."""
    current: Release | None = release
    while current and current.state == Release.State.WITHDRAWN:
        current = Release.objects.filter(replaces=current).defer("changes").first()
    return current
