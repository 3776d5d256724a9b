"""Pronunciation dictionaries, with one entry per word so that all readings have the same vowels."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from collector.errors import InputError
from collector.speech.phonetics.phones import MeasurementError

Pronunciation = tuple[str, ...]
Pronunciations = Mapping[str, Pronunciation]

HEADERS = ("word phones", "word phonemes", "word pronunciation")
AMERICAN_SPELLINGS = (
    (r"our", "or"),
    (r"(?<=[bgt])re(s?)$", r"er\1"),
    (r"(?<=[iy])s(e[sdr]?|ing|ations?)$", r"z\1"),
    (r"ll(ed|ing|ers?|ous)$", r"l\1"),
    (r"ence(s?)$", r"ense\1"),
)


def parse_pronunciations(
    lines: Iterable[str], name: str = "The pronunciations"
) -> dict[str, Pronunciation]:
    """Parse `lines` of a word and its phones, in CMU or Montreal Forced Aligner format."""
    pronunciations: dict[str, Pronunciation] = {}
    for line_number, line in enumerate(lines, 1):
        cells = re.findall(r'[^\s,;"\ufeff]+', unicodedata.normalize("NFC", line))
        if not cells or line.startswith((";;;", "#")) or " ".join(cells).lower() in HEADERS:
            continue
        # Montreal's dictionaries have probabilities between the word and its phones.
        phones = tuple(cell for cell in cells[1:] if not re.fullmatch(r"[\d.]+", cell))
        if not phones:
            raise InputError(f"{name}, line {line_number}: “{cells[0]}” has no phones after it.")
        pronunciations.setdefault(
            re.sub(r"\(\d+\)$", "", cells[0]).casefold().replace("’", "'"), phones
        )
    return pronunciations


def require_pronunciations(
    words: Sequence[str], candidates: Iterable[Pronunciation | None]
) -> list[Pronunciation]:
    pronunciations = list(candidates)
    if missing := [word for word, phones in zip(words, pronunciations, strict=True) if not phones]:
        names = ", ".join(f"“{word}”" for word in dict.fromkeys(missing))
        raise MeasurementError(f"not in the dictionary: {names}", code="unknown_word")
    return [phones for phones in pronunciations if phones]


def get_english_pronunciation(
    word: str, custom_pronunciations: Pronunciations
) -> Pronunciation | None:
    """Return the custom or American pronunciation of `word`, handling British forms and plurals."""
    if phones := _look_up_word(word, custom_pronunciations):
        return phones
    if word.endswith("s") and (stem := _look_up_word(word[:-1].rstrip("'"), custom_pronunciations)):
        if stem[-1] in ("S", "Z", "SH", "ZH", "CH", "JH"):
            return (*stem, "IH", "Z")
        return (*stem, "S" if stem[-1] in ("P", "T", "K", "F", "TH") else "Z")
    return None


def _look_up_word(word: str, custom_pronunciations: Pronunciations) -> Pronunciation | None:
    if word in custom_pronunciations:
        return custom_pronunciations[word]
    respelt = (re.sub(british, american, word) for british, american in AMERICAN_SPELLINGS)
    bundled = _load_bundled_dictionary()
    for spelling in (word, word.strip("'"), *respelt):
        if spelling in bundled:
            return tuple(bundled[spelling].split())
    return None


@cache
def _load_bundled_dictionary() -> dict[str, str]:
    from pocketsphinx import get_model_path

    files = Path(get_model_path("en-us/cmudict-en-us.dict")), Path(__file__).with_name("en.dict")
    lines = (line for file in files for line in file.read_text("utf-8").splitlines())
    return dict(line.split(" ", 1) for line in lines if not line.startswith("#"))
