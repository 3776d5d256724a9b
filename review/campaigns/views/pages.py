"""Helpers that the editor's views share."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header

from collector.tables.errors import Problem
from collector.tables.writing import encode_csv
from collector.web.roles import maintainer_required
from prompts.models import Campaign

MAX_LISTED_PROBLEMS = 8


def require_campaign(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Restrict `view` to maintainers, and pass it the campaign for the URL's `slug`."""

    @wraps(view)
    def call_view(request: HttpRequest, /, slug: str, **kwargs: Any) -> HttpResponseBase:
        return view(request, get_object_or_404(Campaign, slug=slug), **kwargs)

    return maintainer_required(call_view)


def render_page(
    request: HttpRequest, template: str, campaign: Campaign, **context: Any
) -> HttpResponse:
    return render(request, f"campaigns/{template}.html", {"campaign": campaign, **context})


def get_post_data(request: HttpRequest, action: str = "") -> QueryDict | None:
    """Return `request.POST` if the request is a POST with this `action`, else None."""
    is_match = request.method == "POST" and request.POST.get("action", "") == action
    return request.POST if is_match else None


def report_problems(request: HttpRequest, problems: Sequence[Problem]) -> None:
    for problem in problems[:MAX_LISTED_PROBLEMS]:
        messages.warning(request, f"Left out {problem}"[:300])
    if len(problems) > MAX_LISTED_PROBLEMS:
        messages.warning(
            request, f"{len(problems) - MAX_LISTED_PROBLEMS:,} more lines were left out."
        )


def build_csv_response(
    name: str, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> HttpResponse:
    response = HttpResponse(encode_csv(header, rows), content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = content_disposition_header(True, f"{name}.csv") or ""
    return response
