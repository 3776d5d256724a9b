"""Praat TextGrids in the long text format, which ELAN imports too. Praat is not required."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from collector.speech.text.normalisation import join_words, normalise_text, split_words


class Interval(NamedTuple):
    start: float
    end: float
    text: str


def align_reference(reference: str, timed_words: Sequence[Mapping[str, Any]]) -> list[Interval]:
    """Give the words of `reference` the times of the matching `timed_words` of a verdict.

    Consecutive words without a match share one interval, which spans the timed words that they
    replace. An insertion with no pause to span joins the neighbouring interval.
    """
    words = split_words(reference)
    timed_keys = [normalise_text(word["text"]) for word in timed_words]
    matcher = SequenceMatcher(None, timed_keys, list(map(normalise_text, words)), autojunk=False)
    intervals = []
    for tag, first, last, word_first, word_last in matcher.get_opcodes() if timed_words else []:
        sources, texts = timed_words[first:last], words[word_first:word_last]
        if len(sources) == len(texts):
            pairs = zip(sources, texts, strict=True)
            intervals += [Interval(source["start"], source["end"], text) for source, text in pairs]
        elif tag == "replace":
            intervals.append(Interval(sources[0]["start"], sources[-1]["end"], join_words(texts)))
        elif tag == "insert":
            start = timed_words[first - 1]["end"] if first else timed_words[0]["start"]
            end = timed_words[first]["start"] if first < len(timed_words) else start
            intervals.append(Interval(start, end, join_words(texts)))
    return intervals


def format_textgrid(tiers: Mapping[str, Sequence[Interval]], duration: float) -> str:
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]
    lines += [*_format_span(0, duration), "tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for tier_number, (name, labelled) in enumerate(tiers.items(), 1):
        intervals = list(_fill_gaps(_remove_overlaps(labelled, duration), duration))
        lines += [f"item [{tier_number}]:", 'class = "IntervalTier"', f'name = "{name}"']
        lines += [*_format_span(0, duration), f"intervals: size = {len(intervals)}"]
        for number, (start, end, text) in enumerate(intervals, 1):
            label = " ".join(text.split()).replace('"', '""')
            lines += [f"intervals [{number}]:", *_format_span(start, end), f'text = "{label}"']
    return "\n".join(lines) + "\n"


def _format_span(start: float, end: float) -> list[str]:
    return [f"xmin = {start:.6f}", f"xmax = {end:.6f}"]


def _remove_overlaps(intervals: Sequence[Interval], duration: float) -> list[Interval]:
    """Clamp `intervals`, and merge the text of each empty one into a neighbour, as Praat needs."""
    result: list[Interval] = []
    pending: list[str] = []
    for start, end, text in intervals:
        start = round(max(start, result[-1].end if result else 0), 6)
        end = round(min(end, duration), 6)
        pending.append(text)
        if start < end:
            result.append(Interval(start, end, join_words(pending)))
            pending = []
    if pending:
        start, end, *texts = result.pop() if result else (0, round(duration, 6))
        result.append(Interval(start, end, join_words([*texts, *pending])))
    return result


def _fill_gaps(intervals: Sequence[Interval], duration: float) -> Iterator[Interval]:
    position = 0.0
    for interval in intervals:
        if position < interval.start:
            yield Interval(position, interval.start, "")
        yield interval
        position = interval.end
    if position < round(duration, 6):
        yield Interval(position, duration, "")
