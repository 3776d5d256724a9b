import pytest

from collector.corpus.decisions import StaleDecision, append_decision, reopen_clip, undo_decision
from collector.corpus.models import Clip
from collector.corpus.rejections import clip_rejected_as_sensitive, filter_sensitive_rejections
from collector.errors import InputError

PROMPT = "We walked to the shop after dinner."


def test_decisions_are_appended_and_the_latest_applies(make_clip, reviewer):
    clip = make_clip()
    append_decision(clip, outcome="clean", reference="First  try.\n", reviewer=reviewer)
    append_decision(clip, outcome="raw", reference="Second try.", reviewer=reviewer)
    clip.refresh_from_db()
    assert (clip.state, clip.reference) == ("raw", "Second try.")
    assert [d.reference for d in clip.decisions.all()] == ["First try.", "Second try."]


def test_a_stale_decision_is_refused(make_clip, reviewer):
    clip = make_clip()
    append_decision(clip, outcome="clean", reference=PROMPT, reviewer=reviewer, seen_version=0)
    with pytest.raises(StaleDecision):
        append_decision(clip, outcome="rejected", reference="", reviewer=reviewer, seen_version=0)


def test_clean_or_raw_decision_requires_a_reference(make_clip, reviewer):
    with pytest.raises(InputError, match="needs a reference"):
        append_decision(make_clip(), outcome="clean", reference="  ", reviewer=reviewer)


def test_undo_restores_the_clip_and_keeps_the_history(make_clip, reviewer):
    clip = make_clip(state="clean")
    undo_decision(reopen_clip(clip, reviewer=reviewer, reason="disputed"), reviewer=reviewer)
    clip.refresh_from_db()
    assert (clip.state, clip.reference, clip.decided_by) == ("clean", PROMPT, "import")
    assert [d.outcome for d in clip.decisions.all()] == ["clean", "review", "clean"]


@pytest.mark.parametrize(
    ("outcome", "reference", "earns"),
    [("clean", PROMPT, True), ("clean", "We walked to the store.", False), ("rejected", "", False)],
)
def test_points_are_computed_against_the_reference(make_clip, reviewer, outcome, reference, earns):
    clip = make_clip(heard=["We walked to the store."])
    append_decision(clip, outcome=outcome, reference=reference, reviewer=reviewer)
    clip.refresh_from_db()
    assert (clip.points > 0) == earns


def test_sensitive_rejection_sends_a_signal_and_so_does_restoring_one(make_clip, reviewer):
    clip, received = make_clip(state="clean"), []

    def record_signal(clip, **kwargs):
        received.append((clip.pk, clip.state))

    clip_rejected_as_sensitive.connect(record_signal)
    append_decision(clip, outcome="rejected", reference="", reason="wrong_text", reviewer=reviewer)
    assert received == []
    assert not filter_sensitive_rejections(Clip.objects.all()).exists()
    append_decision(clip, outcome="rejected", reference="", reason="abuse", reviewer=reviewer)
    accepted = append_decision(clip, outcome="clean", reference=PROMPT, reviewer=reviewer)
    assert not filter_sensitive_rejections(Clip.objects.all()).exists()
    undo_decision(accepted, reviewer=reviewer)
    assert received == [(clip.pk, "rejected")] * 2
    assert list(filter_sensitive_rejections(Clip.objects.all())) == [clip]
