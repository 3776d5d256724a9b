"""Views for the public game pages."""

import re
from uuid import UUID

from babel import Locale, UnknownLocaleError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.cache import patch_vary_headers
from django.views.decorators.http import require_safe

from collector.corpus.decisions import MAX_REFERENCE_LENGTH
from collector.corpus.models import Clip
from collector.game import coverage, leaderboard, rounds, uploads
from collector.game.api.serializers import ContributorSerializer, RoundSerializer
from collector.game.models import Round, Turn
from collector.game.pages import Page, wrap_campaign_view
from collector.game.results import get_result, is_scored
from collector.game.retakes import is_replaceable
from collector.game.site_language import (
    build_language_context,
    get_preferred_language,
    get_public_campaigns,
    select_site_campaign,
)
from collector.game.texts import get_texts
from collector.speech.decision.prompt_kinds import KINDS
from collector.verification.submission import are_models_ready
from prompts.consent import LICENCES
from prompts.models import Campaign

# For session.js: `isBound` closes the page when the device's contributor changes, and
# `isHistoryBound` also keeps its history entry from being opened for another contributor.
PRIVATE_PAGE_CONFIG = {"isBound": True, "isHistoryBound": True}


@require_safe
def show_landing_page(request: HttpRequest) -> HttpResponse:
    """List the open game campaigns, those in the request's language first."""
    campaigns = get_public_campaigns()
    if len(campaigns) == 1:
        return redirect("game:campaign", campaigns[0].slug)
    preferred = get_preferred_language(request)
    campaigns.sort(key=lambda campaign: campaign.language.split("-")[0] != preferred)
    entries = [(c, _get_autonym(c.language), get_texts(c.language, c.texts)) for c in campaigns]
    context = build_language_context(select_site_campaign(request, campaigns))
    prefix = "welcome" if all(map(is_scored, campaigns)) else "collect"
    context |= {
        "campaigns": entries,
        "title": context["t"][f"{prefix}_title"],
        "lead": context["t"][f"{prefix}_lead"],
        "ready": prefix == "collect" or are_models_ready(),
    }
    response = render(request, "game/landing.html", context)
    patch_vary_headers(response, ["Accept-Language"])
    return response


@wrap_campaign_view
def show_play_page(page: Page) -> HttpResponse:
    """Render the consent and recording page, resuming an unfinished round."""
    if "speaker-changed" in page.request.GET:
        return page.render("speaker_changed", title=page.texts["speaker_changed"], private=True)
    campaign, contributor, consent = page.campaign, page.contributor, page.campaign.consent_text
    own_rounds = Round.objects.filter(contributor=contributor, turns__skipped=False)
    latest = own_rounds.order_by("started_at").last() if contributor else None
    is_unfinished = latest and rounds.get_turns(latest).filter(clip=None).exists()
    resumed = latest if latest and is_unfinished and uploads.is_accepting_uploads(latest) else None
    retake_turn = _find_retake_turn(page)
    resumed = retake_turn.round if retake_turn else resumed
    return page.render(
        "play",
        has_private_link=True,
        config={
            "round": _serialise_round(page, resumed) if resumed else None,
            "retakePosition": retake_turn.position if retake_turn else None,
            "isBound": True,
            "hintKeys": {name: kind.hint_key for name, kind in KINDS.items()},
            "consentVersion": consent.version,
            "consented": bool(contributor and contributor.consents.filter(text=consent).exists()),
        },
        consent=consent,
        licence=LICENCES.get(consent.licence, consent.licence),
        open=campaign.is_open,
        ready=not page.is_scored or are_models_ready(campaign),
        last_round=None if is_unfinished else latest,
        ask_gender=campaign.collects_stimuli and not (contributor and contributor.gender),
        reasons=[(reason, page.texts[f"report_{reason}"]) for reason in rounds.REPORT_REASONS],
    )


@wrap_campaign_view
def show_result_page(page: Page, id: UUID) -> HttpResponse:
    if page.contributor is None:
        raise Http404
    round_ = get_object_or_404(page.contributor.rounds, pk=id)
    round_data = _serialise_round(page, round_)
    if not round_data["prompts"]:
        raise Http404
    if len(round_data["clips"]) < len(round_data["prompts"]):
        return redirect("game:campaign", page.campaign.slug)
    return page.render(
        "result",
        has_private_link=True,
        config={
            "round": round_data,
            "maxCorrectionLength": MAX_REFERENCE_LENGTH,
            "contributor": ContributorSerializer(page.contributor).data,
            **PRIVATE_PAGE_CONFIG,
        },
        title=page.texts["result_title"] if page.is_scored else page.title,
        private=True,
    )


@wrap_campaign_view
def show_private_page(page: Page) -> HttpResponse:
    """Render the private page without data; the token is in the client-side URL fragment."""
    return page.render(
        "private",
        has_private_link=True,
        config=PRIVATE_PAGE_CONFIG,
        title=page.texts["site_mine"],
        private=True,
    )


@wrap_campaign_view
def show_map(page: Page) -> HttpResponse:
    if page.campaign.collects_stimuli or not page.campaign.country:
        raise Http404
    locality = page.contributor.prefix if page.contributor else ""
    texts, map_data = page.texts, coverage.get_coverage(page.campaign, locality)
    map_svg = coverage.render_coverage_map(page.campaign, map_data, texts)
    return page.render(
        "map", title=texts["map_title"], coverage=map_data, map=map_svg, invitation=page.title
    )


@wrap_campaign_view
def show_leaderboard(page: Page) -> HttpResponse:
    if not page.is_scored:
        raise Http404
    viewer_id = page.contributor.pk if page.contributor else None
    rows = leaderboard.get_leaderboard(page.campaign, viewer=viewer_id)
    title = page.texts["site_leaderboard"]
    unscored = Clip.objects.filter(contributor=viewer_id, state=Clip.State.PENDING, points=None)
    is_scoring = bool(viewer_id) and unscored.exists()
    return page.render(
        "leaderboard", title=title, rows=rows, viewer_id=viewer_id, is_scoring=is_scoring
    )


@wrap_campaign_view
def raise_not_found(page: Page, rest: str) -> HttpResponse:
    raise Http404


@require_safe
def serve_theme_css(request: HttpRequest, slug: str) -> HttpResponse:
    """Return the campaign's colour as CSS. The URL includes the colour, so it is cacheable."""
    colour = get_object_or_404(Campaign, slug=slug).colour
    rule = f":root {{ --brand: {colour}; }}" if re.fullmatch("#[0-9a-fA-F]{6}", colour) else ""
    return HttpResponse(rule, "text/css", headers={"Cache-Control": "max-age=86400"})


def _find_retake_turn(page: Page) -> Turn | None:
    """Return the contributor's turn that `?retake=<id>` names, if its clip can be replaced."""
    turn_id = page.request.GET.get("retake", "")
    if not (page.contributor and re.fullmatch("[0-9]{1,18}", turn_id)):
        return None
    turn = Turn.objects.filter(pk=turn_id, round__contributor=page.contributor).first()
    is_open = turn and is_replaceable(turn) and uploads.is_accepting_uploads(turn.round)
    return turn if is_open else None


def _serialise_round(page: Page, round_: Round) -> dict[str, list[object]]:
    return dict(RoundSerializer(get_result(round_), context={"request": page.request}).data)


def _get_autonym(language: str) -> str:
    try:
        return Locale.parse(language, sep="-").get_language_name() or language
    except UnknownLocaleError, ValueError:
        return language
