"""Campaigns without a recogniser, writing direction, and translated error and download pages."""

import re
from unittest.mock import Mock

import pytest
from django.db import OperationalError
from django.test import Client

from collector.corpus.models import Clip, RestoreHold
from collector.game.texts import get_default_texts
from collector.web.text_direction import get_text_direction
from review.campaigns.readiness import build_checklist
from tests.collector.game.players import Player
from tests.support.corpus import run_jobs

SWEDISH = get_default_texts("sv")


def get_visible_text(response):
    return re.sub(r"(?s)<script.*?</script>", "", response.text)


def get_panel_check(campaign):
    return next(check for check in build_checklist(campaign) if check.title == "Panel")


@pytest.mark.parametrize(
    ("direction", "languages"),
    [
        ("rtl", "ar arz ps sd dv yi he fa-IR ckb pnb nqo ku-Arab uz-AF"),
        ("ltr", "en sv-FI gsw ja ku uz sd-Deva ar-Latn qaa de-1996"),
    ],
)
def test_direction_follows_the_script(direction, languages):
    assert {get_text_direction(language) for language in languages.split()} == {direction}


@pytest.mark.parametrize("changes", [{"panel_size": 0}, {"language": "dv"}])
def test_pages_omit_points_without_a_recogniser(campaign, client, changes):
    vars(campaign).update(changes)
    campaign.save()
    player = Player()
    player.start_round()
    for position in (1, 2, 3):
        player.upload_clip(position)

    result = player.get_result()
    assert result["finished"] and result["share_url"] is None and result["rank"] is None
    client.cookies[f"contributor-{campaign.pk}"] = player.token
    for path in ("", f"rounds/{player.id}/", "me/", "map/"):
        response = client.get(f"/c/test/{path}")
        assert response.status_code == 200
        assert not re.search("(?i)computer|points|score|leaderboard", get_visible_text(response))
    assert client.get("/c/test/top/").status_code == 404


def test_panel_size_zero_sends_clips_to_review_without_loading_a_model(campaign, player):
    campaign.panel_size = 0
    campaign.save()
    player.upload_clip(1)

    run_jobs("seat", "score")

    assert Clip.objects.get().state == "review"
    assert get_panel_check(campaign).passed and "No recogniser" in get_panel_check(campaign).detail


@pytest.mark.parametrize(
    ("language", "code", "is_related"), [("gsw", "de", True), ("nb", "no", False)]
)
def test_checklist_names_a_related_language(campaign, language, code, is_related):
    campaign.language, campaign.recogniser_language, campaign.is_open = language, code, False
    check = get_panel_check(campaign)

    assert check.passed and ("related language, German" in check.detail) == is_related
    assert ("related" in check.detail) == is_related


def test_error_pages_use_the_campaigns_texts(campaign, monkeypatch):
    campaign.language = "sv"
    campaign.save()
    client = Client(enforce_csrf_checks=True, raise_request_exception=False)

    def assert_error(response, status, key):
        assert response.status_code == status
        assert '<html lang="sv"' in response.text and SWEDISH[key] in response.text

    for path in ("/c/test/missing/", "/datasets/test/9.9/", "/unknown/"):
        assert_error(client.get(path), 404, "site_missing")
    assert_error(client.post("/c/test/"), 403, "page_error_forbidden")
    assert '<html lang="en"' in client.get("/staff/unknown/").text
    for error, status, key in [(ValueError, 500, "server"), (OperationalError, 503, "unavailable")]:
        monkeypatch.setattr("collector.game.coverage.get_coverage", Mock(side_effect=error))
        assert_error(client.get("/c/test/map/"), status, f"page_error_{key}")
    RestoreHold.objects.create(removals_complete_until=campaign.created_at)
    assert_error(client.get("/c/test/top/"), 503, "page_error_unavailable")


def test_download_pages_use_the_campaigns_texts(campaign, client):
    campaign.language, campaign.texts = "dv", {"dataset_title": "ޑޭޓާ"}
    campaign.save()

    page = client.get("/datasets/").text

    assert '<html lang="dv" dir="rtl">' in page and "<h1>ޑޭޓާ</h1>" in page
