from typing import Any

from django.db import migrations


def set_kinds(apps: Any, schema_editor: Any) -> None:
    campaigns = apps.get_model("prompts", "Campaign").objects
    campaigns.filter(default_kind="challenge").update(default_kind="read")
    campaigns.filter(default_kind="words").update(default_kind="word")
    prompts = apps.get_model("prompts", "Prompt").objects
    prompts.filter(tier__campaign__default_kind="word").update(kind="word")


class Migration(migrations.Migration):
    dependencies = [("prompts", "0006_prompt_kinds")]
    operations = [migrations.RunPython(set_kinds)]
