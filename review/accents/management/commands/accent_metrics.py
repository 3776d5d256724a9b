from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING, Any

from collector.commands import MisheardCommand
from collector.errors import InputError
from collector.speech.phonetics import extra
from review.accents import measures
from review.accents.options import add_alignment_options, build_phonetician
from review.accents.pairs import read_pairs

if TYPE_CHECKING:
    from review.accents.features import ExtractionOptions

NETWORKS = {"speaker": measures.SPEAKER, "accent": measures.ACCENT, "quality": measures.QUALITY}
MAX_REASONS_SHOWN = 20


class Command(MisheardCommand):
    help = "Compare candidate recordings with references by pronunciation, and write a report."
    example = "misheard accent_metrics pairs.csv --out accent-report"
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "pairs",
            type=Path,
            help="a table with reference, candidate, text, and optionally system and rank",
        )
        parser.add_argument("--out", type=Path, required=True, metavar="DIR")
        parser.add_argument(
            "--only",
            nargs="+",
            choices=measures.GROUPS,
            help="these groups of measures (default: all)",
        )
        add_alignment_options(parser)
        posteriors = parser.add_mutually_exclusive_group()
        posteriors.add_argument(
            "--posterior-model",
            default="",
            metavar="MODEL",
            help="a CTC model (default: a multilingual phoneme model)",
        )
        posteriors.add_argument(
            "--posteriors",
            type=Path,
            metavar="DIR",
            help="a precomputed .npy file for each recording",
        )
        parser.add_argument(
            "--recogniser", default="", metavar="MODEL", help="for WER and CER (default: Whisper)"
        )
        for name, measure in NETWORKS.items():
            parser.add_argument(
                f"--{name}-model", metavar="MODEL", help=f"for {measure.title.lower()}"
            )
        parser.add_argument("--xab", type=Path, metavar="FILE", help="the raw CSV of an XAB study")

    def handle(self, *args: Any, pairs: Path, out: Path, xab: Path | None, **options: Any) -> None:
        extra.require_installed()
        from review.accents import listeners
        from review.accents.comparison import compare_pairs
        from review.accents.features import Extractor
        from review.accents.pair_report import render_pair_report, write_tables

        table = read_pairs(pairs)
        trials = listeners.read_answers(xab) if xab else []
        located = listeners.locate_trials(trials, table.rows) if xab else []
        out.mkdir(parents=True, exist_ok=True)
        extractor = Extractor(_parse_options(options), self.stderr.write)
        for line in (*extractor.notes, *table.problems):
            self.stderr.write(str(line))

        comparison = compare_pairs(table, extractor)
        agreements = {
            measure: listeners.compute_agreement(comparison, located, measure)
            for measure in comparison.measures
            if located
        }
        write_tables(out, comparison, agreements)
        trial_summary = f"{len(located)} of the study's {len(trials)} trials are among the pairs."
        report = render_pair_report(comparison, extractor, agreements, trial_summary)
        (out / "report.html").write_text(report, encoding="utf-8")

        gaps = [
            f"line {result.pair.line}: {'; '.join(map(str, reasons))}"
            for result in comparison.results
            if (reasons := [r for r in result.reasons if r.code != "model_unavailable"])
        ]
        for gap in gaps[:MAX_REASONS_SHOWN]:
            self.stderr.write(gap)
        if not any(comparison.means.values()):
            raise InputError(
                f"No pair could be measured. The reasons are in {out / 'report.html'}."
            )
        self.stdout.write(
            f"{len(comparison.results)} pairs compared, {len(gaps)} of them with gaps. "
            f"See {out / 'report.html'} and {out / 'metrics.csv'}"
        )


def _parse_options(options: dict[str, Any]) -> ExtractionOptions:
    from review.accents.features import ExtractionOptions

    return ExtractionOptions(
        phonetician=build_phonetician(options),
        groups=options["only"] or measures.GROUPS,
        textgrids=options["textgrids"],
        posterior_model=options["posterior_model"],
        posteriors=options["posteriors"],
        recogniser=options["recogniser"],
        networks={m: model for name, m in NETWORKS.items() if (model := options[f"{name}_model"])},
    )
