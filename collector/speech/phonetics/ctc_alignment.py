"""Forced alignment of any language, from the frame posteriors of a phoneme CTC model."""

import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from collector.errors import InputError
from collector.speech.audio.decoding import Audio
from collector.speech.phonetics import dictionary
from collector.speech.phonetics.dictionary import Pronunciation, Pronunciations
from collector.speech.phonetics.frames import HOP_SECONDS, Frames
from collector.speech.phonetics.phones import MeasurementError, Phone, Word
from collector.speech.phonetics.posteriorgrams import Matrix, find_non_speech_classes
from collector.speech.recognisers.wav2vec2.forced_scoring import (
    LOG_ZERO,
    build_states,
    compute_viterbi_scores,
)

# CTC marks only onsets, so a word's last phone extends to the next silence, up to this limit.
MAX_FINAL_PHONE_SECONDS = 0.25
# This fraction of the phones must reach this posterior in the frames that they are aligned to.
MIN_PLAUSIBLE_FRACTION, MIN_PLAUSIBLE_POSTERIOR = 0.4, 0.02


class PhonemeAligner:
    """A CTC aligner. Pronunciations default to eSpeak's, which the default model was trained on."""

    def __init__(
        self,
        compute_posteriors: Callable[[Audio], Matrix],
        labels: Sequence[str],
        language: str,
        custom_pronunciations: Pronunciations,
    ) -> None:
        self.compute_posteriors = compute_posteriors
        self.is_non_speech = find_non_speech_classes(labels)
        self.columns = {
            label: index for index, label in enumerate(labels) if not self.is_non_speech[index]
        }
        self.language = language
        self.custom_pronunciations = custom_pronunciations
        if not custom_pronunciations and not phonemise_word("a", language):
            raise InputError(
                f"There are no pronunciations for the language “{language}”. Add a dictionary, or "
                "install eSpeak NG if it has the language."
            )

    def align(self, frames: Frames, words: Sequence[str]) -> list[Word]:
        candidates = (
            self.custom_pronunciations.get(word) or phonemise_word(word, self.language)
            for word in words
        )
        pronunciations = dictionary.require_pronunciations(words, candidates)
        columns = [
            self._get_column(word, phone)
            for word, phones in zip(words, pronunciations, strict=True)
            for phone in phones
        ]
        posteriors = self.compute_posteriors(frames.audio)
        step = frames.audio.duration / len(posteriors)
        onsets = find_phone_onsets(
            posteriors[:, columns], posteriors[:, self.is_non_speech].sum(axis=1), columns
        )
        starts = (frames.offset + step * onsets).round(4).tolist()
        starts.append(frames.offset + frames.audio.duration)

        aligned, phone_index = [], 0
        for word, phones in zip(words, pronunciations, strict=True):
            edges = starts[phone_index : phone_index + len(phones) + 1]
            edges[-1] = min(edges[-1], _find_word_end(frames, edges[-2] + step))
            timed_phones = tuple(Phone(p, edges[n], edges[n + 1]) for n, p in enumerate(phones))
            aligned.append(Word(word, edges[0], edges[-1], timed_phones))
            phone_index += len(phones)
        return aligned

    def _get_column(self, word: str, phone: str) -> int:
        """Return the class index of `phone`, or of its base form without length or stress marks."""
        for form in (phone, phone.rstrip("ː012"), phone[:1]):
            if form in self.columns:
                return self.columns[form]
        raise MeasurementError(
            f"the model has no phone “{phone}” for “{word}”", code="unknown_phone"
        )


def find_phone_onsets(phones: Matrix, blank: Matrix, phone_ids: Sequence[int]) -> NDArray[np.intp]:
    """Return each phone's first frame on the Viterbi path through `phone_ids`."""
    states = build_states(-1, phone_ids)
    emissions = np.empty((len(phones), len(states)))
    emissions[:, 0::2], emissions[:, 1::2] = blank[:, None], phones
    scores = compute_viterbi_scores(np.log(emissions + 1e-12), states)
    failure = MeasurementError(
        "the recording could not be aligned with its text", "alignment_failed"
    )
    if scores[-1, -2:].max() < LOG_ZERO / 2:
        raise failure
    state = len(states) - 2 + int(scores[-1, -2:].argmax())
    onsets, peaks = np.zeros(len(phone_ids), dtype=np.intp), np.zeros(len(phone_ids))
    for frame in reversed(range(len(phones))):
        if state % 2:
            onsets[state // 2] = frame
            peaks[state // 2] = max(peaks[state // 2], phones[frame, state // 2])
        # The blank can be skipped only between two different phones.
        can_skip = state >= 2 and states[state] != states[state - 2]
        state -= int(scores[frame - 1, state::-1][: 3 if can_skip else 2].argmax())
    if (peaks > MIN_PLAUSIBLE_POSTERIOR).mean() < MIN_PLAUSIBLE_FRACTION:
        raise failure
    return onsets


@lru_cache(maxsize=50_000)
def phonemise_word(word: str, language: str) -> Pronunciation | None:
    """Return the IPA phones of `word`, or None if eSpeak NG is missing or lacks `language`."""
    if not (program := shutil.which("espeak-ng")):
        return None
    voice = "en-us" if language == "en" else language
    command = [program, "-q", "--ipa", "--sep= ", "-v", voice, "--stdin"]
    process = subprocess.run(command, input=f"{word}\n".encode(), capture_output=True, timeout=30)
    # Remove stress marks and the language-switch tags around loan words.
    return tuple(re.sub(r"[ˈˌ\u200d]|\([a-z-]+\)", "", process.stdout.decode()).split()) or None


def _find_word_end(frames: Frames, start: float) -> float:
    times = frames.times
    silent = times[(times >= start) & ~frames.is_speech]
    return round(
        float(
            min(
                start + MAX_FINAL_PHONE_SECONDS,
                silent[0] if len(silent) else times[-1] + HOP_SECONDS,
            )
        ),
        4,
    )
