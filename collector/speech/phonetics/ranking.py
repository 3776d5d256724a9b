"""Rank correlation between a metric and a known ranking of systems."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import factorial

from scipy.stats import spearmanr

from collector.speech.phonetics.phones import MeasurementError


@dataclass(frozen=True)
class Ranking:
    """Spearman's `rho` between `n` systems' means and their ranks, where rank 1 is the best.

    The sign is preserved, so that a metric that prefers the worse systems is visible.
    """

    rho: float
    p: float
    n: int
    higher_is_better: bool

    @property
    def agrees(self) -> bool:
        return self.rho < 0 if self.higher_is_better else self.rho > 0


def compute_rank_correlation(
    means: Mapping[str, float], ranks: Mapping[str, float], *, higher_is_better: bool
) -> Ranking:
    systems = [system for system in means if system in ranks]
    if len(systems) < 3:
        raise MeasurementError(
            f"{len(systems)} ranked systems have a value, minimum 3", code="too_few_systems"
        )
    values, order = [means[s] for s in systems], [ranks[s] for s in systems]
    if len(set(values)) == 1 or len(set(order)) == 1:
        raise MeasurementError("all systems have the same value or the same rank", code="all_tied")
    rho, p = spearmanr(values, order)
    # The t approximation gives p = 0 for a perfect order, whose exact p-value is 2 / n!.
    p = max(p, 2 / factorial(min(len(systems), 100)))
    return Ranking(float(rho), float(p), len(systems), higher_is_better)
