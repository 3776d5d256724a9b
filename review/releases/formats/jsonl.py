"""The formats with audio files and JSON Lines manifests: AudioFolder and NeMo."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from review.releases.formats.parquet import PARQUET
from review.releases.formats.rows import EncodedClips, Format, OutputTarget, Row, group_by_subset


def _write_lines(path: Path, records: Iterable[dict[str, Any]]) -> None:
    # ASCII escapes are safe for readers that use the locale's encoding.
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def write_audiofolder_audio(target: OutputTarget, batch_index: int, clips: EncodedClips) -> None:
    # `datasets` follows no path out of a directory, so each configuration has its own copy.
    for row, flac in clips:
        for configuration in row.configurations:
            name = f"{target.language}-{configuration}/{row.split}/{row.file_name}"
            target.prepare_path(name).write_bytes(flac)


def write_audiofolder_tables(target: OutputTarget, rows: Iterable[Row]) -> None:
    for (configuration, split), subset in group_by_subset(rows).items():
        (name,) = list_audiofolder_manifests(target.language, configuration, split)
        records = ({"file_name": row.file_name, **row.to_dict()} for row in subset)
        _write_lines(target.prepare_path(name), records)


def list_audiofolder_manifests(language: str, configuration: str, split: str) -> list[str]:
    return [f"{language}-{configuration}/{split}/metadata.jsonl"]


def get_audio_path(target: OutputTarget, row: Row) -> str:
    return f"audio/{row.id}.{target.format.audio_codec.lower()}"


def write_nemo_audio(target: OutputTarget, batch_index: int, clips: EncodedClips) -> None:
    for row, flac in clips:
        target.prepare_path(get_audio_path(target, row)).write_bytes(flac)


def write_nemo_tables(target: OutputTarget, rows: Iterable[Row]) -> None:
    for (configuration, split), subset in group_by_subset(rows).items():
        (name,) = list_nemo_manifests(target.language, configuration, split)
        records = (
            {"audio_filepath": get_audio_path(target, row), **row.to_dict()} for row in subset
        )
        _write_lines(target.prepare_path(name), records)


def list_nemo_manifests(language: str, configuration: str, split: str) -> list[str]:
    return [f"{language}-{configuration}-{split}.jsonl"]


AUDIOFOLDER = Format(
    name="audiofolder",
    label="Hugging Face AudioFolder",
    write_audio=write_audiofolder_audio,
    write_tables=write_audiofolder_tables,
    list_manifests=list_audiofolder_manifests,
    media_type="application/jsonlines",
    audio_column="file_name",
    data_files="/*",
    usage=PARQUET.usage,
)

NEMO = Format(
    name="nemo",
    label="NeMo JSONL",
    write_audio=write_nemo_audio,
    write_tables=write_nemo_tables,
    list_manifests=list_nemo_manifests,
    media_type="application/jsonlines",
    audio_column="audio_filepath",
    usage="""\
from nemo.collections.common.parts.preprocessing.manifest import item_iter

clips = list(item_iter("path/to/this/folder/{language}-{configuration}-{split}.jsonl"))""",
)
