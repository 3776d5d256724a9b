"""Noise with the long-term spectrum of a study's own speech."""

from collections.abc import Iterable, Sequence

import numpy as np

from collector.speech.audio.decoding import SAMPLE_RATE, Samples
from review.studies.sound.levels import (
    apply_fades,
    compute_active_mask,
    compute_rms_db,
    convert_db_to_gain,
    limit_peak,
)

WINDOW = 512


def compute_long_term_spectrum(recordings: Iterable[Samples]) -> list[float]:
    """Return mean power in linear bins from 0 to 8 kHz, weighting `recordings` equally."""
    total = np.zeros(WINDOW // 2 + 1)
    for samples in recordings:
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples, WINDOW), WINDOW)
        frames = windows[:: WINDOW // 2] * np.hanning(WINDOW)
        power = np.square(np.abs(np.fft.rfft(frames))).sum(axis=0)
        total += power / power.sum()
    return [float(share) for share in total / total.sum()]


def generate_shaped_noise(spectrum: Sequence[float], length: int, seed: int) -> Samples:
    size = 1 << (length - 1).bit_length()
    white = np.fft.rfft(np.random.default_rng(seed).standard_normal(size))
    power = np.interp(np.linspace(0, 1, len(white)), np.linspace(0, 1, len(spectrum)), spectrum)
    return np.fft.irfft(white * np.sqrt(power), size)[:length].astype(np.float32)


def add_noise(samples: Samples, spectrum: Sequence[float], snr: float, seed: int) -> Samples:
    """Add noise over the whole signal, `snr` dB below the level of the active speech."""
    active = compute_active_mask(samples, SAMPLE_RATE)
    noise = apply_fades(generate_shaped_noise(spectrum, len(samples), seed), SAMPLE_RATE)
    noise *= convert_db_to_gain(
        compute_rms_db(samples[active]) - snr - compute_rms_db(noise[active])
    )
    return limit_peak(samples + noise)
