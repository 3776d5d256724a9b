"""Game tests with multiple contributors, tabs and history entries in one browser context."""

import pytest
from playwright.sync_api import expect

from collector.corpus.models import Clip, Contributor
from collector.game.texts import ENGLISH_TEXTS
from tests.browser.game_fixtures import (
    UPLOAD_URL,
    count_stored_takes,
    hand_over,
    open_tab,
)
from tests.browser.playing import record_take, send_take, start_round
from tests.collector.game.players import Player
from tests.support.browser import find_axe_violations
from tests.support.services import wait_until

pytestmark = pytest.mark.heavy

NO_BROADCAST = "BroadcastChannel.prototype.postMessage = () => {}"


def expect_speaker_changed(page):
    expect(page.locator("#speaker-changed")).to_be_visible()
    assert "#" not in page.url and "/me/#" not in page.content()


def test_handover_closes_other_tabs(open_phone, home_url):
    player = Player().play_round()
    page = open_phone(player=player)
    paths = ["", "me/", f"me/#{player.token}", f"rounds/{player.id}/"]
    tabs = [open_tab(page, f"{home_url}{path}") for path in paths]

    hand_over(page)

    for tab in tabs:
        expect_speaker_changed(tab)
    assert find_axe_violations(tabs[0]) == []
    tabs[0].click("#speaker-changed a")
    expect(tabs[0].locator("#start")).to_have_text(ENGLISH_TEXTS["welcome_agree"])


def test_stale_tab_cannot_withdraw_the_new_contributor(open_phone, home_url):
    stale = open_phone("me/", player=Player().play_round(), init_script=NO_BROADCAST)
    stale.click("#withdraw-all")
    page = open_tab(stale, home_url)
    hand_over(page)
    start_round(page)

    with stale.expect_response(lambda response: response.request.method == "DELETE"):
        stale.click("#erase")

    assert Contributor.objects.count() == 2
    expect_speaker_changed(stale)


def test_history_entries_are_invalid_after_handover(open_phone, home_url):
    player = Player().play_round()
    page = open_phone(f"me/#{player.token}", player=player)
    page.reload()
    expect(page.locator("#clips li")).to_have_count(3)
    page.goto(f"{home_url}rounds/{player.id}/")
    page.goto(home_url)
    hand_over(page)

    for _ in range(2):
        with page.expect_response(f"{home_url}?speaker-changed"):
            page.go_back(wait_until="commit")
        expect_speaker_changed(page)
    page.goto(f"{home_url}me/#{player.token}")
    expect(page.locator("#clips li")).to_have_count(3)


def test_bfcache_page_is_hidden_until_revalidated(open_phone, home_url):
    # Playwright disables the cache, so the test dispatches the events of a cached page.
    dispatch = "(type) => dispatchEvent(new PageTransitionEvent(type, { persisted: true }))"
    page = open_phone("me/", player=Player().play_round(), init_script=NO_BROADCAST)
    expect(page.locator("#contributor-data")).to_be_visible()
    page.evaluate(dispatch, "pagehide")
    expect(page.locator("#contributor-data")).to_be_hidden()
    page.evaluate(dispatch, "pageshow")
    expect(page.locator("#contributor-data")).to_be_visible()

    page.evaluate(dispatch, "pagehide")
    hand_over(open_tab(page, home_url))
    page.evaluate(dispatch, "pageshow")
    expect_speaker_changed(page)


def test_footer_link_retains_the_private_link_token(open_phone):
    visitor = Player().play_round()
    visitor.update_details(dialect="Scouse")
    page = open_phone(f"me/#{visitor.token}", player=Player().play_round())
    expect(page.locator("#dialect")).to_have_value("Scouse")

    page.locator("footer").get_by_text(ENGLISH_TEXTS["site_mine"]).click()

    assert page.url.endswith(visitor.token)
    expect(page.locator("#dialect")).to_have_value("Scouse")
    expect(page.locator("#other-speaker")).to_be_visible()
    expect(page.locator("#new-speaker")).to_be_hidden()


@pytest.mark.parametrize("path", ["", "top/"])
def test_stored_takes_are_deleted_after_remote_withdrawal(open_phone, home_url, path):
    player = Player()
    player.start_round()
    page = open_phone(player=player)
    page.route(UPLOAD_URL, lambda route: route.abort())
    record_take(page, 0)
    send_take(page)
    record_take(page, 0)
    page.goto(f"{home_url}map/")
    assert count_stored_takes(page) == 2
    uploads = []
    page.on("request", lambda request: request.method == "PUT" and uploads.append(request))

    player.send_request("delete", player.me)
    page.goto(f"{home_url}{path}")

    wait_until(lambda: count_stored_takes(page) == 0, 20)
    assert uploads == []


def test_withdrawal_in_another_tab_closes_the_page_and_deletes_takes(open_phone, home_url):
    page = open_phone()
    start_round(page)
    record_take(page, 0)
    tab = open_tab(page, f"{home_url}me/")

    tab.click("#withdraw-all")
    tab.click("#erase")

    expect(tab.locator("#empty-state-text")).to_have_text(ENGLISH_TEXTS["mine_erased"])
    expect_speaker_changed(page)
    assert count_stored_takes(tab) == 0


def test_handover_uploads_queued_takes_first(open_phone, home_url):
    page = open_phone()
    start_round(page)
    page.route(UPLOAD_URL, lambda route: route.abort())
    record_take(page)
    send_take(page)
    page.goto(f"{home_url}me/")
    page.click("#new-speaker")
    page.click("#hand-over")
    expect(page.locator("#speaker-unsent")).to_be_visible()
    page.keyboard.press("Escape")
    page.unroute(UPLOAD_URL)

    hand_over(page)

    assert Clip.objects.count() == 1 and count_stored_takes(page) == 0
