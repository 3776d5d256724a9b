from collections import Counter

import pytest
from django.test import Client

from collector.corpus.models import Contributor
from collector.game.models import Round
from prompts.models import Prompt, PromptReport
from tests.collector.game.players import Player, decide_clip
from tests.support.corpus import PROMPTS
from tests.support.prompt_kinds import convert_to_stimuli


def test_round_has_one_prompt_per_tier_and_records_consent(campaign):
    response = Player().start_round()

    assert response.status_code == 201
    shown = [(p["position"], p["tier"], p["text"]) for p in response.json()["prompts"]]
    assert shown == [(n, n, text) for n, text in enumerate(PROMPTS, 1)]
    contributor = Contributor.objects.get()
    assert contributor.consents.get().text == campaign.consent_text
    assert response.json()["token"] not in str(vars(contributor))
    assert not response.cookies


@pytest.mark.parametrize(
    ("options", "status", "code"),
    [
        ({"consent": False}, 400, "consent_required"),
        ({"consent": "true"}, 400, "invalid"),
        ({"consent": 1}, 400, "invalid"),
        ({"consent_version": 7}, 409, "stale_consent"),
        ({"campaign": "nowhere"}, 404, "not_found"),
        ({"campaign": "a\0b"}, 400, "invalid"),
    ],
)
def test_rejected_start_creates_no_contributor(campaign, options, status, code):
    response = Player().start_round(**options)

    assert (response.status_code, response.json()["code"]) == (status, code)
    assert not Contributor.objects.exists()


def test_start_returns_error_code_for_closed_or_empty_campaign(campaign):
    Prompt.objects.update(retired=True)
    assert Player().start_round().json()["code"] == "no_prompts"
    campaign.is_open = False
    campaign.save()
    assert Player().start_round().json()["code"] == "closed"


def test_existing_contributor_consents_to_each_version(campaign, player):
    token = player.token
    campaign.consent_texts.create(version=2, text="I agree anew.", licence=campaign.licence)

    assert player.start_round(consent_version=1).status_code == 409
    about = player.send_request("get", "/api/v1/campaigns/test/").json()
    assert about["consent_text"] == "I agree anew."
    assert player.start_round(consent_version=about["consent_version"]).json()["token"] == token
    assert Contributor.objects.get().consents.count() == 2


def test_unknown_token_returns_401(campaign):
    player = Player()
    player.token = "withdrawn"

    assert player.start_round().status_code == 401


def test_prompts_do_not_repeat_until_the_tier_is_exhausted(campaign):
    for number in range(3):
        campaign.tiers.get(level=1).prompts.create(text=f"Another {'one ' * number}here.")
    player, shown = Player(), []
    for _ in range(4):
        player.start_round()
        shown.append(player.prompts[0]["text"])
        shown.append(player.send_request("post", f"{player.round}prompts/1/swap/").json()["text"])

    assert len(set(shown[:4])) == 4
    assert set(Counter(shown).values()) == {2}


def test_swap_requires_another_prompt_and_no_clip(campaign, player):
    assert (
        player.send_request("post", f"{player.round}prompts/1/swap/").json()["code"]
        == "no_other_prompt"
    )
    campaign.tiers.get(level=1).prompts.create(text="Another one.")
    player.upload_clip(1)
    assert (
        player.send_request("post", f"{player.round}prompts/1/swap/").json()["code"]
        == "already_sent"
    )


def test_upload_for_a_swapped_prompt_is_rejected(campaign, player):
    campaign.tiers.get(level=1).prompts.create(text="Another one.")
    new = player.send_request("post", f"{player.round}prompts/1/swap/").json()

    assert (
        player.upload_clip(1, query=f"?prompt={player.prompts[0]['id']}").json()["code"]
        == "prompt_changed"
    )
    assert player.upload_clip(1, query=f"?prompt={new['id']}").status_code == 202
    assert player.get_clips()[0].prompt_text == "Another one."


def test_duplicate_prompt_report_is_stored_once(player):
    for _ in range(2):
        response = player.send_request(
            "post", f"{player.round}prompts/2/report/", {"reason": "spelling"}
        )
        assert response.status_code == 204
        player.start_round()

    report = PromptReport.objects.get()
    assert (report.prompt.text, report.source, report.reason) == (PROMPTS[1], "player", "spelling")


def test_study_draw_uses_clip_counts_of_the_same_gender(campaign, monkeypatch):
    convert_to_stimuli(campaign)
    campaign.save()
    for gender, outcome in [("female", "clean"), ("female", "rejected"), ("male", "clean")]:
        player = Player()
        player.start_round(gender=gender)
        player.upload_clip(1)
        decide_clip(player.get_clips()[0], outcome)
    given = []
    monkeypatch.setattr(
        "prompts.draw.choose_prompt_id", lambda ids, counts, seen: given.append(counts) or ids[0]
    )

    Player().start_round(gender="female")

    assert given[0] == {Prompt.objects.get(text=PROMPTS[0]).pk: 1}


def test_browser_gets_httponly_cookie_and_requires_csrf_token(campaign):
    browser = Client(enforce_csrf_checks=True)
    browser.get("/c/test/")
    csrf_headers = {"X-CSRFToken": browser.cookies["csrftoken"].value}

    def post_round(headers):
        payload = {"campaign": "test", "consent": True}
        return browser.post("/api/v1/rounds/", payload, "application/json", headers=headers)

    assert post_round({"X-CSRFToken": "x" * 32}).status_code == 403
    (cookie,) = post_round(csrf_headers).cookies.values()
    assert cookie["httponly"] and cookie["samesite"] == "Lax"
    assert post_round({}).json()["code"] == "csrf"
    assert browser.delete("/api/v1/campaigns/test/me/").status_code == 403
    assert (
        browser.post("/api/v1/campaigns/test/me/forget/", "", "application/json").status_code == 403
    )
    assert post_round(csrf_headers).json()["token"] == cookie.value
    assert Round.objects.count() == 2
