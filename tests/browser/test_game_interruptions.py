"""Game tests with network latency, unintended taps, storage errors and audio device failures."""

import re

import pytest
from playwright.sync_api import expect

from collector.corpus.models import Clip
from collector.game.models import Turn
from collector.game.texts import ENGLISH_TEXTS
from tests.browser.game_fixtures import (
    RESULT_URL,
    UPLOAD_URL,
    count_stored_takes,
)
from tests.browser.playing import record_take, send_take, start_round
from tests.collector.game.players import Player
from tests.support.corpus import PROMPTS

pytestmark = pytest.mark.heavy

EXPOSE_AUDIO = """
const createSource = AudioContext.prototype.createMediaStreamSource;
AudioContext.prototype.createMediaStreamSource = function (stream) {
  window.audio = { context: this, track: stream.getAudioTracks()[0] };
  return createSource.call(this, stream);
};"""


@pytest.fixture
def single_tier(campaign):
    campaign.tiers.filter(level__gt=1).delete()
    campaign.tiers.get().prompts.create(text=PROMPTS[1])


def test_swap_confirms_take_deletion_and_retries_a_lost_response(single_tier, open_phone):
    page = open_phone()
    start_round(page)
    prompt = page.inner_text("#prompt")
    record_take(page, 0)

    page.click("#swap-prompt")
    page.click("#keep-take")
    page.click("#report")
    page.get_by_text(ENGLISH_TEXTS["report_spelling"]).click()
    page.click("#keep-take")
    expect(page.locator("#notice")).to_have_text(ENGLISH_TEXTS["report_thanks"])
    assert page.inner_text("#prompt") == prompt and count_stored_takes(page) == 1

    # The first response is lost, so the page must retry.
    page.route(re.compile("/swap/"), lambda route: (route.fetch(), route.abort()), times=1)
    page.click("#swap-prompt")
    page.click("#discard-take")
    expect(page.locator("#prompt")).not_to_have_text(prompt)
    assert page.inner_text("#prompt") == Turn.objects.get(skipped=False).text
    assert Turn.objects.count() == 2 and count_stored_takes(page) == 0


def test_prompt_is_refreshed_after_prompt_changed_error(single_tier, open_phone):
    player = Player()
    player.start_round()
    page = open_phone(player=player)
    record_take(page, 0)
    replacement = player.send_request("post", f"{player.round}prompts/1/swap/").json()

    send_take(page)

    expect(page.locator("#notice")).to_have_text(ENGLISH_TEXTS["error_prompt_changed"])
    expect(page.locator("#prompt")).to_have_text(replacement["text"])


def test_double_tap_on_send_does_not_start_recording(open_phone):
    page = open_phone()
    start_round(page)
    record_take(page, 0)
    # Hit-test the Record button in the same task that reveals it, so that load cannot delay it.
    is_record_hit = page.evaluate(
        """() => new Promise((resolve) => {
          const button = document.getElementById("record");
          new MutationObserver(() => {
            const { x, y, width, height } = button.getBoundingClientRect();
            resolve(button.contains(document.elementFromPoint(x + width / 2, y + height / 2)));
          }).observe(button, { attributeFilter: ["hidden"] });
          document.getElementById("send").click();
        })"""
    )

    assert not is_record_hit
    record_take(page, 0)


def test_slow_upload_shows_progress(single_tier, open_phone):
    page = open_phone()
    start_round(page)
    record_take(page)
    network = page.context.new_cdp_session(page)
    network.send("Network.enable")
    conditions = {"offline": False, "latency": 0, "downloadThroughput": -1}
    network.send("Network.emulateNetworkConditions", conditions | {"uploadThroughput": 60_000})

    send_take(page)

    expect(page.locator("#sending progress")).to_have_attribute("value", re.compile(r"^0\.[1-8]"))
    expect(page.locator("#sending")).to_contain_text(ENGLISH_TEXTS["send_safe"])
    page.wait_for_url(RESULT_URL)


def test_progress_excludes_withdrawn_positions(open_phone):
    player = Player()
    player.start_round()
    player.upload_clip(1)
    player.upload_clip(2)
    player.send_request("delete", f"{player.me}clips/{player.get_clips()[0].pk}/")

    expect(open_phone(player=player).locator("#progress")).to_have_text("2 of 2")


INTERRUPTIONS = [
    "audio.context.suspend()",
    "audio.context.close()",
    "audio.track.stop(); audio.track.dispatchEvent(new Event('ended'))",
    "audio.track.dispatchEvent(new Event('mute'))",
]


def test_recording_recovers_from_interruptions_and_a_stalled_audio_context(open_phone):
    page = open_phone(init_script=EXPOSE_AUDIO)
    start_round(page)
    for index, interruption in enumerate(INTERRUPTIONS):
        page.click("#retake" if index else "#record")
        expect(page.locator("#reading")).to_have_attribute("data-state", "recording")
        page.evaluate(interruption)
        expect(page.locator("#status")).to_contain_text("interrupted")
        assert count_stored_takes(page) == 1
    record_take(page, 0.3, "#retake")
    expect(page.locator("#status")).not_to_contain_text("interrupted")

    page.evaluate("() => { audio.context.resume = () => new Promise(() => {}); }")

    page.click("#retake")

    expect(page.locator("#microphone-error-reason")).to_have_text(ENGLISH_TEXTS["microphone_busy"])
    record_take(page, 0, "#retake")
    expect(page.locator("#microphone-error")).to_be_hidden()


def test_round_finishes_without_indexeddb(single_tier, open_phone):
    page = open_phone(
        init_script="IDBFactory.prototype.open = () => { throw new DOMException('SecurityError') }"
    )
    start_round(page)
    record_take(page)
    page.click("#new-speaker")
    expect(page.locator("#speaker-unsent")).to_be_visible()
    page.keyboard.press("Escape")
    page.route(UPLOAD_URL, lambda route: route.abort())
    send_take(page)
    expect(page.locator("#upload-status")).to_have_text(ENGLISH_TEXTS["send_not_kept"])
    expect(page.locator("#sending")).to_contain_text(ENGLISH_TEXTS["send_keep_open"])

    page.unroute(UPLOAD_URL)

    page.wait_for_url(RESULT_URL)
    assert Clip.objects.count() == 1
