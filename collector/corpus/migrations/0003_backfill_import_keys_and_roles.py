from itertools import batched
from typing import Any

from django.db import migrations

from collector.corpus.import_keys import compute_prompt_key


def backfill_roles(apps: Any, schema_editor: Any) -> None:
    """The role at the time was not recorded, so the reviewer's current role is used."""
    decisions = apps.get_model("corpus", "Decision").objects
    decisions.filter(reviewer__is_superuser=True).update(by_maintainer=True)


def backfill_import_keys(apps: Any, schema_editor: Any) -> None:
    """The file name was not recorded, so the key is made from the speaker and the prompt."""
    clip_model = apps.get_model("corpus", "Clip")
    imported = clip_model.objects.exclude(contributor__imported_as="")
    rows = imported.values_list("pk", "contributor__imported_as", "prompt_text")
    for batch in batched(rows, 500, strict=False):
        clips = [
            clip_model(pk=pk, import_key=compute_prompt_key(speaker=speaker, prompt_text=text))
            for pk, speaker, text in batch
        ]
        clip_model.objects.bulk_update(clips, ["import_key"])


class Migration(migrations.Migration):
    dependencies = [("corpus", "0002_import_keys_and_decision_role")]

    operations = [
        migrations.RunPython(backfill_roles, migrations.RunPython.noop),
        migrations.RunPython(backfill_import_keys, migrations.RunPython.noop),
    ]
