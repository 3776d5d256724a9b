"""The language of the public pages that belong to no single campaign, and of error pages."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.template.loader import render_to_string
from django.utils.cache import patch_vary_headers
from django.utils.translation.trans_real import parse_accept_lang_header

from collector.game.texts import get_texts, is_translated
from collector.web.text_direction import get_text_direction
from prompts.models import Campaign

type Handler = Callable[[HttpRequest], HttpResponseBase]

CAMPAIGN_PATH = re.compile(r"/(?:c|datasets)/([\w-]+)/", re.ASCII)
EXCLUDED_PATHS = ("/staff/", "/api/", "/static/", "/listen/")
ERROR_TEXT_KEYS = {
    400: "page_error_request",
    403: "page_error_forbidden",
    404: "site_missing",
    500: "page_error_server",
    503: "page_error_unavailable",
}

# The campaigns that this process has served, by slug, for error pages during a database outage.
served_campaigns: dict[str, Campaign] = {}


def build_language_context(campaign: Campaign) -> dict[str, Any]:
    """Return the `language`, `direction` and texts `t` of `campaign` as template context."""
    return {
        "language": campaign.language,
        "direction": get_text_direction(campaign.language),
        "t": get_texts(campaign.language, campaign.texts),
    }


def get_preferred_language(request: HttpRequest) -> str:
    """Return the primary subtag of the first language in `Accept-Language`, or ""."""
    languages = parse_accept_lang_header(request.headers.get("Accept-Language", ""))
    return languages[0][0].split("-")[0] if languages else ""


def select_site_campaign(request: HttpRequest, campaigns: Sequence[Campaign]) -> Campaign:
    """Select from `campaigns` the text source of a site-wide page, or else an unsaved default."""
    preferred = get_preferred_language(request)
    matches = [each for each in campaigns if each.language.split("-")[0] == preferred]
    if matches or len({campaign.language for campaign in campaigns}) == 1:
        return (matches or campaigns)[0]
    return Campaign(language=preferred if is_translated(preferred) else "en")


def get_public_campaigns() -> list[Campaign]:
    return [each for each in Campaign.objects.filter(is_open=True) if not each.collects_stimuli]


def translate_error_pages(get_response: Handler) -> Handler:
    """Replace the generic English error pages on public paths with the campaign's texts."""

    def handle_request(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if (
            response.status_code in ERROR_TEXT_KEYS
            and isinstance(response, HttpResponse)
            and _is_page(request, response)
            and not response.has_header("Content-Language")
            and not request.path_info.startswith(EXCLUDED_PATHS)
            and not settings.DEBUG
        ):
            _replace_error_page(request, response)
        return response

    return handle_request


def _is_page(request: HttpRequest, response: HttpResponse) -> bool:
    """Return whether `response` is HTML, or `request` is a dataset download that accepts HTML."""
    if request.path_info.startswith("/datasets/") and "html" in request.headers.get("Accept", ""):
        return True
    return response.get("Content-Type", "").startswith("text/html")


def _list_served_campaigns() -> list[Campaign]:
    campaigns = list(served_campaigns.values())
    return [each for each in campaigns if each.is_open and not each.collects_stimuli]


def _replace_error_page(request: HttpRequest, response: HttpResponse) -> None:
    match = CAMPAIGN_PATH.match(request.path_info)
    slug = match[1] if match else ""
    campaign = served_campaigns.get(slug) or select_site_campaign(request, _list_served_campaigns())
    # An outage is reported as 503, and another query could block on the unavailable database.
    if response.status_code != 503 or not served_campaigns:
        with suppress(DatabaseError):
            own_campaign = Campaign.objects.filter(slug=slug).first()
            campaign = own_campaign or select_site_campaign(request, get_public_campaigns())
    context = build_language_context(campaign)
    message = context["t"][ERROR_TEXT_KEYS[response.status_code]]
    context |= {"campaign": campaign, "status": response.status_code, "message": message}
    response.content = render_to_string("game/error.html", context)
    response["Content-Type"] = "text/html; charset=utf-8"
    response["Content-Length"] = len(response.content)
    patch_vary_headers(response, ["Accept-Language"])
