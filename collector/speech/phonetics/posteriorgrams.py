"""Distances between the frame posteriors of two utterances.

The posteriors are compared unweighted. The usual weighting by phone similarity is biased towards
the accent on which the weights were trained.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr

from collector.speech.phonetics.frames import HOP_SECONDS, Frames
from collector.speech.phonetics.phones import ARPABET_VOWELS, MeasurementError
from collector.speech.phonetics.warping import compute_warping_path

Matrix = NDArray[np.floating]
Unit = Literal["phones", "letters", "classes"]

MAX_BYTES = 64 * 2**20
NON_SPEECH_LABELS = frozenset(("", "|", "_", "sil", "sp", "spn", "pau", "h#", "blank", "silence"))
# Some alphabets include a few of these; only a phone set has most.
IPA_SYMBOLS = "ɪʊʃʒɑɔɛəŋɹɾɲɡː"


@dataclass(frozen=True)
class Posteriorgram:
    """One class distribution per speech frame."""

    frames: Matrix


def detect_unit(labels: Sequence[str]) -> Unit:
    """Return whether the class `labels` are phones or letters."""
    symbols = set("".join(labels))
    ipa = sum(sign in symbols for sign in IPA_SYMBOLS)
    arpabet = ARPABET_VOWELS & {label.upper().rstrip("012") for label in labels}
    return "phones" if ipa >= 7 or len(arpabet) >= 12 else "letters"


def find_non_speech_classes(labels: Sequence[str]) -> NDArray[np.bool_]:
    """Return a mask of the `labels` for blank, pauses, word boundaries and special tokens."""
    stripped = [label.strip().lower() for label in labels]
    return np.array(
        [label in NON_SPEECH_LABELS or label[0] + label[-1] in ("<>", "[]") for label in stripped]
    )


def build_posteriorgram(posteriors: Matrix, is_non_speech: NDArray[np.bool_]) -> Posteriorgram:
    """Renormalise each frame of `posteriors` over the speech classes.

    The blank dominates most CTC frames and would make any two recordings similar. So would dropping
    those frames, since the others are nearly one-hot for every speaker. The distribution
    conditional on a non-blank class is what differs between speakers.
    """
    speech = np.where(is_non_speech, 0, posteriors).astype(np.float64)
    mass = speech.sum(axis=1)
    if not (mass > 0.5).any():
        raise MeasurementError("the model detected no speech", code="no_speech")
    return Posteriorgram((speech[mass > 0] / mass[mass > 0, None]).astype(np.float32))


def find_speech_rows(
    row_count: int, frames: Frames, start: float, duration: float
) -> NDArray[np.bool_]:
    """Return a speech mask for `row_count` rows that span `duration` seconds from `start`."""
    times = start + (np.arange(row_count) + 0.5) * duration / row_count
    indices = np.rint((times - frames.offset) / HOP_SECONDS).astype(int)
    return np.asarray(
        (indices >= 0) & (indices < len(frames.level)) & frames.is_speech.take(indices, mode="clip")
    )


def read_posteriorgram(
    path: Path, labels: Sequence[str], frames: Frames, duration: float
) -> Posteriorgram:
    """Read the whole-recording NumPy posteriors at `path`, and remove silence and blanks."""
    posteriors = _load_posteriors(path)
    if labels and len(labels) != posteriors.shape[1]:
        raise _create_file_error(
            path, f"has {posteriors.shape[1]} classes for {len(labels)} labels"
        )
    is_speech = find_speech_rows(len(posteriors), frames, 0, duration)
    if labels:
        is_non_speech = find_non_speech_classes(labels)
    else:
        # Without labels, the blank is the class that dominates the silent frames.
        is_non_speech = posteriors[~is_speech].sum(axis=0) > 0.5 * np.count_nonzero(~is_speech)
    return build_posteriorgram(posteriors[is_speech], is_non_speech)


def compute_cosine_distance(first: Posteriorgram, second: Posteriorgram) -> float:
    """Return the mean cosine distance between `first` and `second` on their DTW path."""
    left, right = (
        p / np.linalg.norm(p, axis=1, keepdims=True) for p in _get_frame_matrices(first, second)
    )
    rows, columns = _align_frames(left, right)
    return float(np.square(left[rows] - right[columns]).sum(axis=1).mean() / 2)


def compute_jensen_shannon_distance(first: Posteriorgram, second: Posteriorgram) -> float:
    """Return the mean Jensen-Shannon distance (0 to 1) on the path of least Hellinger distance.

    The divergence is between 1 and 1.45 times the squared Hellinger distance, so logarithms are
    needed only on the path and not for every pair of frames.
    """
    left, right = _get_frame_matrices(first, second)
    rows, columns = _align_frames(np.sqrt(left), np.sqrt(right))
    left, right = left[rows].astype(np.float64), right[columns].astype(np.float64)
    mixture = (left + right) / 2
    bits = (rel_entr(left, mixture) + rel_entr(right, mixture)).sum(axis=1) / (2 * np.log(2))
    return float(np.sqrt(np.clip(bits, 0, 1)).mean())


def _get_frame_matrices(first: Posteriorgram, second: Posteriorgram) -> tuple[Matrix, Matrix]:
    if first.frames.shape[1] != second.frames.shape[1]:
        raise MeasurementError(
            f"the posteriorgrams have {first.frames.shape[1]} and {second.frames.shape[1]} classes",
            code="bad_posteriors",
        )
    return first.frames, second.frames


def _align_frames(left: Matrix, right: Matrix) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the DTW path of `left` and `right`, ignoring classes with negligible posteriors."""
    used = np.maximum(left.max(axis=0), right.max(axis=0)) > 0.02
    return (
        compute_warping_path(left[:, used], right[:, used])
        if used.sum() > 1
        else compute_warping_path(left, right)
    )


def _load_posteriors(path: Path) -> Matrix:
    """Load `path` as a (frame, class) matrix, from (log-)probabilities in either axis order."""
    if path.stat().st_size > MAX_BYTES:
        raise _create_file_error(path, f"is larger than {MAX_BYTES // 2**20} MB")
    try:
        # Mapping checks the header's shape against the file before allocating memory.
        values = np.array(np.load(path, mmap_mode="r"), dtype=np.float64).squeeze()
    except (ValueError, TypeError, EOFError, OSError) as error:
        raise _create_file_error(path, "is not a NumPy array of numbers") from error
    if values.ndim == 2 and values.size:
        values = np.exp(values) if values.max() <= 0 else values
        for candidate in (values, values.T):
            if candidate.min() >= 0 and np.allclose(candidate.sum(axis=1), 1, atol=0.02):
                return candidate
    raise _create_file_error(
        path, "is not a matrix whose frames each sum to 1; apply softmax to logits"
    )


def _create_file_error(path: Path, problem: str) -> MeasurementError:
    return MeasurementError(f"{path.name} {problem}", code="bad_posteriors")
