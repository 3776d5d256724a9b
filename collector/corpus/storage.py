"""Stored files, in the data folder or in a bucket.

Names are made by the code, never by users. A save is whole and durable when it returns, and
replaces a file of the same name. A store that is down or full raises `Outage`; a file that is not
there raises `FileNotFoundError`.
"""

import os
import shutil
import uuid
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import IO, Any, Protocol, cast

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage

from collector.errors import Outage


class Store(Protocol):
    def put(self, name: str, content: IO[bytes]) -> None: ...
    def stream(self, name: str, start: int = 0) -> IO[bytes]: ...
    def size(self, name: str) -> int: ...
    def list_files(self, folder: str) -> Iterator[str]: ...
    def erase(self, name: str) -> None:
        """Remove a file or, when the name ends in a slash, a folder. It need not exist."""


store = cast(Store, default_storage)


def save_file(name: str, content: bytes | Path) -> None:
    with BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
        store.put(name, file)


def read_file(name: str) -> bytes:
    with store.stream(name) as file:
        return file.read()


class DirectoryStorage(FileSystemStorage):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_overwrite=True, **options)

    def _save(self, name: str, content: File[bytes]) -> str:
        content.seek(0)
        self.put(name, content)
        return name

    def put(self, name: str, content: IO[bytes]) -> None:
        path = Path(self.path(name))
        partial = path.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            new_folders = [folder for folder in path.parents if not folder.exists()]
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with partial.open("wb") as file:
                    shutil.copyfileobj(content, file)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
            for entry in [path, *new_folders]:
                _sync_folder(entry.parent)
        except OSError as error:
            raise Outage(f"The data folder cannot be written: {error.strerror}") from error

    def stream(self, name: str, start: int = 0) -> IO[bytes]:
        file = Path(self.path(name)).open("rb")  # noqa: SIM115
        file.seek(start)
        return file

    def list_files(self, folder: str) -> Iterator[str]:
        for path in Path(self.path(folder)).rglob("*"):
            if path.is_file() and path.suffix != ".partial":
                yield path.relative_to(self.location).as_posix()

    def erase(self, name: str) -> None:
        path = Path(self.path(name))
        try:
            shutil.rmtree(path) if name.endswith("/") else path.unlink()
        except FileNotFoundError:
            pass
        except OSError as error:
            raise Outage(f"The data folder cannot be written: {error.strerror}") from error


def _sync_folder(folder: Path) -> None:
    """Make a folder's entries durable. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
