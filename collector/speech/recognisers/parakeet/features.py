"""Parakeet's input features: log-mel spectra, normalised per mel bin over the recording."""

from functools import cache

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from numpy.lib.stride_tricks import sliding_window_view

from collector.speech.audio.decoding import SAMPLE_RATE, Samples

FFT_SIZE = 512
WINDOW_LENGTH = 400
HOP_LENGTH = 160
PREEMPHASIS = 0.97
LOG_OFFSET = 2**-24


def compute_features(samples: Samples, mel_bin_count: int) -> Samples:
    """Return a (frame, mel bin) array for 16 kHz `samples`, with one frame per 10 ms."""
    # The standard deviation needs at least two frames.
    samples = np.pad(samples, (0, max(0, 2 * HOP_LENGTH - len(samples))))
    emphasised = np.append(samples[:1], samples[1:] - PREEMPHASIS * samples[:-1])
    windows = sliding_window_view(np.pad(emphasised, WINDOW_LENGTH // 2), WINDOW_LENGTH)
    windows = windows[::HOP_LENGTH][: len(samples) // HOP_LENGTH]
    spectra = np.fft.rfft(windows * np.hanning(WINDOW_LENGTH).astype(np.float32), FFT_SIZE)
    log_mel = np.log(np.square(np.abs(spectra)) @ _build_mel_filters(mel_bin_count) + LOG_OFFSET)
    centred = log_mel - log_mel.mean(axis=0, dtype=np.float64)
    return np.asarray(centred / (centred.std(axis=0, ddof=1) + 1e-5), np.float32)


@cache
def _build_mel_filters(mel_bin_count: int) -> Samples:
    return np.asarray(
        FeatureExtractor.get_mel_filters(SAMPLE_RATE, FFT_SIZE, mel_bin_count).T, np.float32
    )
