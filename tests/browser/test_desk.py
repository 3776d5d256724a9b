"""Desk tests in Chromium; keyboard-only except for mouse-interaction tests."""

from itertools import combinations

import numpy as np
import pytest
from django.utils import timezone

from collector.corpus.models import Clip, Decision
from collector.speech.audio.decoding import Audio, decode_audio, encode_flac
from collector.tables.manifests import read_manifest
from prompts.models import Campaign, PromptReport
from review.desk import second_opinions
from review.desk.models import Claim
from tests.support.browser import PHONE, find_axe_violations, sign_in
from tests.support.corpus import PROMPTS
from tests.support.desk import Desk, give_verdict
from tests.support.services import wait_until
from tests.support.voice import synthesise_wav

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.heavy

# The desk's audio elements are not in the DOM, so keep a reference to the last one played.
WATCH_AUDIO = """{
  const play = HTMLMediaElement.prototype.play;
  HTMLMediaElement.prototype.play = function () {
    window.audio = this;
    window.startedAt = this.currentTime;
    return play.call(this);
  };
}"""


class ReviewSession:
    def __init__(self, page, url, user):
        self.page, self.url, self.box = page, url, page.locator("#reference")
        sign_in(page, url, user)
        page.add_init_script(WATCH_AUDIO)

    def open_desk(self, path="/staff/desk/"):
        self.page.goto(self.url + path)
        expect(self.box).to_be_focused()
        self.press("ArrowUp", *["Alt+Period"] * 4)  # double speed

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def expect_clip(self, clip):
        expect(self.page.locator("#desk")).to_have_attribute("data-clip", str(clip.pk))

    def wait_for_playback(self, clip):
        self.expect_clip(clip)
        expect(self.page.locator("#heard")).to_have_text("✓ Heard")

    def expect_text(self, text):
        expect(self.page.get_by_text(text)).to_be_visible()

    def wait_for_script(self, condition):
        wait_until(lambda: self.page.evaluate(condition), 30, condition)


@pytest.fixture
def session(live_server, page, reviewer, monkeypatch):
    monkeypatch.setattr(second_opinions, "SAMPLE_RATE", 0)
    return ReviewSession(page, live_server.url, reviewer)


def get_result(clip):
    clip.refresh_from_db()
    return clip.state, clip.reference


def test_twenty_real_clips_are_reviewed_by_keyboard(session, shared, make_clip):
    Campaign.objects.update(language="sv")
    entries = read_manifest(shared / "sv-commonvoice" / "manifest.tsv").rows
    entries = sorted(entries, key=lambda entry: entry.path.stat().st_size)[:20]
    clips = [make_clip(e.text, audio=e.path, heard=[f"Ja {e.text}", "Hej"]) for e in entries]
    expected = [("clean", clip.prompt_text) for clip in clips]
    session.open_desk()
    for number, clip in enumerate(clips):
        session.wait_for_playback(clip)  # confirms autoplay
        if number == 2:
            session.page.keyboard.type(" Självklart, Åsa.")
            session.press("Enter")
            expected[number] = ("clean", f"{clip.prompt_text} Självklart, Åsa.")
        elif number == 5:
            session.press("Alt+Digit2", "Alt+r")
            expected[number] = ("raw", f"Ja {clip.prompt_text}")
        elif number == 8:
            session.press("Alt+w")
            expected[number] = ("rejected", clip.prompt_text)
        elif number == 11:
            session.press("Alt+Digit3", "Enter")
            session.expect_clip(clips[12])
            session.press("Alt+z")
            session.expect_clip(clip)
            expect(session.box).to_have_value("Hej")
            session.press("Alt+Digit1", "Enter")
        else:
            session.press("Enter")
    session.expect_text("Nothing is waiting")
    assert [get_result(clip) for clip in clips] == expected
    assert [d.outcome for d in clips[11].decisions.all()] == ["clean", "review", "clean"]
    assert Decision.objects.count() == 22


