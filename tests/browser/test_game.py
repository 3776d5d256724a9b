"""End-to-end game tests in a 320 px viewport, with fake recogniser output."""

import re
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from collector.corpus.models import Clip, Contributor
from collector.game.texts import ENGLISH_TEXTS, get_default_texts
from prompts.models import PromptReport
from tests.browser.game_fixtures import RESULT_URL, UPLOAD_URL
from tests.browser.playing import (
    play_round,
    read_prompts,
    record_take,
    send_take,
    start_round,
    wait_for_score,
)
from tests.collector.game.players import Player, decide_clip, encode_wav, score_clips
from tests.support.browser import PHONE, find_axe_violations
from tests.support.corpus import PROMPTS
from tests.support.prompt_kinds import convert_to_stimuli
from tests.support.services import wait_until
from tests.support.voice import synthesise_wav

pytestmark = pytest.mark.heavy

SMALL_PHONE = PHONE | {"viewport": {"width": 320, "height": 640}, "reduced_motion": "reduce"}


@pytest.fixture
def open_small_phone(open_page, home_url):
    def open_url(address=home_url, **options):
        page = open_page(microphone=synthesise_wav(PROMPTS[0]), **SMALL_PHONE | options)
        page.goto(address)
        return page

    return open_url


def limit_tiers(campaign, count):
    campaign.tiers.filter(level__gt=count).delete()


