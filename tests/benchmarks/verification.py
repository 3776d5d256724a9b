"""Verification: acceptance rates, and speed against faster-whisper.

python -m tests.benchmarks.verification [accuracy] [points] [long] [speed] [server]
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support import SHARED

PARTS = ("accuracy", "points", "long", "speed", "server")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument(
        "--limit", "--clips", type=int, dest="clips", help="maximum clips per corpus"
    )
    parser.add_argument("--data", type=Path, default=SHARED)
    parser.add_argument(
        "--cache",
        type=Path,
        help="directory for the models' output; clear it when a recogniser changes",
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    parts = options.parts or PARTS

    # As `misheard` does, and before NumPy loads: there is already a worker on every core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from tests.benchmarks import load
    from tests.benchmarks import verification_speed as speed
    from tests.benchmarks.verification_accuracy import report_accuracy
    from tests.benchmarks.verification_points import report_long_clips, report_points
    from tests.benchmarks.verification_readings import Verifier

    if "accuracy" in parts:
        with TemporaryDirectory() as temporary_directory:
            cache_directory = options.cache or Path(temporary_directory)
            cache_directory.mkdir(parents=True, exist_ok=True)
            report = report_accuracy(Verifier(cache_directory), options.data, options.clips)
        print(report, end="\n\n", flush=True)
    if "points" in parts:
        print(report_points(options.data, options.clips), end="\n\n", flush=True)
    if "long" in parts:
        print(report_long_clips(options.data), end="\n\n", flush=True)
    if "speed" in parts:
        print(speed.report(options.data, options.clips), end="\n\n", flush=True)
    if "server" in parts:  # the time to a score, and memory
        load.main(["--clips", str(options.clips)] if options.clips else [])


if __name__ == "__main__":
    main()
