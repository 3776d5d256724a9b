"""Request handling during a restore hold, and the maintainer page that ends the hold."""

import re
from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import redirect, render
from django.utils.cache import add_never_cache_headers
from django.views.decorators.cache import never_cache

from collector.corpus.models import RestoreHold
from collector.corpus.restore_hold import is_on_hold
from collector.errors import InputError
from collector.operations import removal_lists
from collector.reports.quantities import format_count
from collector.web.roles import is_maintainer, maintainer_required

type Handler = Callable[[HttpRequest], HttpResponseBase]

# An allowlist, so that a new URL is closed by default. Players can record and withdraw.
OPEN_PATHS = re.compile(
    r"""/ | /healthz | /metrics | /static/.*
    | /staff/(sign-in|sign-out|join|password|removals)/?
    | /c/[^/]+(/|/me/?|/rounds/[^/]+/?|/theme\.css|/preview\.png)?
    | /api/v1/(schema/|rounds/.*)
    | /api/v1/campaigns/[^/]+/(me/(forget/|clips/([^/]+/)?)?)?""",
    re.VERBOSE,
)
UNAVAILABLE_MESSAGE = "This part of the site is closed for now. Try again later."


def enforce_restore_hold(get_response: Handler) -> Handler:
    def handle_request(request: HttpRequest) -> HttpResponseBase:
        if OPEN_PATHS.fullmatch(request.path_info):
            return get_response(request)
        try:
            on_hold = is_on_hold()
        except OperationalError, InterfaceError:
            if not request.path_info.startswith("/api/"):
                raise  # handler500 renders the outage page
            return _render_unavailable(request, retry_seconds=5)
        if not on_hold:
            return get_response(request)
        if request.path_info.startswith("/staff/") and (
            is_maintainer(request.user) or not request.user.is_authenticated
        ):
            return redirect("operations:removals")
        return _render_unavailable(request, retry_seconds=600)

    return handle_request


def _render_unavailable(request: HttpRequest, *, retry_seconds: int) -> HttpResponse:
    response: HttpResponse
    if request.path_info.startswith("/api/"):
        response = JsonResponse({"code": "unavailable", "detail": UNAVAILABLE_MESSAGE}, status=503)
    else:
        response = render(request, "operations/unavailable.html", status=503)
    response["Retry-After"] = retry_seconds
    add_never_cache_headers(response)
    return response


class RemovalListForm(forms.Form):
    file = forms.FileField(
        label="Removal list",
        required=False,
        allow_empty_file=True,
        help_text="The latest saved copy of /datasets/removed.txt, or a later backup.",
    )
    no_removals = forms.BooleanField(
        label="There is no later list: I confirm that no clip was withdrawn after the backup",
        required=False,
    )

    def clean_file(self) -> removal_lists.RemovalList | None:
        if (file := self.cleaned_data["file"]) is None:
            return None
        try:
            return removal_lists.read_removal_list(file, file.name)
        except InputError as error:
            raise forms.ValidationError(error.detail) from error

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if not self.errors and bool(data["file"]) == data["no_removals"]:
            raise forms.ValidationError("Either choose a file, or confirm that there is none.")
        return data


@never_cache
@maintainer_required
def supply_removals(request: HttpRequest) -> HttpResponse:
    hold = RestoreHold.objects.first()
    is_submitted = hold is not None and request.method == "POST"
    form = RemovalListForm(request.POST, request.FILES) if is_submitted else RemovalListForm()
    if form.is_valid():
        erased_count = 0
        if removal_list := form.cleaned_data["file"]:
            erased_count = removal_lists.apply_removal_lists([removal_list])
        else:
            removal_lists.end_hold()
        if not is_on_hold():
            messages.success(
                request, f"The site is open. {format_count(erased_count, 'clip')} erased."
            )
            return redirect("desk:dashboard")
        form.add_error("file", removal_lists.STALE_LIST_MESSAGE)
    return render(request, "operations/removals.html", {"hold": hold, "form": form})
