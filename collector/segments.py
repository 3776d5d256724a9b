"""A time range of an audio file: read from a manifest, and passed to the decoder."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Segment:
    """A time range from `start` to `end`, in seconds. An infinite `end` means end of file."""

    path: Path
    start: float
    end: float


AudioSource = bytes | Path | Segment


def format_segment_id(file_id: str, start: float) -> str:
    """Return the id of the segment of `file_id` that begins at `start`, such as "session@2500"."""
    return f"{file_id}@{round(1000 * start)}"
