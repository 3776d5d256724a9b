"""Lhotse manifests, beside NeMo's. They are written without Lhotse, which needs PyTorch."""

import gzip
import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from review.releases.formats.jsonl import NEMO, get_audio_path, write_nemo_tables
from review.releases.formats.rows import OutputTarget, Row, group_by_subset


def write_tables(target: OutputTarget, rows: Iterable[Row]) -> None:
    rows = list(rows)
    write_nemo_tables(target, rows)
    builders = {
        "recordings": _build_recording,
        "supervisions": _build_supervision,
        "cuts": _build_cut,
    }
    for (configuration, split), subset in group_by_subset(rows).items():
        for kind, build_record in builders.items():
            name = f"manifests/{target.language}-{configuration}_{kind}_{split}.jsonl.gz"
            # A fixed mtime makes the bytes reproducible.
            with gzip.GzipFile(target.prepare_path(name), "wb", mtime=0) as file:
                for row in subset:
                    file.write(f"{json.dumps(build_record(target, row))}\n".encode())


def _compute_length(target: OutputTarget, row: Row) -> tuple[int, int]:
    """Return the sample count and sample rate of the audio of `row` as written to `target`."""
    rate = target.rate or row.master_rate
    return int(row.duration * rate + 0.5), rate


def _build_recording(target: OutputTarget, row: Row) -> dict[str, Any]:
    sample_count, rate = _compute_length(target, row)
    return {
        "id": row.id,
        "sources": [{"type": "file", "channels": [0], "source": get_audio_path(target, row)}],
        "sampling_rate": rate,
        "num_samples": sample_count,
        "duration": sample_count / rate,
        "channel_ids": [0],
    }


def _build_span(target: OutputTarget, row: Row) -> dict[str, Any]:
    sample_count, rate = _compute_length(target, row)
    return {"id": row.id, "start": 0, "duration": sample_count / rate, "channel": 0}


def _build_supervision(target: OutputTarget, row: Row) -> dict[str, Any]:
    custom = row.to_dict()
    del custom["id"], custom["duration"]
    standard = {name: custom.pop(name) or None for name in ("text", "speaker", "gender")}
    links = {"recording_id": row.id, "language": target.language}
    return _build_span(target, row) | links | standard | {"custom": custom}


def _build_cut(target: OutputTarget, row: Row) -> dict[str, Any]:
    return _build_span(target, row) | {
        "supervisions": [_build_supervision(target, row)],
        "recording": _build_recording(target, row),
        "type": "MonoCut",
    }


LHOTSE = replace(
    NEMO,
    name="lhotse",
    label="Lhotse",
    write_tables=write_tables,
    usage="""\
from lhotse import CutSet

# The audio paths are relative to this directory.
root = "path/to/this/directory"
cuts = CutSet.from_file(root + "/manifests/{language}-{configuration}_cuts_{split}.jsonl.gz")
cuts = cuts.with_recording_path_prefix(root)""",
)
