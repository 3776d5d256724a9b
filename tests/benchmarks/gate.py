"""Simulate the regression gate's error rates: python -m tests.benchmarks.gate [--trials N]"""

import argparse

import numpy as np

from review.benchmark.analysis.gate import DEFAULT_TOLERANCE, Gate
from review.benchmark.analysis.inputs import BenchmarkClip, Location

BASELINE_WER = 0.12
CLIPS_PER_CONTRIBUTOR = 3
DESIGNS = {
    "5 areas of 5 to 40": [5, 8, 12, 20, 40],
    "20 areas of 10": [10] * 20,
    "5 areas of 200": [200] * 5,
}


class GateSimulation:
    """Word errors with gamma-distributed speaker, clip and speaker-by-model effects.

    Each model also loses a whole clip with probability 0.005, which gives a heavy tail.
    """

    def __init__(self, area_sizes, seed=0):
        self.areas = np.repeat(
            range(len(area_sizes)), np.multiply(area_sizes, CLIPS_PER_CONTRIBUTOR)
        )
        self.speakers = np.arange(len(self.areas)) // CLIPS_PER_CONTRIBUTOR
        clips = [
            BenchmarkClip("", "", 1, f"s{speaker}", location=Location(str(area)))
            for speaker, area in zip(self.speakers, self.areas, strict=True)
        ]
        self.gate, self.rng = Gate(clips, [], DEFAULT_TOLERANCE, 1), np.random.default_rng(seed)

    def run_trial(self, increase, area=None):
        """Gate a candidate whose true WER is higher by `increase`, in `area` or everywhere."""
        rng, clip_count = self.rng, len(self.areas)

        def draw_speaker_effects(shape):
            return rng.gamma(shape, 1 / shape, self.speakers[-1] + 1)[self.speakers]

        words = rng.integers(5, 16, clip_count)
        difficulty = draw_speaker_effects(4) * rng.gamma(4, 1 / 4, clip_count)
        shared_errors = rng.poisson(words * difficulty * BASELINE_WER / 2)

        def draw_errors(added_wer):
            rate = difficulty * draw_speaker_effects(10) * (BASELINE_WER / 2 + added_wer)
            return (
                shared_errors + rng.poisson(words * rate) + words * (rng.random(clip_count) < 0.005)
            )

        added_wer = increase if area is None else increase * (self.areas == area)
        return self.gate.evaluate_candidate(draw_errors(0), draw_errors(added_wer), words)

    def measure_verdict_rate(self, verdict, increase, trial_count):
        return np.mean([self.run_trial(increase)["verdict"] == verdict for _ in range(trial_count)])

    def measure_power(self, trial_count, area=None):
        """Return the median stated detectable increase, and how often a new sample detects it."""

        def evaluate_scope(increase):
            result = self.run_trial(increase, area)
            return result["overall"] if area is None else result["areas"][str(area)]

        increases = [evaluate_scope(0)["detectable_difference"] for _ in range(trial_count)]
        if not (increases := list(filter(None, increases))):
            return None, None
        detected = [evaluate_scope(increase)["verdict"] == "regression" for increase in increases]
        return np.median(increases), np.mean(detected)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trial_count = parser.parse_args().trials
    print("| Contributors | False alarms | False passes | Power overall | Power in the last area |")
    print("|---|---|---|---|---|")
    for name, area_sizes in DESIGNS.items():
        simulation = GateSimulation(area_sizes)
        # An increase equal to the tolerance is the worst case for both errors.
        cells = [
            f"{simulation.measure_verdict_rate(verdict, DEFAULT_TOLERANCE, trial_count):.1%}"
            for verdict in ("regression", "pass")
        ]
        for area in (None, len(area_sizes) - 1):
            increase, power = simulation.measure_power(trial_count, area)
            cells.append(f"{power:.0%} at {100 * increase:+.1f}" if power else "none stated")
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
