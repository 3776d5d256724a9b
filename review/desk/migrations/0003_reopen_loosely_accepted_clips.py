from typing import Any

from django.db import migrations

from collector.speech.text.alignment import is_equivalent
from collector.speech.text.normalisation import Language


def backfill_roles(apps: Any, schema_editor: Any) -> None:
    """The role at the time was not recorded, so the reviewer's current role is used."""
    opinions = apps.get_model("desk", "SecondOpinion").objects
    opinions.filter(reviewer__is_superuser=True).update(by_maintainer=True)


def reopen_clips(apps: Any, schema_editor: Any) -> None:
    """Send to review the accepted clips that an already tightened rule would not accept."""
    panels = apps.get_model("verification", "Panel").objects
    for panel in panels.filter(tightened=True, threshold__isnull=False):
        campaign = panel.campaign
        accepted = campaign.clips.filter(
            state="clean", decided_by="panel", verdict__rule="evidence"
        )
        if campaign.rule == "exact":
            spellings = tuple(map(tuple, campaign.spellings))
            language = Language(campaign.recogniser_language or campaign.language, spellings)
            failing = [
                clip
                for clip in accepted.prefetch_related("transcripts").iterator(500)
                if not all(
                    is_equivalent(clip.prompt_text, t.text, language)
                    for t in clip.transcripts.all()
                )
            ]
        else:
            failing = list(accepted.filter(verdict__margin__gt=panel.threshold))
        for clip in failing:
            clip.state, clip.version = "review", clip.version + 1
            clip.save(update_fields=["state", "version"])
            clip.decisions.create(
                version=clip.version,
                outcome="review",
                reference=clip.reference,
                reason="rule_tightened",
                source="panel",
                rule=campaign.rule,
                state_before="clean",
                reference_before=clip.reference,
                decided_by_before="panel",
            )


class Migration(migrations.Migration):
    dependencies = [("desk", "0002_tightenings_and_review_sessions")]

    operations = [
        migrations.RunPython(backfill_roles, migrations.RunPython.noop),
        migrations.RunPython(reopen_clips, migrations.RunPython.noop),
    ]
