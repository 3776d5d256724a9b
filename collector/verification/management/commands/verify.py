import heapq
import json
import math
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, get_args

from django.conf import settings
from tqdm import tqdm

from collector.commands import MisheardCommand, add_encoding_argument
from collector.errors import InputError
from collector.speech.decision import rules
from collector.speech.decision.batch import verify_files
from collector.speech.decision.calibration import get_initial_threshold, get_shipped_threshold
from collector.speech.decision.parameters import SECOND_PASS_MODEL
from collector.speech.decision.prompt_kinds import get_kind
from collector.speech.decision.results import Reason, Rule, VerificationResult
from collector.speech.decision.second_pass import is_language_supported
from collector.speech.recognisers import Recogniser, load_recogniser, model_selection
from collector.speech.text.normalisation import Language
from collector.tables.errors import Problem
from collector.tables.manifests import Manifest, read_manifest
from prompts.packs import find_pack


class OutputRow(NamedTuple):
    number: int
    file: str
    text: str
    result: VerificationResult


class Command(MisheardCommand):
    help = "Check recordings against their texts with a panel of recognisers. Needs no database."
    example = "misheard verify clips/manifest.tsv --language sv --out verdicts.jsonl"
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("manifest", type=Path, help="a table with the columns file and text")
        parser.add_argument("--language", required=True, help="a code such as sv, en or de")
        parser.add_argument("--out", type=Path, required=True, help="the JSON Lines file to write")
        add_encoding_argument(parser)
        parser.add_argument("--rule", choices=get_args(Rule), default="evidence")
        parser.add_argument(
            "--model",
            action="append",
            help="a hub id or directory, once per recogniser; replaces the language's panel",
        )
        parser.add_argument(
            "--threshold", type=float, help="the evidence rule's, as `calibrate` printed it"
        )
        parser.add_argument(
            "--first-pass-only", action="store_true", help="skip the second pass and its download"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        output_path, rule, threshold = options["out"], options["rule"], options["threshold"]
        if threshold is not None and not 0 <= threshold < math.inf:
            raise InputError(f"--threshold must be a finite number from 0 up; got {threshold}.")
        manifest = read_manifest(options["manifest"], encoding=options["encoding"])
        prompts, problems = [], list(manifest.problems)
        for row in manifest.rows:
            try:
                prompts.append((row, get_kind(row.kind).parse(row.text, row.variants)))
            except InputError as error:
                problems.append(Problem(row.line, error.detail))
        problems.sort()
        if not prompts:
            raise InputError(f"{options['manifest'].name} has no usable row; {problems[0]}")
        if output_path.exists() and output_path.samefile(options["manifest"]):
            raise InputError("--out is the manifest path, which would be overwritten.")
        if output_path.is_dir():
            raise InputError(f"--out must be a file path, and {output_path} is a directory.")
        output_path.parent.mkdir(parents=True, exist_ok=True)

        language, selection = self._load_panel(Language(options["language"]), options["model"])
        if threshold is None:
            threshold = get_initial_threshold(selection.names, language)
            if rule == "evidence" and get_shipped_threshold(selection.names, language) is None:
                self._log_message(f"This panel is not calibrated; the threshold is {threshold}.")
        second_pass_recogniser = None
        if len(selection.names) < 2:
            self._log_message("With fewer than two recognisers nothing is accepted.")
        elif rule == "evidence" and settings.SECOND_PASS and not options["first_pass_only"]:
            second_pass_recogniser = self._load_second_pass(language)

        files = [(row.audio, prompt) for row, prompt in prompts]
        results = verify_files(
            selection.recognisers, files, language, rule, threshold, second_pass_recogniser
        )
        checked = zip(prompts, results, strict=True)
        lines = heapq.merge(
            (OutputRow(row.line, row.file, row.text, result) for (row, _), result in checked),
            _build_invalid_rows(replace(manifest, problems=problems), selection.revisions),
            key=lambda line: line.number,
        )
        self._write_rows(lines, len(manifest.rows) + len(manifest.problems), output_path)

    def _write_rows(self, lines: Iterable[OutputRow], row_count: int, output_path: Path) -> None:
        verdict_counts: Counter[str] = Counter()
        with output_path.open("w", encoding="utf-8") as file:
            for line in tqdm(lines, total=row_count, unit="clip", disable=None):
                verdict_counts[line.result.verdict] += 1
                if line.result.verdict == "unusable":
                    self._log_message(f"line {line.number}: {line.result.reasons[0].detail}")
                record = {"file": line.file, "text": line.text} | line.result.to_json()
                print(json.dumps(record, ensure_ascii=False), file=file, flush=True)
        self.stdout.write(
            f"{verdict_counts['accepted']} accepted, {verdict_counts['review']} for review, "
            f"{verdict_counts['unusable']} unusable"
        )

    def _load_panel(
        self, language: Language, model_names: list[str] | None
    ) -> tuple[Language, model_selection.PanelSelection]:
        names = model_selection.get_default_recognisers(language.code)
        size = model_selection.PANEL_SIZE
        if pack := find_pack(language.code):
            language, names, size = pack.speech_language, pack.recognisers, pack.panel_size
        if model_names:
            names, size = model_names, len(model_names)
        selection = model_selection.load_panel(
            names, language, size=size, progress=self._log_message
        )
        if not selection.names or (model_names and selection.refused):
            raise InputError(next(iter(selection.refused.values())))
        for reason in selection.refused.values():
            self._log_message(f"{reason} The next candidate replaces it.")
        self._log_message(f"Panel: {', '.join(selection.names)}")
        return language, selection

    def _load_second_pass(self, language: Language) -> Recogniser | None:
        if not is_language_supported(language):
            self._log_message(f"No second pass: its model lacks the language {language.code!r}.")
            return None
        try:
            recogniser = load_recogniser(SECOND_PASS_MODEL, progress=self._log_message)
        except InputError as error:
            self._log_message(f"No second pass, so more clips go to review. {error.detail}")
            return None
        self._log_message(f"Second pass: {recogniser.name}")
        return recogniser

    def _log_message(self, message: str) -> None:
        with tqdm.external_write_mode():
            self.stderr.write(message, style_func=str)


def _build_invalid_rows(manifest: Manifest, revisions: dict[str, str]) -> Iterator[OutputRow]:
    """Yield an `unusable` row per problem in `manifest`, so each input row has an output row."""
    cells = {row.line: (row["file"], row["text"]) for row in manifest.table}
    for problem in manifest.problems:
        file, text = cells.get(problem.line, ("", ""))
        yield OutputRow(
            problem.line,
            file,
            text,
            rules.build_unusable_result(revisions, Reason("bad_row", problem.detail)),
        )
