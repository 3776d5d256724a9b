"""int8 weights for which ONNX Runtime's fastest matrix product is exact on every processor."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from collector.speech.audio.decoding import Samples

ROTATION_SIZE = 32
# Without VNNI, x86 adds adjacent uint8 * int8 products in a saturating int16. 255 * 128 fits.
MAX_PAIR_SUM = 128


@cache
def build_rotation(width: int) -> Samples:
    """Return an orthogonal matrix for the blockwise rotation of rows of `width` channels.

    Rotating both operands preserves their product, and spreads each outlier over its block, so
    that one scale per row is precise enough. The random signs also spread a constant offset.
    """
    from scipy.linalg import hadamard  # slow to import, and only conversions need it

    size = math.gcd(width, ROTATION_SIZE)
    signs = np.random.default_rng(0).choice([-1, 1], (size, 1))
    return np.asarray(signs * hadamard(size) / math.sqrt(size), np.float32)


def quantise_weight(weight: Samples, rotation: Samples) -> tuple[NDArray[np.int8], Samples]:
    """Return the rotated (output, input) `weight` as int8, and the scale of each output."""
    rotated = (weight.reshape(-1, len(rotation)) @ rotation).reshape(weight.shape)
    pair_sums = rotated[:, :-1:2] + rotated[:, 1::2]
    # Rounding can add 1 to a pair's sum.
    peaks = np.maximum(np.abs(rotated).max(axis=1), np.abs(pair_sums).max(axis=1, initial=1e-12))
    scales = peaks / (MAX_PAIR_SUM - 1)
    return np.rint(rotated / scales[:, None]).astype(np.int8), scales
