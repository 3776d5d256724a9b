"""End-to-end tests of DRT and XAB studies in Chromium, from configuration to report."""

import csv
import re

import pytest
from playwright.sync_api import expect

from collector.speech.audio.decoding import decode_audio
from collector.studies import sessions
from collector.studies.models import Listener, Study
from tests.collector.studies import factories
from tests.support.browser import PHONE, find_axe_violations, sign_in
from tests.support.corpus import run_jobs

pytestmark = [pytest.mark.heavy, pytest.mark.django_db(transaction=True)]


def get_button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def create_study(page, server, maintainer, kind):
    sign_in(page, server, maintainer)
    page.goto(f"{server}/staff/studies/new/")
    page.get_by_label(kind).check()
    page.get_by_label("Title").fill("Pilot")
    page.get_by_label("Language of the speech").fill("en")
    get_button(page, "Create").click()


def upload_files(page, link, files):
    page.get_by_role("link", name=link).click()
    archive = {"name": "a.zip", "mimeType": "application/zip"}
    page.get_by_label("Audio (zip)").set_input_files(
        archive | {"buffer": factories.make_zip(files).read()}
    )
    get_button(page, "Import").click()
    expect(page.get_by_text("Preparing stimuli")).to_be_visible()
    run_jobs()
    expect(page.get_by_text("Preparing stimuli")).to_be_hidden()


def configure_and_open(page, settings):
    page.get_by_role("link", name="Settings").click()
    for name, value in settings.items():
        page.locator(f"[name={name}]").fill(value)
    get_button(page, "Save").click()
    assert find_axe_violations(page) == []
    page.get_by_role("link", name="Set-up").click()
    get_button(page, "Open the study").click()
    assert find_axe_violations(page) == []
    return page.get_by_label("Link", exact=True).input_value()


def advance_to_trials(page, link):
    page.goto(link)
    page.get_by_role("checkbox").check()
    get_button(page, "Start").click()
    page.get_by_label("first language").select_option(label="English")
    page.get_by_label("Where do you live").select_option(label="United Kingdom")
    for question, answer in {
        "hearing": "No",
        "dyslexia": "No",
        "head": "Yes",
        "quiet": "Yes",
    }.items():
        page.get_by_role("group", name=question).get_by_label(answer).check()
    page.get_by_label("How old").fill("41")
    page.get_by_label("gender").select_option(label="Woman")
    assert find_axe_violations(page) == []
    get_button(page, "Continue").click()
    expect(get_button(page, "The level is comfortable")).to_be_disabled()
    page.locator(".player").click()
    get_button(page, "The level is comfortable").click()


def wait_for_trial(page, position):
    """Wait for the trial at `position`, skipping any instructions, and return its row."""
    shown = page.locator(f"[data-position='{position}']")
    instructions = page.locator(".trial:not([data-position]) button")
    expect(shown.or_(instructions)).to_be_visible()
    if instructions.is_visible():
        instructions.click()
    expect(shown).to_be_visible()
    trial = sessions.get_pending_trials(Listener.objects.first()).first()
    assert trial.position == position
    return trial


def open_report(page):
    page.get_by_role("link", name="Listeners").click()
    assert find_axe_violations(page) == []
    page.get_by_role("link", name="Results").click()
    get_button(page, "Open the report").click()
    assert find_axe_violations(page) == []
    return page


def test_rhyme_test_from_upload_to_report(live_server, open_page, maintainer):
    staff = open_page()
    create_study(staff, live_server, maintainer, "Rhyme test")
    upload_files(staff, "Import recorded words", factories.make_design_files(2))
    upload_files(staff, "Import ready-made triplets", factories.make_triplet_files())
    small = dict.fromkeys(["hearing_triplets", "hearing_pass_mark", "practice_items"], "1")
    link = configure_and_open(staff, small | {"validation_items": "2"})

    page = open_page()
    # Trial 4 must stay unplayed on the server, to test below that it cannot be answered unheard.
    page.context.route(
        "**/trials/4/",
        lambda route: route.abort() if route.request.method == "PATCH" else route.fallback(),
    )
    advance_to_trials(page, f"{link}?PROLIFIC_PID=abc&SESSION_ID=def")
    page.get_by_role("textbox").fill(wait_for_trial(page, 2).expected)
    get_button(page, "Continue").click()
    get_button(page, wait_for_trial(page, 3).item.target).click()
    wait_for_trial(page, 4)

    page.close()
    page = page.context.new_page()
    page.goto(link)
    page.evaluate("() => { AudioBufferSourceNode.prototype.start = () => {}; }")
    trial = wait_for_trial(page, 4)
    expect(get_button(page, trial.item.target)).to_be_disabled()
    get_button(page, trial.item.target).click(force=True)
    page.keyboard.press("ArrowLeft")
    assert find_axe_violations(page) == []
    page.reload()

    trial = wait_for_trial(page, 4)
    expect(page.locator(".player")).to_have_text("Heard")
    page.route("**/trials/4/", lambda route: route.abort(), times=1)
    get_button(page, trial.item.target).click()
    get_button(page, "Try again").click()
    for position in (5, 6, 7):
        trial = wait_for_trial(page, position)
        expect(page.locator(".player")).to_have_text("Heard")
        page.keyboard.press(["ArrowLeft", "ArrowRight"][int(trial.expected)])
    code = Study.objects.get().completion_code
    expect(page.get_by_text(code)).to_be_visible()
    expect(page.get_by_role("link", name="Return")).to_have_attribute("href", re.compile(code))

    conditions = open_report(staff).get_by_role("table", name="Conditions")
    expect(conditions.get_by_role("row").last).to_have_text(re.compile(r"Wideband\s*100\.0.*21$"))


