"""Text normalisation and word splitting, for any language."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import regex
from babel.core import get_global

from collector.speech.text.lexicon import list_abbreviations
from collector.speech.text.writing_systems import fold_variants, to_lower, unify_code_points

# Stored with results that depend on normalisation. Increment it when matching changes.
NORMALISER_VERSION = 2

# Scripts without spaces between words are compared character by character.
UNSPACED_SCRIPTS = {"Hans", "Hant", "Jpan", "Thai", "Laoo", "Khmr", "Mymr", "Tibt"}
_CJK = r"[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]&&[\p{L}\p{Nl}]]"
_UNSPACED = rf"[{_CJK}[[\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}\p{{Tibetan}}]&&\p{{L}}]]"
# A base character with its marks. Thai and Lao sara am and half-width voicing count as marks.
_CLUSTER = rf"{_UNSPACED}(?:[\p{{M}}ำຳﾞﾟ]|(?<=[\u0e4d\u0ecd]\p{{M}}?)[าາ])*"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]"
UNIT_SYMBOL = r"[%‰°\p{Sc}]"
# The space in "20 €" or "$ 20", which does not separate words.
_SYMBOL_SPACE = rf"(?<=\d)\s(?={UNIT_SYMBOL}(?!\d))|(?<=(?<!\d\s?)\p{{Sc}})\s(?=\d)"
_MINUS = rf"(?<!{_LETTER}|{UNIT_SYMBOL}|-)-(?={UNIT_SYMBOL}?\d)"

TOKEN = regex.compile(rf"(?:\S|{_SYMBOL_SPACE})+")
SYMBOL_SPACE = regex.compile(_SYMBOL_SPACE)
WRITTEN_WORD = regex.compile(rf"{_CLUSTER}|(?:[^\s{_UNSPACED}]|{_SYMBOL_SPACE})+", regex.V1)
NORMALISED_WORD = regex.compile(
    rf"{_CLUSTER}|(?:{_MINUS})?(?:{UNIT_SYMBOL}(?=\d))?"
    rf"(?:{_LETTER}|(?<={_LETTER})'(?={_LETTER})|(?<=\d)[.,:](?=\d))+(?:(?<=\d){UNIT_SYMBOL})?",
    regex.V1,
)
JOINING_SPACE = regex.compile(
    rf"(?<={_UNSPACED}[\p{{M}}\p{{P}}]*) (?={_UNSPACED})"
    rf"|(?<={_CJK}[\p{{M}}\p{{P}}]*) (?!{UNIT_SYMBOL})| (?=\p{{P}}*{_CJK})",
    regex.V1,
)
PUNCTUATED_WORD = regex.compile(
    rf"((?:(?![-−–]?{UNIT_SYMBOL}?\d)\W)*)(.*?)((?:(?!(?<=\d\s?){UNIT_SYMBOL})\W)*)", regex.DOTALL
)


@dataclass(frozen=True)
class Language:
    """A language code such as "sv", and groups of equivalent spellings.

    With `match_homophones`, Chinese and Japanese words match if their pronunciations do.
    """

    code: str
    spellings: Sequence[Sequence[str]] = ()
    match_homophones: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "code", regex.split("[-_]", self.code.strip().lower())[0])
        object.__setattr__(self, "spellings", tuple(map(tuple, self.spellings)))

    @cached_property
    def groups(self) -> dict[str, list[int]]:
        """Map each spelling and abbreviation, normalised and folded, to its group indices."""
        groups = defaultdict(list)
        for index, forms in enumerate([*self.spellings, *list_abbreviations(self.code)]):
            for form in forms:
                groups[fold_variants(normalise_text(form, self.code), self.code)].append(index)
        return dict(groups)

    @cached_property
    def phonetic(self) -> Language:
        """This language with `match_homophones`, for deciding whether a prompt was spoken."""
        return replace(self, match_homophones=True)

    @property
    def is_unspaced(self) -> bool:
        """Whether the usual script has no spaces, so that CER is the main error rate."""
        subtags = get_global("likely_subtags").get(self.code, "").split("_")
        return self.code == "cmn" or not UNSPACED_SCRIPTS.isdisjoint(subtags)


@lru_cache(maxsize=4096)
def normalise_text(text: str, language_code: str = "") -> str:
    """Return `text` case-folded, in NFKC, without punctuation and with single spaces.

    Diacritics are kept, and so are the sign and the unit symbol of a number.
    """
    return " ".join(NORMALISED_WORD.findall(fold_text(text, language_code)))


def fold_text(text: str, language_code: str = "") -> str:
    """Apply the case and code point mappings of `normalise_text` to `text`; keep punctuation."""
    folded = to_lower(unify_code_points(text, language_code), language_code).casefold()
    return SYMBOL_SPACE.sub("", unicodedata.normalize("NFC", folded))


def split_words(text: str) -> list[str]:
    """Split `text` into unnormalised words, attaching standalone punctuation to a neighbour."""
    spans: list[tuple[int, int]] = []
    for match in WRITTEN_WORD.finditer(text):
        if normalise_text(match[0]):
            spans.append((match.start() if spans else 0, match.end()))
        elif spans:
            spans[-1] = (spans[-1][0], match.end())
    return [text[start:end].strip() for start, end in spans]


def join_words(words: Sequence[str]) -> str:
    """Join `words` with spaces, except in scripts that have none."""
    text = " ".join(filter(None, words))
    return text if text.isascii() else JOINING_SPACE.sub("", text)


def split_punctuation(word: str) -> tuple[str, str, str]:
    """Split `word` into its leading punctuation, its body and its trailing punctuation."""
    match = PUNCTUATED_WORD.fullmatch(word)
    assert match
    return match[1], match[2], match[3]
