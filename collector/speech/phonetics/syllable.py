"""Alignment of a monosyllable from voicing and level, without an acoustic model."""

from collections.abc import Sequence

import numpy as np

from collector.speech.phonetics.frames import HOP_SECONDS, Frames
from collector.speech.phonetics.phones import Phone, Word, is_vowel

VOWEL_RANGE_DB = 14.0  # below the loudest voiced frame; a stop's voice bar is quieter
MIN_RUN_FRAMES = 5  # frames, of a vowel and of the gap between two


def align_syllable(frames: Frames, word: str, phones: Sequence[str]) -> Word | None:
    """Align the vowel of `word` to the loud voiced run in `frames`; None unless it is unique."""
    voiced = frames.f0 > 0
    strong = np.flatnonzero(voiced & (frames.level > frames.level[voiced].max() - VOWEL_RANGE_DB))
    runs = np.split(strong, np.flatnonzero(np.diff(strong) > MIN_RUN_FRAMES) + 1)
    runs = [run for run in runs if len(run) >= MIN_RUN_FRAMES]
    if len(runs) != 1:
        return None

    onset_count = next(index for index, phone in enumerate(phones) if is_vowel(phone))
    coda_count = len(phones) - onset_count - 1
    last = len(frames.level) - 1
    start, end = max(int(runs[0][0]), onset_count), min(int(runs[0][-1]), last - coda_count)
    speech = np.flatnonzero(frames.is_speech)
    onset = np.linspace(min(int(speech[0]), start - onset_count), start, onset_count + 1)[:-1]
    coda = np.linspace(end, max(int(speech[-1]), end + coda_count), coda_count + 1)
    edges = (frames.offset + HOP_SECONDS * np.concatenate([onset, [start], coda])).round(4).tolist()
    timed_phones = tuple(
        Phone(label, edges[index], edges[index + 1]) for index, label in enumerate(phones)
    )
    return Word(word, edges[0], edges[-1], timed_phones)
