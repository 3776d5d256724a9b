from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collector.commands import MisheardCommand
from review.studies.drt.scores import write_scores


class Command(MisheardCommand):
    help = (
        "Score a rhyme test from its listener counts. Writes the same rows with a column `score`: "
        "(right - wrong) / (right + wrong) x 100."
    )
    example = "misheard drt_scores counts.csv --out scores.csv"
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("counts", type=Path, help="a table with num_target and num_alternative")
        parser.add_argument("--out", type=Path, required=True, help="the CSV file to write")

    def handle(self, *args: Any, **options: Any) -> None:
        options["out"].parent.mkdir(parents=True, exist_ok=True)
        count = write_scores(options["counts"], options["out"])
        self.stdout.write(f"{count} rows written to {options['out']}")
