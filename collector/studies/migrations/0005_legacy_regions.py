from typing import Any

from django.db import migrations, models


def mark_legacy_regions(apps: Any, schema_editor: Any) -> None:
    recordings = apps.get_model("listening", "Recording").objects.exclude(clip=None)
    recordings.exclude(region="").update(has_legacy_region=True)


class Migration(migrations.Migration):
    dependencies = [("listening", "0004_model_names")]

    operations = [
        migrations.AddField("Recording", "has_legacy_region", models.BooleanField(default=False)),
        migrations.RunPython(mark_legacy_regions, migrations.RunPython.noop),
    ]
