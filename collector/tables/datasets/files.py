"""Row readers for parquet, JSON, Common Voice and spreadsheet files."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from collector.errors import InputError
from collector.tables.manifests import ALIASES
from collector.tables.reading import MAX_BYTES, read_table
from collector.tables.times import TIME_COLUMNS

Row = dict[str, Any]

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
PROBLEM_KEY = "\t"  # has the reason why a row is malformed; no column can have this name

# The first name that a row has wins.
COLUMNS = {
    "id": ("id", "audio_id", "utterance_id"),
    "audio": ("audio", "audio_filepath", "file", *ALIASES["file"]),
    "text": ("text", "sentence", "transcription", "transcript", "normalized_text", "standard_text"),
    "standard_text": ("standard_text",),
    "speaker": ("speaker", "speaker_id", "client_id"),
    "region": ("region", *ALIASES["region"]),
    "tier": ("prompt_level", "tier"),
    "prompt": ("prompt",),
    "kind": ("kind",),
    "variants": ("variants",),
    "age_band": ("age_band", "age"),
    "gender": ("declared_gender", "gender"),
    "dialect": ("dialect", "accents", "accent"),
    "split": ("split",),
    **TIME_COLUMNS,
}


class DatasetError(InputError):
    """A path is not a dataset, or one of its rows is invalid."""


def read_rows(path: Path, name: str, *, with_audio: bool) -> Iterator[tuple[int, Row]]:
    """Yield each row of the file at `path` with its line or row number."""
    try:
        if path.suffix.lower() == ".parquet":
            yield from enumerate(_read_parquet_rows(path, name, with_audio=with_audio), 1)
        elif path.suffix.lower() in JSON_SUFFIXES:
            yield from _read_json_rows(path, name)
        elif is_common_voice_table(path):
            with path.open(encoding="utf-8-sig", newline="") as lines:
                yield from _read_common_voice_rows(lines, name)
        else:
            yield from _read_table_rows(path, name)
    except InputError as error:
        raise DatasetError(error.detail) from error
    except (OSError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise DatasetError(f"{name} cannot be read: {error}") from error


def is_common_voice_table(path: Path) -> bool:
    """Return whether `path` is validated.tsv, or begins with Common Voice's own header."""
    if path.suffix.lower() != ".tsv" or not path.is_file():
        return False
    with path.open("rb") as file:
        columns = set(file.readline(4096).removeprefix(b"\xef\xbb\xbf").split())
    return path.name == "validated.tsv" or {b"client_id", b"path", b"sentence"} <= columns


def _read_json_rows(path: Path, name: str) -> Iterator[tuple[int, Row]]:
    """Yield numbered rows from `path`, which contains JSON Lines or one array of objects."""
    with path.open(encoding="utf-8-sig") as file:
        is_array = file.read(4096).lstrip().startswith("[")
        file.seek(0)
        if is_array and path.stat().st_size > MAX_BYTES:
            raise DatasetError(f"{name} is larger than {MAX_BYTES >> 20} MB. Use JSON Lines.")
        items: Iterable[Any] = json.load(file) if is_array else file
        for number, item in enumerate(items, 1):
            if is_array or item.strip():
                yield number, dict((item if is_array else json.loads(item)).items())


def _read_table_rows(path: Path, name: str) -> Iterator[tuple[int, Row]]:
    required = ("audio", "text")
    optional = [column for column in COLUMNS if column not in required]
    table = read_table(
        path, name=name, required=required, optional=optional, aliases=COLUMNS, lenient=True
    )
    yield from ((row.line, row.cells) for row in table)
    yield from ((problem.line, {PROBLEM_KEY: problem.detail}) for problem in table.problems)


def _read_common_voice_rows(lines: Iterator[str], name: str) -> Iterator[tuple[int, Row]]:
    """Parse `lines` as unquoted TSV, since sentences can have unbalanced quotation marks."""
    first = next(lines, "")
    if "\t" not in first or first.startswith('"'):
        raise DatasetError(f"{name} must begin with its header, tab-separated and unquoted.")
    header = ["_".join(cell.lower().split()) for cell in first.split("\t")]
    _check_columns(name, header)
    for number, line in enumerate(lines, 2):
        if line.strip():
            cells = line.rstrip("\r\n").split("\t")
            # Empty cells at the end may be missing, but a row that ends in its text was cut there.
            last = header[min(len(cells), len(header)) - 1]
            is_truncated = len(cells) < len(header) and last in COLUMNS["text"]
            is_malformed = is_truncated or any(cell.strip() for cell in cells[len(header) :])
            problem = "a tab or a line break in a cell has broken the row." * is_malformed
            yield number, dict(zip(header, cells, strict=False)) | {PROBLEM_KEY: problem}


def _read_parquet_rows(path: Path, name: str, *, with_audio: bool) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    # Without a buffer size pyarrow holds a whole row group, which can be gigabytes of audio.
    with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as shard:
        schema = shard.schema_arrow
        _check_columns(name, schema.names)
        columns = sorted(set(schema.names) & set().union(*COLUMNS.values()))
        if not with_audio and "audio" in columns:
            columns.remove("audio")
            audio = schema.field("audio").type
            if pa.types.is_struct(audio) and audio.get_field_index("path") >= 0:
                columns.append("audio.path")
        for batch in shard.iter_batches(batch_size=16, columns=columns, use_threads=False):
            yield from batch.to_pylist()


def _check_columns(name: str, column_names: list[str]) -> None:
    for column in ("audio", "text"):
        if not set(COLUMNS[column]) & set(column_names):
            raise DatasetError(
                f"{name} has no {column} column (one of {', '.join(COLUMNS[column])})."
            )
