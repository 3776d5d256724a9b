"""Parsing of the command's --model and --baseline values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from collector.errors import InputError
from collector.speech.model_names import deduplicate_names
from collector.speech.recognisers.endpoints import is_endpoint, parse_endpoint
from review.benchmark.analysis.gate import DEFAULT_TOLERANCE, GateOptions
from review.benchmark.decoders import check_name
from review.benchmark.names import check_names, get_report_name
from review.benchmark.prediction_columns import ColumnError
from review.benchmark.uploaded_predictions import UploadedPredictions, read_predictions

PREDICTION_SUFFIXES = {".csv", ".json", ".jsonl", ".ndjson", ".tsv", ".txt", ".xlsx"}


@dataclass(frozen=True)
class ModelArgument:
    """A --model `value`: its `name` in the report, and its `predictions` or the `model` to load."""

    value: str
    name: str
    model: str = ""
    predictions: UploadedPredictions | None = None


def parse_models(values: Sequence[str], *, allow_repeats: bool) -> list[ModelArgument]:
    """Parse the --model `values`, and deduplicate their report names."""
    models = [_parse_model(value) for value in values]
    names = deduplicate_names(model.name for model in models)
    labels = [model.name if is_endpoint(model.value) else model.value for model in models]
    check_names(names if allow_repeats else labels)
    return [replace(model, name=name) for model, name in zip(models, names, strict=True)]


def parse_gate(
    models: Sequence[ModelArgument], baseline: str | None, tolerance: float | None
) -> GateOptions | None:
    """Return validated `GateOptions`, or None. `baseline` is a report name or --model value."""
    if baseline is None:
        if tolerance is not None:
            raise InputError("--tolerance needs --baseline.")
        return None
    tolerance = DEFAULT_TOLERANCE if tolerance is None else tolerance
    if not 0 <= tolerance < 1:
        raise InputError(f"--tolerance must be a fraction from 0 to below 1, got {tolerance:g}.")
    matches = [model for model in models if model.name == baseline]
    matches += [model for model in models if model.value == baseline]
    if not matches:
        names = ", ".join(model.name for model in models)
        raise InputError(f"--baseline must be one of the models: {names}.")
    if len(models) < 2:
        raise InputError("--baseline needs a second --model to compare with it.")
    return GateOptions(matches[0].name, tolerance)


def _parse_model(value: str) -> ModelArgument:
    if is_endpoint(value):
        return ModelArgument(value, parse_endpoint(value).name, value)
    name, _, source = ("", "", value) if Path(value).exists() else value.partition("=")
    if not source:
        name, source = "", value
    file, column = source, ""
    if "#" in source and not Path(source).expanduser().exists():
        file, _, column = source.rpartition("#")
    path = Path(file).expanduser()
    if path.is_dir() or not (path.exists() or path.suffix.lower() in PREDICTION_SUFFIXES):
        check_name(source)
        return ModelArgument(value, name or get_report_name(source), source)
    try:
        predictions = read_predictions(path, path.name, column)
    except ColumnError as error:
        raise InputError(f"{error.detail} Specify it as {file}#COLUMN.") from error
    return ModelArgument(
        value, name or "#".join(filter(None, [path.name, column])), "", predictions
    )
