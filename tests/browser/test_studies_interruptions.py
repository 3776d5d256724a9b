"""Chromium tests of studies: page reload, browser change and resolution of ambiguous answers."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_studies import advance_to_trials, get_button, wait_for_trial
from tests.collector.studies import factories
from tests.support.browser import PHONE, find_axe_violations, sign_in

pytestmark = [pytest.mark.heavy, pytest.mark.django_db(transaction=True)]
COUNT_PLAYBACKS = """
    window.playbackCount = 0;
    const start = AudioBufferSourceNode.prototype.start;
    AudioBufferSourceNode.prototype.start = function () {
        window.playbackCount += 1;
        start.call(this);
    };
"""


def test_reload_does_not_replay_and_replaced_session_shows_notice(live_server, open_page):
    study = factories.create_open_drt_study(2)
    link = f"{live_server}/listen/{study.link}/?PROLIFIC_PID=a&SESSION_ID=b"
    page = open_page(**PHONE)
    page.add_init_script(COUNT_PLAYBACKS)
    advance_to_trials(page, link)
    with page.expect_response(lambda response: response.request.method == "PATCH"):
        wait_for_trial(page, 2)
    page.reload()
    trial = wait_for_trial(page, 2)
    expect(page.locator(".player")).to_have_text("Heard")
    page.locator(".player").click(force=True)
    assert page.evaluate("playbackCount") == 0
    get_button(page, trial.item.target).click()
    trial = wait_for_trial(page, 3)
    expect(page.locator(".player")).to_have_text("Heard")

    second_page = open_page()
    second_page.goto(link)
    second_page.get_by_role("checkbox").check()
    get_button(second_page, "Start").click()
    wait_for_trial(second_page, 3)
    get_button(page, trial.item.target).click()
    expect(page.get_by_text("continued this study in another browser")).to_be_visible()


def test_maintainer_decides_an_unclear_answer(live_server, page, maintainer, db):
    study = factories.create_open_xab_study(1)
    for answer in ("Not sure, Scotland maybe", "I don't think it's Scotland", "Texas"):
        factories.complete_session_in_bulk(
            study,
            lambda trial, answer=answer: (
                answer if trial.role == "origin" else factories.answer_correctly(trial)
            ),
        )
    sign_in(page, live_server, maintainer)
    page.goto(f"{live_server}/staff/studies/{study.pk}/listeners/")
    assert find_axe_violations(page) == []
    page.get_by_role("link", name="Decide").click()
    get_button(page, "Reject").click()
    expect(page.get_by_text("Not accepted by staff")).to_be_visible()
    expect(page.get_by_role("link", name="Decide")).to_be_hidden()