def assert_usable(page):
    assert find_axe_violations(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_full_round_from_consent_to_share_page(campaign, open_small_phone, home_url):
    limit_tiers(campaign, 2)
    campaign.regions.create(prefix="EH", town="Edinburgh", latitude=55.95, longitude=-3.19)
    page = open_small_phone(permissions=["microphone", "clipboard-read", "clipboard-write"])
    assert_usable(page)
    start_round(page)
    loaded = page.evaluate("performance.getEntries().map((e) => [e.name, e.decodedBodySize ?? 0])")
    assert 30_000 < sum(size for _, size in loaded) < 150_000
    assert all(name.startswith(home_url.removesuffix("c/test/")) for name, size in loaded if size)

    # Keyboard only: focus always moves to the next control.
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#status")).to_have_text("Speak now")
    expect(page.locator("#meter")).to_have_attribute("aria-valuenow", re.compile("^[4-9].$"))
    page.wait_for_timeout(1000)
    page.keyboard.press("Enter")
    expect(page.locator("#send")).to_be_focused()
    assert_usable(page)
    page.keyboard.press("Enter")
    expect(page.locator("#prompt")).to_have_text(PROMPTS[1])
    first = wait_until(Clip.objects.first)
    assert set(first.capture.values()) == {False} and first.sample_rate in (44100, 48000)
    read_prompts(page)

    page.wait_for_url(RESULT_URL)
    expect(page.locator("#queue-status")).to_contain_text("Your place in the queue: 2")
    expect(page.locator("#queue-status")).to_contain_text("still getting ready")
    page.goto(home_url)
    page.get_by_text("See my last result").click()
    page.wait_for_url(RESULT_URL)
    score_clips(Clip.objects.order_by("tier"), ["We worked to the <ship> after dinner."])
    assert wait_for_score(page) == 29
    expect(page.locator(".misheard")).to_have_text(["worked (misheard)", "<ship> (misheard)"])
    expect(page.locator("#rank")).to_have_text("Rank 1 of 1")

    page.fill("#postcode", "not one")
    page.click("#save-details")
    expect(page.locator("#details-notice")).to_have_text(ENGLISH_TEXTS["error_postcode"])
    page.fill("#postcode", "eh1 1yz")
    page.click("#save-details")
    expect(page.locator("#saved-locality-name")).to_have_text("Kept: EH1 · Edinburgh")
    page.check("#leaderboard-opt-in")
    expect(page.locator("#nickname")).to_contain_text("You appear as")
    assert_usable(page)

    decide_clip(first)
    page.click("#share")
    expect(page.locator("#share-box button")).to_have_text("Copied")
    shared = page.evaluate("navigator.clipboard.readText()")
    page.click("#again")
    expect(page.locator("#prompt")).to_have_text(PROMPTS[0])
    assert Contributor.objects.get().rounds.count() == 2

    page.emulate_media(color_scheme="dark")
    for address, words in [
        (shared, "I scored 29"),
        (f"{home_url}map/", "On the map"),
        (f"{home_url}top/", "29"),
    ]:
        page.goto(address)
        expect(page.locator("main")).to_contain_text(words)
        assert_usable(page)


def test_takes_persist_across_reload_offline_and_lost_response(campaign, open_small_phone):
    limit_tiers(campaign, 2)
    page = open_small_phone()
    start_round(page)
    record_take(page)
    page.reload()
    page.click("#listen")
    expect(page.locator("#listen")).to_have_text("Stop listening")

    page.context.set_offline(True)
    send_take(page)
    read_prompts(page)
    expect(page.locator("#sending")).to_be_visible()
    expect(page.locator("#upload-status")).to_have_text(ENGLISH_TEXTS["send_waiting"])
    page.route(UPLOAD_URL, lambda route: route.abort())
    page.context.set_offline(False)
    page.reload()
    expect(page.locator("#upload-status")).to_have_text(ENGLISH_TEXTS["send_waiting"])
    assert not Clip.objects.exists()

    page.unroute(UPLOAD_URL)
    page.route(UPLOAD_URL, lambda route: (route.fetch(), route.abort()), times=1)
    page.wait_for_url(RESULT_URL)
    assert [clip.prompt_text for clip in Clip.objects.order_by("tier")] == PROMPTS[:2]


def test_swap_report_and_rerecording_after_no_speech(campaign, open_small_phone):
    limit_tiers(campaign, 1)
    campaign.tiers.get().prompts.create(text=PROMPTS[1])
    page = open_small_phone()
    start_round(page)
    reported = page.inner_text("#prompt")
    page.click("#swap-prompt")
    expect(page.locator("#prompt")).not_to_have_text(reported)
    page.click("#swap-prompt")
    expect(page.locator("#prompt")).to_have_text(reported)
    page.click("#report")
    page.get_by_text("Spelling or grammar").click()
    expect(page.locator("#notice")).to_have_text(ENGLISH_TEXTS["report_thanks"])
    assert PromptReport.objects.get().prompt.text == reported

    page.route(
        UPLOAD_URL, lambda route: route.continue_(post_data=encode_wav([0.0] * 16000)), times=1
    )
    record_take(page, 0)
    send_take(page)
    expect(page.locator("#notice")).to_have_text(ENGLISH_TEXTS["error_no_speech"])
    record_take(page, 0)
    record_take(page, 2, "#retake")
    send_take(page)
    page.wait_for_url(RESULT_URL)
    assert Clip.objects.get().prompt_text != reported and Clip.objects.get().duration > 1


def test_microphone_error_shows_reason_and_link(campaign, open_small_phone, home_url):
    campaign.language = "sv"
    campaign.save()
    page = open_small_phone(permissions=[])
    start_round(page)
    page.click("#record")
    expect(page.locator("#microphone-error-reason")).to_have_text(
        get_default_texts("sv")["microphone_refused"]
    )
    expect(page.locator("#microphone-error input")).to_have_value(home_url)
    assert_usable(page)

    # Simulates in-app browsers that have no microphone API.
    page.add_init_script("delete Navigator.prototype.mediaDevices")
    page.reload()
    expect(page.locator("#microphone-error-reason")).to_have_text(
        get_default_texts("sv")["microphone_unsupported"]
    )


def test_stale_consent_reloads_the_consent_text(campaign, open_small_phone):
    page = open_small_phone()
    campaign.consent_texts.create(version=2, text="Quite other terms.", licence=campaign.licence)
    page.click("#start")

    expect(page.locator("#notice")).to_have_text(ENGLISH_TEXTS["error_stale_consent"])
    expect(page.get_by_text("Quite other terms.")).to_be_visible()
    assert not Contributor.objects.exists()


def test_study_round_and_device_handover(campaign, open_small_phone):
    limit_tiers(campaign, 1)
    convert_to_stimuli(campaign)
    campaign.save()
    page = open_small_phone()
    page.select_option("#gender", "female")
    play_round(page)
    expect(page.locator("h1")).to_have_text(ENGLISH_TEXTS["words_thanks"])
    assert "points" not in page.inner_text("main")
    link = page.input_value("#private-link-field")

    page.click("#new-speaker")
    expect(page.locator("#private-link")).to_have_value(link)
    page.click("#hand-over")
    expect(page.locator("#start")).to_have_text(ENGLISH_TEXTS["welcome_agree"])
    start_round(page)
    genders = Contributor.objects.order_by("created_at").values_list("gender", flat=True)
    assert list(genders) == ["female", ""]
    page.goto(link)
    expect(page.locator("#clips li")).to_have_count(1)


def test_private_link_plays_downloads_and_withdraws_clips(open_small_phone, home_url):
    player = Player().play_round()
    page = open_small_phone(f"{home_url}me/")
    expect(page.locator("#empty-state-text")).to_have_text(ENGLISH_TEXTS["mine_unknown"])
    requested_urls = []
    page.on(
        "request",
        lambda request: requested_urls.extend([request.url, request.headers.get("referer")]),
    )
    page.goto(f"{home_url}me/#{player.token}")
    newest = page.locator("#clips li").first

    newest.get_by_text("Listen").click()
    expect(newest.locator("audio")).to_have_js_property("readyState", 4)
    assert_usable(page)
    with page.expect_download() as download:
        page.click("#download-all")
    assert len(ZipFile(download.value.path()).namelist()) == 4
    newest.get_by_text("Withdraw").click()
    page.click("#erase")
    expect(page.locator("#clips li")).to_have_count(2)
    assert not Clip.objects.filter(prompt_text=PROMPTS[2]).exists()
    page.click("#withdraw-all")
    page.click("#erase")
    expect(page.locator("#empty-state-text")).to_have_text(ENGLISH_TEXTS["mine_erased"])

    assert not Contributor.objects.exists()
    assert player.token not in str([requested_urls, page.context.cookies()])
