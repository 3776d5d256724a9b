"""HTTP responses with byte ranges, which Safari requires for audio."""

import re
from collections.abc import Callable, Iterator
from typing import IO, Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request

RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")
CHUNK_BYTES = 256 * 1024


class IgnoreAcceptNegotiation(DefaultContentNegotiation):
    """Content negotiation that renders errors as JSON even if `Accept` allows only audio."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


def build_range_response(
    request: HttpRequest | Request,
    size: int,
    open_at: Callable[[int], IO[bytes]],
    content_type: str,
    *,
    download_as: str | None = None,
) -> HttpResponseBase:
    requested = _parse_range(request.headers.get("Range", ""), size)
    if requested is not None and not requested:
        return HttpResponse(status=416, headers={"Content-Range": f"bytes */{size}"})
    span = requested or range(size)
    file = open_at(span.start)
    response = StreamingHttpResponse(
        _read_chunks(file, len(span)), content_type=content_type, status=206 if requested else 200
    )
    response["Content-Length"] = len(span)
    response["Accept-Ranges"] = "bytes"
    response["Cache-Control"] = "private, no-store"  # a cached copy would survive withdrawal
    if requested:
        response["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{size}"
    if disposition := content_disposition_header(bool(download_as), download_as or ""):
        response["Content-Disposition"] = disposition
    return response


def _parse_range(header: str, size: int) -> range | None:
    """Parse the Range `header` for `size` bytes: empty if unsatisfiable, None for all bytes."""
    match = RANGE.fullmatch(header)
    first, last = match.groups() if match else ("", "")
    if first:
        return range(int(first), min(int(last) + 1, size) if last else size)
    return range(max(size - int(last), 0), size) if last else None


def _read_chunks(file: IO[bytes], length: int) -> Iterator[bytes]:
    with file:
        while length and (chunk := file.read(min(CHUNK_BYTES, length))):
            length -= len(chunk)
            yield chunk
