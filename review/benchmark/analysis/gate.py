"""The regression gate: paired tests of WER against a baseline, overall and in each area.

A regression is a lower confidence bound above the tolerance, with Bonferroni's correction over all
scopes and candidates. A pass needs every upper bound within the tolerance, which as an
intersection-union test needs no correction. Anything else is inconclusive.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from collector.corpus.anonymity import ANONYMITY_THRESHOLD
from collector.stats.intervals import encode_labels
from review.benchmark.analysis.inputs import BenchmarkClip
from review.benchmark.analysis.leaderboard import ALPHA
from review.benchmark.analysis.regions import MIN_CONTRIBUTORS, POWER

DEFAULT_TOLERANCE = 0.01
MIN_CLIPS = 30
MIN_AREA_CONTRIBUTORS = ANONYMITY_THRESHOLD
# In ascending order of precedence.
EXIT_STATUSES = {"pass": 0, "inconclusive": 4, "regression": 3}
# Above POWER, because estimating the standard error from one sample costs about this much power.
_PLANNING_POWER = POWER + 0.05

Counts = NDArray[np.integer]


@dataclass(frozen=True)
class GateOptions:
    """Regression gate options. `tolerance` is an absolute WER difference: 0.01 is one point."""

    baseline: str
    tolerance: float = DEFAULT_TOLERANCE


@dataclass(frozen=True)
class _Scope:
    """A clip subset: `rows` are clip indices, `contributors` their scope-local cluster indices."""

    rows: NDArray[np.intp]
    contributors: NDArray[np.intp]
    contributor_count: int
    is_testable: bool


class Gate:
    """Tests `candidate_count` models on `clips`. `known_areas` are listed even if empty."""

    def __init__(
        self,
        clips: Sequence[BenchmarkClip],
        known_areas: Iterable[str],
        tolerance: float,
        candidate_count: int,
    ) -> None:
        rows_by_area: dict[str, list[int]] = {area: [] for area in known_areas}
        for row, clip in enumerate(clips):
            if clip.location and clip.location.area:
                rows_by_area.setdefault(clip.location.area, []).append(row)

        def build_scope(rows: Sequence[int], min_contributors: int) -> _Scope:
            contributors = encode_labels(clips[row].contributor for row in rows)
            count = len(set(contributors))
            is_testable = count >= min_contributors and len(clips) >= MIN_CLIPS
            return _Scope(np.array(rows, dtype=np.intp), contributors, count, is_testable)

        self._overall = build_scope(range(len(clips)), MIN_CONTRIBUTORS)
        self._areas = {
            area: build_scope(rows, MIN_AREA_CONTRIBUTORS)
            for area, rows in sorted(rows_by_area.items())
        }
        test_count = 1 + sum(scope.is_testable for scope in self._areas.values())
        self._alpha = ALPHA / (test_count * candidate_count)
        self._tolerance = tolerance

    def evaluate_candidate(self, baseline: Counts, errors: Counts, words: Counts) -> dict[str, Any]:
        """Compare a candidate's word `errors` with the `baseline`'s. All arrays are by clip."""
        dispersion = _estimate_dispersion(self._overall, baseline, words)
        overall = self._evaluate_scope(self._overall, baseline, errors, words, dispersion)
        if not self._overall.is_testable:
            overall["verdict"] = "inconclusive"
        areas = {
            area: self._evaluate_scope(scope, baseline, errors, words, dispersion)
            for area, scope in self._areas.items()
        }
        verdict = combine_verdicts(scope["verdict"] for scope in (overall, *areas.values()))
        return {"verdict": verdict, "overall": overall, "areas": areas}

    def _evaluate_scope(
        self, scope: _Scope, baseline: Counts, errors: Counts, words: Counts, dispersion: float
    ) -> dict[str, Any]:
        from scipy.special import stdtrit

        count, tolerance = scope.contributor_count, self._tolerance
        differences = (errors - baseline)[scope.rows]
        word_count = max(1, int(words[scope.rows].sum()))
        difference = int(differences.sum()) / word_count
        result: dict[str, Any] = {"contributors": count if count >= ANONYMITY_THRESHOLD else None}
        if not scope.is_testable:
            # Too small to show a regression, but it must not hide one behind a pass.
            return result | {"verdict": "inconclusive" if difference > tolerance else "untested"}

        residuals = np.bincount(scope.contributors, differences - difference * words[scope.rows])
        # With few contributors the cluster variance can be near 0 by chance. Its floor is
        # McNemar's, in which each differing word is independent.
        variance = max(residuals @ residuals * count / (count - 1), np.abs(differences).sum())
        standard_error = math.sqrt(variance) / word_count
        t_alarm, t_pass, t_power = stdtrit(
            count - 1, [1 - self._alpha, 1 - ALPHA, _PLANNING_POWER]
        ).tolist()
        low, high = difference - t_alarm * standard_error, difference + t_pass * standard_error

        detectable = self._solve_detectable_difference(
            t_alarm + t_power, standard_error, difference, word_count, dispersion / count
        )
        scale = ((t_pass + t_power) * standard_error / tolerance) ** 2 if tolerance else 0
        verdict = "pass" if high <= tolerance else "inconclusive"
        return result | {
            "verdict": "regression" if low > tolerance else verdict,
            "baseline_wer": int(baseline[scope.rows].sum()) / word_count,
            "wer": int(errors[scope.rows].sum()) / word_count,
            "difference": {"value": difference, "low": low, "high": high},
            "detectable_difference": detectable,
            "contributors_for_pass": math.ceil(count * scale) if scale > 1 else None,
        }

    def _solve_detectable_difference(
        self, t_sum: float, standard_error: float, observed: float, word_count: int, spread: float
    ) -> float | None:
        """Return the difference that is `t_sum` standard errors above the tolerance, if below 1.

        Errors beyond the `observed` difference add variance: a Poisson term, and `spread` times
        their square for the variation between contributors.
        """
        differences = np.geomspace(self._tolerance + 1 / word_count, 1, 2000)
        added = np.maximum(0, differences - max(0, observed))
        errors = np.sqrt(standard_error**2 + added / word_count + added**2 * spread)
        detectable = differences[differences - self._tolerance >= t_sum * errors]
        return float(detectable[0]) if detectable.size else None


def _estimate_dispersion(scope: _Scope, errors: Counts, words: Counts) -> float:
    """Return the squared coefficient of variation of contributors' `errors`, up to 1.

    It includes sampling noise, which keeps the stated power conservative.
    """
    total = int(errors.sum())
    residuals = np.bincount(scope.contributors, errors - total * words / words.sum())
    return min(1.0, float(residuals @ residuals) * scope.contributor_count / max(1, total) ** 2)


def combine_verdicts(verdicts: Iterable[str]) -> str:
    return max(set(verdicts) - {"untested"}, key=list(EXIT_STATUSES).index)
