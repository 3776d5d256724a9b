"""Recompute reports that have a wrong figure or a server path, and rebuild archives with a path."""

import json
import uuid
from typing import Any

from django.apps.registry import Apps
from django.db import migrations

from collector.speech.model_names import get_public_name
from review.benchmark.names import get_report_name

URGENT_PRIORITY, BACKGROUND_PRIORITY = 0, 3
REFERENCE_ERROR = (
    "Every prediction equals its reference exactly, so the reference column was probably read. "
    "Upload the file again."
)


def enqueue_job(
    apps: Apps, kind: str, key: object, priority: int = BACKGROUND_PRIORITY, **fields: Any
) -> None:
    jobs = apps.get_model("jobs", "Job").objects
    jobs.filter(kind=kind, key=str(key)).delete()
    jobs.create(kind=kind, key=str(key), priority=priority, **fields)


def refuse_reference_uploads(apps: Apps, benchmark: Any) -> int:
    """Return the number of uploaded runs that were refused. Their predictions are kept."""
    predictions = apps.get_model("benchmark", "Prediction").objects
    runs = benchmark.runs.filter(is_supplied=True, wer=0)
    entries = benchmark.release.entries.filter(configuration="clean")
    references = set(entries.values_list("clip_id", "text")) if runs else set()
    refused_ids = [
        run.pk
        for run in runs
        if references <= set(predictions.filter(source=run.source).values_list("clip_id", "text"))
    ]
    runs.filter(pk__in=refused_ids).update(state="refused", error=REFERENCE_ERROR)
    return len(refused_ids)


def correct_reports(apps: Apps, schema_editor: object) -> None:
    reports = apps.get_model("benchmark", "Report").objects
    for benchmark in apps.get_model("benchmark", "Benchmark").objects.all():
        report = reports.filter(benchmark=benchmark).first()
        results = json.loads(report.results_json) if report else {"models": {}}
        report_names = {
            run.name if run.is_supplied else get_report_name(run.name)
            for run in benchmark.runs.all()
        }
        if (
            refuse_reference_uploads(apps, benchmark)
            or benchmark.release.entries.exclude(split="test").exists()
            or not results["models"].keys() <= report_names  # a removed model, or a path
        ):
            reports.filter(benchmark=benchmark).delete()
            benchmark.runs.update(wer=None)
            benchmark.runs.filter(state="waiting").update(last_entry=0, clips_done=0)
            benchmark.state, benchmark.error = "running", ""
            benchmark.save(update_fields=["state", "error"])
            enqueue_job(apps, "benchmark", benchmark.pk)
        elif report:
            results["dataset"]["split"] = "test"
            report.clip_count = results["dataset"]["sets"]["clean"]["all"]["clips"]
            report.results_json = json.dumps(results, ensure_ascii=False, indent=1) + "\n"
            report.save()


def remove_panel_paths(apps: Apps, schema_editor: object) -> None:
    for release in apps.get_model("releases", "Release").objects.defer("changes"):
        panel = release.about.get("panel", [])
        if all(get_public_name(name) == name for name in panel):
            continue
        release.about["panel"] = sorted(set(map(get_public_name, panel)))
        release.save(update_fields=["about"])
        for build in release.builds.filter(state="done"):
            payload = {"names": [f"releases/{build.pk}/"]}
            enqueue_job(apps, "erase", uuid.uuid4().hex, URGENT_PRIORITY, payload=payload)
            build.delete()
            replacement = release.builds.create(format=build.format, masters=build.masters)
            enqueue_job(apps, "release_build", replacement.pk)


class Migration(migrations.Migration):
    dependencies = [("benchmark", "0002_split_and_clip_count"), ("jobs", "0001_initial")]

    operations = [
        migrations.RunPython(correct_reports, migrations.RunPython.noop),
        migrations.RunPython(remove_panel_paths, migrations.RunPython.noop),
    ]
