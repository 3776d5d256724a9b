import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from collector.stats.intervals import (
    ClusterBootstrap,
    Estimate,
    apply_holm_correction,
    compute_t_interval,
    compute_wilson_interval,
)
from tests.support.ratios import estimate_cluster_ratio


@given(st.integers(1, 5000).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))))
def test_wilson_agrees_with_scipy(share):
    expected = stats.binomtest(*share).proportion_ci(method="wilson")
    found = compute_wilson_interval(*share)
    assert (found.low, found.high) == pytest.approx(tuple(expected))
    assert 0 <= found.low <= found.value <= found.high <= 1


def estimate_cluster_mean(values, clusters):
    return estimate_cluster_ratio(values, np.ones(len(values)), clusters)


def test_t_interval_agrees_with_scipy():
    values = [3.1, 4.7, 2.2, 5.9, 4.4]
    found = compute_t_interval(values)
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )


def test_one_value_or_one_cluster_gives_no_interval():
    assert compute_t_interval([2]) == estimate_cluster_mean([1, 3], "aa") == Estimate(2)
    assert not Estimate(2).excludes(0)


def test_repeating_a_persons_rows_does_not_narrow_the_interval():
    values = np.random.default_rng(1).normal(size=30)
    once = estimate_cluster_mean(values, range(30))
    tenfold = estimate_cluster_mean(np.repeat(values, 10), np.repeat(range(30), 10))
    assert (tenfold.low, tenfold.high) == pytest.approx((once.low, once.high))


def test_interval_has_nominal_coverage_with_twelve_clusters():
    random = np.random.default_rng(0)
    missed = sum(
        estimate_cluster_mean(random.normal(size=12), range(12)).excludes(0) for _ in range(200)
    )
    assert 3 <= missed <= 17


def test_columns_are_resampled_together():
    rows = np.arange(20.0)
    sums = ClusterBootstrap(range(20)).resample_sums(np.column_stack([rows, 2 * rows]))
    assert (sums[:, 1] == 2 * sums[:, 0]).all()
    assert sums[:, 0].std() > 0


def test_holm_correction_preserves_input_order():
    assert apply_holm_correction([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
