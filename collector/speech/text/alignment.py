"""Word alignment of an expected text with a transcript."""

from dataclasses import dataclass
from functools import lru_cache
from heapq import heappop, heappush
from typing import Literal

from rapidfuzz.distance import Indel

from collector.speech.text.equivalence import Position, find_matches
from collector.speech.text.normalisation import Language, join_words, normalise_text, split_words


@dataclass(frozen=True)
class AlignmentStep:
    """One step of an alignment, in the original spelling. A missing side is "".

    A match may hold several words on a side: "i morgon" against "imorgon".
    """

    kind: Literal["match", "substitution", "deletion", "insertion"]
    expected: str
    heard: str


def is_equivalent(expected: str, heard: str, language: Language) -> bool:
    """Return whether `expected` and `heard` match in every word; False if either is empty."""
    pairs = align_words(expected, heard, language)
    return bool(pairs) and all(pair.kind == "match" for pair in pairs)


def align_words(expected: str, heard: str, language: Language) -> list[AlignmentStep]:
    """Align `expected` and `heard` by minimum word edits, ignoring orthographic differences.

    Those are case, punctuation, Unicode forms, hyphens, spoken forms of numbers, abbreviations,
    variants within a writing system, and `language.spellings`.
    """
    return list(_compute_alignment(expected, heard, language))


# Points, forced scoring, rules and suggestions request the same alignment.
@lru_cache(maxsize=64)
def _compute_alignment(expected: str, heard: str, language: Language) -> tuple[AlignmentStep, ...]:
    left, right = split_words(expected), split_words(heard)
    best = _find_shortest_path(left, right, find_matches(left, right, language))
    steps = []
    i, j = len(left), len(right)
    while i or j:
        a, b, matched = best[i, j]
        expected_text, heard_text = join_words(left[a:i]), join_words(right[b:j])
        if matched:
            steps.append(AlignmentStep("match", expected_text, heard_text))
        elif expected_text and heard_text:
            steps.append(AlignmentStep("substitution", expected_text, heard_text))
        else:
            steps.append(
                AlignmentStep(
                    "deletion" if expected_text else "insertion", expected_text, heard_text
                )
            )
        i, j = a, b
    return tuple(reversed(steps))


def _find_shortest_path(
    left: list[str], right: list[str], matches: dict[Position, list[Position]]
) -> dict[Position, tuple[int, int, bool]]:
    """Align `left` and `right` by Dijkstra's algorithm, which is fast for similar texts.

    Map each visited position to its predecessor and whether the words between them match.
    """
    left_keys, right_keys = ([normalise_text(word) for word in side] for side in (left, right))
    best: dict[Position, tuple[int, int, bool]] = {}
    # Equal costs go by the rank: the shortest match, a substitution, a deletion, an insertion.
    heap = [(0.0, 0, 0, 0, 0, 0)]
    while (len(left), len(right)) not in best:
        cost, i, j, rank, rows, columns = heappop(heap)
        if (i, j) in best:
            continue
        best[i, j] = (i - rows, j - columns, rank == 0)
        for a, b in matches.get((i, j), ()):
            heappush(heap, (cost, a, b, 0, a - i, b - j))
        if i < len(left) and j < len(right):
            # Among alignments with equally many errors, similar words are paired.
            distance = Indel.normalized_distance(left_keys[i], right_keys[j])
            heappush(heap, (cost + 1 + distance / 1000, i + 1, j + 1, 1, 1, 1))
        if i < len(left):
            heappush(heap, (cost + 1, i + 1, j, 2, 1, 0))
        if j < len(right):
            heappush(heap, (cost + 1, i, j + 1, 3, 0, 1))
    return best
