"""Resumable builds of a release in the site's storage.

Each batch of clips becomes one part. A checkpoint inside a batch stores the clips encoded so far,
so a job can yield to a higher priority after any clip.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from django.db import transaction

from collector.corpus.storage import store
from collector.corpus.withdrawal import erase_files
from collector.errors import InputError
from collector.jobs.claims import Claim
from collector.jobs.queue import enqueue
from review.releases.documents import build_target, compute_checksums, write_final_files
from review.releases.entries import encode_entry_audio, iterate_entries
from review.releases.formats.rows import OutputTarget, iterate_batches
from review.releases.freezing import ensure_current, mark_clips_released, mark_ready
from review.releases.models import Build, Progress, Release, get_build_directory, lock_releases
from review.releases.parts import save_part, unpack_part


class BuildCancelledError(Exception):
    """The build was withdrawn or discarded during the current slice."""


@transaction.atomic
def request_build(release: Release, format_name: str, *, masters: bool = False) -> Build:
    """Return the build of `release` in `format_name`; enqueue it if it is new or had failed."""
    ensure_current(release)
    builds = release.builds.filter(format=format_name, masters=masters)
    builds.filter(state=Progress.FAILED).delete()
    build, is_new = builds.get_or_create(release=release, format=format_name, masters=masters)
    if is_new:
        enqueue("release_build", build.pk)
    return build


@transaction.atomic
def remove_build(build: Build) -> None:
    """Delete `build` and its files. Raise `InputError` while it is being uploaded."""
    ensure_current(build.release)
    if build.copies.filter(state=Progress.RUNNING).exists():
        raise InputError(f"Build {build.name} is being uploaded. Remove it afterwards.", "busy")
    erase_files([get_build_directory(build.pk)])
    build.delete()


@transaction.atomic
def mark_build_failed(build_id: str, error: str) -> None:
    """Record `error` on the running build `build_id`, and erase its parts."""
    for build in Build.objects.filter(pk=build_id, state=Progress.RUNNING):
        lock_releases(build.release.campaign_id)
        build.parts.all().delete()
        Build.objects.filter(pk=build_id).update(state=Progress.FAILED, error=error, staged=[])
    if not Build.objects.filter(pk=build_id, state=Progress.DONE).exists():
        erase_files([get_build_directory(build_id)])


def run_slice(claim: Claim) -> None:
    """Build parts until the build is done or `claim.checkpoint()` ends the slice."""
    builds = Build.objects.filter(pk=claim.key)
    running = builds.filter(state=Progress.RUNNING)
    try:
        build = running.select_related("release__campaign").defer("release__changes").first()
        while build and build.state == Progress.RUNNING:
            _build_next_part(build, claim)
            if build.state == Progress.RUNNING:
                claim.checkpoint()
    except Exception:
        # A concurrent withdrawal deletes files and rows, which can raise any exception.
        if running.exists():
            raise
    if not builds.filter(state=Progress.DONE).exists():
        # This slice, or a crashed one, may have stored parts after a withdrawal erased the rest.
        store.erase(get_build_directory(claim.key))


def _build_next_part(build: Build, claim: Claim) -> None:
    batch = next(iterate_batches(iterate_entries(build.release, after=build.last_entry)), None)
    with TemporaryDirectory(prefix="misheard-release-") as temporary:
        target = build_target(build.release, Path(temporary, "part"), build.format, build.masters)
        if batch is None:
            _finish_build(build, claim, target)
            return
        audio_path = Path(temporary, "audio")
        audio_path.mkdir()
        pending_rows = batch[sum(clip_count for _, clip_count in build.staged) :]
        for count, row in enumerate(pending_rows, 1):
            (audio_path / row.file_name).write_bytes(encode_entry_audio(row, target.rate))
            if count < len(pending_rows):
                claim.checkpoint(partial(_stage_clips, build, claim, audio_path, count))
        build.clips_done += len(pending_rows)
        for name, _ in build.staged:
            unpack_part(name, audio_path)
        clips = ((row, (audio_path / row.file_name).read_bytes()) for row in batch)
        target.format.write_audio(target, build.parts.count(), clips)
        _commit_part(build, claim, target.directory, batch[-1].entry)


def _stage_clips(build: Build, claim: Claim, directory: Path, clip_count: int) -> None:
    name, _ = save_part(build, directory)
    with _update_build(build, claim):
        build.staged.append([name, clip_count])
        build.clips_done += clip_count


def _commit_part(build: Build, claim: Claim, directory: Path, last_entry: int) -> None:
    checksums = compute_checksums(directory)
    name, size = save_part(build, directory)
    with _update_build(build, claim):
        build.parts.create(name=name, size=size, checksums=checksums)
        erase_files([staged_name for staged_name, _ in build.staged])
        build.last_entry, build.staged, build.size = last_entry, [], build.size + size


def _finish_build(build: Build, claim: Claim, target: OutputTarget) -> None:
    checksums = write_final_files(build.release, target, get_build_checksums(build))
    name, size = save_part(build, target.directory, is_last=True)
    mark_clips_released(build.release)
    with _update_build(build, claim):
        mark_ready(build.release)
        build.parts.create(name=name, size=size, checksums=checksums)
        build.state, build.size = Progress.DONE, build.size + size
        referenced_names = set(build.parts.values_list("name", flat=True))
    # A killed slice leaves unreferenced parts.
    stored_names = store.list_files(get_build_directory(build.pk))
    erase_files([name for name in stored_names if name not in referenced_names])


def get_build_checksums(build: Build) -> dict[str, str]:
    parts = build.parts.values_list("checksums", flat=True)
    return {name: checksum for checksums in parts for name, checksum in checksums.items()}


@contextmanager
def _update_build(build: Build, claim: Claim) -> Iterator[None]:
    with claim.atomic():
        lock_releases(build.release.campaign_id)
        if not Build.objects.filter(pk=build.pk, state=Progress.RUNNING).exists():
            raise BuildCancelledError
        yield
        build.save()
