"""The listener API, authenticated by a bearer token or by the cookie that `StartView` sets."""

from dataclasses import fields
from io import BytesIO
from typing import Any

from django.http import Http404, HttpResponseBase
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.views import APIView

from collector.errors import InputError
from collector.studies import sessions
from collector.studies.models import Listener
from collector.studies.public.access import get_cookie_name, resolve_access
from collector.studies.public.serializers import (
    ListenerEntrySerializer,
    ListenerSessionSerializer,
    QuestionnaireSerializer,
    TrialAnswerSerializer,
)
from collector.studies.public.state import serialise_session
from collector.studies.texts import get_study_texts
from collector.web.api import ErrorSerializer
from collector.web.range_responses import IgnoreAcceptNegotiation, build_range_response
from collector.web.throttles import consume_quota
from collector.web.tokens import set_secret_cookie

ERROR_RESPONSES = dict.fromkeys((400, 403, 404, 409, 413, 415, 429), ErrorSerializer)
STATE_RESPONSES = {200: ListenerSessionSerializer, **ERROR_RESPONSES}


def _validate_body(serializer_class: type[Serializer[Any]], request: Request) -> dict[str, Any]:
    serializer = serializer_class(data=request.data)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def _authenticate_listener(request: Request, link: str) -> Listener:
    access = resolve_access(request, link)
    if access.has_moved:
        raise InputError(get_study_texts(access.study)["moved"], "moved", 403)
    if access.listener is None:
        raise InputError("You have not started this study.", "not_started", 403)
    if access.by_cookie:
        SessionAuthentication().enforce_csrf(request)
    return access.listener


def _build_state_response(
    listener: Listener, link: str, status: int = 200, **extra: str
) -> Response:
    return Response(
        serialise_session(listener, link) | extra, status, headers={"Cache-Control": "no-store"}
    )


class ListenerTokenAuthentication(BaseAuthentication):
    """Declares the scheme for OpenAPI. Tokens are per study, so `resolve_access` checks them."""

    def authenticate(self, request: Request) -> None:
        return None


class ListenerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = ListenerTokenAuthentication
    name = "listenerToken"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class ListenerView(APIView):
    # The staff session is for previews.
    authentication_classes = [ListenerTokenAuthentication, SessionAuthentication]
    permission_classes = [AllowAny]


class StartView(ListenerView):
    @extend_schema(
        request=ListenerEntrySerializer,
        responses=STATE_RESPONSES | {201: ListenerSessionSerializer},
    )
    def post(self, request: Request, link: str) -> Response:
        """Record consent and start a session, or resume the caller's session."""
        access = resolve_access(request, link)
        body = _validate_body(ListenerEntrySerializer, request)
        if access.listener:
            return _build_state_response(access.listener, link)
        if access.has_moved and "participant" not in body:
            raise InputError(get_study_texts(access.study)["moved"], "moved", 403)
        consume_quota(request.META.get("REMOTE_ADDR", ""), None, listeners=1)
        referral = sessions.Referral(
            *(body.get(field.name, "") for field in fields(sessions.Referral))
        )
        listener, token = sessions.start_session(
            access.study, referral, preview=access.preview, condition_id=body.get("condition")
        )
        response = _build_state_response(listener, link, 201, token=token)
        set_secret_cookie(response, get_cookie_name(link), token)
        return response


class SessionView(ListenerView):
    @extend_schema(responses=STATE_RESPONSES)
    def get(self, request: Request, link: str) -> Response:
        """Return the session's stage, progress and next trials."""
        return _build_state_response(_authenticate_listener(request, link), link)


class QuestionnaireView(ListenerView):
    @extend_schema(request=QuestionnaireSerializer, responses=STATE_RESPONSES)
    def put(self, request: Request, link: str) -> Response:
        """Submit the questionnaire. A repeated request changes nothing."""
        listener = _authenticate_listener(request, link)
        answers = _validate_body(QuestionnaireSerializer, request)
        return _build_state_response(sessions.answer_questionnaire(listener, answers), link)


class AnswerView(ListenerView):
    @extend_schema(request=TrialAnswerSerializer, responses=STATE_RESPONSES)
    def put(self, request: Request, link: str, position: int) -> Response:
        """Answer the current trial, after its sounds were fetched and their duration elapsed."""
        listener = _authenticate_listener(request, link)
        body = _validate_body(TrialAnswerSerializer, request)
        return _build_state_response(sessions.submit_answer(listener, position, **body), link)

    @extend_schema(request=None, responses={204: None, **ERROR_RESPONSES})
    def patch(self, request: Request, link: str, position: int) -> Response:
        """Report that the trial's play-once sound has started."""
        sessions.record_playback(_authenticate_listener(request, link), position)
        return Response(status=204)


class SoundView(ListenerView):
    content_negotiation_class = IgnoreAcceptNegotiation

    @extend_schema(
        responses={
            (200, "audio/flac"): OpenApiTypes.BINARY,
            (206, "audio/flac"): OpenApiTypes.BINARY,
            416: None,
            **ERROR_RESPONSES,
        }
    )
    def get(self, request: Request, link: str, position: int, number: int) -> HttpResponseBase:
        """Return one sound of an unanswered trial."""
        flac = sessions.fetch_sound(_authenticate_listener(request, link), position, number)
        if flac is None:
            raise Http404
        return build_range_response(
            request, len(flac), lambda start: BytesIO(flac[start:]), "audio/flac"
        )
