"""Fuzzy matching of free-text accent origin answers against the accepted names."""

import re
import unicodedata
from collections.abc import Iterable
from enum import StrEnum

import regex
from rapidfuzz.distance import OSA

# Shorter names differ from other places by one letter: Wales and Walls, Iran and Iraq.
MIN_FUZZY_LENGTH = 7
HEDGES = re.compile(r"\b(?:not (?:really |too )?(?:sure|certain)|no idea|dont know)(?: but)?\b")
FILLER_WORDS = {
    *("i", "im", "id", "it", "its", "is", "am", "be", "would", "could", "might", "they", "theyre"),
    *("think", "say", "guess", "believe", "sounds", "like", "maybe", "perhaps", "possibly"),
    *("probably", "definitely", "somewhere", "in", "from", "of", "a", "an", "the", "or", "accent"),
}
UNSPACED = regex.compile(r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}])")


class Verdict(StrEnum):
    ACCEPTED = "accepted"
    UNCLEAR = "unclear"  # a maintainer decides
    REJECTED = "rejected"


def parse_accepted_answers(text: str) -> list[str]:
    return [answer.strip() for answer in re.split(r"[\n,;]", text) if _split_words(answer)]


def classify_answer(answer: str, accepted: Iterable[str]) -> Verdict:
    """Accept `answer` if it has only `accepted` names and filler words, within one typo per word.

    Any other word can negate or change a name ("not Scotland", "New South Wales"), in any
    language, so such an answer is unclear. An answer with no accepted name is rejected.
    """
    words = _split_words(HEDGES.sub(" ", " ".join(_split_words(answer))))
    matched_indices: set[int] = set()
    for name in map(_split_words, accepted):
        for start in range(len(words) - len(name) + 1):
            if all(map(_is_fuzzy_match, words[start:], name, strict=False)):
                matched_indices.update(range(start, start + len(name)))
    if not matched_indices:
        return Verdict.REJECTED
    remainder = {word for index, word in enumerate(words) if index not in matched_indices}
    return Verdict.ACCEPTED if remainder <= FILLER_WORDS else Verdict.UNCLEAR


def _is_fuzzy_match(candidate: str, word: str) -> bool:
    if candidate == word:
        return True
    # The first two letters must match, or Iceland would pass for Ireland.
    return (
        len(word) >= MIN_FUZZY_LENGTH
        and candidate[:2] == word[:2]
        and OSA.distance(candidate, word) <= 1
    )


def _split_words(text: str) -> list[str]:
    plain = re.sub(r"[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", text.casefold()))
    return regex.findall(r"\w+", UNSPACED.sub(r" \1 ", plain))
