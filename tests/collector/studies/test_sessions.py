"""API tests of listener sessions."""

from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import timedelta

import pytest
from django.core.cache import cache
from django.db import connection
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from collector.corpus import storage
from collector.errors import InputError
from collector.speech.audio.decoding import decode_audio
from collector.studies import screening, sessions
from collector.studies.models import Listener
from collector.studies.sessions import Referral
from review.studies import lifecycle
from tests.collector.studies import factories
from tests.collector.studies.factories import (
    ELIGIBLE_ANSWERS,
    admit_listener,
    answer_next_trial,
    complete_session,
    complete_session_in_bulk,
    create_open_drt_study,
    create_open_xab_study,
    make_failing_responder,
)

pytestmark = pytest.mark.django_db


class ListenerClient:
    def __init__(self, study, client=None, link=None):
        self.client, self.link = client or Client(), link or study.link

    def send_request(self, method, name, data=None, *args):
        url = reverse(f"listening:{name}", args=[self.link, *args])
        return getattr(self.client, method)(url, data, content_type="application/json")

    def start_session(self, **entry):
        return self.send_request("post", "start", {"consent": True, **entry})

    def reach_trials(self, **entry):
        self.start_session(**entry)
        return self.send_request("put", "questionnaire", ELIGIBLE_ANSWERS).json()

    def submit_answer(self, trial, response="0", *, fetch=True, wait=True, **given):
        for url in trial["sounds"] * fetch:
            assert decode_audio(self.client.get(url).getvalue()).duration > 0.3
        if wait:
            factories.backdate_trial(Listener.objects.get(stage="trials"))
        answer = {"response": response, "plays": [1] * len(trial["sounds"]), **given}
        return self.send_request("put", "answer", answer, trial["position"])


def test_closed_session_resumes_at_next_trial():
    study = create_open_drt_study()
    browser = ListenerClient(study)
    state = browser.reach_trials()
    for _ in range(3):
        state = browser.submit_answer(state["trials"][0]).json()
    page = browser.send_request("get", "listen")
    assert page.context["setup"]["state"] == state
    assert (state["done"], state["trials"][0]["position"]) == (3, 4)


@pytest.mark.parametrize("lack", [{"fetch": False}, {"plays": [0]}, {"plays": []}])
def test_answer_without_playing_is_refused(lack):
    browser = ListenerClient(create_open_drt_study())
    reply = browser.submit_answer(browser.reach_trials()["trials"][0], **lack)
    assert (reply.status_code, reply.json()["code"]) == (409, "not_heard")
    assert browser.send_request("get", "session").json()["done"] == 0


def test_answer_before_sound_duration_elapses_is_rejected(monkeypatch):
    browser = ListenerClient(create_open_drt_study())
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    trial = browser.reach_trials()["trials"][0]
    now += timedelta(seconds=0.3)
    assert browser.submit_answer(trial, wait=False).json()["code"] == "not_heard"
    now += timedelta(seconds=0.1)
    assert browser.submit_answer(trial, wait=False).status_code == 200


def test_xab_answer_requires_three_playbacks_and_highlight():
    browser = ListenerClient(create_open_xab_study())
    trial = browser.submit_answer(browser.reach_trials()["trials"][0]).json()["trials"][0]
    assert (
        browser.submit_answer(trial, plays=[2, 1, 0], highlights=[[0, 1]]).json()["code"]
        == "not_heard"
    )
    for spans in ([], [[1, 2]], [[0, 99]]):
        assert browser.submit_answer(trial, highlights=spans).json()["code"] == "bad_highlight"
    assert browser.submit_answer(trial, highlights=[[3, 8], [2, 4]]).status_code == 200
    assert Listener.objects.get().trials.get(position=2).highlights == [[2, 6], [7, 8]]


def test_answers_are_idempotent_and_ordered():
    browser = ListenerClient(create_open_drt_study())
    first, second, _, fourth = browser.reach_trials()["trials"]
    browser.submit_answer(first)
    state = browser.submit_answer(second, "1").json()
    assert browser.submit_answer(second, "0", fetch=False).json() == state
    assert Listener.objects.get().trials.get(position=2).response == "1"
    assert browser.submit_answer(fourth).json()["code"] == "out_of_turn"


