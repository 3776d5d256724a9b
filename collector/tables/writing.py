"""CSV writer that escapes spreadsheet formulas."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from numbers import Number
from pathlib import Path
from typing import IO

_FORMULA = re.compile(r"'*[=+\-@]|\s+[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?([eE][-+]?\d+)?")


def _escape_formula(value: object) -> object:
    """Prefix an apostrophe if `value` would run as a formula. `read_table` removes it."""
    text = str(value)  # as the CSV writer will, whatever it is given
    if _FORMULA.match(text) and not isinstance(value, Number) and not _NUMBER.fullmatch(text):
        return "'" + text
    return value


def write_csv(
    target: Path | IO[str], header: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """Write `header` and `rows` as UTF-8 CSV to `target`, a path or file. None becomes ""."""
    if isinstance(target, Path):
        with target.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, header, rows)
        return
    writer = csv.writer(target)
    writer.writerow(map(_escape_formula, header))
    writer.writerows(map(_escape_formula, row) for row in rows)


def encode_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Return CSV bytes with the byte-order mark that Excel needs to detect UTF-8."""
    text = io.StringIO(newline="")
    write_csv(text, header, rows)
    return text.getvalue().encode("utf-8-sig")
