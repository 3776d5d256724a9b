"""Parsing of the start, end and duration columns that define an audio segment."""

import math
import re
import unicodedata
from collections.abc import Mapping

from collector.tables.errors import TableError

TIME_COLUMNS = {
    "start": ("start", "offset", "start_time", "begin", "begin_time", "start_s", "start_sec"),
    "end": ("end", "end_time", "stop", "end_s", "end_sec"),
    "duration": ("duration",),
    "start_ms": ("start_ms", "offset_ms"),
    "end_ms": ("end_ms",),
    "duration_ms": ("duration_ms",),
}
_TIME = re.compile(r"(?:(?:(\d{1,4}):)?(\d{1,4}):)?(\d{0,9}[.,]?\d+(?:[eE][-+]?\d\d?)?)(?: ?s)?")


def parse_times(cells: Mapping[str, str], *, is_shared_file: bool) -> tuple[float, float] | None:
    """Return the start and end in seconds that `cells` give, or None for the whole file.

    A duration alone describes the whole file, unless other rows name the same file.
    """
    start, end = parse_seconds(cells, "start"), parse_seconds(cells, "end")
    if start is None and end is not None:
        raise TableError(f"the end is {end:g} s, but the start is empty.")
    if start is None and not is_shared_file:
        return None
    if end is None and (duration := parse_seconds(cells, "duration")):
        end = (start or 0) + duration
    if not start and end is None:
        return None
    start, end = start or 0.0, math.inf if end is None else end
    if end <= start:
        raise TableError(f"the end, {end:g} s, is not after the start, {start:g} s.")
    return start, end


def parse_seconds(cells: Mapping[str, str], column: str) -> float | None:
    value = cells.get(column) or cells.get(f"{column}_ms")
    if not value:
        return None
    match = _TIME.fullmatch(unicodedata.normalize("NFKC", value))
    if not match:
        raise TableError(f"{column} “{value[:40]}” is not a time such as 62.5 or 1:02.5.")
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.groups())
    return (3600 * hours + 60 * minutes + seconds) / (1 if cells.get(column) else 1000)
