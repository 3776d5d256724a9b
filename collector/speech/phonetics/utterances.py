"""Forced alignment and vowel measurement of one utterance."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from collector.errors import InputError
from collector.speech.audio.decoding import Audio
from collector.speech.phonetics.ctc_alignment import PhonemeAligner
from collector.speech.phonetics.ctc_models import PHONEME_MODEL, load_ctc_model
from collector.speech.phonetics.dictionary import Pronunciations
from collector.speech.phonetics.formants import VowelSegment, measure_formants
from collector.speech.phonetics.frames import HOP_SECONDS, Frames
from collector.speech.phonetics.phones import MeasurementError, Phone, Word, is_vowel
from collector.speech.phonetics.sphinx import EnglishAligner
from collector.speech.phonetics.textgrids import read_textgrid
from collector.speech.phonetics.vowels import Vowel
from collector.speech.recognisers import UnusableModelError
from collector.speech.text.equivalence import get_spoken_forms
from collector.speech.text.normalisation import Language, normalise_text, split_words

MAX_WORDS = 400
# This fraction of the voiced frames within VOICED_RANGE_DB of the loudest must be inside words.
MIN_COVERAGE, VOICED_RANGE_DB = 0.6, 20


@dataclass(frozen=True)
class Utterance:
    words: list[Word]
    vowels: list[Vowel]

    @property
    def reliable_vowels(self) -> list[Vowel]:
        """The vowels with reliable formants; a tracking error exceeds any accent difference."""
        return [vowel for vowel in self.vowels if vowel.is_reliable]

    @property
    def unvoiced_count(self) -> int:
        """The number of aligned vowels that are unvoiced or elided, and so have no formants."""
        vowel_count = sum(is_vowel(phone.label) for word in self.words for phone in word.phones)
        return vowel_count - len(self.vowels)


@dataclass(frozen=True)
class UtteranceAnalyser:
    """Aligns English with pocketsphinx, and other languages with a phoneme CTC model."""

    language: str = "en"
    pronunciations: Pronunciations = field(default_factory=dict)
    phoneme_model: str = ""

    @property
    def needs_model(self) -> bool:
        return bool(self.phoneme_model) or Language(self.language).code != "en"

    @property
    def aligner_name(self) -> str:
        return (self.phoneme_model or PHONEME_MODEL) if self.needs_model else "pocketsphinx"

    def load_aligner(self) -> None:
        """Load the aligner, so that an invalid model or dictionary is rejected early."""
        _ = self._aligner

    def analyse(
        self, audio: Audio, frames: Frames, text: str, textgrid: Path | None = None
    ) -> Utterance:
        spoken_words = get_spoken_words(text, Language(self.language))
        if textgrid:
            words = _validate_words(
                read_textgrid(textgrid, audio.duration), spoken_words, text, textgrid.name
            )
        else:
            words = [
                _clamp_word(word, audio.duration)
                for word in self._aligner.align(frames, spoken_words)
            ]
            _require_coverage(frames, words)
        return Utterance(words, measure_vowels(audio, frames, words))

    @cached_property
    def _aligner(self) -> EnglishAligner | PhonemeAligner:
        if not self.needs_model:
            return EnglishAligner(self.pronunciations)
        try:
            model = load_ctc_model(self.aligner_name)
        except UnusableModelError as error:
            hint = "Aligning needs a phoneme CTC model, or TextGrids."
            raise UnusableModelError(f"{error.detail} {hint}") from error
        if model.unit != "phones":
            raise InputError(
                f"{model.name} predicts letters, not phones, so it cannot align vowels."
            )
        code = Language(self.language).code
        return PhonemeAligner(model.compute_posteriors, model.labels, code, self.pronunciations)

    def __reduce__(self) -> tuple[type[UtteranceAnalyser], tuple[str, Pronunciations, str]]:
        # A loaded model cannot be pickled.
        return UtteranceAnalyser, (self.language, self.pronunciations, self.phoneme_model)


def get_spoken_words(text: str, language: Language) -> list[str]:
    """Return the words of `text` in lower case, with digits spelt out and split at hyphens."""
    words = " ".join(
        (get_spoken_forms(word, language) or [normalise_text(word)])[0]
        for word in split_words(text)
    ).split()
    if not words:
        raise MeasurementError("the text has no words", code="no_text")
    if len(words) > MAX_WORDS:
        raise MeasurementError(f"the text has more than {MAX_WORDS} words", code="too_long")
    return words


def measure_vowels(audio: Audio, frames: Frames, words: Sequence[Word]) -> list[Vowel]:
    """Return the formants of every voiced vowel in `words`."""
    keys, targets = [], []
    for index, word in enumerate(words, 1):
        vowels = [phone for phone in word.phones if is_vowel(phone.label)]
        for position, phone in enumerate(vowels, 1):
            if f0 := _get_midpoint_f0(frames, phone):
                keys.append((normalise_text(word.label), index, position, len(vowels), phone.label))
                targets.append(VowelSegment(phone.start, phone.end, f0))
    return [
        Vowel(
            *key,
            target.midpoint,
            target.end - target.start,
            formants.f1,
            formants.f2,
            formants.ceiling,
            formants.is_reliable,
        )
        for key, target, formants in zip(
            keys, targets, measure_formants(audio, targets), strict=True
        )
        if formants
    ]


def _get_midpoint_f0(frames: Frames, phone: Phone) -> float:
    """Return the median F0 of the three voiced frames nearest the midpoint of `phone`, or 0."""
    distance = np.abs(frames.times - (phone.start + phone.end) / 2)
    voiced = np.flatnonzero(
        (distance <= (phone.end - phone.start) / 2 + HOP_SECONDS) & (frames.f0 > 0)
    )
    nearest = voiced[distance[voiced].argsort()[:3]]
    return float(np.median(frames.f0[nearest])) if len(nearest) else 0.0


def _clamp_word(word: Word, duration: float) -> Word:
    """Clamp the phones of `word` to between 0 and `duration` seconds."""
    clamped = (Phone(p.label, max(p.start, 0), min(p.end, round(duration, 4))) for p in word.phones)
    if not (phones := tuple(phone for phone in clamped if phone.end > phone.start)):
        raise MeasurementError(f"the recording lacks “{word.label}”", code="alignment_failed")
    return Word(word.label, phones[0].start, phones[-1].end, phones)


def _require_coverage(frames: Frames, words: Sequence[Word]) -> None:
    """Raise if `words` cover too few voiced frames: aligners treat surplus speech as noise."""
    times = frames.times[(frames.f0 > 0) & (frames.level > -VOICED_RANGE_DB)]
    covered_count = sum(
        np.count_nonzero((times >= word.start) & (times < word.end)) for word in words
    )
    if covered_count < MIN_COVERAGE * len(times):
        raise MeasurementError(
            f"the text covers {covered_count} of {len(times)} voiced frames, "
            f"minimum {MIN_COVERAGE:.0%}",
            code="alignment_failed",
        )


def _validate_words(
    words: list[Word], spoken_words: Sequence[str], text: str, name: str
) -> list[Word]:
    """Raise unless `words` match `text` letter by letter, since aligners tokenise differently."""
    for word in words:
        if word.label == "<unk>" or any(phone.label == "spn" for phone in word.phones):
            raise MeasurementError(f"{name} has no pronunciation of “{word.label}”", "unknown_word")
    if _join_letters([word.label for word in words]) not in (
        _join_letters(spoken_words),
        _join_letters([text]),
    ):
        raise MeasurementError(
            f"{name} has words that differ from the text", code="different_texts"
        )
    return words


def _join_letters(words: Sequence[str]) -> str:
    return normalise_text(" ".join(words)).replace(" ", "").replace("'", "")
