"""Hugging Face parquet: one directory of shards per configuration, with embedded audio."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

from more_itertools import chunked

from review.releases.formats.rows import (
    COLUMNS,
    EncodedClips,
    Format,
    OutputTarget,
    Row,
    group_by_subset,
)

# The Hub's viewer reads a whole row group to show one clip.
ROW_GROUP_SIZE = 50


def _build_schema(rate: int | None, row: Row) -> Any:
    """Return the Arrow schema, with the metadata that makes `audio` an Audio feature."""
    import pyarrow as pa

    arrow_types = {name: arrow_type for name, (arrow_type, _) in COLUMNS.items()}
    arrow_types |= {name: "string" for name in [*row.to_dict(), "sha256"] if name not in COLUMNS}
    fields = [
        pa.field(name, pa.type_for_alias(arrow_type)) for name, arrow_type in arrow_types.items()
    ]
    fields.insert(1, pa.field("audio", pa.struct([("bytes", pa.binary()), ("path", pa.string())])))
    features = {
        field.name: {"dtype": arrow_types[field.name], "_type": "Value"}
        if field.name in arrow_types
        else {"sampling_rate": rate, "_type": "Audio"}
        for field in fields
    }
    return pa.schema(fields, {"huggingface": json.dumps({"info": {"features": features}})})


def write_audio(target: OutputTarget, batch_index: int, clips: EncodedClips) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    writers: dict[str, Any] = {}
    with ExitStack() as stack:
        for group in map(dict, chunked(clips, ROW_GROUP_SIZE)):
            schema = _build_schema(target.rate, next(iter(group)))
            for (configuration, split), rows in group_by_subset(group).items():
                name = f"{target.language}-{configuration}/{split}-{batch_index:05}.parquet"
                if name not in writers:
                    # FLAC does not compress further, and statistics would copy it into the footer.
                    writer = pq.ParquetWriter(
                        target.prepare_path(name),
                        schema,
                        compression="none",
                        use_dictionary=False,
                        write_statistics=list(COLUMNS),
                    )
                    writers[name] = stack.enter_context(writer)
                records = [_build_record(row, group[row]) for row in rows]
                writers[name].write_table(pa.Table.from_pylist(records, schema))


def _build_record(row: Row, flac: bytes) -> dict[str, Any]:
    cells = {name: None if value == "" else value for name, value in row.to_dict().items()}
    return cells | {
        "audio": {"bytes": flac, "path": row.file_name},
        "sha256": hashlib.sha256(flac).hexdigest(),
    }


def write_tables(target: OutputTarget, rows: Iterable[Row]) -> None:
    """Do nothing: the shards contain all columns."""


def list_manifests(language: str, configuration: str, split: str) -> list[str]:
    return [f"{language}-{configuration}/{split}-*.parquet"]


PARQUET = Format(
    name="parquet",
    label="Hugging Face parquet",
    write_audio=write_audio,
    write_tables=write_tables,
    list_manifests=list_manifests,
    media_type="application/x-parquet",
    audio_column="audio",
    data_files="-*.parquet",
    usage="""\
from datasets import load_dataset

clips = load_dataset("path/to/this/folder", "{language}-{configuration}", split="{split}")""",
)
