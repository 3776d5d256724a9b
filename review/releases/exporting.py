"""Exporting a release to a local directory, encoding on all cores."""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from itertools import islice, tee
from pathlib import Path

from django.db import transaction
from more_itertools import side_effect

from collector.errors import InputError
from collector.parallel import map_in_threads
from collector.tables.datasets import ABOUT_FILE
from review.releases.copies import record_directory_copy
from review.releases.documents import CHECKSUM_FILE, build_target, list_files, write_final_files
from review.releases.entries import DamagedClipError, encode_entry_audio, iterate_entries
from review.releases.formats.rows import OutputTarget, iterate_batches
from review.releases.freezing import ensure_current, mark_clips_released, mark_ready
from review.releases.models import Copy, Release

STAGING_NAME = ".partial"
# File managers create these in any directory that they display.
IGNORED_NAMES = {".DS_Store", "Thumbs.db", "desktop.ini"}

Callback = Callable[[], object]


def validate_output_directory(directory: Path) -> None:
    """Raise `InputError` unless `directory` is absent, empty or holds only this site's release."""
    if not directory.exists():
        return
    if not directory.is_dir():
        raise InputError(f"--out {directory} is a file, not a directory.", "bad_folder")
    if all(path.name in {STAGING_NAME, *IGNORED_NAMES} for path in directory.iterdir()):
        return
    if not _contains_only_release(directory):
        raise InputError(f"--out {directory} contains files that are not a release.", "bad_folder")


def _contains_only_release(directory: Path) -> bool:
    try:
        about = json.loads((directory / ABOUT_FILE).read_bytes())
        lines = (directory / CHECKSUM_FILE).read_text(encoding="utf-8").splitlines()
        known = Release.objects.filter(campaign__slug=about["campaign"], version=about["version"])
    except OSError, ValueError, KeyError, TypeError:
        return False
    listed_names = {CHECKSUM_FILE, *(line.partition("  ")[2] for line in lines)}
    extra_paths = [Path(name) for name in list_files(directory) if name not in listed_names]
    return known.exists() and all(
        path.parts[0] == STAGING_NAME or path.name in IGNORED_NAMES for path in extra_paths
    )


def export_release(
    release: Release, format_name: str, directory: Path, masters: bool, on_progress: Callback
) -> None:
    """Write `release` to a staging directory, then move it into `directory` once complete."""
    validate_output_directory(directory)
    existed = directory.exists()
    staging = directory / STAGING_NAME
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    try:
        _write_files(release, build_target(release, staging, format_name, masters), on_progress)
        mark_clips_released(release)
        validate_output_directory(directory)
        with transaction.atomic():
            mark_ready(release)
            record_directory_copy(release, Copy.Kind.DIRECTORY, directory)
        _replace_contents(staging, directory)
    except DamagedClipError:
        ensure_current(release)  # a withdrawal also deletes the file
        raise
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        if not existed:
            with suppress(OSError):
                directory.rmdir()  # only succeeds if the export failed


def _write_files(release: Release, target: OutputTarget, on_progress: Callback) -> None:
    rows, batch_rows = tee(iterate_entries(release))
    clips = map_in_threads(lambda row: (row, encode_entry_audio(row, target.rate)), rows)
    clips = side_effect(lambda _: on_progress(), clips)
    for batch_index, batch in enumerate(iterate_batches(batch_rows)):
        target.format.write_audio(target, batch_index, islice(clips, len(batch)))
    write_final_files(release, target, {})


def _replace_contents(staging: Path, directory: Path) -> None:
    """Replace the contents of `directory` with those of `staging`.

    `SHA256SUMS` is removed first and added last, so that its presence implies completeness.
    """
    for path in sorted(directory.iterdir(), key=lambda path: path.name != CHECKSUM_FILE):
        if path != staging:
            path.rename(staging / f".old-{path.name}")
    new_paths = [path for path in staging.iterdir() if not path.name.startswith(".old-")]
    for path in sorted(new_paths, key=lambda path: path.name == CHECKSUM_FILE):
        path.rename(directory / path.name)
