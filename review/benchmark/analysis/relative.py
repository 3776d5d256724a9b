"""Relative error: a group's WER over the overall WER, averaged across models."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from collector.stats.intervals import (
    ClusterBootstrap,
    Estimate,
    Floats,
    compute_percentile_interval,
    divide_or_nan,
    encode_labels,
)
from review.benchmark.analysis.inputs import BenchmarkClip

PERMUTATION_COUNT = 1999
# A prompt's difficulty starts from its tier's, and an area's from 1, as if from this many clips.
_PRIOR_CLIPS = 3
_BLOCK_SIZE = 128


def compute_relative_errors(wer: Floats) -> Floats:
    """Divide `wer` (clips, models) by each model's mean, and average across models.

    Models with a mean of 0 are excluded.
    """
    means = wer.mean(axis=0)
    relative: Floats = (wer[:, means > 0] / means[means > 0]).mean(axis=1)
    return relative


def estimate_prompt_difficulty(clips: Sequence[BenchmarkClip], relative: Floats) -> Floats:
    """Return each clip's expected relative error, from the other clips of its prompt.

    Prompt and area effects are fitted alternately: a plain mean by prompt would be confounded by
    the areas in which the prompt was read.
    """
    prompts = encode_labels((clip.tier, clip.prompt or clip.text) for clip in clips)
    tiers = encode_labels(clip.tier for clip in clips)
    areas = encode_labels(clip.location and clip.location.area for clip in clips)

    def sum_by_group(groups: NDArray[np.intp], values: Floats) -> Floats:
        return np.asarray(np.bincount(groups, values)[groups], dtype=float)

    effect = difficulty = np.ones(len(clips))
    for _ in range(30):
        tier = (sum_by_group(tiers, relative) + 1) / (sum_by_group(tiers, effect) + 1)
        difficulty = (sum_by_group(prompts, relative) - relative + _PRIOR_CLIPS * tier) / (
            sum_by_group(prompts, effect) - effect + _PRIOR_CLIPS
        )
        effect = (sum_by_group(areas, relative) + _PRIOR_CLIPS) / (
            sum_by_group(areas, difficulty) + _PRIOR_CLIPS
        )
        effect /= effect.mean()
    return difficulty


@dataclass(frozen=True)
class ContributorTotals:
    """Each contributor's observed and expected sum of relative errors."""

    bootstrap: ClusterBootstrap
    observed: Floats
    expected: Floats

    @classmethod
    def from_clips(
        cls, bootstrap: ClusterBootstrap, relative: Floats, expected: Floats
    ) -> ContributorTotals:
        scaled = expected * relative.sum() / expected.sum()
        return cls(bootstrap, bootstrap.sum_by_cluster(relative), bootstrap.sum_by_cluster(scaled))

    def estimate_levels(self, weightings: Sequence[NDArray[np.float32]]) -> list[Estimate]:
        """Return the relative error under each of `weightings`, one weight per contributor."""
        levels = []
        pair = np.column_stack([self.observed, self.expected])
        for start in range(0, len(weightings), _BLOCK_SIZE):
            weights = np.column_stack(
                [np.ones(len(pair)), *weightings[start : start + _BLOCK_SIZE]]
            )
            totals = weights[:, :, None] * pair[:, None, :]
            values = divide_or_nan(*totals.sum(axis=0).T)
            sums = self.bootstrap.resample_totals(totals)
            draws = divide_or_nan(sums[..., 0], sums[..., 1])
            # The national level, in column 0, is itself uncertain: each resample has its own.
            draws = divide_or_nan(draws, draws[:, :1])
            effective = np.round(weights.sum(axis=0) ** 2 / (weights**2).sum(axis=0))
            levels += [
                compute_percentile_interval(
                    values[column], draws[:, column], int(effective[column])
                )
                for column in range(1, len(values))
            ]
        return levels

    def compute_deviation(self) -> float:
        """Return the standard deviation between contributors, relative to the mean."""
        return float(np.std(self.observed - self.expected, ddof=1) / self.expected.mean())

    def compute_p_values(self, areas: NDArray[np.intp], tested: Sequence[int]) -> list[float]:
        """Return a permutation p-value for each area index in `tested`.

        The max-statistic over the areas of each permutation controls the family-wise error rate.
        """
        if not tested:
            return []
        residuals = self.observed - self.expected
        sizes = np.bincount(areas)[tested]
        scale = np.sqrt(np.maximum(sizes * (len(areas) - sizes), 1))

        def compute_statistics(values: Floats) -> Floats:
            return divide_or_nan(np.abs(np.bincount(areas, values)[tested]), scale)

        rng = np.random.default_rng(0)
        maxima = np.array(
            [compute_statistics(rng.permutation(residuals)).max() for _ in range(PERMUTATION_COUNT)]
        )
        return [
            (1 + int((maxima >= statistic - 1e-9).sum())) / (1 + PERMUTATION_COUNT)
            for statistic in compute_statistics(residuals)
        ]