def get_letter_centre(page, index):
    letter = page.locator(".sentence span").nth(index)
    letter.scroll_into_view_if_needed()
    box = letter.bounding_box()
    return {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}


def highlight_by_mouse(page):
    page.mouse.move(**get_letter_centre(page, 1))
    page.mouse.down()
    page.mouse.move(**get_letter_centre(page, 3))
    page.mouse.up()


def highlight_by_touch(page):
    first, last = get_letter_centre(page, 1), get_letter_centre(page, 3)
    touch = page.context.new_cdp_session(page)
    for kind, points in [("touchStart", [first]), ("touchMove", [last]), ("touchEnd", [])]:
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def highlight_by_keyboard(page):
    page.locator(".sentence").focus()
    for key in ("Space", "Space", "ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight"):
        page.keyboard.press(key)


def make_vctk_files(directory):
    """Return XAB trial files: X is a female English speaker, A and B are male VCTK speakers."""
    manifest = (directory / "manifest.tsv").read_text()
    rows = csv.DictReader(manifest.splitlines(), delimiter="\t")
    clips = {row["speaker"]: row for row in rows if row["sentence"] == "024"}
    trials = [
        {side: clips[speaker]["file"] for side, speaker in zip("xab", speakers, strict=True)}
        | {"text": clips["p225"]["text"], "system_a": "England", "system_b": "Elsewhere"}
        for speakers in [("p225", "p226", "p245"), ("p228", "p227", "p302")]
    ]
    files = {"trials.csv": factories.encode_table(trials), "manifest.tsv": manifest}
    for name in (row[side] for row in trials for side in "xab"):
        # The clips play in real time, so only the opening of each is used.
        audio = decode_audio(directory / name).crop(0, 2)
        files[name] = factories.encode_wav(audio.samples, audio.rate)
    return files


def test_accent_similarity_on_vctk_from_upload_to_report(
    live_server, open_page, maintainer, shared
):
    staff = open_page()
    create_study(staff, live_server, maintainer, "Accent similarity")
    upload_files(staff, "Import trials", make_vctk_files(shared / "en-vctk"))
    link = configure_and_open(staff, {"attention_checks": "1", "accepted_origins": "England"})

    page = open_page(**PHONE)
    advance_to_trials(page, link)
    for position, highlight in enumerate(
        [highlight_by_mouse, highlight_by_touch, highlight_by_keyboard], start=2
    ):
        choice = get_button(
            page, "AB"[int(factories.answer_correctly(wait_for_trial(page, position)))]
        )
        for player in page.locator(".player").all():
            expect(choice).to_be_disabled()
            player.click()
            expect(player).to_contain_text("Heard")
        choice.click()
        expect(get_button(page, "Continue")).to_be_disabled()
        highlight(page)
        expect(page.locator(".marked")).to_have_text(list("his"))
        if highlight is highlight_by_keyboard:
            assert find_axe_violations(page) == []
        get_button(page, "Continue").click()
    wait_for_trial(page, 5)
    page.get_by_role("textbox").fill("London")
    get_button(page, "Continue").click()
    expect(page.get_by_text("Your completion code")).to_be_visible()
    marked = Listener.objects.get().trials.exclude(comparison=None)
    assert [trial.highlights for trial in marked] == [[[1, 4]]] * 3

    staff.get_by_role("link", name="Listeners").click()
    expect(staff.get_by_text("Could not place the accent")).to_be_visible()
    get_button(staff, "Accept").click()
    systems = open_report(staff).get_by_role("table", name="Systems")
    expect(systems.get_by_role("row", name="England")).to_contain_text("100.0%")
    expect(staff.get_by_text("Most marked, of 2: “This” (100%)")).to_be_visible()
