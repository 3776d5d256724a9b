"""Changes to a study, or to a listener's browser, while the study is in use."""

import pytest
from django.urls import reverse

from review.studies import lifecycle
from review.studies.drt import designs, words
from review.studies.uploads import extract_upload
from tests.collector.studies import factories
from tests.collector.studies.factories import (
    ELIGIBLE_ANSWERS,
    admit_listener,
    create_open_drt_study,
    create_open_xab_study,
)
from tests.collector.studies.test_sessions import ListenerClient
from tests.review.studies.test_views import save_settings

pytestmark = pytest.mark.django_db
PROLIFIC_ENTRY = {"platform": "prolific", "participant": "p1", "submission": "s1"}


def test_empty_countries_follow_the_language(as_maintainer):
    study = create_open_xab_study(1)
    save_settings(as_maintainer, study, language="sv")
    assert admit_listener(study, first_language="sv", residence="AX").reasons == []
    assert admit_listener(study, first_language="sv", residence="GB").reasons == ["residence"]
    save_settings(as_maintainer, study, countries="GB")
    save_settings(as_maintainer, study, language="de")
    assert admit_listener(study, first_language="de", residence="GB").reasons == []


def test_word_campaign_follows_the_language(as_maintainer):
    study = factories.create_study()
    with extract_upload(None, ("pairs.csv", b"word_present,word_absent\nbil,pil\n")) as upload:
        words.import_pairs(study, upload)
    study.refresh_from_db()
    save_settings(as_maintainer, study, language="sv", countries="SE")
    campaign = study.words
    assert (campaign.language, campaign.country) == ("sv", "SE")
    assert (campaign.consent_text.version, campaign.consent_text.text) == (2, words.CONSENT["sv"])


@pytest.mark.parametrize("interrupt", [lifecycle.close_study, admit_listener])
def test_questionnaire_returns_screened_code_if_study_is_closed_or_full(interrupt):
    study = create_open_xab_study(1, capacity=1)
    browser = ListenerClient(study)
    browser.start_session(**PROLIFIC_ENTRY)
    interrupt(study)
    state = browser.send_request("put", "questionnaire", ELIGIBLE_ANSWERS).json()
    assert (state.get("stage"), state["code"]) == ("stopped", study.screened_code)


@pytest.mark.parametrize("replay", [False, True])
def test_play_once_sound_stays_played_after_a_reload(replay):
    browser = ListenerClient(create_open_drt_study(replay=replay))
    trial = browser.submit_answer(browser.reach_trials()["trials"][0]).json()["trials"][0]
    assert browser.send_request("patch", "answer", {}, trial["position"]).status_code == 204
    trials = browser.send_request("get", "listen").context["setup"]["state"]["trials"]
    assert [each["played"] for each in trials[:2]] == [not replay, False]


def test_replaced_token_returns_moved_error():
    study = create_open_xab_study(1)
    *earlier_browsers, _ = browsers = [ListenerClient(study) for _ in range(3)]
    for browser in browsers:
        browser.start_session(**PROLIFIC_ENTRY)
    for browser in earlier_browsers:
        assert browser.send_request("get", "session").json()["code"] == "moved"
        assert "another browser" in browser.send_request("get", "listen").context["refusal"]
    assert earlier_browsers[0].start_session().json()["code"] == "moved"
    assert earlier_browsers[0].start_session(**PROLIFIC_ENTRY).status_code == 201


def test_screened_out_visitors_do_not_lock_the_recordings(as_maintainer):
    study = create_open_drt_study(hearing_triplets=3, hearing_pass_mark=2)
    admit_listener(study, age=17)
    factories.complete_session(study, factories.make_failing_responder("hearing"))
    lifecycle.close_study(study)
    assert as_maintainer.get(reverse("studies:study", args=[study.pk])).context["editable"]
    with factories.make_upload(factories.make_design_files(2)) as upload:
        assert designs.import_design(study, upload, prepared=True) == 8
    reply = as_maintainer.post(
        reverse("studies:add", args=[study.pk, "triplets"]),
        {"archive": factories.make_zip(factories.make_triplet_files())},
        follow=True,
    )
    assert "Imported 3 triplets." in reply.text
    assert "changed for no listeners" in save_settings(as_maintainer, study)


def test_import_message_uses_singular_for_one_trial(as_maintainer):
    url = reverse("studies:add", args=[factories.create_study("xab").pk, "trials"])
    archive = factories.make_zip(factories.make_xab_files(1))
    assert "Imported 1 trial." in as_maintainer.post(url, {"archive": archive}, follow=True).text
