"""Browser tests of the result page and the contributor's private page in a mobile viewport."""

import pytest
from playwright.sync_api import expect

from collector.corpus.models import Clip, Contributor
from collector.game.texts import ENGLISH_TEXTS
from prompts.region_import import import_regions
from tests.browser.game_fixtures import RESULT_URL
from tests.browser.playing import record_take, send_take
from tests.collector.game.players import Player
from tests.support.localities import PLACES_TABLE

pytestmark = pytest.mark.heavy


@pytest.fixture
def result_page(open_phone):
    player = Player().play_round("We walked to the ship after dinner.")
    page = open_phone(f"rounds/{player.id}/", player=player)
    expect(page.locator("#share")).to_be_visible()
    return page


def test_unsaved_details_are_saved_on_share_and_play_again(result_page):
    page = result_page
    page.fill("#dialect", "Scouse")
    page.click("#share")
    expect(page.locator("#details-notice")).to_have_text(ENGLISH_TEXTS["details_saved"])

    page.fill("#postcode", "not one")
    page.click("#again")
    expect(page.locator("#details-notice")).to_have_text(ENGLISH_TEXTS["error_postcode"])
    page.fill("#postcode", "")
    page.select_option("#gender", "female")
    page.click("#again")

    expect(page.locator("#prompt")).to_be_visible()
    assert Contributor.objects.values_list("dialect", "gender").get() == ("Scouse", "female")


def test_unsaved_details_trigger_beforeunload(result_page):
    result_page.click("#dialect")
    result_page.fill("#dialect", "Scouse")

    with result_page.expect_event("dialog") as event:
        result_page.close(run_before_unload=True)

    assert event.value.type == "beforeunload"
    event.value.accept()


def test_share_unverified_checkbox_updates_the_share_page(result_page):
    page = result_page
    with page.expect_response(lambda response: response.request.method == "PATCH"):
        page.check("#share-unverified")
    page.reload()
    expect(page.locator("#share-unverified")).to_be_checked()

    page.goto(page.input_value("#share-box input"))

    expect(page.locator(".misheard")).to_have_text("ship")


def test_playing_a_clip_pauses_other_players(open_phone):
    page = open_phone("me/", player=Player().play_round())
    players = page.locator("#clips audio")
    expect(players).to_have_count(3)
    players.evaluate_all("(players) => players.forEach((player) => { player.loop = true; })")

    for index in (0, 1):
        page.locator("#clips li").nth(index).get_by_text("Listen").click()
        expect(players.nth(index)).to_have_js_property("paused", False)

    expect(players.first).to_have_js_property("paused", True)


def test_tap_targets_are_44_pixels_and_postcode_inputmode_follows_country(campaign, result_page):
    page = result_page
    targets = page.locator("footer :is(a, button), header a, main :is(button, .check)")
    boxes = [target.bounding_box() for target in targets.filter(visible=True).all()]
    assert len(boxes) > 10 and min(min(box["width"], box["height"]) for box in boxes) >= 44
    expect(page.locator("#postcode")).to_have_attribute("inputmode", "text")

    campaign.country = "SE"
    campaign.save()
    page.reload()
    expect(page.locator("#postcode")).to_have_attribute("inputmode", "numeric")


def test_retake_can_be_cancelled_and_replaces_the_clip_when_sent(open_phone):
    player = Player().play_round()
    original = player.get_clips()[1]
    Clip.objects.filter(pk=original.pk).update(retake_code="repeat")
    page = open_phone(f"rounds/{player.id}/", player=player)
    offer = page.locator(".retake-offer:visible")
    expect(offer).to_contain_text(ENGLISH_TEXTS["retake_repeat"])
    offer.locator("a").click()
    page.click("#cancel-retake")
    offer.locator("a").click()
    expect(page.locator("#prompt")).to_have_text(original.prompt_text)
    record_take(page)
    page.reload()
    expect(page.locator("#send")).to_be_visible()
    assert player.get_clips()[1] == original

    send_take(page)

    page.wait_for_url(RESULT_URL)
    assert player.get_clips()[1] != original and Clip.objects.count() == 3


def test_place_search_and_answers_are_saved(campaign, open_phone):
    campaign.country, campaign.uses_places = "CH", True
    campaign.save()
    import_regions(campaign, PLACES_TABLE, name="places.csv")
    campaign.questions.create(
        key="home", text="At home?", kind="choice", choices=["A", "B"], is_public=True
    )
    campaign.questions.create(key="years", text="Years away?", kind="number")
    player = Player().play_round()
    page = open_phone(f"rounds/{player.id}/", player=player)

    page.select_option("#answer-home", "B")
    page.fill("#answer-years", "2,50")
    page.fill("#place", "xyz")
    expect(page.locator("#place-hint")).to_have_text(ENGLISH_TEXTS["error_place"])
    page.fill("#place", "bu")
    expect(page.locator("#place-matches button")).to_have_text(
        ["Buchs (St. Gallen)", "Buchs (Aargau)"]
    )
    page.get_by_text("Buchs (Aargau)").click()

    expect(page.locator("#saved-locality-name")).to_have_text("Kept: Buchs (Aargau)")
    assert Contributor.objects.get().prefix == "Buchs (Aargau)"
    page.reload()
    expect(page.locator("#answer-home")).to_have_value("B")
    expect(page.locator("#answer-years")).to_have_value("2.5")
