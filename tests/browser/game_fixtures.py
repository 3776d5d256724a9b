"""Fixtures and helpers for the game's browser tests."""

import re

import pytest

from tests.support.browser import PHONE
from tests.support.corpus import PROMPTS
from tests.support.voice import synthesise_wav

UPLOAD_URL = re.compile(r"/rounds/.*/clips/")
RESULT_URL = re.compile(r"/c/test/rounds/")


@pytest.fixture
def home_url(live_server, campaign):
    return f"{live_server.url}/c/test/"


@pytest.fixture
def open_phone(open_page, home_url, campaign):
    def open_url(path="", *, player=None, init_script=None):
        """Open `path` of the campaign in a new browser context that has `player`'s cookie."""
        page = open_page(microphone=synthesise_wav(PROMPTS[0]), **PHONE, reduced_motion="reduce")
        if player:
            cookie = {"name": f"contributor-{campaign.pk}", "value": player.token, "httpOnly": True}
            page.context.add_cookies([cookie | {"url": home_url.removesuffix("c/test/")}])
        if init_script:
            page.context.add_init_script(init_script)
        page.goto(f"{home_url}{path}")
        return page

    return open_url


def open_tab(page, url):
    tab = page.context.new_page()
    tab.goto(url)
    return tab


def hand_over(page):
    with page.expect_event("load"):
        page.click("#new-speaker")
        page.click("#hand-over")


def count_stored_takes(page):
    return page.evaluate(
        """async () => {
          const { TakeStore } = await import("/static/game/take_store.js");
          return (await TakeStore.loadTakes("test")).all.length;
        }"""
    )
