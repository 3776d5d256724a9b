"""95% confidence intervals, the cluster bootstrap and Holm's correction."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

CONFIDENCE_LEVEL = 0.95
RESAMPLE_COUNT = 2000
_NORMAL = NormalDist()
_UPPER_QUANTILE = (1 + CONFIDENCE_LEVEL) / 2
Z_CRITICAL = _NORMAL.inv_cdf(_UPPER_QUANTILE)


@dataclass(frozen=True)
class Estimate:
    """A point estimate and its confidence interval. The bounds are None if undefined."""

    value: float
    low: float | None = None
    high: float | None = None

    def excludes(self, value: float) -> bool:
        if self.low is None or self.high is None:
            return False
        return not self.low <= value <= self.high

    def format(self, spec: str = ".2f") -> str:
        """Format with `spec`: ".1%" gives "4.8% (4.3% to 5.4%)"."""
        if self.low is None or self.high is None:
            return f"{self.value:{spec}}"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


def compute_wilson_interval(successes: float, trials: int) -> Estimate:
    """Return `successes / trials` with its Wilson score interval, which is valid at 0 and 1."""
    if not 0 <= successes <= trials or not trials:
        raise ValueError(f"Expected 0 <= successes <= trials > 0, got {successes=}, {trials=}")
    proportion = successes / trials
    centre = (successes + Z_CRITICAL**2 / 2) / (trials + Z_CRITICAL**2)
    half_width = (
        Z_CRITICAL
        * math.sqrt(successes * (1 - proportion) + Z_CRITICAL**2 / 4)
        / (trials + Z_CRITICAL**2)
    )
    return Estimate(
        proportion,
        0.0 if successes == 0 else centre - half_width,
        1.0 if successes == trials else centre + half_width,
    )


def compute_t_quantile(degrees_of_freedom: float) -> float:
    """Return the two-sided 95% critical value of Student's t for `degrees_of_freedom`."""
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, _UPPER_QUANTILE))


def compute_t_interval(values: ArrayLike) -> Estimate:
    """Return the mean of independent `values` with its Student's t interval."""
    sample = np.asarray(values, dtype=float)
    if not sample.size:
        raise ValueError("values is empty, so its mean is undefined")
    mean = float(sample.mean())
    if sample.size == 1:
        return Estimate(mean)
    half_width = (
        compute_t_quantile(sample.size - 1) * float(sample.std(ddof=1)) / math.sqrt(sample.size)
    )
    return Estimate(mean, mean - half_width, mean + half_width)


def encode_labels(labels: Iterable[Hashable]) -> NDArray[np.intp]:
    """Map each of `labels` to an integer index, in order of first appearance."""
    indices: dict[Hashable, int] = {}
    return np.array([indices.setdefault(label, len(indices)) for label in labels], dtype=np.intp)


class ClusterBootstrap:
    """A bootstrap over clusters (speakers, listeners), whose rows are correlated.

    `clusters` labels each row. The resamples depend only on `seed` and the cluster count, so all
    statistics computed from one instance are paired.
    """

    def __init__(
        self, clusters: Iterable[Hashable], *, resample_count: int = RESAMPLE_COUNT, seed: int = 0
    ) -> None:
        self.index = encode_labels(clusters)
        if not self.index.size:
            raise ValueError("clusters is empty, so it cannot be resampled")
        self.cluster_count = int(self.index.max()) + 1
        self.resample_count = resample_count
        self.seed = seed

    def sum_by_cluster(self, rows: ArrayLike) -> Floats:
        """Sum `rows` within each cluster: shape (rows, ...) becomes (clusters, ...)."""
        values = np.asarray(rows, dtype=float)
        totals = np.zeros((self.cluster_count, *values.shape[1:]))
        np.add.at(totals, self.index, values)
        return totals

    def resample_totals(self, totals: Floats) -> Floats:
        """Sum `totals` in each resample: shape (clusters, ...) becomes (resamples, ...).

        Random sampling dominates the cost, so stack all columns into one call.
        """
        rng = np.random.default_rng(self.seed)
        flat = totals.reshape(self.cluster_count, -1)
        sums = np.empty((self.resample_count, flat.shape[1]))
        # In blocks, so that memory does not grow with resamples times clusters.
        block_size = max(1, 1_000_000 // self.cluster_count)
        for start in range(0, self.resample_count, block_size):
            draws = rng.integers(
                self.cluster_count,
                size=(min(block_size, self.resample_count - start), self.cluster_count),
            )
            weights = np.array(
                [np.bincount(row, minlength=self.cluster_count) for row in draws], float
            )
            sums[start : start + block_size] = weights @ flat
        return sums.reshape(self.resample_count, *totals.shape[1:])

    def resample_sums(self, rows: ArrayLike) -> Floats:
        """Sum `rows` in each resample: shape (rows, ...) becomes (resamples, ...)."""
        return self.resample_totals(self.sum_by_cluster(rows))


def compute_percentile_interval(value: float, draws: ArrayLike, cluster_count: int) -> Estimate:
    """Return `value` with the percentile interval of the finite bootstrap `draws`.

    Plain percentiles undercover for a small `cluster_count`, so they are expanded to match
    Student's t.
    """
    finite = np.asarray(draws, dtype=float)
    finite = finite[np.isfinite(finite)]
    if cluster_count < 2 or not finite.size:
        return Estimate(float(value))
    tail = _NORMAL.cdf(
        -math.sqrt(cluster_count / (cluster_count - 1)) * compute_t_quantile(cluster_count - 1)
    )
    low, high = np.quantile(finite, [tail, 1 - tail])
    return Estimate(float(value), float(low), float(high))


def divide_or_nan(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """Divide elementwise, with NaN where `denominator` is 0."""
    top, bottom = np.broadcast_arrays(np.asarray(numerator, float), np.asarray(denominator, float))
    quotient = np.full(top.shape, np.nan)
    np.divide(top, bottom, out=quotient, where=bottom != 0)
    return quotient


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    """Return Holm-adjusted `p_values`, in their original order."""
    adjusted = [1.0] * len(p_values)
    running_maximum = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        running_maximum = max(running_maximum, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = running_maximum
    return adjusted
