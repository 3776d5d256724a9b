import pytest

from collector.corpus.withdrawal import withdraw_contributor
from prompts.models import PromptReport
from tests.support.corpus import PROMPTS
from tests.support.desk import give_verdict


@pytest.fixture
def clip(make_clip):
    return make_clip(heard=["We walk to the shop after dinner", "WE WALKED TO SHOP AFTER DINNER"])


@pytest.fixture
def payload(desk, clip):
    return desk.take()[0]


def get_state(clip):
    clip.refresh_from_db()
    return clip.state, clip.reference


@pytest.mark.parametrize(
    ("outcome", "reason"), [("clean", ""), ("raw", "restart"), ("rejected", "personal_information")]
)
def test_decision_stores_reviewer_and_reason(desk, clip, payload, outcome, reason):
    desk.decide(payload, outcome, reason=reason, reference=" We  walk\nhome. ", seconds=4.5)
    decision = clip.decisions.get()
    assert get_state(clip) == (outcome, "We walk home.")
    assert (decision.reviewer, decision.reason, decision.seconds) == (desk.user, reason, 4.5)
    assert desk.take() == []


def test_accept_requires_playback_and_reject_does_not(desk, clip, payload):
    assert desk.decide(payload, heard=False).json()["code"] == "not_heard"
    assert desk.decide(payload, "raw", reason="unclear", heard=False).json()["code"] == "not_heard"
    desk.decide(payload, "rejected", reason="no_speech", heard=False, reference="")
    assert get_state(clip) == ("rejected", "")


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"outcome": "review"}, "invalid"),
        ({"outcome": "raw"}, "reason"),
        ({"outcome": "raw", "reason": "abuse"}, "reason"),
        ({"reason": "restart"}, "reason"),
        ({"reference": " … "}, "no_reference"),
        ({"reference": "a" * 2001}, "invalid"),
        ({"reference": "a\0"}, "invalid"),
        ({"version": 10**30}, "invalid"),
    ],
)
def test_invalid_answer_is_rejected(desk, clip, payload, changes, code):
    reply = desk.decide(payload, **changes)
    assert (reply.status_code, reply.json()["code"]) == (400, code)
    assert get_state(clip) == ("review", "")


def test_stale_decision_is_refused_until_the_clip_is_reloaded(desk, other_desk, clip, payload):
    theirs = other_desk.open(clip)
    assert theirs["remarks"] == ["reviewer also has this clip at the desk."]
    other_desk.decide(theirs, "raw", reason="restart", reference="Theirs")
    reply = desk.decide(payload, reference="Mine")
    assert (reply.status_code, reply.json()["code"], get_state(clip)) == (
        409,
        "stale",
        ("raw", "Theirs"),
    )
    again = desk.open(clip)
    assert again["remarks"] == ["other_desk found it raw (restart): “Theirs”"]
    desk.decide(again, reference="Mine")
    assert get_state(clip) == ("clean", "Mine")


def test_undo_appends_once_and_reclaims_the_clip(desk, other_desk, clip, payload):
    desk.decide(payload, reference="Wrong")
    again = desk.undo(payload).json()
    assert desk.undo(payload).json() == again
    assert get_state(clip) == ("review", "")
    assert other_desk.take() == []
    desk.decide(again, reference="Wrong")
    assert [d.outcome for d in clip.decisions.all()] == ["clean", "review", "clean"]


def test_undo_of_another_reviewers_decision_is_refused(desk, other_desk, clip, payload):
    desk.decide(payload)
    assert other_desk.undo(payload).status_code == 409
    other_desk.decide(other_desk.open(clip), reference="Later")
    assert desk.undo(payload).status_code == 409
    assert get_state(clip) == ("clean", "Later")


def test_a_prompt_can_be_flagged_and_its_clip_still_decided(desk, clip, payload):
    desk.act(payload, "flag", text="A typo in the last word")
    desk.decide(payload)
    report = PromptReport.objects.get(prompt=clip.prompt)
    assert (report.source, report.reason) == ("reviewer", "A typo in the last word")
    assert get_state(clip) == ("clean", PROMPTS[0])


def test_note_is_visible_to_next_reviewer(desk, other_desk, payload):
    desk.act(payload, "note", text="Is that a dialect word?")
    desk.act(payload, "skip")
    assert other_desk.take()[0]["remarks"] == ["Note by reviewer: Is that a dialect word?"]


def test_actions_on_a_withdrawn_clip_are_refused(desk, clip, payload):
    desk.act(payload, "note", text="A note")
    withdraw_contributor(clip.contributor)
    replies = [desk.decide(payload), desk.undo(payload), desk.act(payload, "check", reference="a")]
    replies += [
        desk.act(payload, act, text="a") for act in ("skip", "unskip", "note", "flag", "open")
    ]
    assert {(r.status_code, r.json()["code"]) for r in replies} == {(410, "withdrawn")}


def test_the_texts_are_aligned_under_the_prompt(payload):
    differences = [
        [(n // 2, cell["text"]) for n, cell in enumerate(row["cells"]) if cell["differs"]]
        for row in payload["rows"]
    ]
    assert differences == [[], [(1, "walk")], [(3, "")]]
    assert payload["rows"][2]["text"] == "we walked to shop after dinner"


def test_payload_has_the_suggestion_and_doubtful_spans(desk, clip):
    restart = {"code": "restart", "detail": "A restart?", "start": 0.0, "end": 0.1}
    doubts = {"after": 0.8, "dinner.": 0.9}
    give_verdict(clip, suggestion="We walk at 7.", doubts=doubts, reasons=[restart])
    (payload,) = desk.take()
    assert payload["suggestion"] == "We walk at 7."
    assert payload["warnings"] == ["Write “7.” in words, as it was said."]
    first, second = payload["doubts"]
    assert first["start"] == 0
    assert (
        second["start"]
        < payload["words"][-2]["start"]
        < payload["words"][-1]["end"]
        <= second["end"]
    )


def test_earlier_corrections_of_prompt_are_sorted_by_frequency(desk, make_clip):
    for reference in ("We ran.", "We went.", "We went.", PROMPTS[0]):
        desk.decide(desk.open(make_clip()), reference=reference)
    desk.decide(desk.open(make_clip()), "rejected", reason="abuse", reference="Rude.")
    desk.decide(desk.open(make_clip(PROMPTS[1])), reference="Another prompt.")
    make_clip()
    assert [(row["title"], row["text"]) for row in desk.take()[0]["rows"][1:]] == [
        ("Earlier correction ×2", "We went."),
        ("Earlier correction ×1", "We ran."),
    ]
