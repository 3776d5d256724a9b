"""Playwright helpers for the game. They locate controls by id, so they work in any language.

Open the page with `open_page(microphone=wav)`. Chromium restarts that file for every take.
"""

import re

from playwright.sync_api import expect


def start_round(page):
    """Submit the consent form and wait for the first prompt."""
    page.click("#start")
    expect(page.locator("#prompt")).to_be_visible()


def record_take(page, seconds=1.5, button="#record"):
    """Record one take, pressing Stop after `seconds`. The recorder adds a 0.5 s tail."""
    page.click(button)
    expect(page.locator("#reading")).to_have_attribute("data-state", "recording")
    page.wait_for_timeout(seconds * 1000)
    page.click("#record")
    expect(page.locator("#send")).to_be_visible()


def send_take(page):
    page.click("#send")
    expect(page.locator("#send")).to_be_hidden()


def read_prompts(page, seconds=1.5):
    """Record each remaining prompt for `seconds`, upload it, and return the prompt texts."""
    texts = []
    for _ in range(page.locator("#steps i:not(.done)").count()):
        texts.append(page.inner_text("#prompt"))
        record_take(page, seconds)
        send_take(page)
    return texts


def play_round(page, seconds=1.5):
    """Play from the consent form to the result page, and return the prompt texts."""
    start_round(page)
    texts = read_prompts(page, seconds)
    page.wait_for_url(re.compile("/rounds/"))
    return texts


def wait_for_score(page, timeout=120):
    """Wait up to `timeout` seconds for the result page's total, and return it."""
    expect(page.locator("#share")).to_be_visible(timeout=timeout * 1000)
    return int(page.inner_text("#total"))
