"""Detection of a table's header line, separator and sheet."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from collector.tables import delimited
from collector.tables.cells import clean_cell, normalise_key
from collector.tables.delimited import Record
from collector.tables.errors import TableError

MAX_COLUMNS = 1_000
MAX_HEADER_LINE = 30

_NUMBER = re.compile(r"[-+]?[\d.,]+")
_WORD = re.compile(r"\w[^\s,;]*\s*")
_PROSE = re.compile(r"[.?!…]\W*$|^(?:\S+\s+){3}\S")  # a sentence's end, or four words


@dataclass
class Layout:
    """A header candidate and the records below it."""

    header: list[str]
    body: Iterable[Record]
    sheet: int = 0
    words_above: int = 0


@dataclass(frozen=True)
class ColumnSpec:
    """The expected columns. `names` maps each to its normalised aliases; see `read_table`."""

    names: Mapping[str, Sequence[str]]
    required: Sequence[str]
    headerless: Sequence[str]

    def find_indices(self, header: Sequence[str]) -> dict[str, int]:
        """Map each column to its index in `header`, preferring the canonical name to aliases."""
        keys = [normalise_key(cell) for cell in header[:MAX_COLUMNS]]
        indices = {}
        for column, spellings in self.names.items():
            if matches := [keys.index(spelling) for spelling in spellings if spelling in keys]:
                indices[column] = matches[0]
        return indices

    def score_layout(self, layout: Layout) -> tuple[int, int, int]:
        """Return the counts of required columns, known columns and cells in `layout.header`."""
        indices = self.find_indices(layout.header)
        if not indices or (self.headerless and _is_data_row(layout, len(indices))):
            return 0, 0, 0
        return sum(column in indices for column in self.required), len(indices), len(layout.header)


def find_sheet_layout(sheets: Sequence[list[Record]], name: str, spec: ColumnSpec) -> Layout:
    sheets = [sheet for sheet in sheets if sheet]
    candidates = []
    for index, sheet in enumerate(sheets):
        top = ["".join(cells) for _, cells in sheet[:MAX_HEADER_LINE]]
        candidates += [
            Layout(cells, islice(sheet, line, None), index, _count_words_above(top, line - 1))
            for line, cells in sheet[:MAX_HEADER_LINE]
        ]
    return _select_layout(candidates, sheets[0] if len(sheets) == 1 else None, name, spec)


def find_text_layout(lines: Sequence[str], name: str, spec: ColumnSpec) -> Layout:
    candidates = []
    for start in range(min(len(lines), MAX_HEADER_LINE)):
        for separator in delimited.SEPARATORS:
            records = delimited.iterate_records(lines, separator, start)
            words_above = _count_words_above(lines, start)
            candidates.append(Layout(next(records)[1], records, words_above=words_above))
    is_list = name.lower().endswith(".txt") or not _has_columns(lines)
    all_records = delimited.iterate_records(lines, "\t") if is_list else None
    return _select_layout(candidates, all_records, name, spec)


def _select_layout(
    candidates: list[Layout], all_records: Iterable[Record] | None, name: str, spec: ColumnSpec
) -> Layout:
    """Return the best match for `spec` in `candidates`, or else `all_records` as headerless."""
    candidates = [layout for layout in candidates if any(map(clean_cell, layout.header))]
    if not candidates:
        raise TableError(f"{name} is empty.")
    best = max(candidates, key=spec.score_layout)
    score = spec.score_layout(best)
    if len(best.header) > MAX_COLUMNS:
        raise TableError(f"{name} has more than {MAX_COLUMNS:,} columns.", "too_large")
    if spec.headerless and all_records is not None and not any(score):
        return Layout(list(spec.headerless), all_records)
    indices = spec.find_indices(best.header) if any(score) else {}
    if missing := [column for column in spec.required if column not in indices]:
        cells = (" ".join(clean_cell(cell).split()) for cell in best.header if cell.strip())
        raise TableError(
            f"{name} has no column {' or '.join(f'“{column}”' for column in missing)}. "
            f"Its header reads: {', '.join(cells)[:160]}"
        )
    other_sheets = (layout for layout in candidates if layout.sheet != best.sheet)
    if any(spec.score_layout(layout)[:2] == score[:2] for layout in other_sheets):
        raise TableError(f"{name} has the required columns on several sheets. Merge them into one.")
    return best


def _is_data_row(layout: Layout, known_count: int) -> bool:
    """Return whether `layout.header` is a data row despite matching `known_count` column names."""
    cells = [cell for cell in map(clean_cell, layout.header) if cell]
    if len(cells) == 1:
        return layout.words_above > 1  # the word "text" in a word list
    if sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= known_count:
        return True
    # Punctuation is followed by a space. "Text, please" is a sentence, and "Text, Source" is not.
    is_sentence_case = cells[0].istitle() and cells[1][0].islower()
    return layout.header[1].startswith(" ") and (
        any(map(_PROSE.search, cells)) or (is_sentence_case and known_count == 1)
    )


def _count_words_above(lines: Sequence[str], index: int) -> int:
    """Count the consecutive one-word lines directly above `lines[index]`."""
    return len(list(takewhile(_WORD.fullmatch, reversed(lines[:index]))))


def _has_columns(lines: Sequence[str]) -> bool:
    """Return whether commas or semicolons in `lines` are delimiters rather than punctuation."""
    top = lines[:MAX_HEADER_LINE]
    for separator in ";,":
        widths = [
            len(cells) for _, cells in delimited.iterate_records(top, separator) if any(cells)
        ]
        if sum(width > 1 for width in widths) > 0.8 * len(widths):
            return True
    return False