@pytest.mark.parametrize(
    "make", [lambda: create_open_drt_study(codecs=["pcmu"]), create_open_xab_study]
)
def test_sound_size_is_independent_of_condition_and_role(make):
    study = make()
    study.conditions.exclude(codec="pcmu").delete()
    browser = ListenerClient(study)
    browser.reach_trials()
    stored, served = defaultdict(set), defaultdict(set)
    for trial in Listener.objects.get().trials.exclude(role__in=["volume", "origin"]):
        # All the words are equally long. Sentences are compared within their trial.
        among = None if study.is_drt else trial.position
        for number, sound in enumerate(trial.sounds):
            flac = browser.send_request("get", "sound", None, trial.position, number).getvalue()
            original = storage.read_file(sound.key)
            assert decode_audio(flac).samples.tolist() == decode_audio(original).samples.tolist()
            stored[among].add(len(original))
            served[among].add(len(flac))
    assert max(map(len, stored.values())) > 1
    assert max(map(len, served.values())) == 1


def test_starts_from_one_address_are_counted_across_processes(settings):
    settings.THROTTLE_FACTOR = 2 / 600
    study = create_open_drt_study()
    statuses = []
    for address in ["198.51.100.7"] * 5 + ["203.0.113.9"]:
        cache.clear()  # simulates a different process
        statuses.append(
            ListenerClient(study, Client(REMOTE_ADDR=address)).start_session().status_code
        )
    # Five starts are too many even if the hour ends among them.
    assert statuses[0] == statuses[-1] == 201 and 429 in statuses


@pytest.mark.parametrize(
    "make", [lambda: create_open_drt_study(codecs=["pcmu"]), create_open_xab_study]
)
def test_responses_do_not_leak_answer_condition_or_role(make):
    study = make()
    browser = ListenerClient(study)
    state, shapes = browser.reach_trials(), set()
    disclosed = browser.send_request("get", "listen").text
    while state["stage"] == "trials":
        trial = state["trials"][0]
        disclosed += str(state) + str(browser.client.get(trial["sounds"][0]).headers)
        if trial["section"] == "test":
            shapes.add((*trial, len(trial["sounds"]), trial["replay"], trial["highlight"]))
        state = browser.submit_answer(trial, highlights=[[0, 1]]).json()
    assert len(shapes) == 1
    for secret in (
        "pcmu",
        "wideband",
        "validation",
        "attention",
        ".wav",
        ".flac",
        "system_",
        "Scotland",
    ):
        assert secret.lower() not in disclosed.lower()
    assert state["code"]
    assert "exclu" not in str(state)


def test_only_test_trials_use_the_assigned_condition():
    study = create_open_drt_study(pairs=12, codecs=["pcmu"], practice_items=16, validation_items=20)
    first, second = admit_listener(study), admit_listener(study)
    assert first.block == second.block
    assert {first.condition.name, second.condition.name} == {"Wideband", "pcmu"}
    listener = first if first.condition.name == "pcmu" else second
    trials = list(listener.trials.exclude(role="volume"))
    assert Counter((trial.role, str(trial.stimulus.condition)) for trial in trials) == {
        ("practice", "None"): 16,
        ("validation", "None"): 20,
        ("test", "pcmu"): 12,
    }
    assert len({trial.item.recording_id for trial in trials}) == 48
    assert sum(trial.flipped for trial in trials if trial.role == "test") == 6
    orders = [list(one.trials.values_list("item", "role")) for one in (first, second)]
    assert orders[0] != orders[1]
    assert Counter(orders[0]) == Counter(orders[1])


def test_xab_sides_are_balanced_within_and_between_listeners():
    study = create_open_xab_study()
    sides = [
        dict(admit_listener(study).trials.filter(role="test").values_list("comparison", "flipped"))
        for _ in range(2)
    ]
    assert sum(sides[0].values()) == 2
    assert sides[0] == {row: not flipped for row, flipped in sides[1].items()}
    for check in Listener.objects.first().trials.filter(role="attention"):
        assert check.sounds[1 + int(check.expected)] == check.stimulus


