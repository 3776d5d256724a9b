"""Measured vowels, speaker normalisation, and formant distances between two utterances."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from collector.speech.phonetics.phones import MeasurementError

# Below these counts, the mean and standard deviation depend more on the text than on the speaker.
MIN_VOWEL_COUNT = 10
MIN_QUALITY_COUNT = 4


@dataclass(frozen=True, slots=True)
class Vowel:
    """Vowel number `position` of the word at `word_index` in the text. Both are 1-based."""

    word: str
    word_index: int
    position: int
    word_vowel_count: int
    label: str
    time: float
    duration: float
    f1: float
    f2: float
    ceiling: float
    is_reliable: bool = True

    @property
    def key(self) -> tuple[str, int, int, int]:
        return self.word, self.word_index, self.position, self.word_vowel_count

    @property
    def name(self) -> str:
        """An identifier based on the word, since dictionary labels are accent-specific."""
        return self.word if self.word_vowel_count == 1 else f"{self.word} {self.position}"


@dataclass(frozen=True)
class SpeakerScale:
    """A speaker's mean and standard deviation of F1 and F2, for Lobanov's normalisation."""

    mean: tuple[float, float]
    std: tuple[float, float]

    def normalise_vowel(self, vowel: Vowel) -> tuple[float, float]:
        return (
            (vowel.f1 - self.mean[0]) / self.std[0],
            (vowel.f2 - self.mean[1]) / self.std[1],
        )


class VowelToken(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def f1(self) -> float: ...
    @property
    def f2(self) -> float: ...


def compute_speaker_scale(vowels: Sequence[VowelToken]) -> SpeakerScale | None:
    """Return the mean and standard deviation of `vowels`, or None if there are too few."""
    if len(vowels) < MIN_VOWEL_COUNT or len({v.label for v in vowels}) < MIN_QUALITY_COUNT:
        return None
    values = np.array([(vowel.f1, vowel.f2) for vowel in vowels])
    std = values.std(axis=0, ddof=1)
    return (
        SpeakerScale(tuple(values.mean(axis=0).tolist()), tuple(std.tolist()))
        if std.all()
        else None
    )


def match_vowels(first: Iterable[Vowel], second: Iterable[Vowel]) -> list[tuple[Vowel, Vowel]]:
    """Pair `first` and `second` by word and position, skipping words with unequal vowel counts."""
    second_by_key = {vowel.key: vowel for vowel in second}
    pairs = [(vowel, second_by_key[vowel.key]) for vowel in first if vowel.key in second_by_key]
    if not pairs:
        raise MeasurementError("no vowel was measured in both readings", code="no_vowels")
    return pairs


def compute_formant_rmse(pairs: Sequence[tuple[Vowel, Vowel]]) -> float:
    """Return the RMSE of `pairs` over F1 and F2, in Hz."""
    return _compute_rms([(a.f1 - b.f1, a.f2 - b.f2) for a, b in pairs])


def compute_normalised_rmse(
    pairs: Sequence[tuple[Vowel, Vowel]], first: SpeakerScale | None, second: SpeakerScale | None
) -> float:
    """Return the Lobanov-normalised formant RMSE of `pairs`, invariant to vocal tract length."""
    if first is None or second is None:
        raise MeasurementError(
            f"each speaker needs {MIN_VOWEL_COUNT} vowels of {MIN_QUALITY_COUNT} kinds",
            code="too_few_vowels",
        )
    left, right = (
        [first.normalise_vowel(a) for a, _ in pairs],
        [second.normalise_vowel(b) for _, b in pairs],
    )
    return _compute_rms(np.subtract(left, right).tolist())


def _compute_rms(differences: Sequence[tuple[float, float]]) -> float:
    return float(np.sqrt(np.square(differences).mean()))
