"""Digit triplets in noise, for the hearing screen."""

from collections.abc import Sequence

import numpy as np

from collector.speech.audio.decoding import SAMPLE_RATE, Samples
from review.studies.sound.levels import cut_word, pad_with_silence
from review.studies.sound.noise import add_noise

GAP_SECONDS = 0.3


def build_triplet(
    digits: Sequence[Samples], spectrum: Sequence[float], snr: float, seed: int
) -> Samples:
    gap = np.zeros(round(SAMPLE_RATE * GAP_SECONDS), dtype=np.float32)
    parts = [part for digit in digits for part in (gap, cut_word(digit))]
    return add_noise(pad_with_silence(np.concatenate(parts[1:])), spectrum, snr, seed)
