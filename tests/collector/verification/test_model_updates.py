"""Pinned model revisions: on the panel, on each verdict, and updated from the panel's page."""

import json
import shutil

import pytest
from django.core.management import call_command
from django.urls import reverse

from collector.jobs.models import Job
from collector.speech import recognisers
from collector.verification import panels
from collector.verification.models import Panel, Trial, Verdict
from collector.verification.submission import submit_clip
from tests.support.corpus import PROMPTS, run_jobs
from tests.support.model_hub import build_checkpoint, serve_model_hub
from tests.support.voice import synthesise_wav

pytestmark = pytest.mark.heavy

FIRST, SECOND = "owner/first", "owner/second"


@pytest.fixture
def hub(monkeypatch, tmp_path):
    synthesise_wav(PROMPTS[0])  # The voice is downloaded from the real hub.
    with serve_model_hub(monkeypatch, tmp_path) as hub:
        for seed, name in enumerate((FIRST, SECOND)):
            hub.push_commit(name, build_checkpoint(seed))
        yield hub


@pytest.fixture
def panel(hub, campaign):
    campaign.recognisers = [FIRST, SECOND]
    campaign.save()
    panels.activate_panel(campaign)
    Panel.objects.update(threshold=4, calibration={"bound": 0.01, "threshold": 4})
    Job.objects.all().delete()
    return Panel.objects.get()


@pytest.fixture
def update_models(as_maintainer, panel):
    def post_update():
        url = reverse("campaigns:panel", args=["test"])
        assert 'value="update_models"' in as_maintainer.get(url).text
        assert "Updating" in as_maintainer.post(url, {"action": "update_models"}, follow=True).text
        run_jobs("update_models")
        panel.refresh_from_db()
        return as_maintainer.get(url).text

    return post_update


def verify_clip(clip):
    submit_clip(clip)
    run_jobs("score", "verify")
    return Verdict.objects.get(clip=clip)


def test_a_verdict_records_and_shows_its_revisions(hub, panel, make_clip, as_maintainer):
    verdict = verify_clip(make_clip(state="pending"))
    assert (verdict.revisions, verdict.rule_version) == (hub.heads, 2)
    page = as_maintainer.get(reverse("desk:clip", args=[verdict.pk])).text
    assert "evidence rule, version 2" in page
    assert f"{FIRST} at {hub.heads[FIRST][:12]}" in page


def test_every_row_of_the_verify_command_has_the_revisions(hub, tmp_path):
    manifest, output = tmp_path / "manifest.tsv", tmp_path / "verdicts.jsonl"
    files = (synthesise_wav(PROMPTS[0]), manifest, "missing.wav")
    manifest.write_text("file\ttext\n" + "".join(f"{file}\t{PROMPTS[0]}\n" for file in files))
    call_command("verify", manifest, language="en", out=output, model=[FIRST, SECOND])
    rows = [json.loads(line) for line in output.read_text().splitlines()]
    assert [(row["revisions"], row["rule_version"]) for row in rows] == [(hub.heads, 2)] * 3


def test_a_worker_with_an_empty_cache_loads_the_pinned_revision(hub, panel, make_clip, tmp_path):
    pinned = dict(hub.heads)
    hub.push_commit(FIRST, build_checkpoint(2))
    recognisers.unload_recogniser(FIRST)
    for cache in ("models", "hub"):
        shutil.rmtree(tmp_path / cache)
    assert verify_clip(make_clip(state="pending")).revisions == pinned
    assert panels.activate_panel(panel.campaign).revisions == pinned


def test_a_panel_without_revisions_is_pinned_and_keeps_its_threshold(hub, panel):
    Panel.objects.update(revisions={})
    panel = panels.activate_panel(panel.campaign)
    assert (panel.revisions, panel.threshold) == (hub.heads, 4)


def test_new_weights_reset_the_threshold_and_the_trials(hub, panel, update_models, make_clip):
    earlier_verdict = verify_clip(make_clip(state="pending"))
    Trial.objects.create(clip=make_clip(state="clean"), clip_version=1, measurements={})
    scored_clip = make_clip(state="pending")
    submit_clip(scored_clip)
    run_jobs("score")
    stale_text = scored_clip.transcripts.get().text

    commit = hub.push_commit(FIRST, build_checkpoint(2))
    assert commit[:12] in update_models()
    assert (panel.revisions, panel.threshold, panel.calibration) == (hub.heads, 2, {"bound": 0.01})
    assert not Trial.objects.exists()
    assert Job.objects.filter(kind="calibrate").exists()

    run_jobs("verify")
    assert Verdict.objects.get(clip=scored_clip).revisions == hub.heads
    assert scored_clip.transcripts.get(panel_index=0).text != stale_text
    earlier_verdict.refresh_from_db()
    assert earlier_verdict.revisions[FIRST] != commit
    loaded_revisions = {entry.recogniser.revision for entry in recognisers._cache._entries}
    assert loaded_revisions == set(hub.heads.values())


def test_a_commit_with_the_same_weights_keeps_the_threshold(hub, panel, update_models):
    assert "up to date" in update_models()
    hub.push_commit(FIRST, build_checkpoint(0) | {"README.md": b"A new model card."})
    assert "weights are the same" in update_models()
    assert (panel.revisions, panel.threshold) == (hub.heads, 4)


@pytest.mark.parametrize("error_status", [None, 403, 503])
def test_a_failed_update_leaves_the_panel_working(hub, panel, update_models, error_status):
    pinned = dict(hub.heads)
    hub.push_commit(FIRST, build_checkpoint(2))
    hub.push_commit(SECOND, build_checkpoint(3) | {"model.safetensors": b"invalid"})
    hub.error_status = error_status
    assert "were not updated" in update_models()
    assert (panel.revisions, panel.threshold, panel.ready) == (pinned, 4, True)
