"""Parsing of delimited text with or without quoting."""

import csv
import re
from collections.abc import Iterator, Sequence

from collector.tables.errors import TableError

SEPARATORS = "\t;,|"
MAX_LINE_LENGTH = 100_000  # characters
MAX_LINES_PER_RECORD = 200

Record = tuple[int, list[str]]  # the line on which it starts, and its cells

# What makes a spreadsheet quote a cell of tab-separated text.
_NEEDS_QUOTES = re.compile(r'["\t\n,;]')
_AFTER_QUOTE = re.compile(r'(?<=[^"]") +$')


def split_lines(text: str, name: str, *, max_lines: int) -> list[str]:
    lines = re.split(r"\r\n|\r|\n", text, maxsplit=max_lines)
    for number, line in enumerate(lines[:max_lines], start=1):
        if len(line) > MAX_LINE_LENGTH:
            detail = f"{name}, line {number}: longer than {MAX_LINE_LENGTH:,} characters."
            raise TableError(detail, "too_large")
    return lines


def iterate_records(lines: Sequence[str], separator: str, start: int = 0) -> Iterator[Record]:
    """Yield the records from `lines[start]` on. An unbalanced quote never merges two rows."""
    quotes_everything = start < len(lines) and lines[start].lstrip().startswith('"')
    index = start
    while index < len(lines):
        cells, line_count = lines[index].split(separator), 1
        quoted = _parse_quoted_record(lines, index, separator) if '"' in lines[index] else None
        if quoted and (separator != "\t" or _is_quoting_intended(quoted[0], quotes_everything)):
            cells, line_count = quoted
        yield index + 1, cells
        index += line_count


def _parse_quoted_record(
    lines: Sequence[str], start: int, separator: str
) -> tuple[list[str], int] | None:
    end = min(len(lines), start + MAX_LINES_PER_RECORD)
    remaining_lines = (_AFTER_QUOTE.sub("", lines[index]) + "\n" for index in range(start, end))
    reader = csv.reader(remaining_lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None


def _is_quoting_intended(cells: list[str], quotes_everything: bool) -> bool:
    """Return whether `cells` used TSV quoting, not the unescaped quotes of speech corpora."""
    if any("\t" in cell and "\n" in cell for cell in cells):
        return False  # two unbalanced quotes with whole rows between them
    return quotes_everything or any(_NEEDS_QUOTES.search(cell) for cell in cells)
