from typing import Any

from django.db import migrations


def set_kinds(apps: Any, schema_editor: Any) -> None:
    turns = apps.get_model("game", "Turn").objects
    turns.filter(round__campaign__default_kind="word").update(kind="word")


class Migration(migrations.Migration):
    dependencies = [("game", "0004_prompt_kinds"), ("prompts", "0007_backfill_kinds")]
    operations = [migrations.RunPython(set_kinds)]
