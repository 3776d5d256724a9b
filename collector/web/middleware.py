"""Middleware that sanitises malformed requests before any view runs."""

import re
from collections.abc import Callable, Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.http import Http404, HttpRequest, HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

Handler = Callable[[HttpRequest], HttpResponseBase]

_OTHER_PARAMETERS = re.compile(r";(?!\s*boundary=)[^;]*", re.IGNORECASE)


def force_utf8(application: WSGIApplication) -> WSGIApplication:
    """Drop the request's charset parameter, which Django applies before any middleware.

    Django accepts any Python codec; some raise, and some produce lone surrogates.
    """

    def handle_request(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        environ["CONTENT_TYPE"] = _OTHER_PARAMETERS.sub("", environ.get("CONTENT_TYPE", ""))
        return application(environ, start_response)

    return handle_request


def replace_nul(get_response: Handler) -> Handler:
    """Replace NUL with U+FFFD in the URL and cookies, because PostgreSQL rejects it.

    Forms and the JSON parser reject a NUL in the body.
    """

    def handle_request(request: HttpRequest) -> HttpResponseBase:
        request.path_info = _replace_nul_characters(request.path_info)
        request.COOKIES = {
            name: _replace_nul_characters(value) for name, value in request.COOKIES.items()
        }
        request.META["QUERY_STRING"] = re.sub(
            "\0|%00", "%EF%BF%BD", request.META.get("QUERY_STRING", "")
        )
        return get_response(request)

    return handle_request


def _replace_nul_characters(text: str) -> str:
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")


class IdOverflowMiddleware(MiddlewareMixin):
    """Return 404 for an id above 64 bits, which overflows SQLite in `IN` or a join."""

    def process_exception(self, request: HttpRequest, error: Exception) -> None:
        if isinstance(error, OverflowError) and "SQLite INTEGER" in str(error):
            raise Http404 from error
