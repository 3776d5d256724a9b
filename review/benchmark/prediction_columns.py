"""Selecting the column of a predictions file that holds the model's output."""

import re
from collections.abc import Iterable, Mapping

from collector.errors import InputError
from collector.tables.reading import normalise_key

ID_COLUMNS = ("id", "clip", "clip_id", "file", "file_name", "path", "audio_filepath", "audio")
PREDICTION_COLUMNS = (
    *("prediction", "predictions", "pred_text", "pred", "hypothesis", "hyp", "heard"),
)
# These hold the reference as often as the prediction.
GENERIC_COLUMNS = ("transcript", "transcription", "text")
_METADATA_COLUMNS = (
    *("reference", "ref", "ground_truth", "speaker", "speaker_id", "client_id", "region"),
    *("language", "lang", "locale", "model", "split"),
)
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?%?", re.IGNORECASE)


class ColumnError(InputError):
    """The prediction column is missing or ambiguous, and must be specified."""

    code = "prediction_column"


def select_prediction_column(
    file_name: str, columns: Mapping[str, Iterable[object]], requested_column: str
) -> str:
    """Return a key of `columns`, which maps each column's name to its values.

    Without `requested_column`, a generic name such as `text` is selected only if no other column
    could hold the prediction.
    """
    if requested_column:
        if matches := _filter_columns(columns, [requested_column]):
            return matches[0]
        raise ColumnError(
            f"{file_name} has no column “{requested_column}”. It has {_format_columns(columns)}."
        )
    excluded = _filter_columns(columns, (*ID_COLUMNS, *_METADATA_COLUMNS))
    generic = _filter_columns(columns, GENERIC_COLUMNS)
    explicit = _filter_columns(columns, PREDICTION_COLUMNS)
    candidates = [
        name
        for name, values in columns.items()
        if name and name not in excluded and (name in generic or _may_hold_text(values))
    ]
    if len(explicit) == 1:
        return explicit[0]
    if len(candidates) == 1 and candidates == generic:
        return generic[0]
    if not candidates:
        raise ColumnError(
            f"{file_name} has no column “prediction”. It has {_format_columns(columns)}."
        )
    raise ColumnError(
        f"Which column of {file_name} holds the predictions? "
        f"Candidates: {_format_columns(candidates)}."
    )


def _filter_columns(columns: Iterable[str], names: Iterable[str]) -> list[str]:
    keys = set(map(normalise_key, names))
    return [column for column in columns if normalise_key(column) in keys]


def _may_hold_text(values: Iterable[object]) -> bool:
    """Return whether `values` contain non-numeric text, or are all empty (a failed model)."""
    is_empty = True
    for value in values:
        if isinstance(value, str) and value and not _NUMBER.fullmatch(value):
            return True
        is_empty = is_empty and value in ("", None)
    return is_empty


def _format_columns(columns: Iterable[str]) -> str:
    return ", ".join(f"“{name}”" for name in columns)[:300].encode(errors="replace").decode()
