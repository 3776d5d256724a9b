"""Effects of spot checks, and of reverting them, on the acceptance rule and accepted clips."""

from importlib import import_module
from unittest.mock import MagicMock

import pytest
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from collector.corpus.models import Clip
from collector.speech.decision.results import VerificationResult
from collector.verification import clip_jobs
from collector.verification.models import Panel
from collector.verification.submission import submit_clip
from prompts.models import Campaign
from review.desk import search, second_opinions, statistics
from review.desk.models import BulkRejection
from tests.support.corpus import PROMPTS, run_jobs
from tests.support.desk import give_verdict


@pytest.fixture(autouse=True)
def panel(campaign):
    return Panel.objects.create(campaign=campaign, threshold=4.0, notice="Calibrated.")


@pytest.fixture
def accept_clip(make_clip):
    def accept(margin, lot=0.9, heard=()):
        return give_verdict(make_clip(heard=heard), "accepted", margin=margin, threshold=4, lot=lot)

    return accept


@pytest.fixture
def fail_checks(desk, accept_clip):
    def fail(count=3, margin=1):
        opened = [desk.open(accept_clip(margin, lot=0)) for _ in range(count)]
        for clip in opened:
            assert desk.decide(clip, reference="Something else.").status_code == 204
        return opened

    return fail


def get_states(*clips):
    return [Clip.objects.get(pk=clip.pk).state for clip in clips]


def get_rule():
    panel = Panel.objects.get()
    return panel.rule, panel.threshold


def test_clips_that_the_tighter_rule_would_not_accept_go_to_review(desk, accept_clip, fail_checks):
    exact = accept_clip(2, heard=[PROMPTS[0].upper()])
    inexact = accept_clip(1, heard=[PROMPTS[0], "We walk home."])
    doubtful, confirmed = accept_clip(2.1), accept_clip(3)
    desk.decide(desk.open(confirmed))
    fail_checks()
    assert get_states(exact, inexact, doubtful, confirmed) == ["clean", "clean", "review", "clean"]
    assert desk.claim_ids() == [str(doubtful.pk)]
    assert "tightened" in desk.client.get(f"/staff/clips/{doubtful.pk}/").text
    fail_checks()
    assert get_rule() == ("exact", 2)
    assert get_states(exact, inexact, doubtful, confirmed) == ["clean", "review", "review", "clean"]


@pytest.mark.parametrize("method", ["undo", "overrule"])
def test_a_reverted_check_reverts_the_tightening(
    desk, maintainer_desk, accept_clip, fail_checks, method
):
    untouched, decided = accept_clip(3), accept_clip(3)
    last = fail_checks()[-1]
    desk.decide(desk.open(decided), "raw", reason="unclear")
    assert get_rule() == ("evidence", 2)
    if method == "undo":
        desk.undo(last)
    else:
        maintainer_desk.decide(
            maintainer_desk.open(Clip.objects.get(pk=last["id"])), reference=PROMPTS[0]
        )
    assert get_rule() == ("evidence", 4)
    assert Panel.objects.values_list("tightened", "notice").get() == (False, "Calibrated.")
    assert get_states(untouched, decided) == ["clean", "raw"]


def test_reverting_the_second_tightening_keeps_the_first(desk, accept_clip, fail_checks):
    inexact, doubtful = accept_clip(1, heard=["We walk home."]), accept_clip(3)
    fail_checks()
    desk.undo(fail_checks()[-1])
    assert get_rule() == ("evidence", 2)
    assert get_states(inexact, doubtful) == ["clean", "review"]


def test_the_banner_and_the_card_give_the_same_counts(desk, fail_checks):
    desk.undo(fail_checks(5)[0])
    assert get_rule() == ("evidence", 2)
    page = desk.client.get("/staff/").text
    assert "Spot checks found 4 of 4 accepted references wrong" in page
    assert "4 of 4 spot checks" in page


def test_recalibrated_threshold_persists_after_undo(desk, fail_checks):
    last = fail_checks()[-1]
    Panel.objects.update(threshold=3, tightened=False, threshold_set_at=timezone.now())
    desk.undo(last)
    assert get_rule() == ("evidence", 3)


def test_an_undo_does_not_restore_an_acceptance_under_the_looser_rule(
    desk, maintainer_desk, accept_clip, fail_checks
):
    single, in_bulk = accept_clip(3), accept_clip(3)
    opened = desk.open(single)
    desk.decide(opened)
    maintainer_desk.client.post(f"/staff/contributors/{in_bulk.contributor_id}/reject/")
    fail_checks()
    desk.undo(opened)
    maintainer_desk.client.post(f"/staff/rejections/{BulkRejection.objects.get().pk}/undo/")
    assert get_states(single, in_bulk) == ["review", "review"]


def test_clip_reopened_while_claimed_can_be_decided_and_undone(desk, accept_clip, fail_checks):
    clip = accept_clip(3)
    opened = desk.open(clip)
    fail_checks()
    for _ in range(2):
        assert desk.decide(opened, "raw", reason="unclear").status_code == 204
    assert desk.undo(opened).status_code == 200
    assert [each.outcome for each in clip.decisions.all()] == ["clean", "review", "raw", "review"]


def test_counts_exclude_undone_decisions_and_include_second_opinions(
    desk, other_desk, campaign, make_clip, monkeypatch
):
    monkeypatch.setattr(second_opinions, "SAMPLE_RATE", 1)
    make_clip()
    (first,) = desk.take()
    desk.decide(first, seconds=100)
    desk.decide(desk.undo(first).json(), seconds=4)
    (second,) = other_desk.take()
    other_desk.decide(second, reference="Other words.", seconds=6)
    assert sorted(statistics.compute_throughput(campaign).reviewers) == [
        ("other_desk", 1, 6),
        ("reviewer", 1, 4),
    ]
    assert search.search_clips(campaign, reviewer=other_desk.user).count() == 1
    other_desk.undo(second)
    assert search.search_clips(campaign, reviewer=other_desk.user).count() == 0
    assert statistics.compute_throughput(campaign).reviewers == [("reviewer", 1, 4)]


@pytest.mark.parametrize(
    ("rule", "expected"), [("evidence", ["review", "clean"]), ("exact", ["clean", "review"])]
)
def test_the_migration_reopens_clips_of_an_already_tightened_panel(accept_clip, rule, expected):
    clips = accept_clip(3, heard=[PROMPTS[0]]), accept_clip(1, heard=["We walk home."])
    Panel.objects.update(threshold=2, tightened=True)
    Campaign.objects.update(rule=rule)
    name = "0003_reopen_loosely_accepted_clips"
    apps = MigrationLoader(None).project_state().apps
    import_module(f"review.desk.migrations.{name}").reopen_clips(apps, None)
    assert get_states(*clips) == expected


def test_a_verdict_in_progress_during_a_tightening_is_rechecked(
    make_clip, fail_checks, monkeypatch
):
    def verify_during_tightening(*args, **kwargs):
        fail_checks()
        return VerificationResult(
            "accepted", {"a": PROMPTS[0]}, "", (), (), 3, 0, True, "evidence", 4
        )

    Panel.objects.update(ready=True, recognisers=["a"])
    monkeypatch.setattr(clip_jobs, "load_members", lambda *args, **kwargs: [MagicMock(revision="")])
    monkeypatch.setattr(clip_jobs.panel_run, "verify_clip", verify_during_tightening)
    clip = make_clip(state="pending")
    submit_clip(clip, player_waits=False)
    run_jobs("verify")
    assert [decision.outcome for decision in clip.decisions.all()] == ["clean", "review"]
