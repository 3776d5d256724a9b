from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collector.commands import MisheardCommand
from collector.errors import InputError
from collector.reports.quantities import format_count
from collector.speech.phonetics import extra
from collector.tables.datasets import open_dataset
from review.accents.options import add_alignment_options, build_phonetician


class Command(MisheardCommand):
    help = "Chart a release's vowels by dialect area, with the number of speakers behind each."
    example = "misheard vowel_charts releases/en-1.0 --out vowels --words 'bath, cup, put'"
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("release", type=Path, help="a release's directory, in any format")
        parser.add_argument("--out", type=Path, required=True, metavar="DIR")
        parser.add_argument(
            "--words", default="", help="those to draw, with commas (default: one for each vowel)"
        )
        add_alignment_options(parser, language="")

    def handle(self, *args: Any, release: Path, out: Path, words: str, **options: Any) -> None:
        extra.require_installed()
        from review.accents.areas import parse_word_list
        from review.accents.dataset_charts import measure_dataset, write_charts

        dataset = open_dataset(release)
        if not (options["language"] or dataset.language):
            raise InputError(f"{release} has no language metadata. Pass --language.")
        out.mkdir(parents=True, exist_ok=True)
        phonetician = build_phonetician(options, dataset.language)
        measurements = measure_dataset(
            dataset, phonetician, options["textgrids"], self.stderr.write
        )
        for chart in write_charts(
            out, release.resolve().name, measurements, parse_word_list(words)
        ):
            self.stdout.write(f"{chart.area}: {format_count(chart.speakers, 'speaker')}")
        self.stdout.write(
            f"{measurements.clips} clips measured, {measurements.reasons.total()} left out. "
            f"See {out / 'report.html'}"
        )
