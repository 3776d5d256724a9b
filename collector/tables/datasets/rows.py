"""Conversion of a dataset's rows to recordings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from collector.errors import InputError
from collector.segments import AudioSource, Segment
from collector.tables.datasets.files import COLUMNS, PROBLEM_KEY, DatasetError, Row
from collector.tables.datasets.splits import normalise_split
from collector.tables.manifests import find_audio_file, parse_tier
from collector.tables.times import TIME_COLUMNS, parse_times

Configuration = Literal["clean", "raw"]


@dataclass(frozen=True, slots=True)
class Recording:
    """One clip. `configuration` is "raw" only for a clip that is not also in clean."""

    id: str
    audio: AudioSource
    text: str
    speaker: str = ""
    region: str = ""
    tier: int | None = None
    configuration: Configuration = "clean"
    prompt: str = ""
    age_band: str = ""
    gender: str = ""
    dialect: str = ""
    standard_text: str = ""
    kind: str = ""
    variants: str = ""
    split: str = ""  # empty if the dataset assigns none
    where: str = ""  # the file and row, for messages


@dataclass(frozen=True, slots=True)
class Table:
    """A file that lists recordings, and the base directory of its audio paths."""

    path: Path
    audio_directory: Path
    configuration: Configuration
    split: str = ""
    split_by_id: Mapping[str, str] = field(default_factory=dict)

    def get_split(self, row: Row) -> str:
        """Return the split of `row`. As on the Hub, the file's split overrides a `split` column."""
        return (
            self.split
            or normalise_split(get_cell(row, "split"))
            or self.split_by_id.get(get_row_id(row), "")
        )


def _get_value(row: Row, column: str) -> Any:
    return next((row[name] for name in COLUMNS[column] if row.get(name) is not None), None)


def get_cell(row: Row, column: str) -> str:
    value = _get_value(row, column)
    if isinstance(value, float):  # pandas turns whole numbers into floats beside a missing one
        return "" if value != value else f"{value:.15g}"
    return "" if value is None else str(value).strip()


def get_audio_name(row: Row) -> str:
    """Return the audio path in `row`, with forward slashes, or ""."""
    audio = _get_value(row, "audio")
    path = audio.get("path") if isinstance(audio, dict) else audio
    return path.replace("\\", "/") if isinstance(path, str) else ""


def get_row_id(row: Row) -> str:
    return get_cell(row, "id") or PurePosixPath(get_audio_name(row)).stem


def get_times(row: Row, *, is_shared_file: bool) -> tuple[float, float] | None:
    """Return the segment times of `row`. Embedded audio gives None: they refer to another file."""
    if isinstance(_get_value(row, "audio"), bytes | dict):
        return None
    cells = {column: get_cell(row, column) for column in TIME_COLUMNS}
    return parse_times(cells, is_shared_file=is_shared_file)


def _get_audio(root: Path, table: Table, row: Row, *, is_shared_file: bool) -> AudioSource:
    audio = _get_value(row, "audio")
    data = audio.get("bytes") if isinstance(audio, dict) else audio
    if data and isinstance(data, bytes):
        return data
    if not (name := get_audio_name(row)):
        raise DatasetError("there is no audio.")
    # The file itself may be a link, as in the Hub's cache, so only its directory is resolved.
    path = Path(name.replace("\0", ""))
    is_outside = path.is_absolute() and not path.parent.resolve().is_relative_to(root.resolve())
    if is_outside or ".." in path.parts:
        raise DatasetError(f"{name} is outside the dataset's directory.")
    path = find_audio_file(name, table.audio_directory)
    times = get_times(row, is_shared_file=is_shared_file)
    return Segment(path, *times) if times else path


def parse_recording(
    root: Path, table: Table, row: Row, *, clip_id: str, location: str, is_shared_file: bool
) -> Recording:
    """Convert `row` to a `Recording`, or raise `DatasetError` with `location` and the cause."""
    columns = COLUMNS.keys() - {"id", "audio", *TIME_COLUMNS}
    cells = {column: get_cell(row, column) for column in columns}
    tier = cells.pop("tier")
    cells["split"] = table.get_split(row)
    try:
        if problem := row.get(PROBLEM_KEY):
            raise DatasetError(problem)
        if not cells["text"]:
            raise DatasetError("the text is empty.")
        return Recording(
            id=clip_id,
            tier=parse_tier(tier) if tier not in ("", "0") else None,
            audio=_get_audio(root, table, row, is_shared_file=is_shared_file),
            configuration=table.configuration,
            where=location,
            **cells,
        )
    except InputError as error:
        raise DatasetError(f"{location}: {error.detail}") from error
