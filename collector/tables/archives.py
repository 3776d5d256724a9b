"""Zip extraction with size limits and path traversal checks."""

import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path, PurePosixPath
from typing import IO

from collector.tables.errors import TableError

MAX_FILES = 20_000
MAX_DEPTH = 50
MAX_UNPACKED_BYTES = 2 * 2**30
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".txt")

_UTF8_NAMES = 0x800
_DIRECTORY_ENTRY = b"PK\x01\x02"


def resolve_inside(root: Path, path: Path | str, *, display_name: str = "") -> Path:
    """Resolve `path` against `root`, and raise `TableError` if the result is outside `root`."""
    try:
        resolved = (root / path).resolve()
    except (OSError, ValueError) as error:
        raise TableError(
            f"{display_name or path} is not a usable file name.", "bad_archive"
        ) from error
    if not resolved.is_relative_to(root.resolve()):
        raise TableError(f"{display_name or path} lies outside the archive.", "bad_archive")
    return resolved


@contextmanager
def open_archive(
    source: Path | IO[bytes], *, name: str, max_files: int = MAX_FILES, max_bytes: int
) -> Iterator[zipfile.ZipFile]:
    """Open `source`, or raise `TableError` if it exceeds `max_files` or `max_bytes`.

    Read members in chunks or with a size: only then does zipfile stop at the declared size.
    """
    file_limit_error = TableError(f"{name} holds more than {max_files:,} files.", "too_large")
    with source.open("rb") if isinstance(source, Path) else nullcontext(source) as file:
        # zipfile allocates an object per entry on opening, so the entries are counted first.
        file.seek(0)
        chunks = iter(lambda: file.read(2**20), b"")
        if sum(chunk.count(_DIRECTORY_ENTRY) for chunk in chunks) > 5 * MAX_FILES:
            raise file_limit_error
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            if sum(map(_is_content, members)) > max_files:
                raise file_limit_error
            if sum(member.file_size for member in members) > max_bytes:
                limit = max_bytes / 2**20
                raise TableError(f"{name} unpacks to more than {limit:,.0f} MB.", "too_large")
            if any(member.compress_type > zipfile.ZIP_DEFLATED for member in members):
                detail = f"{name} uses a compression method other than Deflate."
                raise TableError(detail, "bad_archive")
            yield archive


def extract_archive(
    source: Path | IO[bytes],
    directory: Path,
    *,
    name: str = "The archive",
    max_files: int = MAX_FILES,
    max_bytes: int = MAX_UNPACKED_BYTES,
) -> list[Path]:
    """Extract `source` to `directory` and return the file paths. Symlinks become regular files."""
    try:
        with open_archive(source, name=name, max_files=max_files, max_bytes=max_bytes) as archive:
            members = [member for member in archive.infolist() if _is_content(member)]
            if any(_decode_member_name(member).count("/") > MAX_DEPTH for member in members):
                raise TableError(f"{name} nests more than {MAX_DEPTH} directories.", "bad_archive")
            targets = [resolve_inside(directory, _decode_member_name(member)) for member in members]
            for member, target in zip(members, targets, strict=True):
                target.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as packed, target.open("wb") as file:
                    shutil.copyfileobj(packed, file)
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeDecodeError) as error:
        raise TableError(f"{name} is not a whole zip archive.", "bad_archive") from error
    except RuntimeError as error:
        raise TableError(f"{name} is protected by a password.", "bad_archive") from error
    except OSError as error:
        raise TableError(f"{name} cannot be unpacked: {error.strerror}.", "bad_archive") from error
    return list(dict.fromkeys(targets))


def find_table(files: list[Path], *, name: str = "The archive") -> Path:
    """Return the least nested table in `files`, and a .txt file only if there is no other."""
    tables = [file for file in files if file.suffix.lower() in TABLE_SUFFIXES]
    if not tables:
        raise TableError(f"{name} holds no table (CSV, TSV or xlsx).", "bad_archive")

    def get_rank(file: Path) -> tuple[bool, int]:
        return file.suffix.lower() == ".txt", len(file.parts)

    top = min(map(get_rank, tables))
    best = sorted(file for file in tables if get_rank(file) == top)
    if len(best) > 1:
        listed = ", ".join(file.name for file in best[:5])
        raise TableError(f"{name} contains multiple tables ({listed}). Keep one.", "bad_archive")
    return best[0]


def _is_content(member: zipfile.ZipInfo) -> bool:
    path = PurePosixPath(member.filename.replace("\\", "/"))
    is_metadata = "__MACOSX" in path.parts or path.name.startswith((".", "~$"))
    return not is_metadata and not member.filename.endswith(("/", "\\"))


def _decode_member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename.replace("\\", "/")
    if member.flag_bits & _UTF8_NAMES:
        return name
    # macOS writes UTF-8 names without the flag, so zipfile decodes them as code page 437.
    try:
        return name.encode("cp437").decode()
    except UnicodeError:
        return name
