"""Recompute stored reports, which placed contributors by locality instead of published region."""

from typing import Any

from django.db import migrations

BACKGROUND_PRIORITY = 3


def enqueue_reports(apps: Any, schema_editor: Any) -> None:
    jobs = apps.get_model("jobs", "Job").objects
    for pk in apps.get_model("benchmark", "Report").objects.values_list("pk", flat=True):
        jobs.filter(kind="benchmark", key=str(pk)).delete()
        jobs.create(kind="benchmark", key=str(pk), priority=BACKGROUND_PRIORITY)


class Migration(migrations.Migration):
    dependencies = [
        ("benchmark", "0003_correct_stored_reports"),
        ("releases", "0002_published_regions"),
    ]

    operations = [migrations.RunPython(enqueue_reports, migrations.RunPython.noop)]
