"""Calibration jobs and commands. Only the last test runs real trials."""

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from collector.corpus.decisions import append_decision
from collector.jobs.models import Job
from collector.jobs.running import run_next_job
from collector.speech.decision import parameters
from collector.verification import calibration, panels
from collector.verification.models import Panel, Trial
from tests.support.corpus import PROMPTS, run_jobs

pytestmark = pytest.mark.heavy

# With this many misreadings, none accepted shows a bound of 2% and a tenth accepted breaks it.
MEASUREMENTS = {"correct": [3.0, 4.0], "dropped": [4.6] * 20 + [None] * 180}


@pytest.fixture(autouse=True)
def minimum_of_two_clips(monkeypatch):
    monkeypatch.setattr(parameters, "MIN_CALIBRATION_CLIPS", 2)


@pytest.fixture
def trials(monkeypatch):
    references = []
    monkeypatch.setattr(
        calibration, "run_trial", lambda *a, **k: references.append(a[2]) or MEASUREMENTS
    )
    return references


def run_calibration_job():
    Job.objects.update(due_at=timezone.now())
    run_jobs("calibrate")
    return Panel.objects.get()


def test_new_panel_uses_the_default_until_enough_clips_are_reviewed(campaign, make_clip, trials):
    assert "default threshold applies" in panels.activate_panel(campaign).notice
    make_clip(state="clean")
    append_decision(make_clip(), outcome="clean", reference=PROMPTS[0], source="panel")
    panel = run_calibration_job()
    assert (panel.rule, panel.threshold, trials) == ("evidence", 2, [])
    make_clip(state="clean")
    panel = run_calibration_job()
    assert panel.threshold == 4
    assert "Calibrated on 2 reviewed clips" in panel.notice
    assert not run_next_job()
    make_clip(state="clean")
    assert "Calibrated on 3 reviewed clips" in run_calibration_job().notice


def test_automatic_calibration_keeps_a_tightened_threshold(campaign, make_clip, trials):
    panels.activate_panel(campaign)
    panels.tighten_rule(campaign, "Too many were wrong.")
    for _ in range(2):
        make_clip(state="clean")
    assert run_calibration_job().threshold == 1
    assert not Job.objects.exists()


@pytest.mark.parametrize(("calibration", "expected"), [({}, 2), ({"curve": []}, None)])
def test_stored_panel_gets_the_default_unless_calibration_refused_it(
    campaign, calibration, expected
):
    Panel.objects.create(
        campaign=campaign, recognisers=campaign.recognisers, calibration=calibration
    )
    assert panels.activate_panel(campaign).threshold == expected


def test_trial_is_repeated_only_after_a_new_decision(campaign, make_clip, trials, reviewer):
    clips = [make_clip(state="clean") for _ in range(2)]
    call_command("calibrate", "test", dry_run=True)
    assert Panel.objects.get().threshold == 2
    append_decision(clips[0], outcome="clean", reference="Corrected.", reviewer=reviewer)
    call_command("calibrate", "test", bound=0.2)
    assert trials == [PROMPTS[0], PROMPTS[0], "Corrected."]
    assert Panel.objects.get().threshold > 3.1


def test_command_reports_the_clip_count_when_too_low(campaign):
    with pytest.raises(CommandError, match="there are 0"):
        call_command("calibrate", "test")


def test_two_real_clips_are_insufficient_for_the_error_bound(campaign, make_clip, capsys):
    for _ in range(2):
        make_clip(state="clean")
    call_command("calibrate", "test", bound=0.01)
    assert "The exact rule applies" in capsys.readouterr().out
    assert Trial.objects.first().measurements["correct"][0] is not None
