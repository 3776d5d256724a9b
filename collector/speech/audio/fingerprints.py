"""Sample hashes for duplicate detection."""

import hashlib

import numpy as np

from collector.speech.audio.decoding import Audio, quantise_samples


def compute_fingerprint(audio: Audio) -> str:
    """Return the SHA-256 of `audio`'s samples, independent of container and zero padding.

    An upload and its FLAC master have the same fingerprint; a lossy re-encoding does not.
    """
    return hashlib.sha256(
        np.trim_zeros(quantise_samples(audio)).astype("<i4").tobytes()
    ).hexdigest()
