from typing import Any

from django.db import migrations


def set_kinds(apps: Any, schema_editor: Any) -> None:
    clips = apps.get_model("corpus", "Clip").objects
    clips.filter(campaign__default_kind="word").update(kind="word")


class Migration(migrations.Migration):
    dependencies = [("corpus", "0010_prompt_kinds"), ("prompts", "0007_backfill_kinds")]
    operations = [migrations.RunPython(set_kinds)]
