"""Freezing a version, and its state transitions up to the first successful build."""

import re
import time
from contextlib import suppress

from django.db import IntegrityError, transaction
from django.utils import timezone
from more_itertools import chunked

from collector.corpus.models import Clip
from collector.corpus.withdrawal import erase_files
from collector.errors import InputError
from collector.jobs.queue import JobSet
from prompts.models import Campaign
from review.releases import splits
from review.releases.coverage import compute_coverage, validate_coverage
from review.releases.entries import PAGE_SIZE
from review.releases.models import Entry, Release, get_build_directory, lock_releases
from review.releases.reissuing import WithdrawnError, reissue_pending
from review.releases.snapshot import FreezeOptions as FreezeOptions
from review.releases.snapshot import TransactionFactory, write_snapshot

# A version is used in file names, URLs and a git tag.
VERSION_PATTERN = re.compile(r"[A-Za-z0-9]+(?:[._-][A-Za-z0-9]+)*")
MAX_VERSION_LENGTH = 30
MAX_ATTEMPTS = 3
# Delay between transactions: SQLite's write lock is not fair, so uploads would starve.
PAUSE_SECONDS = 0.02
JOB_KIND = "release_freeze"


def find_release(campaign: Campaign, version: str) -> Release | None:
    frozen = campaign.releases.exclude(state=Release.State.FREEZING)
    return frozen.filter(version__iexact=version).first()


def freeze_release(campaign: Campaign, version: str, options: FreezeOptions) -> Release:
    """Snapshot the decided clips of `campaign` as `version`, without blocking uploads."""
    validate_request(campaign, version, options)
    release = create_release(campaign, version, options)
    try:
        complete_freeze(release, options)
    finally:
        Release.objects.filter(pk=release.pk, state=Release.State.FREEZING).delete()
    return release


def validate_request(campaign: Campaign, version: str, options: FreezeOptions) -> None:
    if campaign.collects_stimuli:
        raise InputError(f"Campaign {campaign.slug} collects study stimuli and cannot be released.")
    if len(version) > MAX_VERSION_LENGTH or not VERSION_PATTERN.fullmatch(version):
        raise InputError(
            f"Version {version!r} must be at most {MAX_VERSION_LENGTH} letters and digits, "
            "separated by dots or hyphens, such as 1.0.",
            "bad_version",
        )
    _ensure_version_unused(campaign, version)
    splits.resolve_shares(options.shares, options.hold_out_prompts, None)
    coverage = compute_coverage(campaign, options.cutoff or timezone.now())
    validate_coverage(coverage, allow_undecided=options.allow_undecided)


@transaction.atomic
def create_release(campaign: Campaign, version: str, options: FreezeOptions) -> Release:
    """Create the release row, which reserves `version` and fixes the cut-off."""
    lock_releases(campaign.pk)
    _ensure_version_unused(campaign, version)
    # Left by a process that was killed, or by a job that failed.
    for abandoned in campaign.releases.filter(version__iexact=version):
        discard_release(abandoned)
    now = timezone.now()
    cutoff = min(options.cutoff or now, now)
    return campaign.releases.create(version=version, cutoff=cutoff, frozen_at=now)


def _ensure_version_unused(campaign: Campaign, version: str) -> None:
    for other in campaign.releases.filter(version__iexact=version).only("state"):
        active_jobs = JobSet(JOB_KIND, key=other.pk, state__in=["waiting", "running"])
        if other.state != Release.State.FREEZING or active_jobs.count():
            raise InputError(f"Version {version} exists already.", "version_exists")


def complete_freeze(
    release: Release, options: FreezeOptions, atomic: TransactionFactory = transaction.atomic
) -> None:
    """Write the entries and metadata of `release`. Every write is inside `atomic()`."""
    reissue_pending(release.campaign)
    for _ in range(MAX_ATTEMPTS):
        if not Release.objects.filter(pk=release.pk, state=Release.State.FREEZING).exists():
            raise InputError(f"{release} was discarded while it was being frozen.", "discarded")
        while stale_ids := list(release.entries.values_list("pk", flat=True)[:PAGE_SIZE]):
            with atomic():
                Entry.objects.filter(pk__in=stale_ids).delete()
        with suppress(IntegrityError):  # a clip was withdrawn between reading and writing it
            if write_snapshot(release, options, atomic):
                return
    raise InputError(f"The clips of {release} changed in all {MAX_ATTEMPTS} attempts.", "busy")


def mark_clips_released(release: Release) -> None:
    """Set `Clip.released` in pages, locking rows in the same order as a withdrawal."""
    unreleased = Clip.objects.filter(entries__release=release, released=False).order_by("pk")
    ids = list(unreleased.values_list("pk", flat=True))
    for page_ids in chunked(ids, PAGE_SIZE):
        with transaction.atomic():
            page = Clip.objects.filter(pk__in=page_ids)
            list(page.select_for_update().order_by("pk").values_list("pk"))
            page.update(released=True)


def mark_ready(release: Release) -> None:
    """Mark `release` as built, in the caller's transaction. Raise if it was withdrawn."""
    ensure_current(release)
    Release.objects.filter(pk=release.pk, state=Release.State.FROZEN).update(
        state=Release.State.READY, first_built_at=timezone.now()
    )


@transaction.atomic
def ensure_current(release: Release) -> None:
    lock_releases(release.campaign_id)
    current = Release.objects.filter(pk=release.pk).exclude(state=Release.State.WITHDRAWN)
    if current.filter(state=Release.State.FREEZING).exists():
        raise InputError(f"{release} is not frozen yet.", "busy")
    if not current.exists():
        raise WithdrawnError(f"A contributor has withdrawn from {release}.")


def discard_release(release: Release) -> bool:
    """Delete `release` unless it was ever built, and return whether it was deleted."""
    states = (Release.State.FREEZING, Release.State.FROZEN)
    unbuilt = Release.objects.filter(pk=release.pk, state__in=states)
    while True:
        with transaction.atomic():
            lock_releases(release.campaign_id)
            # FREEZING prevents a build from partial entries.
            if not unbuilt.update(state=Release.State.FREEZING):
                return False
            erase_files([get_build_directory(build.pk) for build in release.builds.all()])
            release.builds.all().delete()
            page = list(release.entries.values_list("pk", flat=True)[:PAGE_SIZE])
            Entry.objects.filter(pk__in=page).delete()
            if len(page) < PAGE_SIZE:
                JobSet(JOB_KIND, key=release.pk, state="failed").cancel()
                unbuilt.delete()
                return True
        time.sleep(PAUSE_SECONDS)
