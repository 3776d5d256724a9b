"""The rows and batches that every format writes, and the interface of a format."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Seconds = float

# A batch is the unit of a build, and in parquet one shard: about 35 MB at 16 kHz.
BATCH_SECONDS: Seconds = 30 * 60
BATCH_CLIPS = 1000

# Frozen as `about["format_version"]`, so that a version is always written with the same bytes.
# 1: release 0.1.0. 2: Croissant always has `url`; Common Voice has its own age and gender values.
FORMAT_VERSION = 2

CONFIGURATIONS = ("clean", "raw")
SPLITS = ("train", "validation", "test")

# Name: (Arrow type, description), in file order.
COLUMNS = {
    "id": ("string", "The clip, the same in every version"),
    "text": ("string", "The reference: what was really said"),
    "duration": ("float64", "Seconds"),
    "speaker": ("string", "The contributor, the same in every version"),
    "region": ("string", "Postcode prefix, or a larger area where few took part; may be empty"),
    "prompt_level": ("int64", "The prompt's tier; 1 is easiest"),
    "prompt": ("string", "The sentence that was shown"),
    "verified_by": ("string", "panel, reviewer or import"),
    "age_band": ("string", "Self-declared; may be empty"),
    "gender": ("string", "Self-declared; may be empty"),
    "dialect": ("string", "The contributor's own name for their dialect; may be empty"),
}
# From format version 2.
KIND_COLUMNS = {
    "kind": ("string", "The prompt's kind: read, own_words, name or answer"),
    "standard_text": ("string", "What was said, in the standard language; empty for name"),
    "variants": ("string", "The variant said for each variable, separated by a bar; may be empty"),
}


@dataclass(frozen=True, slots=True)
class Row:
    """One published clip. `configuration` is "raw" for a clip that is not in clean."""

    id: str
    text: str
    duration: Seconds
    speaker: str
    region: str
    prompt_level: int | None
    prompt: str
    verified_by: str
    age_band: str
    gender: str
    dialect: str
    answers: str  # empty in a release without public questions
    configuration: str
    split: str
    master_rate: int
    kind: str  # empty in format version 1
    standard_text: str
    variants: str

    @property
    def file_name(self) -> str:
        return f"{self.id}.flac"

    @property
    def configurations(self) -> tuple[str, ...]:
        return CONFIGURATIONS if self.configuration == "clean" else ("raw",)

    def to_dict(self) -> dict[str, Any]:
        columns = COLUMNS | KIND_COLUMNS if self.kind else COLUMNS
        cells = {column: getattr(self, column) for column in columns}
        return cells | ({"answers": self.answers} if self.answers else {})


@dataclass(frozen=True, slots=True)
class OutputTarget:
    """A build's output directory and format. `rate` is None for masters, whose rates vary."""

    directory: Path
    format: Format
    format_version: int
    language: str
    rate: int | None

    def prepare_path(self, name: str) -> Path:
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


EncodedClips = Iterable[tuple[Row, bytes]]


@dataclass(frozen=True, slots=True)
class Format:
    """A dataset layout on disk.

    `write_audio` is called once per batch, and `write_tables` once with all rows. `list_manifests`
    returns the manifest paths of a language, configuration and split. `usage` is the card's code
    example. `column_names` maps `COLUMNS` to the format's own names. `data_files` is the glob
    suffix of a split's files, in the formats that `datasets` loads.
    """

    name: str
    label: str
    write_audio: Callable[[OutputTarget, int, EncodedClips], None]
    write_tables: Callable[[OutputTarget, Iterable[Row]], None]
    list_manifests: Callable[[str, str, str], list[str]]
    media_type: str
    usage: str
    audio_column: str
    audio_codec: str = "FLAC"
    data_files: str = ""
    column_names: Mapping[str, str] = field(default_factory=dict)
    original_value_columns: Mapping[str, str] = field(default_factory=dict)

    def get_column_name(self, name: str, about: Mapping[str, Any]) -> str:
        """Return the format's column that has the unconverted values of `COLUMNS[name]`."""
        overrides = self.original_value_columns if get_format_version(about) >= 2 else {}
        return {**self.column_names, **overrides}.get(name, name)


def get_columns(about: Mapping[str, Any]) -> dict[str, tuple[str, str]]:
    """Return the release's columns, with `answers` if the release has public questions."""
    columns = COLUMNS | KIND_COLUMNS if get_format_version(about) >= 2 else COLUMNS
    if not (questions := about.get("questions")):
        return columns
    keys = "; ".join(f"{question['key']}: {question['text']}" for question in questions)
    return columns | {"answers": ("string", f"The speaker's answers, as a JSON object. {keys}")}


def get_format_version(about: Mapping[str, Any]) -> int:
    return int(about.get("format_version", 1))


def iterate_batches[AnyRow: Row](rows: Iterable[AnyRow]) -> Iterator[list[AnyRow]]:
    """Yield `rows` in single-split batches, with boundaries that are stable on resumption."""
    batch: list[AnyRow] = []
    seconds = 0.0
    for row in rows:
        if batch and (
            seconds >= BATCH_SECONDS or len(batch) == BATCH_CLIPS or row.split != batch[0].split
        ):
            yield batch
            batch, seconds = [], 0.0
        batch.append(row)
        seconds += row.duration
    if batch:
        yield batch


def group_by_subset(rows: Iterable[Row]) -> dict[tuple[str, str], list[Row]]:
    """Group `rows` by (configuration, split)."""
    subsets: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        for configuration in row.configurations:
            subsets.setdefault((configuration, row.split), []).append(row)
    return subsets
