"""Power analysis for t-tests."""

from bisect import bisect_left
from math import sqrt

ALPHA = 0.05
TARGET_POWER = 0.8
MAX_SAMPLE_SIZE = 100_000


def compute_power(sample_size: int, difference: float, deviation: float, group_count: int) -> float:
    """Return the power of a two-sided t-test for `difference`, with `sample_size` per group.

    `group_count` is 1 for a one-sample test, and 2 for two independent samples.
    """
    from scipy.special import nctdtr, stdtrit

    degrees_of_freedom = group_count * (sample_size - 1)
    noncentrality = difference / (deviation * sqrt(group_count / sample_size))
    beta = float(
        nctdtr(degrees_of_freedom, noncentrality, stdtrit(degrees_of_freedom, 1 - ALPHA / 2))
    )
    # Far in the tail `nctdtr` underflows to NaN, where beta is 0.
    return 1 - beta if beta >= 0 else 1.0


def compute_sample_size(difference: float, deviation: float, group_count: int) -> int | None:
    """Return the minimum group size to detect `difference` with `TARGET_POWER`.

    Return None if it exceeds `MAX_SAMPLE_SIZE`.
    """
    counts = range(2, MAX_SAMPLE_SIZE + 1)
    index = bisect_left(
        counts,
        True,
        key=lambda count: compute_power(count, difference, deviation, group_count) >= TARGET_POWER,
    )
    return counts[index] if index < len(counts) else None