def test_accept_requires_playback_and_reject_does_not(session, make_clip):
    clip = make_clip()
    session.page.route("**/audio/", lambda route: route.abort())
    # No key asks for the audio again, so no second failure can replace the message that follows.
    session.page.goto(f"{session.url}/staff/desk/")
    session.expect_text("The audio did not load")
    session.press("Enter")
    session.expect_text("Hear the speech to its end")

    # Nor is it enough to hear the end.
    session.page.unroute("**/audio/")
    wave = session.page.locator("#waveform svg")
    wave.click(position={"x": wave.bounding_box()["width"] * 0.7, "y": 20})
    session.wait_for_script("window.audio?.paused && audio.currentTime > audio.duration - 0.1")
    session.press("Alt+c")
    session.expect_text("Hear the speech to its end")
    session.press("Alt+x")
    session.expect_text("Nothing is waiting")
    assert [d.outcome for d in clip.decisions.all()] == ["rejected"]


def test_playback_skips_silence_replays_doubt_loops_and_keeps_pitch(session, make_clip):
    clip = give_verdict(make_clip(), doubts={"shop": 0.9})
    word = clip.verdict.words[4]
    session.open_desk()
    session.wait_for_playback(clip)
    assert 0.1 < session.page.evaluate("audio.played.start(0)") <= clip.speech_start
    assert session.page.evaluate("[audio.playbackRate, audio.preservesPitch]") == [2, True]
    session.press("ArrowDown")
    session.wait_for_script(f"startedAt > {word['start'] - 0.25} && audio.paused")
    assert session.page.evaluate("startedAt") < word["start"]
    assert session.page.evaluate("audio.currentTime") > word["end"]
    session.page.evaluate("window.laps = 0; audio.onseeked = () => laps++; 0")
    session.press("Alt+l", "ArrowDown")
    session.wait_for_script("laps > 3")
    session.press("Escape")
    session.wait_for_script("audio.paused")
    expect(session.box).to_have_value(PROMPTS[0])


def test_click_substitutes_word_and_warning_blocks_first_save(session, make_clip):
    clip = make_clip(heard=["We walked to the ship after <b>tea</b>"])
    session.open_desk()
    session.page.locator("#columns").get_by_text("ship").click()
    expect(session.box).to_have_value("We walked to the ship after dinner.")
    expect(session.page.locator("#columns")).to_contain_text("<b>tea</b>")
    session.wait_for_playback(clip)
    session.page.keyboard.type(" At 7")
    session.press("Enter")
    session.expect_text("Write “7” in words")
    session.expect_text("The same key again saves")
    assert get_result(clip) == ("review", "")
    session.press("Enter")
    session.expect_text("Nothing is waiting")
    assert get_result(clip) == ("clean", "We walked to the ship after dinner. At 7")


def test_correction_is_offered_for_the_next_clip_of_its_prompt(session, make_clip):
    first, _, same_prompt = make_clip(), make_clip(PROMPTS[1]), make_clip()
    session.open_desk("/staff/desk/?grouped=on")
    session.wait_for_playback(first)
    session.box.fill("We ran home.")
    session.press("Enter")
    session.expect_clip(same_prompt)
    session.expect_text("Earlier correction ×1")
    session.press("Alt+Digit2")
    expect(session.box).to_have_value("We ran home.")
    session.press("Alt+Digit0")
    expect(session.box).to_have_value(PROMPTS[0])


def test_keyboard_shortcuts_add_note_flag_and_skip(session, make_clip):
    first, second = make_clip(), make_clip()
    session.open_desk()
    for key, text, done in (
        ("t", "Odd vowel", "note is saved"),
        ("f", "Typo", "prompt is flagged"),
    ):
        session.press(f"Alt+{key}")
        session.page.keyboard.type(text)
        session.press("Enter")
        session.expect_text(done)
        expect(session.box).to_be_focused()
    session.press("Alt+s")
    session.expect_clip(second)
    session.press("Alt+z")
    session.expect_clip(first)
    assert (first.notes.get().text, PromptReport.objects.get().reason) == ("Odd vowel", "Typo")
    assert not first.skips.exists()
    session.page.goto(f"{session.url}/staff/")
    wait_until(lambda: not Claim.objects.exists(), 30, "the clips to be handed back")


def test_shortcuts_are_independent_of_keyboard_layout(session, make_clip):
    clip = make_clip(heard=["Heard."])
    session.open_desk()
    for event, text in [
        ({"key": "@", "code": "Digit2", "altKey": True, "ctrlKey": True}, PROMPTS[0]),  # AltGr
        ({"key": "™", "code": "Digit2", "altKey": True}, "Heard."),  # Option on a US Mac
        ({"key": "©", "code": "Digit1", "altKey": True}, PROMPTS[0]),  # and on a Swedish one
        ({"key": "x", "code": "KeyX", "altKey": True, "repeat": True}, PROMPTS[0]),  # held down
    ]:
        session.box.dispatch_event("keydown", event)
        expect(session.box).to_have_value(text)
    session.expect_clip(clip)


