import sys

from django.conf import settings
from django.db import Error, InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseForbidden, JsonResponse
from django.template.loader import render_to_string
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.defaults import server_error
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from collector.errors import Outage
from collector.jobs.models import Worker
from collector.operations.health import is_storage_writable
from collector.operations.metrics import registry
from collector.verification.submission import are_models_ready
from collector.web.roles import is_maintainer


@never_cache
def report_health(request: HttpRequest) -> JsonResponse:
    try:
        state = {"models_ready": are_models_ready(), "workers": Worker.objects.alive().count()}
    except Error:
        return JsonResponse({"models_ready": False, "workers": 0}, status=503)
    return JsonResponse(state, status=200 if is_storage_writable() else 503)


@never_cache
def export_metrics(request: HttpRequest) -> HttpResponse:
    token = settings.METRICS_TOKEN
    authorization = request.headers.get("Authorization", "")
    if is_maintainer(request.user) or (
        token and constant_time_compare(authorization, f"Bearer {token}")
    ):
        return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)
    return HttpResponseForbidden()


def handle_server_error(request: HttpRequest) -> HttpResponse:
    """Respond 503 to a database or storage outage, otherwise 500. Django's `handler500`."""
    if isinstance(sys.exception(), Outage | OperationalError | InterfaceError):
        return HttpResponse(render_to_string("503.html"), status=503, headers={"Retry-After": "5"})
    return server_error(request)
