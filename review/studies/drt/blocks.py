"""Partitioning recordings into balanced blocks."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from operator import attrgetter

from collector.studies.sampling import sample_stratified


@dataclass(frozen=True)
class WordRecording[T]:
    """A recording of one word of a pair. `present` is whether that word has the feature."""

    item: T
    pair: Hashable
    feature: str
    present: bool
    gender: str


def make_blocks[T](
    recordings: Iterable[WordRecording[T]], rng: random.Random
) -> list[list[WordRecording[T]]]:
    """Return blocks that each contain exactly one word of each pair.

    The pair with the most recordings sets the block count. If every word has as many women as men,
    each recording is used once, and a block's counts by gender and by `present` differ by at most
    one, overall and per feature. A pair with fewer recordings repeats some, so that both of its
    words occur equally often.
    """
    words: dict[Hashable, dict[bool, list[WordRecording[T]]]] = defaultdict(
        lambda: {True: [], False: []}
    )
    for recording in recordings:
        words[recording.pair][recording.present].append(recording)
    pairs = [pair for pair in words.values() if pair[True] and pair[False]]
    if not pairs:
        return []
    per_word = max(len(word) for pair in pairs for word in pair.values())
    rng.shuffle(pairs)
    pairs.sort(key=lambda pair: pair[True][0].feature)
    blocks: list[list[WordRecording[T]]] = [[] for _ in range(2 * per_word)]
    imbalances: list[Counter[Hashable]] = [Counter() for _ in blocks]
    for pair in pairs:
        candidates = [
            recording
            for word in pair.values()
            for recording in sample_stratified(word, per_word, attrgetter("gender"), rng)
        ]
        for index, recording in _assign_to_blocks(candidates, imbalances):
            blocks[index].append(recording)
            imbalances[index].update(_get_balance_terms(recording))
    return blocks


def _get_balance_terms[T](recording: WordRecording[T]) -> dict[Hashable, int]:
    """Return the signed terms that `recording` adds to a block's imbalances."""
    gender = {"female": 1, "male": -1}.get(recording.gender, 0)
    state = 1 if recording.present else -1
    return {
        "gender": gender,
        "state": state,
        ("gender", recording.feature): gender,
        ("state", recording.feature): state,
    }


def _assign_to_blocks[T](
    candidates: list[WordRecording[T]], imbalances: list[Counter[Hashable]]
) -> list[tuple[int, WordRecording[T]]]:
    """Assign one of `candidates` to each block, minimising the squared imbalance."""
    from scipy.optimize import linear_sum_assignment

    traits = [_get_balance_terms(recording) for recording in candidates]
    cost = [
        [sum((imbalance[name] + step) ** 2 for name, step in trait.items()) for trait in traits]
        for imbalance in imbalances
    ]
    rows, columns = linear_sum_assignment(cost)
    return [(int(row), candidates[column]) for row, column in zip(rows, columns, strict=True)]
