"""A request with a stale `X-Device-Key` is rejected after the contributor cookie changes."""

import json
import re

import pytest
from django.test import Client

from collector.corpus.models import Consent, Contributor
from collector.game.models import Round
from tests.collector.game.players import Player

ME = "/api/v1/campaigns/test/me/"
NEW_ROUND = {"campaign": "test", "consent": True}


class Tab:
    """A rendered page. Tabs that are given the same `client` share its cookies."""

    def __init__(self, client):
        self.client = client
        config = re.search(r'<script id="config".*?>(.*?)</script>', client.get("/c/test/").text)
        self.key = json.loads(config[1]).get("deviceKey", "")

    def send_request(self, method, path, body=None, **headers):
        headers |= {"X-CSRFToken": self.client.cookies["csrftoken"].value, "X-Device-Key": self.key}
        data = json.dumps(body) if body else ""
        return self.client.generic(method, path, data, "application/json", headers=headers)

    def start_round(self):
        response = self.send_request("POST", "/api/v1/rounds/", NEW_ROUND)
        self.key = response.json().get("device_key", self.key)
        return response


@pytest.fixture
def browser(campaign):
    return Client(enforce_csrf_checks=True)


@pytest.mark.parametrize("has_next_speaker", [True, False])
def test_stale_device_key_returns_409_after_handover(browser, has_next_speaker):
    stale = Tab(browser)
    token = stale.start_round().json()["token"]
    assert stale.send_request("GET", ME).status_code == 200
    assert Tab(browser).send_request("POST", f"{ME}forget/").status_code == 204
    if has_next_speaker:
        assert Tab(browser).start_round().status_code == 201

    responses = [
        stale.send_request("GET", ME),
        stale.send_request("GET", ME, Authorization=f"Bearer {token}"),
        stale.send_request("GET", f"{ME}clips/"),
        stale.send_request("PATCH", ME, {"dialect": "Scouse"}),
        stale.send_request("DELETE", ME),
        stale.send_request("POST", f"{ME}forget/"),
        stale.start_round(),
        stale.send_request("GET", f"{ME}archive/"),
    ]

    assert [response.status_code for response in responses] == [409] * len(responses)
    assert {response.json()["code"] for response in responses} == {"speaker_changed"}
    assert not any(response.cookies for response in responses)
    expected_count = 1 + has_next_speaker
    assert Contributor.objects.filter(dialect="").count() == expected_count
    assert Round.objects.count() == Consent.objects.count() == expected_count


def test_anonymous_device_key_is_rejected_once_a_contributor_exists(browser):
    first, second = Tab(browser), Tab(browser)
    first.start_round()

    assert second.start_round().status_code == 409
    assert first.start_round().status_code == 201


def test_withdrawn_device_key_records_no_consent(browser):
    tab, player = Tab(browser), Player()
    player.token = tab.start_round().json()["token"]
    player.send_request("delete", player.me)

    assert tab.start_round().status_code == 409
    assert not Consent.objects.exists()
    assert Tab(browser).start_round().status_code == 201


def test_device_keys_are_not_reused_after_handover(browser):
    keys = []
    for _ in range(2):
        tab = Tab(browser)
        keys.append(tab.key)
        tab.start_round()
        keys.append(tab.key)
        tab.send_request("POST", f"{ME}forget/")

    assert len(set(keys)) == 4


def test_bearer_client_needs_no_device_key(campaign):
    player = Player()

    assert player.start_round().json().keys() == {"id", "token", "prompts"}
    assert player.update_details(dialect="Scouse").status_code == 200
