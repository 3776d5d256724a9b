"""Authentication and authorisation for the contributor API."""

from typing import Any
from uuid import UUID

from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.exceptions import (
    AuthenticationFailed,
    NotAuthenticated,
    NotFound,
    PermissionDenied,
)
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.views import APIView

from collector.corpus.models import Contributor
from collector.errors import InputError
from collector.game.identity import (
    Credentials,
    find_credentials,
    get_cookie_credentials,
    get_device_key,
)
from collector.game.models import Round
from collector.web.api import ErrorSerializer
from collector.web.range_responses import IgnoreAcceptNegotiation
from collector.web.tokens import get_bearer_token
from prompts.models import Campaign


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[AnonymousUser, Credentials] | None:
        token = get_bearer_token(request)
        if token is None:
            return None
        credentials = find_credentials(token)
        if credentials is None:
            raise AuthenticationFailed("The bearer token matches no contributor.")
        return AnonymousUser(), credentials

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerAuthentication
    name = "contributorToken"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class ContributorView(APIView):
    authentication_classes = [BearerAuthentication]
    permission_classes = []
    content_negotiation_class = IgnoreAcceptNegotiation

    @property
    def client_ip(self) -> str:
        return str(self.request.META.get("REMOTE_ADDR", ""))

    def get_credentials(self, campaign: Campaign) -> Credentials | None:
        """Return the caller's credentials for `campaign`. A bearer token overrides the cookie."""
        self.check_device_key(campaign)
        bearer: object = self.request.auth
        if isinstance(bearer, Credentials):
            return bearer if bearer.contributor.campaign_id == campaign.pk else None
        if credentials := get_cookie_credentials(self.request, campaign):
            self.enforce_csrf_token()
        return credentials

    def check_device_key(self, campaign: Campaign) -> None:
        """Raise if `X-Device-Key` belongs to another contributor of `campaign`."""
        expected_key = self.request.headers.get("X-Device-Key")
        if expected_key is not None and expected_key != get_device_key(self.request, campaign):
            message = "X-Device-Key does not match the browser's current contributor."
            raise InputError(message, "speaker_changed", 409)

    def enforce_csrf_token(self) -> None:
        try:
            SessionAuthentication().enforce_csrf(self.request)
        except PermissionDenied as error:
            raise InputError(str(error), "csrf", 403) from None

    def get_own_round(self, pk: UUID) -> Round:
        """Return the caller's round `pk`. Missing and foreign rounds raise the same error."""
        round_ = Round.objects.select_related("campaign").filter(pk=pk).first()
        credentials = self.get_credentials(round_.campaign) if round_ else None
        if not (round_ and credentials and round_.contributor_id == credentials.contributor.pk):
            raise self._build_access_error()
        round_.contributor = credentials.contributor
        return round_

    def get_contributor(self, slug: str) -> Contributor:
        campaign = Campaign.objects.filter(slug=slug).first()
        credentials = self.get_credentials(campaign) if campaign else None
        if credentials is None:
            raise self._build_access_error()
        return credentials.contributor

    def finalize_response(
        self, request: Request, response: Response, *args: Any, **kwargs: Any
    ) -> Response:
        response["Cache-Control"] = "private, no-store"
        return super().finalize_response(request, response, *args, **kwargs)

    def _build_access_error(self) -> Exception:
        return NotFound() if self.request.auth else NotAuthenticated()


@csrf_exempt
def respond_not_found(request: HttpRequest, rest: str) -> JsonResponse:
    """Return a JSON 404 for an unmatched API URL, such as one with a malformed id."""
    return JsonResponse({"code": "not_found", "detail": "Not found."}, status=404)


def add_errors(responses: dict[Any, Any], *statuses: int) -> dict[Any, Any]:
    """Return the OpenAPI `responses` plus errors for `statuses` and those common to all calls."""
    return responses | dict.fromkeys(sorted({401, 403, 404, 503, *statuses}), ErrorSerializer)


def parse_input(serializer_class: type[Serializer[Any]], data: object) -> dict[str, Any]:
    """Return `data` as validated by `serializer_class`, or raise `ValidationError`."""
    serializer = serializer_class(data=data)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)
