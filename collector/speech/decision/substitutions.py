"""Cost weights for substitutions caused by an accent or by recogniser bias."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from collector.speech.decision import parameters
from collector.speech.decision.differences import Difference, find_differences
from collector.speech.text.normalisation import Language

# Letters that accents commonly merge, in the Latin, Cyrillic and Greek scripts.
SOUND_CLASSES = (
    "aeiouyæøœıаеиоуыэюяієαεηιουω",
    "bpбпπ",
    "dtðþдтδτθ",
    "cgkqгкγκ",
    "fvwвфβφ",
    "szсзцσζ",
    "mnмнμν",
    "жчшщ",
)
SOUND_TABLE = str.maketrans(
    {letter: letters[0] for letters in SOUND_CLASSES for letter in letters}
    | dict.fromkeys(" 'ьъ", "")
)


class ReviewedReading(NamedTuple):
    """A reading of a prompt, with its human-reviewed reference."""

    speaker: object
    reference: str
    transcripts: Sequence[str]


def learn_known_errors(
    prompt: str, readings: Iterable[ReviewedReading], language: Language
) -> frozenset[Difference]:
    """Return recognition errors that recur across speakers in correct `readings` of `prompt`.

    An error is excluded if any reference changes a word in its span, which indicates a misreading.
    """
    speakers: defaultdict[Difference, set[object]] = defaultdict(set)
    misread_indices: set[int] = set()
    for reading in readings:
        if corrections := find_differences(prompt, reading.reference, language):
            misread_indices.update(index for span in corrections for index in span.indices)
            continue
        for transcript in reading.transcripts:
            for difference in find_differences(prompt, transcript, language):
                speakers[difference].add(reading.speaker)
    return frozenset(
        difference
        for difference in speakers
        if len(speakers[difference]) >= parameters.MIN_KNOWN_ERROR_SPEAKERS
        and misread_indices.isdisjoint(difference.indices)
    )


def compute_cost_weight(difference: Difference, known_errors: Collection[Difference]) -> float:
    """Return the factor, at most 1, for the cost of `difference`."""
    if difference in known_errors:
        return parameters.KNOWN_ERROR_WEIGHT
    expected, heard = difference.expected, difference.heard
    if not heard or _is_inflection(expected, heard):
        return 1.0
    edit_count = Levenshtein.distance(encode_sounds(expected), encode_sounds(heard))
    if len(expected) < parameters.MIN_LETTERS_PER_SOUND_EDIT * (edit_count + 1):
        return 1.0
    return parameters.WEIGHT_BY_SOUND_EDITS.get(edit_count, 1.0)


def encode_sounds(text: str) -> str:
    """Map normalised `text` to sound classes, without spaces, diacritics or repeated classes."""
    letters = "".join(
        letter for letter in unicodedata.normalize("NFD", text) if not unicodedata.combining(letter)
    )
    return "".join(sound for sound, _ in groupby(letters.translate(SOUND_TABLE)))


def _is_inflection(expected: str, heard: str) -> bool:
    """Return whether `expected` and `heard` have a word that differs only in its suffix.

    Such a pair is phonetically similar, but counts as a misreading.
    """
    return any(
        left != right
        and (left.startswith(right) or right.startswith(left) or left[:-1] == right[:-1])
        for left, right in zip(expected.split()[::-1], heard.split()[::-1], strict=False)
    )
