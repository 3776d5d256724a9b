"""Playwright fixtures for Chromium, for use with pytest-django's `live_server` or a `Site`."""

import os
import shutil
from contextlib import contextmanager
from functools import cache
from importlib.resources import files

import pytest

from tests.support.corpus import create_client

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
OFFLINE_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


@contextmanager
def manage_browsers():
    """Yield `launch_browser(microphone)`, which starts Chromium looping that WAV file as input."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:

        @cache
        def launch_browser(microphone=None):
            flags = [*OFFLINE_FLAGS, "--use-fake-device-for-media-stream"]
            if microphone:
                flags.append(f"--use-file-for-fake-audio-capture={microphone}")
            return playwright.chromium.launch(executable_path=find_chromium(), args=flags)

        yield launch_browser


@pytest.fixture(scope="session")
def chromium():
    if not find_chromium():
        pytest.skip("Chromium is not installed")
    with manage_browsers() as launch_browser:
        yield launch_browser


@pytest.fixture
def open_page(chromium):
    """Yield `create_page(microphone=wav, **options)`. JavaScript and CSP errors fail the test."""
    contexts, faults = [], []

    def create_page(microphone=None, **options):
        options.setdefault("permissions", ["microphone"] if microphone else [])
        context = chromium(microphone).new_context(**options)
        context.set_default_timeout(60_000)
        context.on("weberror", lambda event: faults.append(str(event.error)))
        context.on(
            "console", lambda m: "Content Security Policy" in m.text and faults.append(m.text)
        )
        contexts.append(context)
        return context.new_page()

    yield create_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(open_page):
    return open_page()


def sign_in(page, url, user):
    session = create_client(user).cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": str(url)}])


def find_axe_violations(page):
    """Return axe's accessibility violations in the current state of `page`."""
    page.evaluate((files("axe_playwright_python") / "axe.min.js").read_text())
    found = page.evaluate("axe.run({preload: false, resultTypes: ['violations']})")["violations"]
    return [(v["id"], [node["html"][:150] for node in v["nodes"]]) for v in found]
