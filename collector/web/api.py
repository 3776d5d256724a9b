"""The error format and the JSON size limit of all API views."""

import json
import logging
import re
from collections.abc import Mapping
from io import BytesIO
from typing import IO, Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import InterfaceError, OperationalError
from rest_framework import serializers
from rest_framework.exceptions import ParseError, ValidationError
from rest_framework.parsers import JSONParser
from rest_framework.response import Response

from collector.errors import InputError, Outage

log = logging.getLogger(__name__)

# Valid in JSON, but not in a database text column.
_UNSTORABLE_CHARACTER = re.compile(r"\\u0000|[\ud800-\udfff]")


class ErrorSerializer(serializers.Serializer[Any]):
    code = serializers.CharField()
    detail = serializers.CharField()


class CappedJSONParser(JSONParser):
    """A JSON parser that limits the body size, and rejects NUL and lone surrogates."""

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        body = stream.read(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
        if len(body) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            raise RequestDataTooBig
        try:
            data = super().parse(BytesIO(body), media_type, parser_context)
            serialised = json.dumps(data, ensure_ascii=False)
        except RecursionError:
            raise ParseError("The JSON is nested too deeply.") from None
        if _UNSTORABLE_CHARACTER.search(serialised.replace("\\\\", "")):
            raise ValidationError("The JSON contains a NUL or a lone surrogate.")
        return data


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Format every API error as `{"code", "detail"}`."""
    from rest_framework.views import exception_handler  # which imports this module's parser

    if isinstance(error, RequestDataTooBig):
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 1024**2
        error = InputError(f"The JSON is larger than {limit} MB.", "too_large", 413)
    if isinstance(error, InputError):
        return Response({"code": error.code, "detail": error.detail}, error.status)
    if isinstance(error, Outage | OperationalError | InterfaceError):
        log.error("Responding 503 to an API request: %s", error)
        body = {"code": "unavailable", "detail": "The site cannot do that just now. Try again."}
        return Response(body, 503, headers={"Retry-After": "5"})
    response = exception_handler(error, context)
    if response is None:
        return None
    if isinstance(error, ValidationError):
        response.data = {"code": "invalid", "detail": _flatten_detail(error.detail)}
    else:
        detail = response.data["detail"]
        response.data = {"code": detail.code, "detail": str(detail)}
    return response


def _flatten_detail(detail: Any) -> str:
    if isinstance(detail, dict):
        return " ".join(f"{field}: {_flatten_detail(cause)}" for field, cause in detail.items())
    if isinstance(detail, list):
        return " ".join(map(_flatten_detail, detail))
    return str(detail)
