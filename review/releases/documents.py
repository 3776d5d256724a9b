"""The files that a build writes last: manifests, card, map, metadata and checksums."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from collector.reports.svg import make_standalone
from collector.speech.audio.decoding import SAMPLE_RATE
from collector.tables.datasets import ABOUT_FILE
from review.releases import card, card_text, croissant
from review.releases.card_text import About
from review.releases.entries import iterate_entries
from review.releases.formats import FORMATS
from review.releases.formats.rows import Format, OutputTarget, get_format_version
from review.releases.models import Release

CHECKSUM_FILE = "SHA256SUMS"


def build_target(release: Release, path: Path, format_name: str, masters: bool) -> OutputTarget:
    rate = None if masters else SAMPLE_RATE
    version, language = get_format_version(release.about), release.about["language"]
    return OutputTarget(path, FORMATS[format_name], version, language, rate)


def build_metadata_files(about: About, dataset_format: Format, *, masters: bool) -> dict[str, str]:
    """Return the documents that depend only on `about`, by file name."""
    # PostgreSQL reorders the keys of stored JSON, and the bytes must not depend on that.
    about = json.loads(_dump_json(about))
    return {
        "README.md": card.render_card(about, dataset_format, masters=masters),
        "croissant.json": _dump_json(croissant.build_metadata(about, dataset_format)),
        ABOUT_FILE: _dump_json({**about, "format": dataset_format.name, "masters": masters}),
    }


def build_documents(release: Release, dataset_format: Format, *, masters: bool) -> dict[str, str]:
    """Return the documents of `release` by file name, computed from frozen data only."""
    texts = build_metadata_files(release.about, dataset_format, masters=masters)
    if svg := card_text.render_region_map(release.about):
        texts["map.svg"] = make_standalone(svg)
    if release.changes:
        texts["changes.json"] = _dump_json(release.changes)
    return texts


def write_final_files(
    release: Release, target: OutputTarget, earlier_checksums: Mapping[str, str]
) -> dict[str, str]:
    """Write the manifests, documents and `SHA256SUMS`, and return the checksums of `target`.

    `earlier_checksums` covers the files that are stored in earlier parts.
    """
    target.format.write_tables(target, iterate_entries(release))
    for name, text in build_documents(release, target.format, masters=target.rate is None).items():
        target.prepare_path(name).write_bytes(text.encode())
    checksums = compute_checksums(target.directory)
    listing = format_checksums({**earlier_checksums, **checksums}).encode()
    target.prepare_path(CHECKSUM_FILE).write_bytes(listing)
    return checksums | {CHECKSUM_FILE: hashlib.sha256(listing).hexdigest()}


def list_files(directory: Path) -> list[str]:
    paths = (path for path in directory.rglob("*") if not path.is_dir())
    return sorted(path.relative_to(directory).as_posix() for path in paths)


def compute_checksums(directory: Path) -> dict[str, str]:
    checksums = {}
    for name in list_files(directory):
        with (directory / name).open("rb") as file:
            checksums[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return checksums


def format_checksums(checksums: Mapping[str, str]) -> str:
    """Format `checksums` for `sha256sum --check`."""
    return "".join(
        f"{checksums[name]}  {name}\n" for name in sorted(checksums) if name != CHECKSUM_FILE
    )


def _dump_json(value: Any) -> str:
    return json.dumps(value, indent=2, sort_keys=True, ensure_ascii=False) + "\n"
