from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collector.commands import MisheardCommand
from collector.errors import InputError
from collector.speech.phonetics import extra
from collector.tables.manifests import read_manifest
from review.accents.options import add_alignment_options, build_phonetician


class Command(MisheardCommand):
    help = "Measure F1 and F2 at the midpoint of every vowel, and write TextGrids for Praat."
    example = "misheard formants manifest.csv --out vowels.csv"
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("manifest", type=Path, help="a table with file and text")
        parser.add_argument(
            "--out",
            type=Path,
            required=True,
            metavar="F.csv",
            help="the table to write; the TextGrids go to the directory F-textgrids",
        )
        parser.add_argument(
            "--details", action="store_true", help="add the word, ceiling and normalised formants"
        )
        add_alignment_options(parser)

    def handle(self, *args: Any, manifest: Path, out: Path, **options: Any) -> None:
        extra.require_installed()
        from review.accents.formant_tables import measure_manifest, write_formants

        if out.is_dir() or out.resolve() == manifest.resolve():
            raise InputError(f"--out must be a new CSV file, not {out}.")
        table = read_manifest(manifest)
        out.parent.mkdir(parents=True, exist_ok=True)
        grids = out.with_name(f"{out.stem}-textgrids")
        outcome = measure_manifest(
            table.rows, build_phonetician(options), read_from=options["textgrids"], write_to=grids
        )
        problems = sorted(table.problems + outcome.problems)
        for problem in problems:
            self.stderr.write(str(problem))
        if not outcome.measured:
            raise InputError(f"No recording of {manifest.name} could be measured.")
        write_formants(out, outcome, details=options["details"])

        vowels = sum(len(vowels) for _, vowels in outcome.measured)
        self.stdout.write(
            f"{vowels} vowels of {len(outcome.measured)} recordings written to {out}; "
            f"{outcome.unvoiced_count} vowels without voice and {len(problems)} rows left out"
        )
        if options["textgrids"]:
            self.stdout.write(
                f"{outcome.input_textgrid_count} TextGrids read from {options['textgrids']}"
            )
        if outcome.input_textgrid_count < len(outcome.measured):
            self.stdout.write(f"TextGrids are in {grids}")
        if outcome.differing_textgrid_count:
            self.stderr.write(
                f"{outcome.differing_textgrid_count} TextGrids in {grids} differ from this run's "
                f"and were left as they are. To measure by them, add --textgrids {grids}"
            )
