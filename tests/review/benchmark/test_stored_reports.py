"""The data migration that corrects benchmark reports stored by 0.1.0."""

import json
from importlib import import_module

import pytest
from django.apps import apps

from review.benchmark import lifecycle
from review.benchmark.models import Benchmark, Report, Run
from review.benchmark.uploaded_predictions import read_predictions
from tests.review.releases.support import build_release, download_release, list_stored_builds
from tests.support.corpus import run_jobs

migration = import_module("review.benchmark.migrations.0003_correct_stored_reports")


def store_legacy_report(release, models=("fake/poor",), files=None):
    """Store a report as 0.1.0 did: over every split, with no split name and no clip count."""
    benchmark = lifecycle.start_benchmark(release, models, files or {}, "all")
    run_jobs("benchmark")
    results = Report.objects.get().results
    del results["dataset"]["split"]
    Report.objects.update(results_json=json.dumps(results), clip_count=0)
    Benchmark.objects.update(split="test", is_public=True)
    return f"/benchmarks/{benchmark.pk}/"


def test_correct_report_is_kept(make_release, decode_log, client):
    url = store_legacy_report(make_release())
    migration.correct_reports(apps, None)
    assert "28.6%" in client.get(url).text
    assert "test split: 3 clean clips" in client.get("/benchmarks/").text


def test_a_report_over_train_clips_is_recomputed_without_decoding(make_release, decode_log, client):
    url = store_legacy_report(make_release([""] * 5, shares={"train": 80, "test": 20}))
    migration.correct_reports(apps, None)
    assert "being worked out" in client.get(url).text
    run_jobs("benchmark")
    assert (Report.objects.get().clip_count, len(decode_log.calls)) == (1, 5)


@pytest.mark.parametrize("stale_name", ["fake/removed", "/srv/models/tuned"])
def test_a_report_with_a_removed_model_or_a_path_is_recomputed(
    make_release, decode_log, stale_name
):
    store_legacy_report(make_release())
    results_json = Report.objects.get().results_json
    Report.objects.update(results_json=results_json.replace("fake/poor", stale_name))
    migration.correct_reports(apps, None)
    assert not Report.objects.exists()
    run_jobs("benchmark")
    assert list(Report.objects.get().results["models"]) == ["fake/poor"]


def test_uploaded_references_are_excluded(make_release, decode_log):
    release = make_release()
    rows = "".join(f"{entry.clip_id},{entry.text}\n" for entry in release.entries.all())
    upload = read_predictions(f"id,text\n{rows}".encode(), "p.csv")
    store_legacy_report(release, ["fake/good"], {"ours": upload})
    migration.correct_reports(apps, None)
    lifecycle.retry_benchmark(Benchmark.objects.get())
    run_jobs("benchmark")
    assert list(Report.objects.get().results["models"]) == ["fake/good"]
    assert "Upload the file again" in Run.objects.get(name="ours").error


def test_an_archive_with_a_server_path_is_rebuilt(make_release, campaign, client):
    release = make_release()
    release.about["panel"] = ["/srv/models/tuned"]
    release.save()
    old_build = build_release(campaign)
    assert b"/srv/models" in download_release(client, old_build)

    migration.remove_panel_paths(apps, None)
    run_jobs("erase", "release_build")

    archive = download_release(client, release.builds.get())
    assert b"tuned" in archive
    assert b"/srv/models" not in archive
    assert not any(str(old_build.pk) in name for name in list_stored_builds())
