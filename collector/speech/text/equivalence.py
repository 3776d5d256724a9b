"""Detection of orthographically equivalent word spans in two texts."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import regex

from collector.speech.text import numerals, pronunciations
from collector.speech.text.lexicon import get_month_names
from collector.speech.text.normalisation import (
    UNIT_SYMBOL,
    Language,
    fold_text,
    normalise_text,
)
from collector.speech.text.writing_systems import (
    OPTIONAL_SPACE_LANGUAGES,
    are_variants,
    fold_variants,
)

DIGIT = regex.compile(r"\d")
NUMERAL = regex.compile(
    rf"(?:\p{{L}}[\p{{L}}-]*|(?<!-)-)?{UNIT_SYMBOL}?\d(?:.*(?:\w|{UNIT_SYMBOL}))?\.?"
)
MAX_SPAN_WORDS = 3
MAX_NUMBER_WORDS = 12

# The number of words consumed from each text.
Position = tuple[int, int]


class Form(NamedTuple):
    """A comparison key for the words `start` to `end` of a text."""

    kind: str
    key: str
    start: int
    end: int


# Forms match if their keys are equal and their kinds are paired here. The pairs are asymmetric so
# that "en" and "ett" both match "1" without matching each other, and likewise for kanji and kana.
MATCHING_KINDS = {
    **{kind: kind for kind in ("word", "spelling", "number", "morpheme", "sound")},
    "reading": "letters",
    "letters": "reading",
    "joined": "split",
    "split": "joined",
}


def find_matches(
    left: list[str], right: list[str], language: Language
) -> dict[Position, list[Position]]:
    """Map the start indices of equivalent spans in `left` and `right` to their end indices."""
    has_long_readings = language.code == "ja" or any(map(DIGIT.search, left + right))
    max_words = MAX_NUMBER_WORDS if has_long_readings else MAX_SPAN_WORDS
    max_words = max(max_words, *(form.count(" ") + 1 for form in language.groups), 0)
    right_forms = defaultdict(list)
    for form in _iter_forms(right, language, max_words):
        right_forms[form.kind, form.key].append(form)
    matches = defaultdict(list)
    for form in _iter_forms(left, language, max_words):
        for other in right_forms.get((MATCHING_KINDS[form.kind], form.key), ()):
            if form.kind != "word" or _is_same_word(left[form.start], right[other.start], language):
                matches[form.start, other.start].append((form.end, other.end))
    return matches


def get_spoken_forms(word: str, language: Language, scale_word: str = "") -> list[str]:
    """Return the normalised readings of a `word` with digits, or [] for any other word."""
    numeral = DIGIT.search(word) and NUMERAL.search(fold_text(word, language.code))
    if not numeral:
        return []
    return [
        normalise_text(reading, language.code)
        for written in dict.fromkeys((numeral[0].rstrip("."), numeral[0]))
        for reading in numerals.spell_number(written, language.code, scale_word)
    ]


def _is_same_word(left: str, right: str, language: Language) -> bool:
    left_key, right_key = normalise_text(left, language.code), normalise_text(right, language.code)
    return left_key == right_key or are_variants(
        left_key, right_key, language.code, is_upper_case=left.isupper() or right.isupper()
    )


def _iter_forms(words: list[str], language: Language, max_words: int) -> Iterator[Form]:
    code = language.code
    normalised = [normalise_text(word, code) for word in words]
    keys = [fold_variants(word, code) for word in normalised]
    for start, key in enumerate(keys):
        yield Form("word", key, start, start + 1)
        if DIGIT.search(key):
            yield from _iter_number_forms(words, normalised, start, language)
        elif " " in key:  # a hyphenated word
            yield Form("reading", key.replace(" ", ""), start, start + 1)
        elif code in OPTIONAL_SPACE_LANGUAGES:
            yield Form("joined", key, start, start + 1)
        for end in range(start + 1, min(start + max_words, len(words)) + 1):
            phrase = " ".join(keys[start:end])
            yield Form("letters", phrase.replace(" ", ""), start, end)
            if code in OPTIONAL_SPACE_LANGUAGES and end > start + 1:
                yield Form("split", phrase.replace(" ", ""), start, end)
            for group in language.groups.get(phrase, ()):
                yield Form("spelling", str(group), start, end)
    if code == "ja":
        yield from _iter_japanese_forms(normalised, language)
    elif language.match_homophones and code in pronunciations.MANDARIN_LANGUAGES:
        for index, syllable in enumerate(pronunciations.get_pinyin(keys)):
            if syllable:
                yield Form("sound", syllable, index, index + 1)


def _iter_number_forms(
    words: list[str], normalised: list[str], start: int, language: Language
) -> Iterator[Form]:
    """Yield the forms of the numbers that begin at `start`. "10 000" spans two words."""
    code = language.code
    readings = {start + 1: get_spoken_forms(words[start], language)}
    for end in range(start + 1, min(start + MAX_NUMBER_WORDS, len(words)) + 1):
        phrase = " ".join(normalised[start:end])
        for key in numerals.get_numeric_keys(phrase):
            yield Form("number", key, start, end)
            if end > start + 1:
                readings[end] = get_spoken_forms(phrase, language)
    if not get_month_names(code).isdisjoint(normalised[max(0, start - 1) : start + 2]):
        days = numerals.spell_day(normalised[start], code)
        readings[start + 1] += [normalise_text(day, code) for day in days]
    following = "".join(normalised[start + 1 : start + 2])
    if regex.search(r"\p{Sc}", words[start]) and following in numerals.get_scale_words(code):
        readings[start + 2] = get_spoken_forms(words[start], language, following)
    for end, texts in readings.items():
        for key in dict.fromkeys(fold_variants(text, code).replace(" ", "") for text in texts):
            yield Form("reading", key, start, end)


def _iter_japanese_forms(normalised: list[str], language: Language) -> Iterator[Form]:
    """Yield comparison keys for the `normalised` words: kana readings and dictionary forms."""
    for morpheme in pronunciations.iterate_morphemes(normalised):
        span = morpheme.start, morpheme.end
        for reading in morpheme.readings:
            yield Form("reading", reading, *span)
        for reading in morpheme.readings[:1]:
            yield Form("morpheme", f"{morpheme.normalised_form} {reading.rstrip('ー')}", *span)
            if language.match_homophones:
                yield Form("sound", reading, *span)
