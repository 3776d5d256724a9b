"""Reading a maintainer's upload: a table, a zip of audio, or one zip with both."""

import unicodedata
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO

from django.db.models import QuerySet

from collector.corpus.decisions import USABLE_STATES
from collector.corpus.models import Clip
from collector.tables.archives import TABLE_SUFFIXES, extract_archive, find_table
from collector.tables.errors import Problem, TableError
from collector.tables.manifests import resolve_file
from collector.tables.reading import Row, Table, normalise_key, read_table

MAX_ARCHIVE_BYTES = 200 * 2**20
MAX_ROWS = 10_000
MAX_LISTED_PROBLEMS = 8
GENDERS = {
    **dict.fromkeys(("f", "female", "w", "woman", "femalefeminine"), "female"),
    **dict.fromkeys(("m", "male", "man", "malemasculine"), "male"),
}


def parse_gender(text: str) -> str:
    return GENDERS.get(normalise_key(text).rstrip("."), "")


def fold_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


class Upload:
    """Extracted files, and the table if it was uploaded separately."""

    def __init__(self, root: Path, files: list[Path], table: tuple[str, bytes] | None) -> None:
        self.root, self.files = root.resolve(), files
        self._table = table
        self._table_directory = self.root
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for file in files:
            self._by_name[fold_name(file.name)].append(file)

    @property
    def tables(self) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in TABLE_SUFFIXES]

    def read_table(
        self,
        *,
        default_name: str,
        required: Sequence[str],
        optional: Sequence[str] = (),
        aliases: Mapping[str, Sequence[str]] | None = None,
        headerless: Sequence[str] = (),
    ) -> Table:
        """Read the separate table, or else the zip's, preferring one named `default_name`."""
        source: Path | bytes
        if self._table:
            name, source = self._table
        else:
            named = [
                file
                for file in self.tables
                if normalise_key(file.stem) == normalise_key(default_name)
            ]
            others = [file for file in self.tables if normalise_key(file.stem) != "manifest"]
            source = find_table(named or others or self.tables, name="The upload")
            name, self._table_directory = source.name, source.parent
        table = read_table(
            source,
            name=name,
            required=required,
            optional=optional,
            aliases=aliases,
            headerless=headerless,
            max_rows=MAX_ROWS,
        )
        if not table.rows:
            raise TableError(f"{name} has no rows below its header.")
        return table

    def resolve_file(self, cell: str, directory: Path | None = None) -> Path:
        """Resolve `cell` relative to `directory` or the table, or else by a unique path suffix."""
        try:
            return resolve_file(cell, directory or self._table_directory, root=self.root)
        except TableError:
            parts = PurePosixPath(fold_name(cell).replace("\\", "/")).parts
            matches = [
                file
                for file in self._by_name.get(parts[-1] if parts else "", [])
                if tuple(map(fold_name, file.parts[-len(parts) :])) == parts
            ]
            if len(matches) > 1:
                raise TableError(f"{cell} matches several files. Include its directory.") from None
            if not matches:
                raise
            return matches[0]


@contextmanager
def extract_upload(
    archive: IO[bytes] | Path | None, table: tuple[str, bytes] | None
) -> Iterator[Upload]:
    with TemporaryDirectory(prefix="misheard-study-") as name:
        root = Path(name)
        yield Upload(root, extract_archive(archive, root, name="The zip") if archive else [], table)


def _parse_clip_id(cell: str) -> uuid.UUID | None:
    try:
        return uuid.UUID(cell)
    except ValueError:
        return None


class SourceResolver:
    """Resolves table cells to uploaded files or released clips."""

    def __init__(self, upload: Upload, cells: Iterable[str]) -> None:
        self._upload = upload
        ids = set(filter(None, map(_parse_clip_id, cells)))
        self._clips = get_released_clips().in_bulk(ids)

    def resolve_cell(self, cell: str) -> Path | Clip:
        clip_id = _parse_clip_id(cell)
        if clip_id is None:
            return self._upload.resolve_file(cell)
        if clip_id not in self._clips:
            raise TableError(f"{cell} is not a released clip.")
        return self._clips[clip_id]


def get_released_clips() -> QuerySet[Clip]:
    """Return released, usable clips: the only ones a study may play besides its own words."""
    clips = Clip.objects.filter(released=True, state__in=USABLE_STATES)
    return clips.select_related("contributor", "campaign")


def parse_text(row: Row, column: str, *, max_length: int = 100, required: bool = False) -> str:
    text = " ".join(row[column].split())
    if required and not text:
        raise TableError(f"{column} is empty.")
    if len(text) > max_length:
        raise TableError(f"{column} is longer than {max_length} characters.")
    return text


def format_truncated_list(values: Sequence[object]) -> str:
    omitted_count = len(values) - MAX_LISTED_PROBLEMS
    return " ".join(map(str, values[:MAX_LISTED_PROBLEMS])) + (
        f" And {omitted_count:,} more." * (omitted_count > 0)
    )


class RowErrors:
    """Collects row errors. Any error fails the import: skipping rows would unbalance a study."""

    def __init__(self, table: Table) -> None:
        self._name = table.name
        self._problems: list[Problem] = []

    @contextmanager
    def catch_errors(self, row: Row) -> Iterator[None]:
        try:
            yield
        except TableError as error:
            self._problems.append(
                Problem(row.line, error.detail.removeprefix(f"line {row.line}: "))
            )

    def raise_if_any(self) -> None:
        if self._problems:
            raise TableError(
                f"Nothing was imported from {self._name}: {format_truncated_list(self._problems)}"
            )
