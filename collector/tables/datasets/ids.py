"""Clip ids for datasets that identify a clip only by its audio file."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from collector.errors import InputError
from collector.segments import format_segment_id
from collector.tables.datasets.files import Row, read_rows
from collector.tables.datasets.rows import Table, get_audio_name, get_cell, get_row_id, get_times
from collector.tables.times import parse_seconds

MAX_PATH_DEPTH = 20


class FileIndex:
    """An index of audio files referenced by several rows, and of non-unique file stems."""

    def __init__(self, root: Path, tables: Iterable[Table]) -> None:
        self._root = root
        # A clip that is listed in both clean and raw is not a repetition.
        counts = Counter(
            (table.configuration, table.audio_directory, name)
            for table in tables
            for _, row in read_rows(table.path, table.path.name, with_audio=False)
            if (name := get_audio_name(row))
        )
        self._shared_files = {key for key, count in counts.items() if count > 1}
        stems = Counter(
            (configuration, PurePosixPath(name).stem) for configuration, _, name in counts
        )
        self._shared_stems = {stem for (_, stem), count in stems.items() if count > 1}

    def is_shared(self, table: Table, row: Row) -> bool:
        return (
            table.configuration,
            table.audio_directory,
            get_audio_name(row),
        ) in self._shared_files

    def get_clip_id(self, table: Table, row: Row) -> str:
        """Return the id cell of `row`, or else its file stem, with the directory if ambiguous."""
        clip_id = get_row_id(row)
        if not clip_id or get_cell(row, "id"):
            return clip_id
        if clip_id in self._shared_stems:
            directory = (table.audio_directory / get_audio_name(row)).parent
            clip_id = PurePosixPath(os.path.relpath(directory, self._root), clip_id).as_posix()
        with suppress(InputError):  # reported when the row is parsed
            if times := get_times(row, is_shared_file=self.is_shared(table, row)):
                return format_segment_id(clip_id, times[0])
        return clip_id


class ClipIdMatcher:
    """Lookup of a clip by its id or by a path to its audio, ignoring case and extension."""

    def __init__(self, clip_ids: Collection[str]) -> None:
        self._clip_ids = clip_ids
        self._by_key = {clip_id.casefold(): clip_id for clip_id in clip_ids}
        self._by_suffix: dict[str, list[str]] = defaultdict(list)
        for key, clip_id in self._by_key.items():
            for suffix in _list_suffixes(key)[1:]:
                self._by_suffix[suffix].append(clip_id)

    def find_clip_id(self, identifier: str, offset: str | None = None) -> str | None:
        """Return the clip id that is a path suffix of `identifier`, or uniquely ends with it."""
        if identifier in self._clip_ids:
            return identifier
        path = identifier.replace("\\", "/").casefold().removeprefix("./")
        keys = [path, path.removesuffix(PurePosixPath(path).suffix)]
        with suppress(InputError):
            start = parse_seconds({"start": offset or "0"}, "start")
            keys.insert(0 if offset else 2, format_segment_id(keys[1], start or 0))
        for key in keys:
            for suffix in _list_suffixes(key):
                if suffix in self._by_key:
                    return self._by_key[suffix]
            if len(candidates := self._by_suffix.get(key, [])) == 1:
                return candidates[0]
        return None


def _list_suffixes(path: str) -> list[str]:
    """Return the suffixes of `path`, longest first: "a/b/c", "b/c" and "c" for "a/b/c"."""
    parts = path.rsplit("/", MAX_PATH_DEPTH)
    return ["/".join(parts[index:]) for index in range(len(parts))]
