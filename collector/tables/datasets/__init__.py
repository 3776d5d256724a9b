"""Streaming reader for releases, Hugging Face datasets, Common Voice and NeMo manifests."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from collector.tables.datasets.files import (
    JSON_SUFFIXES,
    DatasetError,
    Row,
    is_common_voice_table,
    read_rows,
)
from collector.tables.datasets.ids import FileIndex
from collector.tables.datasets.layouts import (
    ABOUT_FILE,
    Layout,
    classify_file,
    detect_language,
    find_tables,
    read_about,
)
from collector.tables.datasets.rows import (
    Configuration,
    Recording,
    Table,
    get_cell,
    parse_recording,
)
from collector.tables.datasets.splits import ALL_SPLITS, normalise_split

__all__ = ["ABOUT_FILE", "Dataset", "DatasetError", "Recording", "is_dataset", "open_dataset"]


@dataclass(frozen=True)
class Dataset:
    """A dataset on disk. `about` is a release's metadata, and empty for any other dataset."""

    root: Path
    layout: Layout
    tables: tuple[Table, ...]
    language: str
    about: dict[str, Any]
    split: str = ALL_SPLITS

    def select_split(self, requested_split: str = "") -> Dataset:
        """Return a view of `requested_split`; by default test, or a non-release's only split."""
        split = normalise_split(requested_split)
        if split == ALL_SPLITS:
            return replace(self, split=split)
        splits = {table.get_split(row) for table, _, _, row in self._iterate_rows(with_audio=False)}
        # The Hub calls an undivided dataset "train". In a release, train is never a test set.
        if not split and len(splits) <= 1 and not self.about:
            return replace(self, split=max(splits, default="") or ALL_SPLITS)
        if (split := split or "test") not in splits:
            choices = ", ".join([*sorted(splits - {""}), ALL_SPLITS])
            raise DatasetError(
                f"{self.root} has no {split} split. Set --split to one of: {choices}.",
                code="no_split",
            )
        return replace(self, split=split)

    def count_rows(self) -> int:
        """Return the number of rows, without reading audio."""
        return sum(1 for _ in self._iterate_rows(with_audio=False))

    def list_regions(self) -> set[str]:
        """Return the distinct values of the region column, without reading audio."""
        return {get_cell(row, "region") for *_, row in self._iterate_rows(with_audio=False)}

    def iterate_recordings(
        self, on_problem: Callable[[str], None] | None = None
    ) -> Iterator[Recording]:
        """Yield each clip once, clean ones first, with little audio in memory.

        Pass an unusable row's error to `on_problem` and skip it, or raise if that is None.
        """
        for table, location, clip_id, row in self._iterate_rows(with_audio=True):
            try:
                recording = parse_recording(
                    self.root,
                    table,
                    row,
                    clip_id=clip_id,
                    location=location,
                    is_shared_file=self._file_index.is_shared(table, row),
                )
            except DatasetError as error:
                if on_problem is None:
                    raise
                on_problem(str(error))
            else:
                yield recording

    @cached_property
    def _file_index(self) -> FileIndex:
        # A release has explicit ids and no segments.
        return FileIndex(self.root, () if self.about else self.tables)

    def _iterate_rows(self, *, with_audio: bool) -> Iterator[tuple[Table, str, str, Row]]:
        seen: dict[str, Configuration] = {}
        for table in self.tables:
            if table.split and self.split not in (ALL_SPLITS, table.split):
                continue
            name = table.path.relative_to(self.root).as_posix()
            for number, row in read_rows(table.path, name, with_audio=with_audio):
                if self.split not in (ALL_SPLITS, table.get_split(row)):
                    continue
                clip_id = self._file_index.get_clip_id(table, row) or f"{table.path.stem}-{number}"
                if table.configuration == "raw" and seen.get(clip_id) == "clean":
                    continue
                if clip_id in seen:  # some datasets number their sentences, not their clips
                    clip_id = f"{clip_id}-{len(seen)}"
                seen[clip_id] = table.configuration
                unit = "row" if self.layout == "parquet" else "line"
                yield table, f"{name}, {unit} {number}", clip_id, row


def is_dataset(path: Path) -> bool:
    """Return whether `path` is in a format that `read_manifest` does not read."""
    is_dataset_file = path.suffix.lower() in (".parquet", *JSON_SUFFIXES)
    return path.is_dir() or is_dataset_file or is_common_voice_table(path)


def open_dataset(path: Path) -> Dataset:
    """Detect the layout of the dataset directory, or of the single table, at `path`."""
    if not path.exists():
        raise DatasetError(f"{path} does not exist.", code="no_dataset")
    root = path if path.is_dir() else path.parent
    layout, tables = find_tables(root) if path.is_dir() else classify_file(path)
    tables.sort(key=lambda table: (table.configuration == "raw", table.path))
    about = read_about(root)
    language = about.get("language") or detect_language(root, layout, tables)
    return Dataset(root, layout, tuple(tables), language, about)
