"""Warnings about digits and probable typos in a reference."""

from collections.abc import Iterable

import regex
from rapidfuzz.distance import OSA

from collector.speech.text.normalisation import normalise_text, split_words

MAX_WARNINGS = 3
# Stray keys, such as the ; and [ that a US layout gives for ö and å.
TYPO_PATTERN = regex.compile(r"[\[\]{}<>\\|=_*#@~^§¨]|\p{L}[,;!?]\p{L}|(\p{L})\1\1")


def find_warnings(reference: str, known_texts: Iterable[str]) -> list[str]:
    """Return warnings for `reference`. Words that occur in `known_texts` count as correct."""
    words = split_words(reference)
    written = {word for text in known_texts for word in split_words(text)}
    vocabulary = {part for word in written for part in normalise_text(word).split()}
    warnings = []
    if digits := [word for word in words if regex.search(r"\d", word)]:
        warnings.append(f"Write “{digits[0]}” in words, as it was said.")
    for word in words:
        normalised = normalise_text(word)
        # A final hyphen marks a fragment, which is meant to look like part of a word.
        if word in written or word in digits or word.endswith("-"):
            continue
        if TYPO_PATTERN.search(word):
            warnings.append(f"“{word}” looks mistyped.")
        elif normalised not in vocabulary and (
            intended := _find_intended_word(normalised, vocabulary)
        ):
            warnings.append(f"Is “{normalised}” a typo for “{intended}”?")
    return list(dict.fromkeys(warnings))[:MAX_WARNINGS]


def _find_intended_word(word: str, vocabulary: set[str]) -> str | None:
    for other in sorted(vocabulary):
        if OSA.distance(word, other, score_cutoff=1) != 1:
            continue
        # Short words one letter apart, and a changed ending, are what real misreadings look like.
        swapped = len(word) > 2 and sorted(word) == sorted(other)
        ending = word[:-1] == other or other[:-1] == word
        doubled = word[:-1] == other and word[-1] == other[-1]
        if swapped or doubled or (len(other) > 3 and not ending):
            return other
    return None
