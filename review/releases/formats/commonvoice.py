"""Common Voice: a language directory with clips/ and unquoted TSV files.

validated.tsv is the clean configuration, divided into train, dev and test; other.tsv has the raw-
only clips. Audio stays FLAC, because MP3 is lossy.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from review.releases.formats.rows import (
    KIND_COLUMNS,
    SPLITS,
    EncodedClips,
    Format,
    OutputTarget,
    Row,
)

# Mozilla's columns come first and in their order, because some readers index by position.
MOZILLA_COLUMNS = (
    *("client_id", "path", "sentence_id", "sentence", "sentence_domain", "up_votes", "down_votes"),
    *("age", "gender", "accents", "variant", "locale", "segment"),
)
EXTRA_COLUMNS = ("id", "duration", "region", "prompt_level", "prompt", "verified_by", "split")
COLUMN_NAMES = {
    "speaker": "client_id",
    "text": "sentence",
    "age_band": "age",
    "dialect": "accents",
}
# Common Voice's `age` and `gender` are enumerations, so the original values get their own columns.
ORIGINAL_VALUE_COLUMNS = {"age_band": "age_band", "gender": "declared_gender"}
DECADES = (
    *("teens", "twenties", "thirties", "fourties", "fifties"),  # Mozilla's spelling
    *("sixties", "seventies", "eighties", "nineties"),
)
GENDERS = {"female": "female_feminine", "male": "male_masculine"} | {
    value: value
    for value in ("female_feminine", "male_masculine", "non-binary", "intersex", "transgender")
}
SPLIT_FILE_NAMES = {"train": "train.tsv", "validation": "dev.tsv", "test": "test.tsv"}


def write_audio(target: OutputTarget, batch_index: int, clips: EncodedClips) -> None:
    for row, flac in clips:
        target.prepare_path(f"{target.language}/clips/{row.file_name}").write_bytes(flac)


def write_tables(target: OutputTarget, rows: Iterable[Row]) -> None:
    rows = list(rows)
    columns: tuple[str, ...] = MOZILLA_COLUMNS + EXTRA_COLUMNS
    if target.format_version >= 2:
        columns += (*ORIGINAL_VALUE_COLUMNS.values(), *KIND_COLUMNS)
    if rows and rows[0].answers:
        columns += ("answers",)
    clean = [row for row in rows if row.configuration == "clean"]
    tables = {
        "validated.tsv": clean,
        "other.tsv": [row for row in rows if row.configuration == "raw"],
        "invalidated.tsv": [],
    }
    for split in SPLITS:
        tables[SPLIT_FILE_NAMES[split]] = [row for row in clean if row.split == split]
    for name, table in tables.items():
        lines = (_build_cells(row, target, columns) for row in table)
        _write_tsv(target.prepare_path(f"{target.language}/{name}"), columns, lines)
    _write_tsv(
        target.prepare_path(f"{target.language}/clip_durations.tsv"),
        ("clip", "duration[ms]"),
        ([row.file_name, round(row.duration * 1000)] for row in rows),
    )


def _build_cells(row: Row, target: OutputTarget, columns: Sequence[str]) -> list[object]:
    cells = {COLUMN_NAMES.get(name, name): value for name, value in row.to_dict().items()}
    cells |= {"path": row.file_name, "locale": target.language, "split": row.split}
    cells |= {"up_votes": 0, "down_votes": 0}
    if target.format_version >= 2:
        cells |= {column: getattr(row, name) for name, column in ORIGINAL_VALUE_COLUMNS.items()}
        # The game's age bands all span two decades. Only an imported age can be in DECADES.
        cells["age"] = row.age_band if row.age_band in DECADES else ""
        cells["gender"] = GENDERS.get(row.gender)
    return [cells.get(column) for column in columns]


def _format_cell(value: object) -> str:
    """Format `value` for a TSV file with no escapes: tabs and line breaks become spaces.

    A leading quotation mark or formula character gets a space prefix, so that pandas and
    spreadsheets parse neither a quoted field nor a formula.
    """
    text = "" if value is None else " ".join(str(value).split())
    return f" {text}" if text.startswith(('"', "=", "+", "-", "@")) else text


def _write_tsv(path: Path, header: Sequence[str], lines: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("\t".join(header) + "\n")
        file.writelines("\t".join(map(_format_cell, line)) + "\n" for line in lines)


def list_manifests(language: str, configuration: str, split: str) -> list[str]:
    raw_names = [f"{language}/other.tsv"] if configuration == "raw" else []
    return [f"{language}/{SPLIT_FILE_NAMES[split]}", *raw_names]


COMMON_VOICE = Format(
    name="commonvoice",
    label="Common Voice",
    write_audio=write_audio,
    write_tables=write_tables,
    list_manifests=list_manifests,
    media_type="text/tab-separated-values",
    audio_column="path",
    column_names=COLUMN_NAMES,
    original_value_columns=ORIGINAL_VALUE_COLUMNS,
    usage="""\
from lhotse.recipes import prepare_commonvoice

# validated.tsv is {language}-clean; with other.tsv it is {language}-raw.
prepare_commonvoice("path/to/this/folder", "out", languages="{language}", splits=["validated"])""",
)
