"""The template context that all pages of a campaign share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from collector.game.absolute_urls import build_absolute_url
from collector.game.details import AGE_BANDS, GENDERS, MAX_DIALECT_LENGTH
from collector.game.identity import get_cookie_credentials, get_device_key
from collector.game.results import is_scored
from collector.game.site_language import build_language_context, served_campaigns
from collector.game.texts import get_texts
from collector.speech.audio.decoding import MAX_BYTES, MAX_SECONDS
from prompts.models import Campaign
from prompts.postcodes import DIGITS
from prompts.questions import MAX_ANSWER_LENGTH

LIMITS = {"seconds": MAX_SECONDS, "bytes": MAX_BYTES, "megabytes": MAX_BYTES >> 20}


def get_welcome_prefix(campaign: Campaign) -> str:
    """Return the text key prefix of the title and lead of `campaign`; "welcome" if it is scored."""
    if campaign.collects_stimuli:
        return "words"
    return "welcome" if is_scored(campaign) else "collect"


class Page:
    """The request, campaign and texts for rendering one page."""

    def __init__(self, request: HttpRequest, campaign: Campaign) -> None:
        self.request = request
        self.campaign = campaign
        self.credentials = get_cookie_credentials(request, campaign)
        self.contributor = self.credentials.contributor if self.credentials else None
        self.is_scored = is_scored(campaign)
        self.texts = get_texts(campaign.language, campaign.texts)
        prefix = get_welcome_prefix(campaign)
        self.title, self.lead = self.texts[f"{prefix}_title"], self.texts[f"{prefix}_lead"]
        served_campaigns[campaign.slug] = campaign

    def build_url(self, view_name: str, *arguments: object) -> str:
        return build_absolute_url(self.request, view_name, self.campaign.slug, *arguments)

    def render(
        self,
        template: str,
        *,
        has_private_link: bool = False,
        config: dict[str, Any] | None = None,
        status: int = 200,
        **context: Any,
    ) -> HttpResponse:
        """Render `template` with `config` as JSON. `has_private_link` exposes the token."""
        campaign, texts = self.campaign, self.texts
        credentials = self.credentials if has_private_link else None
        genders = [(value, texts[key]) for value, key in GENDERS.items()]
        ages = [(value, texts[key]) for value, key in AGE_BANDS.items()]
        base_context = {
            "campaign": campaign,
            "scored": self.is_scored,
            "is_study": campaign.collects_stimuli,
            **build_language_context(campaign),
            "title": self.title,
            "description": self.lead,
            "link": self.build_url("campaign"),
            "preview": self.build_url("invitation_image"),
            "private_link": f"{self.build_url('mine')}#{credentials.token}" if credentials else "",
            "menu": [
                ("game:campaign", texts["site_play"]),
                *([("game:map", texts["site_map"])] if campaign.country else []),
                *([("game:leaderboard", texts["site_leaderboard"])] if self.is_scored else []),
            ],
            "genders": genders,
            "choices": [
                ("age_band", texts["details_age"], ages),
                ("gender", texts["details_gender"], genders),
            ],
            "postcode_input_mode": "numeric" if campaign.country in DIGITS else "text",
            "answer_length": MAX_ANSWER_LENGTH,
            "dialect_length": MAX_DIALECT_LENGTH,
            "config": {
                "campaign": campaign.slug,
                "language": campaign.language,
                "scored": self.is_scored,
                "home": reverse("game:campaign", args=[campaign.slug]),
                "deviceKey": get_device_key(self.request, campaign),
                "limits": LIMITS,
                "texts": texts,
                **(config or {}),
            },
        }
        response = render(
            self.request, f"game/{template}.html", base_context | context, status=status
        )
        response["Content-Language"] = campaign.language
        return response


def wrap_campaign_view(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Pass `view` a `Page` for `slug`, and render `Http404` with the campaign's texts."""

    @never_cache
    @require_safe
    @wraps(view)
    def call_view(request: HttpRequest, slug: str, **arguments: Any) -> HttpResponse:
        page = Page(request, get_object_or_404(Campaign, slug=slug))
        try:
            return view(page, **arguments)
        except Http404:
            return page.render("not_found", title=page.texts["site_missing_title"], status=404)

    return call_view
