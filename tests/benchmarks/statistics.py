"""Time a benchmark's statistics: python -m tests.benchmarks.statistics [--clips N --models N]"""

import argparse
import time

from review.benchmark.analysis.results import compute_results
from review.benchmark.report.assembly import render_report_file, serialise_results
from review.benchmark.report.charts import render_figures
from review.benchmark.report.context import ReportContext
from tests.review.benchmark.simulation import simulate_benchmark


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=20_000)
    parser.add_argument("--models", type=int, default=13)
    options = parser.parse_args()
    corpus, outputs = simulate_benchmark(-(-options.clips // 3), options.models)
    distinct = len({(clip.text, each.texts[clip.id]) for clip in corpus.clips for each in outputs})

    start = time.perf_counter()
    results = compute_results(corpus, outputs)
    analysed = time.perf_counter()
    render_report_file(ReportContext(results, render_figures(results)))
    serialise_results(results)
    drawn = time.perf_counter()

    print(
        f"{len(outputs)} simulated models on {len(corpus.clips):,} clips, "
        f"{distinct:,} distinct pairs of reference and transcript\n"
    )
    print("| Step | Seconds |\n|---|---|")
    print(f"| Errors, intervals, paired tests and regions | {analysed - start:.1f} |")
    print(f"| Figures, report.html and results.json | {drawn - analysed:.1f} |")


if __name__ == "__main__":
    main()
