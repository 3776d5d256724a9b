"""Review sessions with multiple tabs, account changes and retried requests."""

from prompts.models import PromptReport
from review.desk import second_opinions, statistics


def test_each_tab_has_its_own_claims(desk, other_desk, make_clip):
    first, second = make_clip(), make_clip()
    assert desk.claim_ids(1, session="a") == [str(first.pk)]
    assert desk.claim_ids(1, session="b") == [str(second.pk)]
    desk.post(f"clips/{first.pk}/open", session="b")
    desk.post("claims/release", session="b", holding=[str(first.pk), str(second.pk)])
    assert desk.post_claims(count=0, session="a", holding=[str(first.pk)])["lost"] == []
    assert other_desk.claim_ids() == [str(second.pk)]


def test_a_request_of_another_reviewer_is_refused(desk, other_desk, make_clip):
    clip = make_clip()
    (payload,) = desk.take()
    response = other_desk.decide(payload, reviewer=desk.user.pk)
    assert (response.status_code, response.json()["code"]) == (403, "other_reviewer")
    assert not clip.decisions.exists()


def test_a_replayed_request_is_applied_once(desk, other_desk, campaign, make_clip, monkeypatch):
    monkeypatch.setattr(second_opinions, "SAMPLE_RATE", 1)
    make_clip()
    desk.decide(desk.take()[0])
    (payload,) = other_desk.take()
    other_desk.decide(payload, request_id="1")
    other_desk.undo(payload)
    assert other_desk.decide(payload, request_id="1").status_code == 204
    assert statistics.compute_agreement(campaign) is None
    for _ in range(2):
        other_desk.act(payload, "flag", text="A typo.", request_id="2")
    assert PromptReport.objects.count() == 1
