import sys
from argparse import BooleanOptionalAction
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from tqdm import tqdm

from collector.commands import MisheardCommand
from collector.errors import InputError
from collector.speech.recognisers.endpoints import is_endpoint
from collector.speech.text.normalisation import Language
from collector.tables.datasets import Dataset, open_dataset
from prompts.lookup import get_campaign
from prompts.models import Campaign
from review.benchmark import corpora, dataset_runs, decoders
from review.benchmark.analysis.gate import DEFAULT_TOLERANCE
from review.benchmark.analysis.inputs import TEXT_COLUMNS, ModelOutput
from review.benchmark.analysis.results import compute_results
from review.benchmark.model_arguments import ModelArgument, parse_gate, parse_models
from review.benchmark.report.formatting import format_split, format_summary
from review.benchmark.report.gate_summary import format_gate_summary


class Command(MisheardCommand):
    help = "Score speech recognisers on a release or another dataset, overall and by region."
    example = (
        "misheard benchmark sv-1.0 --model openai/whisper-small --model ours=predictions.csv "
        "--out results"
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "dataset",
            type=Path,
            metavar="RELEASE_DIR",
            help="a release in any format, a Hugging Face parquet dataset or Common Voice",
        )
        parser.add_argument(
            "--model",
            action="extend",
            nargs="+",
            required=True,
            metavar="M",
            help="a hub id, id@revision or model directory; transformers:ID to run it with "
            "transformers; NAME=https://host/v1#model[@revision] for the OpenAI transcription API; "
            "or a file of predictions, with #COLUMN to name their column. NAME= renames any model",
        )
        parser.add_argument(
            "--out", type=Path, required=True, metavar="DIR", help="the output directory"
        )
        parser.add_argument(
            "--split", default="", help="the split to score, or all (default: test)"
        )
        parser.add_argument(
            "--against",
            choices=TEXT_COLUMNS,
            default="reference",
            help="score against the reference (the default), or against the standard_text column "
            "with BLEU and chrF beside WER",
        )
        parser.add_argument(
            "--baseline",
            metavar="NAME",
            help="gate the other models against this one, and write gate.md. Exit status: 0 if "
            "none is worse by more than the tolerance, 3 if one is, 4 for too little data",
        )
        parser.add_argument(
            "--tolerance",
            type=float,
            help=f"the allowed increase in WER, as a fraction (default: {DEFAULT_TOLERANCE})",
        )
        parser.add_argument("--language", default="", help="if the dataset does not specify it")
        parser.add_argument(
            "--campaign",
            help="whose regions and spellings to use for a dataset from elsewhere "
            "(default: the first campaign in its language)",
        )
        locations = parser.add_mutually_exclusive_group()
        locations.add_argument(
            "--published-regions",
            action="store_true",
            default=True,
            help="place contributors by the release's regions (the default)",
        )
        locations.add_argument(
            "--localities",
            action="store_false",
            dest="published_regions",
            help="on this site's own release, place them by their private postcode prefixes, "
            "for a report that stays with the staff",
        )
        parser.add_argument(
            "--audio",
            action=BooleanOptionalAction,
            default=False,
            help="embed the example clips in report.html, where no withdrawal can erase them",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        dataset = open_dataset(Path(options["dataset"])).select_split(options["split"])
        models = parse_models(options["model"], allow_repeats=bool(options["baseline"]))
        gate = parse_gate(models, options["baseline"], options["tolerance"])
        campaign = _find_campaign(dataset, options["campaign"], options["language"])
        language = corpora.get_dataset_language(dataset, options["language"], campaign)
        output_directory = Path(options["out"])
        output_directory.mkdir(parents=True, exist_ok=True)

        scan = corpora.scan_dataset(
            dataset,
            language,
            campaign,
            against=options["against"],
            published_regions=options["published_regions"],
            progress=partial(tqdm, desc="Reading", total=dataset.count_rows(), disable=None),
            warn=_write_stderr,
        )
        clean = [clip.id for clip in scan.corpus.clips if clip.clean]
        if not clean:
            raise InputError(
                f"{options['dataset']} has no clean clip in {format_split(dataset.split)}."
            )
        # Validate files first, so that an error is reported before hours of decoding.
        outputs = [
            ModelOutput(
                model.name, file.match_clips(clean, scan.digests), {}, file.revision, file.settings
            )
            for model in models
            if (file := model.predictions)
        ]
        outputs += [_run_model(model, dataset, scan) for model in models if model.model]

        results = compute_results(scan.corpus, outputs, gate)
        dataset_runs.write_outputs(
            output_directory, results, outputs, dataset if options["audio"] else None
        )
        if scan.site_clip_ids:
            dataset_runs.record_report_copy(output_directory, dataset)
        self.stdout.write(format_summary(results))
        self.stdout.write(
            f"Wrote {output_directory / 'report.html'} and {output_directory / 'results.json'}"
        )
        if gate:
            if status := results["gate"]["exit_status"]:
                raise CommandError(format_gate_summary(results), returncode=status)
            self.stdout.write(format_gate_summary(results))


def _write_stderr(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def _find_campaign(dataset: Dataset, slug: str | None, code: str) -> Campaign | None:
    if slug:
        return get_campaign(slug)
    language_code = Language(code or dataset.language).code
    return next(
        (c for c in Campaign.objects.all() if Language(c.language).code == language_code), None
    )


def _run_model(model: ModelArgument, dataset: Dataset, scan: corpora.DatasetScan) -> ModelOutput:
    decoder = decoders.open_decoder(model.model, scan.corpus.language, _write_stderr)
    try:
        with tqdm(desc=model.name, total=len(scan.digests), unit="clip", disable=None) as bar:
            predictions = dataset_runs.run_model(decoder, dataset, scan, bar.update, _write_stderr)
    finally:
        decoders.close_decoder(model.model)
    texts = {clip_id: text for clip_id, (text, _) in predictions.items()}
    seconds = {clip_id: seconds for clip_id, (_, seconds) in predictions.items()}
    repository = "" if is_endpoint(model.model) else model.model
    return ModelOutput(model.name, texts, seconds, decoder.revision, decoder.settings, repository)