def test_a_stale_save_is_refused_and_the_text_is_kept(
    session, make_clip, django_user_model, campaign
):
    clip = make_clip()
    session.open_desk()
    session.wait_for_playback(clip)
    Claim.objects.update(expires_at=timezone.now())
    other_desk = Desk(django_user_model.objects.create_user("other_desk", is_staff=True), campaign)
    other_desk.decide(other_desk.take()[0], reference="Theirs.")
    session.page.keyboard.type(" Mine.")
    session.press("Enter")
    session.expect_text("Your text is kept")
    session.expect_text("other_desk found it clean: “Theirs.”")
    expect(session.box).to_have_value(f"{PROMPTS[0]} Mine.")
    assert get_result(clip) == ("clean", "Theirs.")
    session.press("Enter")
    session.expect_text("Nothing is waiting")
    assert get_result(clip) == ("clean", f"{PROMPTS[0]} Mine.")


def test_decisions_are_queued_while_the_server_is_unreachable(session, make_clip):
    first, second = make_clip(), make_clip()
    session.open_desk()
    session.wait_for_playback(first)
    session.page.route("**/api/**", lambda route: route.abort())
    session.press("Enter")
    session.wait_for_playback(second)
    session.press("Enter")
    session.expect_text("The server does not answer")
    session.page.unroute("**/api/**")
    session.expect_text("Nothing is waiting")
    assert list(Clip.objects.values_list("state", "version")) == [("clean", 1)] * 2


@pytest.mark.parametrize("options", [{"color_scheme": "dark"}, PHONE], ids=["dark", "phone"])
def test_the_pages_are_accessible(live_server, open_page, maintainer, make_clip, options):
    clip = give_verdict(make_clip(heard=["We walk to a shop"]), doubts={"shop": 0.9})
    page = open_page(**options)
    session = ReviewSession(page, live_server.url, maintainer)
    for path in ("", "clips/", f"clips/{clip.pk}/", "guidelines/test/", "nowhere/"):
        page.goto(f"{live_server.url}/staff/{path}")
        assert find_axe_violations(page) == [], path
        assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    session.open_desk(f"/staff/desk/{clip.pk}/")
    assert find_axe_violations(page) == []
    for key, title in (("Alt+h", "Keys"), ("Alt+g", "Guidelines for Test campaign")):
        session.press(key)
        expect(page.get_by_role("dialog", name=title)).to_be_visible()
        assert find_axe_violations(page) == []
        session.press(key)


def block_api(page):
    page.route("**/api/**", lambda route: route.abort())


def test_offline_decisions_persist_per_reviewer_after_tab_close(
    session, make_clip, reviewer, maintainer
):
    first, second, third = (make_clip() for _ in range(3))
    session.open_desk()
    session.expect_clip(first)
    block_api(session.page)
    session.press("Alt+x")
    session.expect_clip(second)
    session.press("Alt+w")
    session.expect_clip(third)
    session.press("Alt+z")
    session.expect_text("The server does not answer")
    context = session.page.context
    session.page.close()

    other = ReviewSession(context.new_page(), session.url, maintainer)
    Claim.objects.all().delete()
    other.open_desk()
    other.expect_clip(first)
    other.page.goto(f"{session.url}/staff/")
    assert not Decision.objects.exists()

    resumed = ReviewSession(context.new_page(), session.url, reviewer)
    resumed.open_desk()
    assert [(d.outcome, d.reviewer) for d in first.decisions.all()] == [("rejected", reviewer)]
    assert [d.outcome for d in second.decisions.all()] == ["rejected", "review"]
    assert resumed.page.evaluate("localStorage.length") == 0


def test_an_open_desk_sends_nothing_as_another_reviewer(session, make_clip, reviewer, maintainer):
    clip = make_clip()
    session.open_desk()
    sign_in(session.page, session.url, maintainer)
    session.press("Alt+x")
    session.expect_text("Sign in as reviewer")
    assert not Decision.objects.exists()
    sign_in(session.page, session.url, reviewer)
    session.expect_text("Nothing is waiting")
    assert clip.decisions.get().reviewer == reviewer


