"""HTTP responses for stored files. The caller checks permissions."""

from functools import partial

from django.http import Http404, HttpRequest, HttpResponseBase

from collector.corpus.storage import store
from collector.web.range_responses import build_range_response


def serve_stored_file(
    request: HttpRequest,
    name: str,
    content_type: str = "audio/flac",
    *,
    download_as: str | None = None,
) -> HttpResponseBase:
    try:
        size, open_at = store.size(name), partial(store.stream, name)
        return build_range_response(request, size, open_at, content_type, download_as=download_as)
    except FileNotFoundError:
        raise Http404 from None
