"""Table reader for text, CSV, TSV and xlsx files, with header and separator detection."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from collector.tables.cells import clean_cell, normalise_key
from collector.tables.delimited import split_lines
from collector.tables.encodings import ZIP_SIGNATURE, decode_text, describe_decoding
from collector.tables.errors import Problem, TableError
from collector.tables.headers import (
    MAX_COLUMNS,
    ColumnSpec,
    Layout,
    find_sheet_layout,
    find_text_layout,
)

__all__ = [
    "MAX_BYTES",
    "MAX_COLUMNS",
    "MAX_ROWS",
    "Problem",
    "Row",
    "Table",
    "TableError",
    "normalise_key",
    "read_table",
]

MAX_BYTES = 64 * 2**20
MAX_ROWS = 500_000
MAX_CELLS = 10_000_000


@dataclass(frozen=True, slots=True)
class Row:
    """A table row. `cells` has every requested column, empty if absent; `values` is positional."""

    line: int
    cells: dict[str, str]
    values: list[str]

    def __getitem__(self, column: str) -> str:
        return self.cells[column]

    def parse_number(self, column: str) -> float:
        """Parse the cell in `column` as a finite number with a decimal point or comma."""
        value = self[column]
        plain = re.sub(r"[\s']", "", unicodedata.normalize("NFKC", value)).replace("−", "-")
        if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", plain):
            raise TableError(
                f"line {self.line}: {column} “{value}” could be a fraction or thousands. "
                f"Write {plain.replace(',', '.')} or {plain.replace(',', '')}."
            )
        try:
            number = float(plain.replace(",", "."))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise TableError(f"line {self.line}: {column} “{value}” is not a number.")
        return number


@dataclass
class Table:
    """A parsed table. `columns` maps each requested column present to its index in `header`."""

    name: str
    header: list[str]
    columns: dict[str, int]
    encoding_notice: str = ""  # set if the file is not Unicode
    rows: list[Row] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


def read_table(
    source: Path | bytes,
    *,
    name: str = "",
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, Sequence[str]] | None = None,
    headerless: Sequence[str] = (),
    lenient: bool = False,
    max_rows: int = MAX_ROWS,
    encoding: str = "",
) -> Table:
    """Read the rows below the first line that names the `required` columns.

    `aliases` gives a column's other names. `headerless` names the columns, by position, of a
    plain list or a tab-separated file that has no header. A row with more cells than the header
    is an error, or with `lenient` one of the table's `problems`. An empty `encoding` is detected.
    """
    name = name or (source.name if isinstance(source, Path) else "The table")
    names = {
        column: [normalise_key(spelling) for spelling in (column, *(aliases or {}).get(column, ()))]
        for column in (*required, *optional)
    }
    spec = ColumnSpec(names, required, headerless)
    layout, notice = _read_layout(_read_bytes(source, name), name, spec, encoding, max_rows)
    header = [clean_cell(cell) for cell in layout.header]
    indices = spec.find_indices(header)
    keys = [normalise_key(cell) for cell in header]
    for index in indices.values():
        if keys.count(keys[index]) > 1:
            raise TableError(f"{name} has two columns named “{header[index]}”. Remove one.")

    table = Table(name, header, indices, notice)
    cell_count = 0
    for line, cells in layout.body:
        if not any(cells):
            continue
        if (cell_count := cell_count + max(len(cells), len(header))) > MAX_CELLS:
            raise TableError(f"{name} has more than {MAX_CELLS:,} cells. Split it.", "too_large")
        values = [clean_cell(cell) for cell in cells]
        if not any(values) or values[0].startswith("```") or values == header:
            continue
        if len(table.rows) + len(table.problems) >= max_rows:
            raise _create_row_limit_error(name, max_rows)
        if any(values[len(header) :]):
            detail = (
                "has more cells than the header. Put quotes around text that holds a separator."
            )
            if not lenient:
                raise TableError(f"{name}, line {line}: {detail}")
            table.problems.append(Problem(line, detail))
            continue
        values = (values + [""] * (len(header) - len(values)))[: len(header)]
        named_cells = {
            column: values[indices[column]] if column in indices else "" for column in names
        }
        table.rows.append(Row(line, named_cells, values))
    return table


def _create_row_limit_error(name: str, max_rows: int) -> TableError:
    return TableError(f"{name} has more than {max_rows:,} rows. Split it.", "too_large")


def _read_bytes(source: Path | bytes, name: str) -> bytes:
    if isinstance(source, Path):
        try:
            with source.open("rb") as file:
                source = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise TableError(f"Cannot read {source!s}: {error.strerror}.") from error
    if len(source) > MAX_BYTES:
        raise TableError(f"{name} is larger than {MAX_BYTES // 2**20} MB. Split it.", "too_large")
    if not source.strip():
        raise TableError(f"{name} is empty.")
    if source.startswith(b"\xd0\xcf\x11\xe0"):
        raise TableError(f"{name} is an old or password-protected workbook. Save it as xlsx.")
    return source


def _read_layout(
    data: bytes, name: str, spec: ColumnSpec, encoding: str, max_rows: int
) -> tuple[Layout, str]:
    """Return the layout of `data`, and the notice about its encoding."""
    if data.startswith(ZIP_SIGNATURE):
        from collector.tables.workbooks import read_sheets

        return find_sheet_layout(read_sheets(data, name), name, spec), ""
    text, encoding = decode_text(data, name, encoding)
    max_lines = 4 * MAX_ROWS  # allows for empty lines and line breaks in cells
    lines = split_lines(text, name, max_lines=max_lines)
    if len(lines) > max_lines:
        raise _create_row_limit_error(name, max_rows)
    return find_text_layout(lines, name, spec), describe_decoding(text, name, encoding)
