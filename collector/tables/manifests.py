"""Manifests: tables of recordings, with `file` relative to the manifest, and `text`."""

import os
import unicodedata
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path, PureWindowsPath

from collector.segments import Segment, format_segment_id
from collector.tables.archives import resolve_inside
from collector.tables.errors import Problem, TableError
from collector.tables.reading import Table, read_table
from collector.tables.times import TIME_COLUMNS, parse_times

AUDIO_SUFFIXES = (".mp3", ".wav", ".flac")
KIND_COLUMNS = ("kind", "variants", "standard_text")
ALIASES = {
    "file": ("file_name", "path", "file_path", "audio", "audio_file", "audio_filepath"),
    "text": ("sentence", "transcript", "transcription", "prompt"),
    "speaker": ("speaker_id", "client_id"),
    "region": ("prefix", "postcode", "postal_code", "zip", "zip_code"),
    "tier": ("prompt_level", "level"),
}


@dataclass(frozen=True, slots=True)
class Entry:
    """A manifest row. `file` is the raw cell value, and `path` the resolved, existing file."""

    line: int
    file: str
    path: Path
    text: str
    speaker: str
    region: str
    tier: int | None
    segment: Segment | None = None
    kind: str = ""
    variants: str = ""
    standard_text: str = ""

    @property
    def audio(self) -> Path | Segment:
        return self.segment or self.path

    @property
    def name(self) -> str:
        """`file`, with a segment's start before the extension: "session@2500.ogg"."""
        suffix = PureWindowsPath(self.file).suffix
        stem = self.file.removesuffix(suffix)
        return format_segment_id(stem, self.segment.start) + suffix if self.segment else self.file


@dataclass(frozen=True)
class Manifest:
    rows: list[Entry]
    problems: list[Problem]
    table: Table


def read_manifest(path: Path, *, encoding: str = "") -> Manifest:
    """Return the valid rows of the manifest at `path`, and a `Problem` for each other row."""
    table = read_table(
        path,
        required=("file", "text"),
        optional=("speaker", "region", "tier", *KIND_COLUMNS, *TIME_COLUMNS),
        aliases=ALIASES | TIME_COLUMNS,
        lenient=True,
        encoding=encoding,
    )
    if not table.rows and not table.problems:
        raise TableError(f"{table.name} has no rows below its header.")
    rows, problems = [], list(table.problems)
    file_counts = Counter(row["file"] for row in table)
    for row in table:
        try:
            audio_path = find_audio_file(row["file"], path.parent)
            if not row["text"]:
                raise TableError(f"{row['file']} has no text.")
            tier = parse_tier(row["tier"]) if row["tier"] else None
            times = parse_times(row.cells, is_shared_file=file_counts[row["file"]] > 1)
        except TableError as error:
            problems.append(Problem(row.line, error.detail))
        else:
            cells = row["text"], row["speaker"], row["region"]
            segment = times and Segment(audio_path, *times)
            extra = {column: row[column] for column in KIND_COLUMNS}
            rows.append(Entry(row.line, row["file"], audio_path, *cells, tier, segment, **extra))
    return Manifest(rows, sorted(problems), table)


def find_audio_file(file: str, directory: Path) -> Path:
    """Resolve `file` in `directory`, also trying clips/ and audio extensions for Common Voice."""
    for base, suffix in product((directory, directory / "clips"), ("", *AUDIO_SUFFIXES)):
        with suppress(TableError):
            return resolve_file(file and file + suffix, base)
    return resolve_file(file, directory)  # raises


def resolve_file(file: str, directory: Path, *, root: Path | None = None) -> Path:
    """Resolve `file` against `directory`, allowing backslashes and NFD file names."""
    if not file:
        raise TableError("the column “file” is empty.")
    slashed = file.replace("\\", "/")
    for spelling in dict.fromkeys((file, slashed, unicodedata.normalize("NFD", slashed))):
        path = directory / spelling
        if root is not None:
            path = resolve_inside(root, path.absolute(), display_name=file)
        # Unlike Path.is_file, this does not raise for a name that is too long.
        if os.path.isfile(path):  # noqa: PTH113
            return path
    raise TableError(f"{file} does not exist.")


def parse_tier(value: str) -> int:
    """Parse `value`, such as "2", "2.0", "2,0" or "2.", as a tier number."""
    try:
        number = float(unicodedata.normalize("NFKC", value).replace(",", "."))
    except ValueError:
        number = 0.0
    if not number.is_integer() or not 1 <= number < 10_000:
        raise TableError(f"tier must be an integer from 1 to 9999, not “{value}”.")
    return int(number)
