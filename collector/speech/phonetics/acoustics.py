"""Mel-cepstral distortion and F0 metrics, computed along one DTW path."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.fft import dct, rfft, rfftfreq

from collector.speech.audio.decoding import SAMPLE_RATE
from collector.speech.phonetics.frames import WINDOW_LENGTH, Floats, Frames, extract_windows
from collector.speech.phonetics.phones import MeasurementError
from collector.speech.phonetics.warping import compute_warping_path

MEL_BAND_COUNT = 40
COEFFICIENT_COUNT = 13
FFT_SIZE = 512
# Relative to a frame's strongest band. Lower powers are dominated by codec and quantisation noise.
RELATIVE_POWER_FLOOR = 1e-6
DECIBEL_SCALE = 10 * np.sqrt(2) / np.log(10)
MIN_VOICED_FRAMES = 5


@dataclass(frozen=True)
class AcousticFeatures:
    """Mel cepstra (without c0) and F0 of the non-silent frames."""

    cepstra: Floats
    f0: Floats


@dataclass(frozen=True)
class AlignedFeatures:
    """The features of two utterances, aligned frame by frame."""

    first: AcousticFeatures
    second: AcousticFeatures

    def compute_mcd(self) -> float:
        distances = np.linalg.norm(self.first.cepstra - self.second.cepstra, axis=1)
        return float(DECIBEL_SCALE * distances.mean())

    def compute_f0_rmse(self) -> float:
        first_f0, second_f0 = self._select_voiced_f0()
        return float(np.sqrt(np.mean((first_f0 - second_f0) ** 2)))

    def compute_f0_correlation(self) -> float:
        first_f0, second_f0 = self._select_voiced_f0()
        if not (np.ptp(first_f0) and np.ptp(second_f0)):
            raise MeasurementError("F0 is constant in one recording", code="flat_pitch")
        return float(np.corrcoef(first_f0, second_f0)[0, 1])

    def compute_voicing_f1(self) -> float:
        first, second = self.first.f0 > 0, self.second.f0 > 0
        return float(2 * (first & second).sum() / max(int(first.sum() + second.sum()), 1))

    def _select_voiced_f0(self) -> tuple[Floats, Floats]:
        is_voiced = (self.first.f0 > 0) & (self.second.f0 > 0)
        if is_voiced.sum() < MIN_VOICED_FRAMES:
            raise MeasurementError(
                f"{is_voiced.sum()} frames are voiced in both clips, minimum {MIN_VOICED_FRAMES}",
                code="no_voicing",
            )
        return self.first.f0[is_voiced], self.second.f0[is_voiced]


def compute_acoustic_features(frames: Frames) -> AcousticFeatures:
    segments = extract_windows(frames.audio.samples.astype(np.float64))[frames.is_speech]
    power = np.abs(rfft(segments * np.hanning(WINDOW_LENGTH), FFT_SIZE)) ** 2 @ _build_mel_filters()
    amplitude = 0.5 * np.log(power + RELATIVE_POWER_FLOOR * power.max(axis=1, keepdims=True))
    # Scaled as the cepstrum of a minimum-phase filter, as the formula for decibels expects.
    cepstra = dct(amplitude, axis=1)[:, 1 : COEFFICIENT_COUNT + 1] / MEL_BAND_COUNT
    return AcousticFeatures(cepstra, frames.f0[frames.is_speech])


def align_features(first: AcousticFeatures, second: AcousticFeatures) -> AlignedFeatures:
    rows, columns = compute_warping_path(first.cepstra, second.cepstra)
    return AlignedFeatures(
        AcousticFeatures(first.cepstra[rows], first.f0[rows]),
        AcousticFeatures(second.cepstra[columns], second.f0[columns]),
    )


@cache
def _build_mel_filters() -> Floats:
    mels = np.log1p(rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE) / 700)
    centres, width = np.linspace(
        np.log1p(60 / 700), np.log1p(7600 / 700), MEL_BAND_COUNT + 2, retstep=True
    )
    return np.asarray(np.maximum(0, 1 - np.abs(mels[:, None] - centres[1:-1]) / width))
