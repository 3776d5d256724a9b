"""Timing of operations at two input sizes, with detection of superlinear growth."""

import os
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field

# Tolerance for measurement noise and cache effects.
TOLERANCE, SLACK_MS = 2, 15


@dataclass
class Sample:
    size: int  # input size; 1 if independent of corpus size
    ms: float = 0
    queries: int | None = None


@dataclass
class Stopwatch:
    cpu: bool
    match: str = ""
    samples: dict = field(default_factory=lambda: defaultdict(list))  # by (kind, name)

    def is_selected(self, name):
        return self.match in name

    def now(self):
        if self.cpu:
            spent = os.times()
            return 1000 * (time.process_time() + spent.children_user + spent.children_system)
        return 1000 * time.perf_counter()

    def add(self, kind, name, sample):
        self.samples[kind, name].append(sample)
        if sample.ms > 1000:
            print(f"{name}: {sample.ms / 1000:.1f} s", file=sys.stderr)

    @contextmanager
    def measure_time(self, kind, name, size=1):
        """Time the `with` block as `kind` and `name`; yield a `Sample` whose `size` it may set."""
        sample, began = Sample(size), self.now()
        yield sample
        sample.ms = self.now() - began
        self.add(kind, name, sample)

    def list_superlinear(self):
        return [name for (_, name), samples in self.samples.items() if is_superlinear(samples)]


def is_superlinear(samples):
    small, large = samples[0], samples[-1]
    return large.ms > TOLERANCE * small.ms * large.size / small.size + SLACK_MS


def print_table(title, watch, kind):
    """Print `watch`'s samples of `kind` as a Markdown table, in descending order of time."""
    rows = [(name, samples) for (of, name), samples in watch.samples.items() if of == kind]
    if not rows:
        return
    print(f"\n| {title} | ms, small | ms, large | Size of the job | Queries | Too steep |")
    print("|---|--:|--:|--:|--:|---|")
    for name, samples in sorted(rows, key=lambda row: -row[1][-1].ms):
        small, large = samples[0], samples[-1]
        cells = [
            name,
            f"{small.ms:,.0f}",
            f"{large.ms:,.0f}" if len(samples) > 1 else "",
            f"{small.size:,} → {large.size:,}" if large.size > 1 else "",
            "" if large.queries is None else f"{small.queries} → {large.queries}",
            "YES" if is_superlinear(samples) else "",
        ]
        print(f"| {' | '.join(cells)} |")
