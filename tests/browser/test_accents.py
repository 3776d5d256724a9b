import pytest
from playwright.sync_api import expect

pytest.importorskip("pocketsphinx", reason="the accent extra is not installed")

from tests.review.accents.building import build_known_release
from tests.support.browser import find_axe_violations, sign_in
from tests.support.corpus import run_jobs

pytestmark = [pytest.mark.heavy, pytest.mark.django_db(transaction=True)]


def test_release_generates_vowel_charts(
    page, live_server, maintainer, campaign, make_clip, make_contributor, monkeypatch
):
    build_known_release(campaign, make_clip, make_contributor, monkeypatch)
    sign_in(page, live_server, maintainer)
    page.goto(f"{live_server}/staff/accents/")
    page.get_by_role("link", name="Test campaign 1.0").click()
    page.get_by_role("button", name="Measure").click()
    expect(page.get_by_text("0 of 12 clips")).to_be_visible()

    run_jobs("survey")
    expect(page.get_by_role("img", name="Vowels of London")).to_be_visible()
    assert find_axe_violations(page) == []
    page.get_by_label("Words").fill("cup, hood")
    page.get_by_role("button", name="Draw").click()
    expect(page.get_by_text("Speakers by word: cup (3), hood (3)")).to_be_visible()
