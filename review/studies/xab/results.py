"""An XAB study's preferences, from the test trials of included listeners."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from collector.stats.intervals import Estimate, Floats, compute_wilson_interval
from collector.stats.significance import compute_bounded_mean, compute_p_value, compute_p_values
from collector.studies import screening
from collector.studies.models import Comparison, Study, Trial

SUBSET_COUNT = 400
MAX_CURVE_POINTS = 40


@dataclass(frozen=True)
class Choice:
    listener: int
    comparison: Comparison
    chose_a: bool
    highlights: list[list[int]]

    @property
    def winner(self) -> str:
        return self.comparison.system_a if self.chose_a else self.comparison.system_b

    @property
    def loser(self) -> str:
        return self.comparison.system_b if self.chose_a else self.comparison.system_a


@dataclass(frozen=True)
class Shares:
    """One system's win rate per listener, over the trials that include it."""

    values: Floats

    @property
    def estimate(self) -> Estimate:
        if np.ptp(self.values) == 0:  # no spread for a t interval, so each listener is one vote
            return compute_wilson_interval(float(self.values.sum()), len(self.values))
        return compute_bounded_mean(self.values, 0, 1)

    @property
    def p(self) -> float | None:
        return compute_p_value(self.values - 0.5)


def is_choice_a(response: str, flipped: bool) -> bool:
    return (response == "1") == flipped


def load_choices(study: Study) -> list[Choice]:
    comparisons = study.comparisons.select_related("x", "a", "b").in_bulk()
    rows = Trial.objects.filter(
        listener__in=screening.get_included_listeners(study), role=Trial.Role.TEST
    ).values_list("listener_id", "comparison_id", "response", "flipped", "highlights")
    return [
        Choice(listener, comparisons[comparison], is_choice_a(response, flipped), highlights)
        for listener, comparison, response, flipped, highlights in rows
        if comparison in comparisons
    ]


def _compute_shares(wins: dict[int, list[bool]]) -> Shares:
    return Shares(np.array([sum(won) / len(won) for won in wins.values()]))


def compute_system_shares(choices: Iterable[Choice]) -> dict[str, Shares]:
    wins: dict[str, dict[int, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for choice in choices:
        wins[choice.winner][choice.listener].append(True)
        wins[choice.loser][choice.listener].append(False)
    return {system: _compute_shares(wins[system]) for system in sorted(wins)}


def compute_pair_shares(choices: Iterable[Choice]) -> dict[tuple[str, str], Shares]:
    """Return the first system's per-listener win rates in `choices`, by sorted system pair."""
    wins: dict[tuple[str, str], dict[int, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for choice in choices:
        first, second = sorted((choice.winner, choice.loser))
        wins[first, second][choice.listener].append(choice.winner == first)
    return {pair: _compute_shares(wins[pair]) for pair in sorted(wins)}


def compute_significance_curve(shares: Shares) -> dict[int, Estimate]:
    """Return the median, 10th and 90th percentile p-value of subsamples of `shares`, by size."""
    total = len(shares.values)
    if total < 2:
        return {}
    orders = np.random.default_rng(0).permuted(
        np.tile(shares.values - 0.5, (SUBSET_COUNT, 1)), axis=1
    )
    sizes = sorted({round(size) for size in np.linspace(2, total, MAX_CURVE_POINTS)})
    return {
        size: Estimate(
            *map(float, np.quantile(compute_p_values(orders[:, :size]), [0.5, 0.1, 0.9]))
        )
        for size in sizes
    }
