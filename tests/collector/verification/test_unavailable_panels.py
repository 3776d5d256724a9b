"""Campaigns whose panel cannot load, or does not support their language."""

import pytest
from django.utils import timezone

from collector.corpus.models import Clip
from collector.jobs.claims import get_due_jobs
from collector.jobs.models import Job
from collector.jobs.running import run_next_job
from collector.speech import recognisers
from collector.verification.models import Panel
from collector.verification.submission import are_models_ready, submit_clip
from review.campaigns.readiness import build_checklist
from tests.support.desk import Desk

NORTHERN_SAMI = "se"


def run_due_jobs():
    while run_next_job():
        pass


def get_panel_check(campaign):
    return next(check for check in build_checklist(campaign) if check.title == "Panel")


@pytest.mark.heavy
@pytest.mark.parametrize("stranded", [False, True])
def test_clips_in_an_unsupported_language_go_to_reviewers(campaign, make_clip, reviewer, stranded):
    campaign.language = NORTHERN_SAMI
    campaign.save()
    clips = [make_clip(state="pending") for _ in range(2)]
    submit_clip(clips[0])
    submit_clip(clips[1], player_waits=False)
    if stranded:  # the rows that 0.1.0 left
        Panel.objects.create(campaign=campaign, fault="The panel of test cannot be loaded.")
        Job.objects.create(kind="seat", key=str(campaign.pk), priority=0)
        Job.objects.update(error="The recognisers of test are not ready.", due_at=timezone.now())
    run_due_jobs()

    # A result page waits while `points` is null.
    assert list(Clip.objects.values_list("state", "points")) == [("review", 0)] * 2
    assert len(Desk(reviewer, campaign).take()) == 2
    assert are_models_ready()
    assert not Job.objects.exists()
    check = get_panel_check(campaign)
    assert not check.passed
    assert "every clip goes to reviewers" in check.detail


def test_checklist_reports_an_unsupported_language_before_opening(campaign):
    campaign.is_open = False
    assert get_panel_check(campaign).passed
    campaign.language = NORTHERN_SAMI
    check = get_panel_check(campaign)
    assert not check.passed
    assert "every clip goes to reviewers" in check.detail


def test_one_job_postpones_the_backlog_of_an_unloadable_panel(campaign, make_clip, tmp_path):
    campaign.recognisers = [str(tmp_path)]
    campaign.save()
    for _ in range(12):
        submit_clip(make_clip(state="pending"))
    other = Job.objects.create(
        kind="score", key="0" * 32, priority=1, payload={"campaign": campaign.pk + 1}
    )

    run_next_job()
    assert list(get_due_jobs().filter(kind="score")) == [other]
    assert Job.objects.filter(kind="score", state="waiting", attempts=0).count() == 13


def test_a_job_does_not_wait_for_a_model_that_another_thread_is_loading(campaign, make_clip):
    Panel.objects.create(campaign=campaign, recognisers=["slow/model"], ready=True)
    submit_clip(make_clip(state="pending"))
    with recognisers._locks["slow/model"]:
        run_next_job()
    assert list(Job.objects.values_list("state", "attempts")) == [("waiting", 0)]