def test_disabled_xab_options_omit_text_and_screening_trials():
    browser = ListenerClient(create_open_xab_study(show_text=False, highlight=False, screen=False))
    state = browser.reach_trials()
    assert state["total"] == 5
    while state["trials"]:
        assert state["trials"][0]["text"] == ""
        state = browser.submit_answer(state["trials"][0]).json()
    assert screening.get_included_listeners(Listener.objects.get().study).count() == 1


def test_slots_fill_evenly_and_release_idle_and_excluded_listeners():
    study = create_open_drt_study(codecs=["pcmu"], capacity=2)
    listeners = [admit_listener(study) for _ in range(8)]
    assert len({(one.condition, one.block) for one in listeners}) == 8
    listeners += [admit_listener(study) for _ in range(8)]
    with pytest.raises(InputError, match="Every place"):
        admit_listener(study)

    dropped, careless = listeners[:2]
    Listener.objects.filter(pk=dropped.pk).update(last_seen=timezone.now() - timedelta(hours=2))
    while careless.stage == "trials":
        careless = answer_next_trial(careless, make_failing_responder("validation"))
    reopened = {
        (one.condition, one.block) for one in (admit_listener(study), admit_listener(study))
    }
    assert reopened == {(one.condition, one.block) for one in (dropped, careless)}
    assert sessions.get_refusal_code(study, preview=False) == "full"
    assert answer_next_trial(dropped).trials.exclude(answered=None).count() == 1


@pytest.mark.django_db(transaction=True)
def test_concurrent_admissions_do_not_exceed_capacity():
    study = create_open_drt_study(capacity=1)
    waiting = [sessions.start_session(study, Referral())[0] for _ in range(8)]

    def submit_questionnaire(listener):
        with closing(connection), suppress(InputError):
            return sessions.answer_questionnaire(listener, ELIGIBLE_ANSWERS).block

    with ThreadPoolExecutor(8) as pool:
        assert Counter(pool.map(submit_questionnaire, waiting)) == {1: 1, 2: 1, 3: 1, 4: 1, None: 4}


def test_questionnaire_exclusion_stores_reason_and_assigns_no_slot():
    study = create_open_xab_study()
    unfit = {"first_language": "sv", "residence": "SE", "hearing_loss": True, "dyslexia": True}
    for question, answer in (unfit | {"headphones": False, "quiet": False}).items():
        listener = admit_listener(study, **{question: answer})
        assert (listener.stage, listener.reasons, listener.block) == ("stopped", [question], None)
    assert sessions.answer_questionnaire(listener, ELIGIBLE_ANSWERS).stage == "stopped"


def test_failed_hearing_screen_stops_session():
    study = create_open_drt_study(hearing_triplets=3, hearing_pass_mark=2)
    listener = complete_session(
        study, make_failing_responder("hearing"), Referral("prolific", "p1")
    )
    assert (listener.stage, listener.reasons) == ("stopped", ["hearing"])
    assert listener.code == study.screened_code
    assert listener.trials.exclude(answered=None).count() == 4
    answers = iter(
        [
            factories.answer_correctly,
            factories.answer_incorrectly,
            *[factories.answer_correctly] * 20,
        ]
    )
    assert complete_session(study, lambda trial: next(answers)(trial)).reasons == []


@pytest.mark.parametrize(("wrong", "reasons"), [(3, []), (4, ["validation"])])
def test_validation_accuracy_must_exceed_80_percent(wrong, reasons):
    answers = iter([factories.answer_incorrectly] * wrong + [factories.answer_correctly] * 20)
    listener = complete_session_in_bulk(
        create_open_drt_study(validation_items=20),
        lambda trial: (next(answers) if trial.role == "validation" else factories.answer_correctly)(
            trial
        ),
    )
    assert listener.reasons == reasons


def test_reapplying_rules_updates_exclusions_and_keeps_overrides():
    study = create_open_xab_study()
    inattentive, vague = (
        complete_session(study, make_failing_responder("attention")),
        complete_session(study, make_failing_responder("origin")),
    )
    assert (inattentive.reasons, vague.reasons) == (["attention"], ["origin"])
    screening.override_origin(vague, True)
    assert screening.reapply_rules(study) == 0
    assert list(screening.get_included_listeners(study)) == [vague]
    study.waived, study.countries = ["attention"], ["IE"]
    assert screening.reapply_rules(study) == 2
    assert [one.reasons for one in study.listeners.all()] == [["residence"]] * 2


