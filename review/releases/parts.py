"""Stored parts of a tar archive.

Only the last part has an end marker, so the concatenation of the parts is one archive. A download
needs no assembly, and its bytes do not depend on where the build was checkpointed.
"""

import io
import shutil
import tarfile
import uuid
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from collector.corpus.storage import store
from review.releases.documents import list_files
from review.releases.models import Build, get_build_directory


def save_part(build: Build, directory: Path, *, is_last: bool = False) -> tuple[str, int]:
    """Store the files of `directory` as one part, and return its storage name and size."""
    name = f"{get_build_directory(build.pk)}{uuid.uuid4().hex}.tar"
    with TemporaryFile() as part:
        for file_name in list_files(directory):
            member = tarfile.TarInfo(f"{build.name}/{file_name}")
            member.size = (directory / file_name).stat().st_size
            member.mtime = int(build.release.frozen_at.timestamp())
            part.write(member.tobuf())
            with (directory / file_name).open("rb") as file:
                shutil.copyfileobj(file, part)
            part.write(bytes(-member.size % tarfile.BLOCKSIZE))
        if is_last:
            part.write(bytes(2 * tarfile.BLOCKSIZE))
        size = part.tell()
        part.seek(0)
        store.put(name, part)
    return name, size


def unpack_part(name: str, directory: Path) -> None:
    """Extract the stored part `name` into `directory`."""
    with store.stream(name) as part, tarfile.open(fileobj=part, mode="r|", bufsize=1 << 18) as tar:
        for member in tar:
            path = directory / member.name.partition("/")[2]
            path.parent.mkdir(parents=True, exist_ok=True)
            if source := tar.extractfile(member):
                with path.open("wb") as file:
                    shutil.copyfileobj(source, file)


class ConcatenatedReader(io.RawIOBase):
    """A stream over `parts`, which are (storage name, size) pairs, from the offset `start`."""

    def __init__(self, parts: Sequence[tuple[str, int]], start: int) -> None:
        self._file: IO[bytes] = io.BytesIO()
        offsets = [0, *accumulate(size for _, size in parts)]
        first_index = min(bisect_right(offsets, start), len(parts)) - 1
        self._remaining_parts = iter(parts[first_index + 1 :])
        self._file = store.stream(parts[first_index][0], start - offsets[first_index])

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (data := self._file.read(len(buffer))) and (
            part := next(self._remaining_parts, None)
        ):
            self._file.close()
            self._file = store.stream(part[0])
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()
