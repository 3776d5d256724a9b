"""The limit on concurrent downloads, each of which occupies a server thread until it ends."""

from collections.abc import Generator, Iterator
from threading import BoundedSemaphore

from django.http import HttpResponse

from review.releases.models import Build
from review.releases.parts import ConcatenatedReader

DOWNLOAD_SLOTS = BoundedSemaphore(3)


class TooManyDownloadsError(Exception):
    pass


class _Slot:
    """A permit from the `DOWNLOAD_SLOTS` semaphore. `release` is idempotent."""

    def __init__(self) -> None:
        self._is_held = DOWNLOAD_SLOTS.acquire(blocking=False)
        if not self._is_held:
            raise TooManyDownloadsError

    def release(self) -> None:
        if self._is_held:
            self._is_held = False
            DOWNLOAD_SLOTS.release()


class BuildDownload(ConcatenatedReader):
    _slot: _Slot | None = None

    def __init__(self, build: Build, start: int) -> None:
        super().__init__(list(build.parts.values_list("name", "size")), start)
        try:
            self._slot = _Slot()
        except TooManyDownloadsError:
            self.close()
            raise

    def close(self) -> None:
        if self._slot:
            self._slot.release()
        super().close()


class GeneratedDownload:
    """Streaming content that holds a slot until Django closes it, even if it never started."""

    def __init__(self, chunks: Generator[bytes]) -> None:
        self._slot, self._chunks = _Slot(), chunks

    def __iter__(self) -> Iterator[bytes]:
        return self._chunks

    def close(self) -> None:
        self._slot.release()
        self._chunks.close()


def build_busy_response() -> HttpResponse:
    message = "Too many concurrent downloads. Retry in 60 seconds.\n"
    return HttpResponse(message, "text/plain", status=503, headers={"Retry-After": "60"})
