"""Dynamic time warping (DTW) with dtaidistance."""

import numpy as np
from dtaidistance import dtw
from numpy.typing import NDArray

Indices = NDArray[np.intp]

MIN_BAND_FRAMES = 100


def compute_warping_path(
    first: NDArray[np.floating], second: NDArray[np.floating]
) -> tuple[Indices, Indices]:
    """Return the indices into `first` and `second` that minimise the squared Euclidean distance."""
    # Two readings of one text, without their pauses, do not drift a fifth of their length apart.
    band = max(MIN_BAND_FRAMES, min(len(first), len(second)) // 5)
    path = dtw.warping_path_fast(
        np.ascontiguousarray(first, dtype=np.float64),
        np.ascontiguousarray(second, dtype=np.float64),
        window=band,
        use_ndim=True,
    )
    rows, columns = np.array(path, dtype=np.intp).T
    return rows, columns
