"""Alternative encodings and spellings of the same word, by script and language.

Alternative encodings are unified during normalisation. Alternative spellings are compared in pairs,
because the relation is not transitive: ان matches both أن and إن, which are different words.
"""

import unicodedata
from functools import cache, lru_cache

import cyrtranslit
import regex
from opencc import OpenCC

DOTLESS_I_LANGUAGES = {"tr", "az", "crh", "gag"}
SERBIAN_SCRIPT_LANGUAGES = {"sr", "bs", "cnr", "sh", "hbs"}
# Affixes are written attached, after a zero-width non-joiner or after a space.
OPTIONAL_SPACE_LANGUAGES = {"fa", "pes", "prs", "ur"}
ARABIC_LANGUAGES = {"ar", "arb", "arz", "ary", "arq", "aeb", "apc", "ajp", "acm", "afb", "ars"}

_COMMON_CODE_POINTS = str.maketrans(
    dict.fromkeys("’‘ʼ´`׳", "'")
    | dict.fromkeys("−–", "-")
    | {"ـ": "", "ٱ": "ا", "٫": ".", "٬": ",", "٪": "%", "װ": "וו", "ױ": "וי", "ײ": "יי"}
)
# Letters that keyboards and legacy encodings substitute for the language's own.
_LANGUAGE_CODE_POINTS = {
    **dict.fromkeys(("ro", "mo", "rup"), str.maketrans("şţŞŢ", "șțȘȚ")),
    **dict.fromkeys(DOTLESS_I_LANGUAGES, str.maketrans("șȘ", "şŞ")),
    **dict.fromkeys((*OPTIONAL_SPACE_LANGUAGES, "ckb", "glk", "mzn"), str.maketrans("يىك", "ییک")),
    **dict.fromkeys(ARABIC_LANGUAGES, str.maketrans("یک", "يك")),
    "ps": str.maketrans("ك", "ک"),
    "uz": str.maketrans("ʻ", "'"),
}
_FORMAT_CHARACTER = regex.compile(r"[\p{Cf}\p{Variation_Selector}]")
_NON_ASCII_DIGIT = regex.compile(r"(?![0-9])\d")
# NFKC decomposes Thai and Lao sara am, and its tone mark is typed before, inside or after it.
_SARA_AM = regex.compile(r"[\u0e4d\u0ecd]([\u0e48-\u0e4b\u0ec8-\u0ecb]?)([าາ])(\p{M}?)")

# Patterns over NFD text for the marks that writers may omit.
_OPTIONAL_MARKS = (
    r"[\u064b-\u0652\u0656-\u065f\u0670\u06d6-\u06ed]"  # Arabic vowel marks
    r"|(?<=[اهە]\p{M}*)[\u0653-\u0655]"  # madda and hamza on alef and heh
    r"|(?=\p{Hebrew})\p{M}"  # Hebrew points and cantillation
    r"|(?<=[аеиоуыэюяіє]\p{M}?)\u0301"  # Cyrillic stress
    r"|(?<=[कखगजफ])\u093c"  # nukta in loanwords
    r"|(?<=\p{Greek}\p{M}*)\u0301"  # omitted in capitals only
)
_LANGUAGE_OPTIONAL_MARKS = {"ru": r"|(?<=е)\u0308", "tr": r"|\u0302"}
_GRAPHEME = regex.compile(r"\P{M}\p{M}*")
_HAN = regex.compile(r"\p{Han}")
_GREEK = regex.compile(r"\p{Greek}")
_HIRAGANA_TO_KATAKANA = {code: code + 0x60 for code in range(ord("ぁ"), ord("ゖ") + 1)}


def unify_code_points(text: str, language_code: str) -> str:
    """Return `text` in NFKC, with one encoding for each letter, digit and sign."""
    if text.isascii():
        return text.replace("`", "'")
    text = _FORMAT_CHARACTER.sub("", text).translate(_COMMON_CODE_POINTS)
    text = unicodedata.normalize("NFKC", text).translate(_COMMON_CODE_POINTS)
    text = _SARA_AM.sub(lambda match: match[1] + match[3] + chr(ord(match[2]) + 1), text)
    text = _NON_ASCII_DIGIT.sub(lambda match: str(unicodedata.decimal(match[0], 0)), text)
    return text.translate(_LANGUAGE_CODE_POINTS.get(language_code, {}))


def to_lower(text: str, language_code: str) -> str:
    """Convert `text` to lower case, with the mapping of I and İ for `language_code`."""
    if language_code in DOTLESS_I_LANGUAGES:
        text = text.replace("I", "ı")
    # A locale-independent lower() turns İ into i with a combining dot.
    return text.lower().replace("i\u0307", "i")


def to_upper(text: str, language_code: str) -> str:
    """Convert `text` to upper case, with the mapping of i for `language_code`."""
    return (text.replace("i", "İ") if language_code in DOTLESS_I_LANGUAGES else text).upper()


@lru_cache(maxsize=16384)
def fold_variants(word: str, language_code: str) -> str:
    """Return the key that all spellings of the normalised `word` share."""
    if word.isascii() and language_code != "tr":
        return word
    if language_code != "ja" and _HAN.search(word):
        # Taiwan's 么 is the result of one mapping and the input of another.
        word = "".join(_convert_han(_convert_han(char, "tw2s"), "tw2s") for char in word)
    bare_word = _compile_optional_marks(language_code).sub("", _decompose(word, language_code))
    return unicodedata.normalize("NFC", bare_word)


def are_variants(left: str, right: str, language_code: str, *, is_upper_case: bool) -> bool:
    """Return whether normalised `left` and `right`, with equal `fold_variants`, can be one word.

    They cannot if they have conflicting marks, or are different Traditional characters.
    """
    if _GREEK.search(left):
        return is_upper_case
    if _HAN.match(left):
        return _convert_han(left, "tw2t") == _convert_han(right, "tw2t") or any(
            _convert_han(source, configuration) == target
            for source, target in ((left, right), (right, left))
            for configuration in ("t2s", "tw2s")
        )
    graphemes = (_GRAPHEME.findall(_decompose(word, language_code)) for word in (left, right))
    return all({*a} <= {*b} or {*b} <= {*a} for a, b in zip(*graphemes, strict=False))


def _decompose(word: str, language_code: str) -> str:
    """Return `word` in NFD, in one of the language's interchangeable scripts."""
    if language_code in SERBIAN_SCRIPT_LANGUAGES:
        word = cyrtranslit.to_latin(word, "sr")
    elif language_code == "ja":
        word = word.translate(_HIRAGANA_TO_KATAKANA)
    elif language_code == "tr":
        word = word.replace("'", "")  # between a proper noun and its suffix
    return unicodedata.normalize("NFD", word)


@cache
def _compile_optional_marks(language_code: str) -> regex.Pattern[str]:
    return regex.compile(_OPTIONAL_MARKS + _LANGUAGE_OPTIONAL_MARKS.get(language_code, ""))


def _convert_han(text: str, configuration: str) -> str:
    return str(_load_converter(configuration).convert(text))


@cache
def _load_converter(configuration: str) -> OpenCC:
    return OpenCC(configuration)
