"""Level and F0 at 10 ms intervals, invariant to gain and to leading or trailing silence."""

from dataclasses import dataclass

import numpy as np
import parselmouth
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d
from scipy.signal import oaconvolve

from collector.speech.audio.decoding import SAMPLE_RATE, Audio
from collector.speech.phonetics.phones import MeasurementError

Floats = NDArray[np.float64]

HOP_SECONDS = 0.01
HOP_LENGTH = round(HOP_SECONDS * SAMPLE_RATE)
WINDOW_LENGTH = 400
MODEL_FRAME_LENGTH = 2 * HOP_LENGTH  # a frame of wav2vec2
MARGIN_SECONDS = 0.15
MAX_UNVOICED_SECONDS = 0.2
SPEECH_RANGE_DB = 35.0  # dB below the loudest frame
MIN_F0, MAX_F0 = 60, 700


@dataclass(frozen=True)
class Frames:
    """A clip's speech with a margin, at 16 kHz and peak-normalised.

    It starts `offset` seconds into the clip, and is zero-padded where the margin exceeds the clip.
    `level` is in dB relative to the loudest frame, and `f0` is 0 in unvoiced frames.
    """

    audio: Audio
    offset: float
    level: Floats
    f0: Floats

    @property
    def times(self) -> Floats:
        return self.offset + HOP_SECONDS * np.arange(len(self.level), dtype=np.float64)

    @property
    def is_speech(self) -> NDArray[np.bool_]:
        """A mask of the loud frames near a voiced frame, which excludes noisy pauses."""
        near_voice = (
            maximum_filter1d(self.f0, 2 * round(MAX_UNVOICED_SECONDS / HOP_SECONDS) + 1) > 0
        )
        return np.asarray((self.level > -SPEECH_RANGE_DB) & near_voice)


def analyse_frames(audio: Audio) -> Frames:
    samples = audio.resample(SAMPLE_RATE).samples.astype(np.float64)
    start, end = _find_speech_bounds(samples)
    samples = np.pad(samples, (max(-start, 0), max(end - len(samples), 0)))[max(start, 0) :]
    samples = samples[: end - start]
    level = _compute_levels(samples)
    f0 = _track_pitch(samples, len(level))
    if np.count_nonzero(f0) < 3:
        raise MeasurementError("the recording has fewer than 3 voiced frames", code="no_speech")
    scaled = (0.7 * samples / np.abs(samples).max()).astype(np.float32)
    return Frames(Audio(scaled, SAMPLE_RATE), start / SAMPLE_RATE, level, f0)


def extract_windows(samples: Floats) -> Floats:
    """Return a 25 ms window of `samples` centred on each frame."""
    return sliding_window_view(np.pad(samples, WINDOW_LENGTH // 2), WINDOW_LENGTH)[::HOP_LENGTH]


def _find_speech_bounds(samples: Floats) -> tuple[int, int]:
    """Return the index range of the speech in `samples`, with margins that may be out of bounds.

    Both bounds are a whole number of model frames from the power peak. Copies of a recording thus
    get identical frames; a shift of a few milliseconds would change every posterior.
    """
    power = oaconvolve((samples - samples.mean()) ** 2, np.hanning(MODEL_FRAME_LENGTH * 4), "same")
    loudest = int(power.argmax())
    loud = np.flatnonzero(power >= power[loudest] * 10 ** (-SPEECH_RANGE_DB / 10)) - loudest
    margin = round(MARGIN_SECONDS * SAMPLE_RATE / MODEL_FRAME_LENGTH)
    first_frame, last_frame = (int(index) // MODEL_FRAME_LENGTH for index in loud[[0, -1]])
    start = loudest + MODEL_FRAME_LENGTH * (first_frame - margin)
    return start, loudest + MODEL_FRAME_LENGTH * (last_frame + margin)


def _compute_levels(samples: Floats) -> Floats:
    decibels = 10 * np.log10(extract_windows(samples).var(axis=1) + 1e-20)
    return np.asarray(decibels - decibels.max())


def _track_pitch(samples: Floats, frame_count: int) -> Floats:
    padding = 3 / MIN_F0
    sound = parselmouth.Sound(
        np.pad(samples, round(padding * SAMPLE_RATE)), SAMPLE_RATE, start_time=-padding
    )
    pitch = sound.to_pitch_ac(HOP_SECONDS, MIN_F0, voicing_threshold=0.4, pitch_ceiling=MAX_F0)
    nearest = np.arange(frame_count) + round(-pitch.x1 / HOP_SECONDS)
    return np.asarray(pitch.selected_array["frequency"].take(nearest, mode="clip"))
