"""Highlights of a text, as half-open spans of code points."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from collector.errors import InputError


def normalise_spans(spans: Iterable[Sequence[int]], text: str) -> list[list[int]]:
    """Return `spans` sorted and merged, without whitespace. Raise if the result is empty."""
    marked: set[int] = set()
    for start, end in spans:
        if not 0 <= start < end <= len(text):
            raise InputError(
                f"Highlight {start}:{end} is outside the text's range 0:{len(text)}.",
                code="bad_highlight",
            )
        marked.update(index for index in range(start, end) if not text[index].isspace())
    if not marked:
        raise InputError("Highlight what decided your choice.", code="bad_highlight")
    runs = (list(run) for on, run in groupby(range(len(text)), marked.__contains__) if on)
    return [[run[0], run[-1] + 1] for run in runs]
