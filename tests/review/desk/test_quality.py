import pytest

from collector.corpus.models import Clip
from collector.verification.models import Panel
from review.desk import second_opinions, spot_checks, statistics
from review.desk.spot_checks import SpotCheckCounts
from tests.support.corpus import PROMPTS
from tests.support.desk import give_verdict


@pytest.fixture
def accepted(make_clip):
    return lambda lot=0.0, **fields: give_verdict(make_clip(), "accepted", lot=lot, **fields)


def test_sample_rate_drops_from_10_to_3_percent_after_enough_checks(desk, accepted, monkeypatch):
    monkeypatch.setattr(spot_checks, "INITIAL_CHECK_COUNT", 1)
    clips = [str(accepted(lot).pk) for lot in (0.05, 0.029, 0.031, 0.099, 0.101)]
    taken = desk.take()
    assert [payload["id"] for payload in taken] == clips[:4]
    desk.decide(taken[0])
    assert desk.claim_ids() == [clips[1]]


def test_spot_check_payload_is_blind(desk, accepted, make_clip):
    accepted(doubts={"shop": 0.2, "We": 0.1})
    differs = {"code": "differs", "detail": "Not the prompt.", "start": None, "end": None}
    give_verdict(make_clip(), doubts={"shop": 0.9}, reasons=[differs])
    unseen = dict.fromkeys(["id", "version", "audio", "page"])
    checked, ordinary = (payload | unseen for payload in desk.take())
    assert checked == ordinary
    assert [word["text"] for word in checked["words"] if word["doubtful"]] == ["shop"]


@pytest.mark.parametrize(
    ("answer", "wrong"),
    [
        ({}, 0),
        ({"reference": "we walked to the shop, after dinner"}, 0),
        ({"reference": "We walked to a shop after dinner."}, 1),
        ({"outcome": "raw", "reason": "restart"}, 1),
        ({"outcome": "rejected", "reason": "wrong_text"}, 1),
    ],
)
def test_spot_check_classifies_the_reference(desk, campaign, accepted, answer, wrong):
    accepted()
    (payload,) = desk.take()
    desk.decide(payload, **answer)
    assert spot_checks.count_spot_checks(campaign) == SpotCheckCounts(1, wrong)
    desk.undo(payload)
    assert spot_checks.count_spot_checks(campaign) == SpotCheckCounts(0, 0)
    assert desk.claim_ids() == [payload["id"]]


def test_a_clip_outside_the_sample_does_not_bias_the_estimate(desk, campaign, accepted):
    desk.decide(desk.open(accepted(lot=0.5)), reference="Something else.")
    assert spot_checks.count_spot_checks(campaign) == SpotCheckCounts(0, 0)


@pytest.mark.parametrize(
    ("checked", "wrong", "too_high"),
    [(0, 0, False), (2, 2, False), (150, 3, False), (150, 4, True), (2000, 25, False)],
)
def test_is_too_high_requires_lower_bound_above_one_percent(checked, wrong, too_high):
    assert SpotCheckCounts(checked, wrong).is_too_high == too_high


def test_high_error_rate_tightens_the_rule_once_with_a_notice(desk, campaign, accepted):
    panel = Panel.objects.create(campaign=campaign, threshold=4.0)
    for _ in range(7):
        accepted()
    thresholds = []
    while taken := desk.take(1):
        desk.decide(taken[0], reference="Something else.")
        panel.refresh_from_db()
        thresholds.append(panel.threshold)
    assert thresholds == [4, 4, 2, 2, 2, 2, 2]
    page = desk.client.get("/staff/").text
    assert "Spot checks found 7 of 7 accepted references wrong" in page
    assert "7 of 7 spot checks" in page


@pytest.fixture
def first(desk, make_clip, monkeypatch):
    """Return the desk payload of a corrected clip that was sampled for a second opinion."""
    monkeypatch.setattr(second_opinions, "SAMPLE_RATE", 1)
    make_clip()
    (payload,) = desk.take()
    desk.act(payload, "note", text="I heard “ran”.")
    desk.decide(payload, reference="We ran to the shop.")
    return payload


def test_second_opinion_is_blind_and_by_another_reviewer(desk, other_desk, first):
    assert desk.take() == []
    (second,) = other_desk.take()
    assert second | {"version": 0} == first


def test_agreement_keeps_the_decision(desk, other_desk, maintainer_desk, campaign, first):
    (second,) = other_desk.take()
    for _ in range(2):
        assert other_desk.decide(second, reference="we ran to the shop").status_code == 204
    assert Clip.objects.values_list("reference", "version").get() == ("We ran to the shop.", 1)
    assert statistics.compute_agreement(campaign).in_full.value == 1
    assert maintainer_desk.take() == maintainer_desk.take(queue="disagreements") == []
    assert maintainer_desk.decide(second).json()["code"] == "stale"


def test_disagreement_reopens_the_clip_for_a_maintainer(
    desk, other_desk, maintainer_desk, campaign, first
):
    other_desk.decide(other_desk.take()[0])
    clip = Clip.objects.get()
    assert clip.state == "review"
    found = statistics.compute_agreement(campaign)
    assert (found.in_full.value, found.on_outcome.value) == (0, 1)
    assert desk.take() == other_desk.take() == maintainer_desk.take() == []
    assert desk.post("claims", campaign=campaign.slug, queue="disagreements").status_code == 403
    assert "Reviewers disagree on 1 clip." in maintainer_desk.client.get("/staff/").text

    (payload,) = maintainer_desk.take(queue="disagreements")
    assert [row["text"] for row in payload["rows"][1:]] == ["We ran to the shop.", PROMPTS[0]]
    assert desk.decide(desk.open(clip)).json()["code"] == "disputed"
    maintainer_desk.decide(payload, reference="We ran home.")
    assert Clip.objects.values_list("state", "reference").get() == ("clean", "We ran home.")
    assert maintainer_desk.take(queue="disagreements") == []
    maintainer_desk.undo(payload)
    assert maintainer_desk.claim_ids(queue="disagreements") == [payload["id"]]


@pytest.mark.parametrize("reference", ["We ran to the shop.", "Something else."])
def test_a_second_opinion_can_be_undone(other_desk, campaign, first, reference):
    (second,) = other_desk.take()
    other_desk.decide(second, reference=reference)
    again = other_desk.undo(second).json()
    assert again["suggestion"] == PROMPTS[0]
    assert Clip.objects.values_list("state", "reference").get() == ("clean", "We ran to the shop.")
    assert statistics.compute_agreement(campaign) is None
    other_desk.decide(again, reference="We ran to the shop.")
    assert statistics.compute_agreement(campaign).pairs == 1


def test_an_undone_decision_needs_no_second_opinion(desk, campaign, first):
    assert second_opinions.filter_pending(campaign).count() == 1
    desk.undo(first)
    assert second_opinions.filter_pending(campaign).count() == 0
