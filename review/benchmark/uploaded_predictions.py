"""Reading a table or JSON file of predictions, and matching its rows to clips by id."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from dataclasses import field as dataclass_field
from operator import itemgetter
from pathlib import Path
from typing import Any

from collector.errors import InputError
from collector.tables.datasets.ids import ClipIdMatcher
from collector.tables.reading import (
    MAX_BYTES,
    MAX_CELLS,
    MAX_COLUMNS,
    MAX_ROWS,
    normalise_key,
    read_table,
)
from collector.tables.times import TIME_COLUMNS
from review.benchmark.prediction_columns import (
    GENERIC_COLUMNS,
    ID_COLUMNS,
    PREDICTION_COLUMNS,
    select_prediction_column,
)

MAX_PREDICTION_LENGTH = 5000


@dataclass(frozen=True)
class UploadedPredictions:
    """A parsed file. `revision` is its digest; `rows` are (line, id or file name, prediction)."""

    file_name: str
    revision: str
    rows: list[tuple[int, str, str]]
    column: str
    offsets: dict[int, str] = dataclass_field(default_factory=dict)  # a segment's start, by line

    @property
    def settings(self) -> dict[str, str]:
        return {"source": "a file of predictions", "column": self.column}

    def match_clips(self, clean: Collection[str], raw: Collection[str]) -> dict[str, str]:
        """Return the predictions by clip id. Raise InputError if an id in `clean` has none.

        Omitting clips could bias the model's error rate downwards.
        """
        matcher = ClipIdMatcher({*clean, *raw})
        texts: dict[str, str] = {}
        for line, identifier, text in self.rows:
            clip_id = matcher.find_clip_id(identifier, self.offsets.get(line))
            if clip_id is not None and texts.setdefault(clip_id, text) != text:
                raise InputError(
                    f"{self.file_name}, line {line}: {identifier} has another prediction above."
                )
        if missing := sorted(set(clean) - texts.keys()):
            raise InputError(
                f"{self.file_name} has no prediction for {len(missing):,} of the {len(clean):,} "
                f"clean clips, such as {missing[0]}. An empty transcript needs a row too."
            )
        if not any(texts.values()):
            raise InputError(f"Every prediction in {self.file_name} is empty.")
        return texts


def read_predictions(source: Path | bytes, name: str, column: str = "") -> UploadedPredictions:
    """Parse `source`. Raise ColumnError if `column` is empty and several columns qualify."""
    if isinstance(source, Path):
        with source.open("rb") as file:
            source = file.read(MAX_BYTES + 1)
    if len(source) > MAX_BYTES:
        raise InputError(f"{name} is larger than {MAX_BYTES >> 20} MB.", "too_large")
    if name.lower().endswith((".jsonl", ".json", ".ndjson")):
        column, rows, offsets = _read_json_predictions(source, name, column)
    else:
        column, rows, offsets = _read_table_predictions(source, name, column)
    for line, _, text in rows:
        if len(text) > MAX_PREDICTION_LENGTH:
            raise InputError(
                f"{name}, line {line}: the prediction is longer than "
                f"{MAX_PREDICTION_LENGTH:,} characters.",
                "too_large",
            )
    return UploadedPredictions(
        name, f"sha256:{hashlib.sha256(source).hexdigest()[:16]}", rows, column, offsets
    )


def _read_table_predictions(
    data: bytes, name: str, column: str
) -> tuple[str, list[tuple[int, str, str]], dict[int, str]]:
    # The optional column only helps to tell the header from a title above it.
    names = (column,) if column else (*PREDICTION_COLUMNS, *GENERIC_COLUMNS)
    aliases = {"id": ID_COLUMNS, "prediction": names, "start": TIME_COLUMNS["start"]}
    table = read_table(
        data, name=name, required=["id"], optional=["prediction", "start"], aliases=aliases
    )
    columns = {
        heading: map(itemgetter(index), (row.values for row in table))
        for index, heading in enumerate(table.header)
    }
    column = select_prediction_column(name, columns, column)
    index = table.header.index(column)
    offsets = {row.line: row["start"] for row in table if row["start"]}
    return column, [(row.line, row["id"], row.values[index]) for row in table], offsets


def _read_json_predictions(
    data: bytes, name: str, column: str
) -> tuple[str, list[tuple[int, str, str]], dict[int, str]]:
    objects = _parse_json_objects(data, name)
    # One field for the whole file: a row that lacks `pred_text` must not get its `text` scored.
    columns: dict[str, list[object]] = defaultdict(list)
    for row in objects.values():
        for field, value in row.items():
            columns[field].append(value)
    if len(columns) > MAX_COLUMNS:
        raise InputError(f"{name} has more than {MAX_COLUMNS:,} fields.", "too_large")
    column = select_prediction_column(name, columns, column)
    fields = {normalise_key(field): field for field in columns}
    id_field = next(
        (fields[each] for each in map(normalise_key, ID_COLUMNS) if each in fields), "id"
    )
    rows = _iterate_json_rows(objects, name, {"id": id_field, "prediction": column})
    offsets = {line: str(row["offset"]) for line, row in objects.items() if "offset" in row}
    return _clean_json_text(column), list(rows), offsets


def _clean_json_text(text: str) -> str:
    """Sanitise NULs and lone surrogates in `text`, which the database cannot store."""
    return text.replace("\0", "").encode(errors="replace").decode().strip()


def _iterate_json_rows(
    objects: dict[int, dict[str, Any]], name: str, fields: dict[str, str]
) -> Iterator[tuple[int, str, str]]:
    for line, row in objects.items():
        cells = []
        for column, field in fields.items():
            value = row.get(field, [])
            if not isinstance(value, str | int | None):
                raise InputError(f"{name}, line {line}: there is no text under “{column}”.")
            cell = "" if value is None else str(value)
            cells.append(_clean_json_text(cell))
        yield line, cells[0], cells[1]


def _parse_json_objects(data: bytes, name: str) -> dict[int, dict[str, Any]]:
    """Parse `data` into objects keyed by line number, or by 1-based index in a JSON array."""
    # Counted before parsing, since three bytes of JSON can make an object of sixty.
    if max(map(data.count, b"{[\n\r")) > 4 * MAX_ROWS or data.count(b",") > MAX_CELLS // 2:
        raise InputError(
            f"{name} has more than {MAX_ROWS:,} rows, or too many other fields.", "too_large"
        )
    is_array = data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
    objects, line = {}, 1
    try:
        items: list[Any] = json.loads(data) if is_array else data.splitlines()
        for line, item in enumerate(items, 1):
            if is_array or item.strip():
                objects[line] = dict((item if is_array else json.loads(item)).items())
    except (ValueError, AttributeError, RecursionError) as error:
        if is_array:
            raise InputError(f"{name} is not a JSON array of objects: {error}") from None
        raise InputError(
            f"{name}, line {line}: each line must be one JSON object, in UTF-8."
        ) from None
    return objects
