"""t-tests and correlation."""

import math

import numpy as np
from numpy.typing import ArrayLike

from collector.stats.intervals import Estimate, Floats, compute_t_interval


def compute_bounded_mean(values: ArrayLike, minimum: float, maximum: float) -> Estimate:
    """Return the mean of `values`, with its t interval clamped to `minimum` and `maximum`."""
    mean = compute_t_interval(values)
    if mean.low is None or mean.high is None:
        return mean
    return Estimate(mean.value, max(mean.low, minimum), min(mean.high, maximum))


def compute_p_values(samples: Floats) -> Floats:
    """Return the p-value of a two-sided t-test against 0 for each row of `samples`.

    A row with zero variance would pass a t-test at any length, so it gets the sign test.
    """
    from scipy.special import stdtr

    count = samples.shape[1]
    mean, deviation = samples.mean(axis=1), samples.std(axis=1, ddof=1)
    is_constant = deviation < 1e-9
    t = np.abs(mean) * math.sqrt(count) / np.where(is_constant, 1, deviation)
    sign_test = np.where(np.abs(mean) < 1e-9, 1, 2 * 0.5**count)
    return np.asarray(np.where(is_constant, sign_test, 2 * stdtr(count - 1, -t)), dtype=float)


def compute_p_value(differences: ArrayLike) -> float | None:
    sample = np.asarray(differences, dtype=float)
    return float(compute_p_values(sample[np.newaxis])[0]) if sample.size > 1 else None


def run_welch_test(first: ArrayLike, second: ArrayLike) -> tuple[float, float]:
    """Return the two-sided p-value and 95% half-width for the mean of `first` minus `second`.

    Each group needs at least two values. If both have zero variance, both results are 0.
    """
    from scipy.special import stdtr, stdtrit

    groups = [np.asarray(group, dtype=float) for group in (first, second)]
    counts = np.array([group.size for group in groups])
    variances = np.array([group.var(ddof=1) for group in groups]) / counts
    standard_error = math.sqrt(variances.sum())
    if standard_error < 1e-9:
        return 0, 0
    degrees_of_freedom = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()
    t = abs(groups[0].mean() - groups[1].mean()) / standard_error
    half_width = stdtrit(degrees_of_freedom, 0.975) * standard_error
    return float(2 * stdtr(degrees_of_freedom, -t)), float(half_width)


def compute_correlation(first: ArrayLike, second: ArrayLike) -> float | None:
    """Return Pearson's r of `first` and `second`; None for under 3 pairs or a constant input."""
    samples = np.array([first, second], dtype=float)
    if samples.shape[1] < 3 or samples.std(axis=1).min() < 1e-9:
        return None
    return float(np.corrcoef(samples)[0, 1])