def test_participant_has_one_session_resumable_by_submission_id():
    study = create_open_drt_study()
    entry = {"platform": "prolific", "participant": "abc123", "submission": "s1"}
    first = ListenerClient(study)
    first.submit_answer(first.reach_trials(**entry)["trials"][0])
    assert first.start_session().json()["done"] == 1
    for other in ({"submission": "s2"}, {}):
        refused = ListenerClient(study).start_session(
            platform="prolific", participant="abc123", **other
        )
        assert (refused.status_code, refused.json()["code"]) == (409, "already_taken")
    assert ListenerClient(study).start_session(**entry).json()["done"] == 1
    assert study.listeners.count() == 1


def test_completion_code_is_shared_on_prolific_and_unique_on_mturk():
    study = create_open_xab_study(1, screen=False)
    codes = [
        complete_session(study, referral=Referral(p, n)).code
        for p in ("prolific", "mturk")
        for n in "12"
    ]
    assert codes[:2] == [study.completion_code] * 2
    assert len(set(codes)) == 3


def test_page_parses_platform_ids_and_ignores_placeholders(client):
    url = reverse(
        "listening:listen", args=[create_open_xab_study(1, needs_participant_id=True).link]
    )
    entry = client.get(url, {"workerId": "W1", "assignmentId": "A1"}).context["setup"]["entry"]
    assert entry.items() > {"platform": "mturk", "participant": "W1", "submission": "A1"}.items()
    assert (
        "from Prolific or MTurk" in client.get(url, {"PROLIFIC_PID": "{{%X%}}"}).context["refusal"]
    )


def test_sounds_require_consent_and_slot_in_open_study():
    study = create_open_drt_study()
    listening, stranger = ListenerClient(study), ListenerClient(study)
    trial = listening.reach_trials()["trials"][0]
    assert stranger.client.get(trial["sounds"][0]).status_code == 403
    assert stranger.send_request("post", "start", {"consent": False}).status_code == 400
    stranger.start_session()
    assert stranger.client.get(trial["sounds"][0]).status_code == 404
    lifecycle.close_study(study)
    assert (
        stranger.send_request("put", "questionnaire", ELIGIBLE_ANSWERS).json()["stage"] == "stopped"
    )
    assert ListenerClient(study).start_session().json()["code"] == "closed"
    assert listening.submit_answer(trial).status_code == 200


def test_cookie_needs_the_csrf_token_and_a_bearer_token_does_not():
    study = create_open_xab_study(1)
    browser = ListenerClient(study, Client(enforce_csrf_checks=True))
    token = browser.start_session().json()["token"]
    assert token not in study.listeners.get().token_hash
    assert browser.send_request("put", "questionnaire", ELIGIBLE_ANSWERS).status_code == 403
    client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {token}"})
    assert (
        ListenerClient(study, client)
        .send_request("put", "questionnaire", ELIGIBLE_ANSWERS)
        .status_code
        == 200
    )


def test_preview_requires_maintainer_and_is_omitted_from_results(as_maintainer, as_reviewer):
    study = create_open_drt_study(codecs=["pcmu"])
    lifecycle.close_study(study)
    assert ListenerClient(study, as_reviewer, study.preview_link).start_session().status_code == 404
    pcmu = study.conditions.get(name="pcmu")
    ListenerClient(study, as_maintainer, study.preview_link).reach_trials(condition=pcmu.pk)
    listener = study.listeners.get()
    while listener.stage == "trials":
        listener = answer_next_trial(listener)
    assert (listener.condition, listener.excluded) == (pcmu, False)
    assert not screening.get_included_listeners(study).exists()


def test_listener_under_18_is_screened_out():
    study = create_open_drt_study()
    child, adult = admit_listener(study, age=17), admit_listener(study, age=18)
    assert (child.stage, child.reasons, adult.stage) == ("stopped", ["age"], "trials")
