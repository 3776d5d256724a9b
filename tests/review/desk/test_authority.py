"""Decisions that only a maintainer can replace."""

import pytest

from collector.corpus.models import Clip
from review.desk import second_opinions, statistics
from review.team.invitations import set_role


def get_state(clip):
    return Clip.objects.values_list("state", flat=True).get(pk=clip.pk)


def assert_refused(response):
    assert response.status_code == 409
    assert response.json()["code"] == "maintainer_required"


def test_reviewer_cannot_override_maintainer(desk, maintainer_desk, make_clip):
    clip = make_clip()
    maintainer_desk.decide(maintainer_desk.open(clip), "raw", reason="unclear")
    opened = desk.open(clip)
    assert_refused(desk.decide(opened))
    assert "Only a maintainer" in " ".join(opened["remarks"])
    assert get_state(clip) == "raw"
    assert maintainer_desk.decide(maintainer_desk.open(clip)).status_code == 204


def test_authority_uses_role_at_decision_time(desk, other_desk, maintainer_desk, make_clip):
    by_maintainer, by_reviewer = make_clip(), make_clip()
    maintainer_desk.decide(maintainer_desk.open(by_maintainer))
    other_desk.decide(other_desk.open(by_reviewer))
    set_role(other_desk.user, "maintainer")
    set_role(maintainer_desk.user, "removed")
    assert_refused(desk.decide(desk.open(by_maintainer), reference="Other words."))
    assert desk.decide(desk.open(by_reviewer), reference="Other words.").status_code == 204


def test_undone_maintainer_decision_does_not_protect_clip(desk, maintainer_desk, make_clip):
    clip = make_clip()
    opened = maintainer_desk.open(clip)
    maintainer_desk.decide(opened)
    maintainer_desk.undo(opened)
    assert desk.decide(desk.open(clip)).status_code == 204


@pytest.mark.parametrize("reason", ["abuse", "personal_information"])
def test_sensitive_rejection_can_be_undone_but_not_overridden(desk, other_desk, make_clip, reason):
    clip = make_clip()
    opened = desk.open(clip)
    desk.decide(opened, "rejected", reason=reason)
    for reviewer in (desk, other_desk):
        assert_refused(reviewer.decide(reviewer.open(clip)))
    assert desk.undo(opened).status_code == 200
    assert get_state(clip) == "review"


def test_a_bulk_rejection_also_covers_clips_that_were_already_rejected(
    desk, maintainer_desk, make_clip
):
    rejected = make_clip(state="clean")
    other = make_clip(contributor=rejected.contributor)
    opened = desk.open(rejected)
    desk.decide(opened, "rejected", reason="wrong_text")
    maintainer_desk.client.post(f"/staff/contributors/{rejected.contributor_id}/reject/")
    assert_refused(desk.undo(opened))
    for clip in (rejected, other):
        assert_refused(desk.decide(desk.open(clip)))
        assert get_state(clip) == "rejected"


@pytest.mark.parametrize(
    ("author", "outcome", "reason"),
    [("maintainer_desk", "raw", "unclear"), ("desk", "rejected", "abuse")],
)
def test_a_second_opinion_does_not_reopen_a_protected_decision(
    request, other_desk, maintainer_desk, make_clip, monkeypatch, author, outcome, reason
):
    monkeypatch.setattr(second_opinions, "SAMPLE_RATE", 1)
    clip, first_reviewer = make_clip(), request.getfixturevalue(author)
    first_reviewer.decide(first_reviewer.take()[0], outcome, reason=reason)
    assert other_desk.decide(other_desk.take()[0]).status_code == 204
    assert get_state(clip) == outcome
    assert statistics.compute_agreement(clip.campaign).in_full.value == 0
    backlog = maintainer_desk.client.get("/staff/").context["backlog"]
    assert (backlog.undecided, backlog.disagreements) == (0, 1)
    assert maintainer_desk.claim_ids(queue="disagreements") == [str(clip.pk)]


def test_abuse_reported_by_second_opinion_is_escalated_to_maintainer(
    desk, other_desk, maintainer_desk, make_clip, monkeypatch
):
    monkeypatch.setattr(second_opinions, "SAMPLE_RATE", 1)
    clip = make_clip(state="review")
    (first,) = desk.take()
    desk.decide(first, "rejected", reason="wrong_text")
    other_desk.decide(other_desk.take()[0], "rejected", reason="abuse")
    assert desk.undo(first).status_code == 409
    assert get_state(clip) == "rejected"
    assert maintainer_desk.claim_ids(queue="disagreements") == [str(clip.pk)]


def test_a_decision_that_a_maintainer_confirmed_is_protected(
    desk, maintainer_desk, make_clip, monkeypatch
):
    monkeypatch.setattr(second_opinions, "SAMPLE_RATE", 1)
    clip = make_clip()
    (first,) = desk.take()
    desk.decide(first)
    maintainer_desk.decide(maintainer_desk.take()[0])
    assert_refused(desk.undo(first))
    assert_refused(desk.decide(desk.open(clip), reference="Other words."))
