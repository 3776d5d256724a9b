"""Reading a release's entries and encoding their audio."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from collector.corpus import storage
from collector.errors import InputError
from collector.speech.audio.decoding import Audio, AudioError, decode_audio, encode_flac
from review.releases.formats.rows import Row
from review.releases.models import Release

PAGE_SIZE = 1000
# In the order of Row's fields, after its id.
ROW_FIELDS = (
    *("text", "duration", "speaker", "region", "tier", "prompt", "verified_by"),
    *("age_band", "gender", "dialect", "answers", "configuration", "split", "clip__sample_rate"),
    *("kind", "standard_text", "variants"),
)


class DamagedClipError(InputError):
    code = "damaged_clip"


@dataclass(frozen=True, slots=True)
class EntryRow(Row):
    """A `Row` with its entry's primary key and its master's storage name and hash."""

    entry: int
    master: str
    sha256: str


def iterate_entries(release: Release, after: int = 0) -> Iterator[EntryRow]:
    """Yield the entries with a primary key above `after`, paged so that no cursor stays open."""
    entries = release.entries.order_by("pk").values_list(
        "clip_id", *ROW_FIELDS, "pk", "clip__audio", "clip__sha256"
    )
    while page := [
        EntryRow(str(pk), *rest) for pk, *rest in entries.filter(pk__gt=after)[:PAGE_SIZE]
    ]:
        yield from page
        after = page[-1].entry


def encode_entry_audio(row: EntryRow, rate: int | None) -> bytes:
    """Validate `row.master`; return it as 16-bit FLAC at `rate`, or unchanged if that is None."""
    try:
        master = storage.read_file(row.master)
    except FileNotFoundError:
        raise _build_damage_error(row, "is missing") from None
    if hashlib.sha256(master).hexdigest() != row.sha256:
        raise _build_damage_error(row, "is truncated or has changed since it was stored")
    try:
        audio = decode_audio(master)
    except AudioError:
        raise _build_damage_error(row, "cannot be decoded") from None
    if abs(audio.duration - row.duration) > 0.01:
        raise _build_damage_error(
            row, f"has duration {audio.duration:.2f} s instead of {row.duration:.2f} s"
        )
    if rate is None:
        return master
    quantised_samples = np.rint(audio.resample(rate).samples * 2**15).clip(-(2**15), 2**15 - 1)
    return encode_flac(Audio(quantised_samples / np.float32(2**15), rate))


def _build_damage_error(row: EntryRow, problem: str) -> DamagedClipError:
    return DamagedClipError(
        f"Clip {row.id} {problem} ({row.master}). Restore its file from a backup, or reject the "
        "clip and freeze again."
    )
