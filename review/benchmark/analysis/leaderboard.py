"""Error rates with confidence intervals, and paired tests between models."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from collector.stats.intervals import (
    ClusterBootstrap,
    Floats,
    apply_holm_correction,
    compute_percentile_interval,
    divide_or_nan,
)
from review.benchmark.analysis.errors import RATES, ErrorMatrix
from review.benchmark.analysis.inputs import BenchmarkClip, ModelOutput

ALPHA = 0.05
Mask = NDArray[np.bool_]


class Subset:
    """Error rates on the clips selected by `mask`. All models share the same resamples."""

    def __init__(
        self,
        clips: Sequence[BenchmarkClip],
        outputs: Sequence[ModelOutput],
        errors: ErrorMatrix,
        mask: Mask,
    ) -> None:
        self.clips = [clip for clip, keep in zip(clips, mask, strict=True) if keep]
        self.outputs = outputs
        bootstrap = ClusterBootstrap(clip.contributor for clip in self.clips)
        self.contributor_count = bootstrap.cluster_count
        counts = errors.counts[mask]
        self.complete = [bool(column.all()) for column in errors.present[mask].T]
        self.totals = counts.sum(axis=0)  # model, rate, (numerator, denominator)
        sums = bootstrap.resample_sums(counts)
        self.rates = divide_or_nan(self.totals[..., 0], self.totals[..., 1])
        self.draws = divide_or_nan(sums[..., 0], sums[..., 1])  # resample, model, rate

    def get_size(self) -> dict[str, Any]:
        return {
            "clips": len(self.clips),
            "contributors": self.contributor_count,
            "words": int(self.totals[:, RATES.index("wer"), 1].max()),
            "hours": sum(clip.duration for clip in self.clips) / 3600,
        }

    def compute_scores(self, model: int) -> dict[str, Any] | None:
        """Return the rates and speed of index `model`, or None if it lacks a prediction."""
        if not self.complete[model]:
            return None
        scores: dict[str, Any] = {
            name: self._compute_interval(self.rates[model, rate], self.draws[:, model, rate])
            for rate, name in enumerate(RATES)
        }
        seconds = self.outputs[model].seconds
        decoding_seconds = sum(seconds.get(clip.id, 0) for clip in self.clips)
        audio_seconds = sum(clip.duration for clip in self.clips if clip.id in seconds)
        return scores | {"speed": audio_seconds / decoding_seconds if decoding_seconds else None}

    def rank_models(self) -> list[int]:
        """Return the model indices in ascending order of WER."""
        return [int(model) for model in self.rates[:, RATES.index("wer")].argsort(kind="stable")]

    def compare_models(self) -> list[dict[str, Any]]:
        """Return the WER difference and its p-value for each pair of complete models."""
        rates, draws = self.rates[:, RATES.index("wer")], self.draws[..., RATES.index("wer")]
        models = [model for model in self.rank_models() if self.complete[model]]
        pairs = list(combinations(models, 2))
        differences = [(rates[b] - rates[a], draws[:, b] - draws[:, a]) for a, b in pairs]
        p_values = [self._compute_p_value(*difference) for difference in differences]
        return [
            {
                "better": self.outputs[a].name,
                "worse": self.outputs[b].name,
                "difference": self._compute_interval(*difference),
                "p": p,
                "p_adjusted": adjusted,
                "significant": adjusted < ALPHA,
            }
            for (a, b), difference, p, adjusted in zip(
                pairs, differences, p_values, apply_holm_correction(p_values), strict=True
            )
        ]

    def _compute_interval(self, value: float, draws: Floats) -> dict[str, Any]:
        return asdict(compute_percentile_interval(value, draws, self.contributor_count))

    def _compute_p_value(self, difference: float, draws: Floats) -> float:
        """Test `difference` against the standard error of `draws`, by Student's t.

        Counting draws would bound the p-value below by 1 / RESAMPLE_COUNT.
        """
        from scipy.special import stdtr

        count = self.contributor_count
        if count < 2 or difference == 0:
            return 1.0
        standard_error = float(np.nanstd(draws)) * (count / (count - 1)) ** 0.5
        p = 2 * float(stdtr(count - 1, -abs(difference) / max(standard_error, 1e-12)))
        # A sign test's smallest p-value bounds what a few contributors can show.
        return max(p, 2.0 ** (1 - count))


def build_subsets(
    clips: Sequence[BenchmarkClip], outputs: Sequence[ModelOutput], errors: ErrorMatrix
) -> dict[str, dict[str, Subset]]:
    """Return subsets by configuration, then by "all" and tier. Omit raw if it equals clean."""
    clean = np.array([clip.clean for clip in clips])
    tiers = np.array([-1 if clip.tier is None else clip.tier for clip in clips])
    configurations = {"clean": clean} | ({} if clean.all() else {"raw": np.ones_like(clean)})
    return {
        name: {"all": Subset(clips, outputs, errors, mask)}
        | {
            str(tier): Subset(clips, outputs, errors, mask & (tiers == tier))
            for tier in np.unique(tiers[mask & (tiers >= 0)])
        }
        for name, mask in configurations.items()
    }
