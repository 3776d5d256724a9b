"""Active-speech detection, level measurement and level normalisation for stimuli."""

import numpy as np
from numpy.typing import NDArray

from collector.speech.audio.decoding import SAMPLE_RATE, Samples, create_no_speech_error

LEVEL_DB = -26.0
SILENCE_SECONDS = 0.5
FADE_SECONDS = 0.02

FRAME_SECONDS = 0.01
# The /f/ of "fin" is about 35 dB below its vowel, and it is the phoneme under test. A voice
# activity model marks speech too coarsely to keep that and nothing more.
RANGE_DB = 45.0
ABOVE_FLOOR_DB = 8.0
# Longer than the closure of a stop, so that the burst of "back" stays with its word.
GAP_SECONDS = 0.25
SILENT_DB = -80.0
MAX_PEAK = 0.99


def compute_rms_db(samples: Samples) -> float:
    """Return the RMS level in dBFS."""
    return float(10 * np.log10(np.mean(np.square(samples, dtype=np.float64)) + 1e-20))


def convert_db_to_gain(db: float) -> np.float32:
    return np.float32(10 ** (db / 20))


def require_sound(samples: Samples, rate: int) -> None:
    if (
        len(samples) < 2 * rate * FADE_SECONDS
        or compute_rms_db(samples - samples.mean()) < SILENT_DB
    ):
        raise create_no_speech_error()


def find_active_segments(samples: Samples, rate: int) -> list[slice]:
    """Return the active segments, merging those at most GAP_SECONDS apart."""
    require_sound(samples, rate)
    size = round(rate * FRAME_SECONDS)
    # The first difference is a high-pass filter: it separates weak fricatives from room noise.
    active = _detect_active_frames(samples - samples.mean(), size) | _detect_active_frames(
        np.diff(samples, prepend=0), size
    )
    frames = np.flatnonzero(active)
    runs = np.split(frames, np.flatnonzero(np.diff(frames) * FRAME_SECONDS > GAP_SECONDS) + 1)
    return [slice(int(run[0]) * size, (int(run[-1]) + 1) * size) for run in runs]


def _detect_active_frames(samples: NDArray[np.floating], size: int) -> NDArray[np.bool_]:
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    levels = 10 * np.log10(np.mean(np.square(frames, dtype=np.float64), axis=1) + 1e-20)
    peak, floor = levels.max(), np.percentile(levels, 10)
    # In a recording that is already cropped the floor is speech, hence the cap.
    threshold = min(max(peak - RANGE_DB, floor + ABOVE_FLOOR_DB), peak - 10)
    return np.asarray(levels >= threshold)


def compute_active_mask(samples: Samples, rate: int) -> NDArray[np.bool_]:
    mask = np.zeros(len(samples), dtype=bool)
    for segment in find_active_segments(samples, rate):
        mask[segment] = True
    return mask


def compute_speech_level(samples: Samples, rate: int) -> float:
    """Return the RMS level in dBFS of the active segments."""
    return compute_rms_db(samples[compute_active_mask(samples, rate)])


def apply_fades(samples: Samples, rate: int) -> Samples:
    length = min(round(rate * FADE_SECONDS), len(samples) // 2)
    ramp = np.sin(np.linspace(0, np.pi / 2, length, dtype=np.float32)) ** 2
    result = samples.copy()
    result[:length] *= ramp
    result[len(result) - length :] *= ramp[::-1]
    return result


def limit_peak(samples: Samples) -> Samples:
    """Scale `samples` to a peak of at most MAX_PEAK. Unlike clipping, this preserves the SNR."""
    peak = float(np.abs(samples).max())
    return samples * np.float32(MAX_PEAK / peak) if peak > MAX_PEAK else samples


def pad_with_silence(samples: Samples) -> Samples:
    return np.pad(samples, round(SAMPLE_RATE * SILENCE_SECONDS))


def cut_word(samples: Samples) -> Samples:
    """Return the main active segment, faded and normalised to LEVEL_DB."""
    samples = samples - samples.mean()
    word = max(
        find_active_segments(samples, SAMPLE_RATE),
        # Magnitude, not energy: a click can carry more energy than a softly spoken word.
        key=lambda segment: float(np.abs(samples[segment]).sum()),
    )
    # The fades lie outside the word, or they would soften its first consonant.
    margin = round(SAMPLE_RATE * FADE_SECONDS)
    cut = apply_fades(np.pad(samples, margin)[word.start : word.stop + 2 * margin], SAMPLE_RATE)
    return limit_peak(cut * convert_db_to_gain(LEVEL_DB - compute_rms_db(cut)))


def prepare_word(samples: Samples) -> Samples:
    """Return a DRT stimulus from `samples`, a recording of one word at 16 kHz."""
    return pad_with_silence(cut_word(samples))


def match_level(samples: Samples, rate: int) -> Samples:
    """Normalise the active speech to LEVEL_DB and fade both ends, without trimming."""
    return apply_fades(
        limit_peak(samples * convert_db_to_gain(LEVEL_DB - compute_speech_level(samples, rate))),
        rate,
    )


def quantise_to_16_bits(samples: Samples) -> Samples:
    """Quantise to 16 bits, so that a file's bit depth does not reveal its condition."""
    return np.asarray(np.rint(samples * 32768).clip(-32768, 32767) / 32768, dtype=np.float32)
