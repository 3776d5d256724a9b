"""Time-aligned words and phones, independent of the aligner."""

import re
import unicodedata
from dataclasses import dataclass

from collector.errors import InputError

ARPABET_VOWELS = frozenset("AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW".split())  # noqa: SIM905
IPA_VOWELS = frozenset("iyɨʉɯuɪʏʊeøɘɵɤoəɛœɜɞʌɔæɐaɶɑɒɚɝᵻᵿ")
NON_SYLLABIC = "\u032f"


class MeasurementError(InputError):
    """A metric cannot be computed for a clip or pair. `code` identifies the cause."""


@dataclass(frozen=True)
class Phone:
    label: str
    start: float
    end: float


@dataclass(frozen=True)
class Word:
    label: str
    start: float
    end: float
    phones: tuple[Phone, ...]


def is_vowel(label: str) -> bool:
    """Return whether the ARPAbet or IPA `label` is a vowel, ignoring stress, length and tone."""
    if re.fullmatch(r"[A-Za-z]{2}[012]?", label) and label[:2].upper() in ARPABET_VOWELS:
        return True
    decomposed = unicodedata.normalize("NFD", label.lstrip("ˈˌ"))
    return decomposed[:1] in IPA_VOWELS and decomposed[1:2] != NON_SYLLABIC and decomposed != "unk"