def test_rejected_queued_decision_is_restored_with_its_text(
    session, make_clip, maintainer, campaign
):
    clip = make_clip()
    session.open_desk()
    block_api(session.page)
    session.box.fill("My text.")
    session.press("Alt+w")
    session.expect_text("The server does not answer")
    maintainer_desk = Desk(maintainer, campaign)
    maintainer_desk.decide(maintainer_desk.open(clip), reference="Theirs.")
    session.page.goto(f"{session.url}/staff/")
    session.page.unroute("**/api/**")
    session.open_desk()
    session.expect_text("Your text is kept")
    expect(session.box).to_have_value("My text.")
    assert get_result(clip) == ("clean", "Theirs.")


def test_desk_works_without_browser_storage(session, make_clip):
    clip = make_clip()
    session.page.add_init_script(
        """for (const name of ["localStorage", "sessionStorage"])
          Object.defineProperty(window, name, {get() { throw new DOMException("Denied"); }})"""
    )
    session.open_desk()
    block_api(session.page)
    session.press("Alt+x")
    session.expect_text("Keep this page open")
    session.page.unroute("**/api/**")
    session.expect_text("Nothing is waiting")
    assert get_result(clip)[0] == "rejected"


def test_second_tab_does_not_take_claims_of_the_first(session, make_clip, reviewer):
    clips = [make_clip() for _ in range(4)]
    session.open_desk()
    session.page.reload()
    session.expect_clip(clips[0])
    second_tab = ReviewSession(session.page.context.new_page(), session.url, reviewer)
    second_tab.open_desk()
    second_tab.expect_clip(clips[3])
    second_tab.page.goto(f"{session.url}/staff/")
    wait_until(lambda: Claim.objects.count() == 3, 30, "the second tab's claim to be released")
    assert {claim.clip for claim in Claim.objects.all()} == set(clips[:3])


def test_each_of_several_quick_undos_reverts_one_step(session, make_clip):
    clips = [make_clip() for _ in range(4)]
    session.open_desk()
    for clip, key in zip(clips, ("Alt+x", "Alt+s", "Alt+x"), strict=False):
        session.expect_clip(clip)
        session.press(key)
    session.expect_clip(clips[3])
    block_api(session.page)
    session.press("Alt+z", "Alt+z", "Alt+z")
    session.page.unroute("**/api/**")
    session.expect_clip(clips[0])
    assert [get_result(clip)[0] for clip in clips] == ["review"] * 4
    assert not clips[1].skips.exists()
    session.press("Alt+x")
    session.expect_clip(clips[1])


def test_cancelled_note_is_discarded(session, make_clip):
    _, second = make_clip(), make_clip()
    session.open_desk()
    session.press("Alt+t")
    session.page.keyboard.type("About the first clip")
    session.press("Escape", "Alt+x")
    session.expect_clip(second)
    session.press("Alt+t")
    assert session.page.locator("#note-text").input_value() == ""


def test_long_clip_keeps_reference_in_viewport_without_label_overlap(session, make_clip, tmp_path):
    audio = decode_audio(synthesise_wav(PROMPTS[2]))
    samples = np.resize(audio.samples, 59 * audio.rate)
    (tmp_path / "long.flac").write_bytes(encode_flac(Audio(samples, audio.rate)))
    text = " ".join(PROMPTS * 6)
    heard = [text.replace("the", "a"), text.replace("car", "cart")]
    give_verdict(make_clip(text, audio=tmp_path / "long.flac", heard=heard), doubts={"car": 0.9})
    session.open_desk()
    expect(session.box).to_be_in_viewport(ratio=1, timeout=5000)
    expect(session.page.get_by_title("Clean", exact=True)).to_be_in_viewport(ratio=1)
    boxes = session.page.locator(".words > span > span:visible").evaluate_all(
        "labels => labels.map(label => label.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) > 150
    for left, right in combinations(boxes, 2):
        assert left["top"] != right["top"] or left["right"] <= right["left"]
    session.press("ArrowDown", "ArrowDown", "ArrowDown")
    expect(session.page.locator(".words .doubtful").nth(2)).to_be_in_viewport()
