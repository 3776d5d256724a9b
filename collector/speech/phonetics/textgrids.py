"""Praat TextGrids with tiers of words and phones, as Montreal Forced Aligner writes them."""

from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import parselmouth
from parselmouth.praat import call

from collector.speech.phonetics.phones import MeasurementError, Phone, Word

MAX_BYTES = 2**20
PAUSE_LABELS = frozenset(("", "sil", "sp", "<eps>", "<sil>"))


def serialise_textgrid(words: Sequence[Word], duration: float) -> bytes:
    grid = parselmouth.TextGrid(0, max(duration, words[-1].end), ["words", "phones"], [])
    tiers: list[Sequence[Word | Phone]] = [words, [p for word in words for p in word.phones]]
    for tier, intervals in enumerate(tiers, 1):
        edges = {edge for interval in intervals for edge in (interval.start, interval.end)}
        for edge in sorted(edges - {grid.xmin, grid.xmax}):
            call(grid, "Insert boundary", tier, edge)
        for interval in intervals:
            index = call(grid, "Get interval at time", tier, (interval.start + interval.end) / 2)
            call(grid, "Set interval text", tier, index, interval.label)
    call("Text writing preferences", "UTF-8")
    with TemporaryDirectory() as directory:
        grid.save_as_text_file(str(path := Path(directory, "words.TextGrid")))
        return path.read_bytes()


def read_textgrid(path: Path, duration: float) -> list[Word]:
    """Parse the TextGrid at `path`, in any Praat format; assign phones to words by midpoint."""
    if path.stat().st_size > MAX_BYTES:
        raise _create_file_error(path, "is larger than 1 MB")
    try:
        grid = parselmouth.read(str(path))
    except parselmouth.PraatError as error:
        raise _create_file_error(path, "is not a TextGrid") from error
    if not isinstance(grid, parselmouth.TextGrid):
        raise _create_file_error(path, "is not a TextGrid")
    phones = _read_tier(grid, "phone", path)
    if phones and phones[-1].end > duration + 0.1:
        raise _create_file_error(path, "is longer than the recording")
    midpoints = [(phone.start + phone.end) / 2 for phone in phones]
    return [
        Word(
            word.label,
            word.start,
            word.end,
            tuple(phones[bisect_left(midpoints, word.start) : bisect_left(midpoints, word.end)]),
        )
        for word in _read_tier(grid, "word", path)
    ]


def _read_tier(grid: parselmouth.TextGrid, kind: str, path: Path) -> list[Phone]:
    """Return the intervals of the `kind` tier, ignoring case, plural and a speaker prefix."""
    tiers = [
        tier
        for tier in range(1, call(grid, "Get number of tiers") + 1)
        if call(grid, "Get tier name", tier).strip().lower().removesuffix("s").endswith(kind)
        and call(grid, "Is interval tier", tier)
    ]
    if len(tiers) != 1:
        raise _create_file_error(
            path, f"needs one interval tier named “{kind}s” and has {len(tiers)}"
        )
    tier = tiers[0]
    return [
        Phone(
            label,
            call(grid, "Get start time of interval", tier, index),
            call(grid, "Get end time of interval", tier, index),
        )
        for index in range(1, call(grid, "Get number of intervals", tier) + 1)
        if (label := call(grid, "Get label of interval", tier, index).strip()).lower()
        not in PAUSE_LABELS
    ]


def _create_file_error(path: Path, problem: str) -> MeasurementError:
    return MeasurementError(f"{path.name} {problem}", code="bad_textgrid")
