"""Bring the studies of 0.1.0 in line with the current screening rules."""

from typing import Any

from django.db import migrations

from collector.studies.locales import find_official_countries
from collector.studies.origins import Verdict, classify_answer, parse_accepted_answers


def update_studies(apps: Any, schema_editor: Any) -> None:
    for study in apps.get_model("listening", "Study").objects.all():
        # 0.1.0 stored the default list, and kept it when the language changed from English.
        if study.countries in (
            find_official_countries(study.language),
            find_official_countries("en"),
        ):
            study.countries = []
            study.save(update_fields=["countries"])
        if study.kind == "xab":
            _pin_origin_reference(apps.get_model("listening", "Trial"), study)
        for listener in study.listeners.all():
            _restore_failed_checks(study, listener)
            _reclassify_origin(study, listener)
            listener.save(update_fields=["erased_checks", "reasons", "excluded"])


def _pin_origin_reference(trial_model: Any, study: Any) -> None:
    """Pin the recording that the first listener was asked about, or else the first row's X."""
    finished = study.listeners.filter(stage="finished", preview=False)
    if study.screen and finished.exclude(trials__role="origin").exists():
        return  # The recording was erased, so a maintainer must choose another.
    questions = trial_model.objects.filter(listener__study=study, role="origin").order_by("pk")
    recording_id = questions.values_list("stimulus__recording", flat=True).first()
    recording_id = recording_id or study.comparisons.values_list("x", flat=True).first()
    study.recordings.filter(pk=recording_id or 0).update(is_origin_reference=True)


def _restore_failed_checks(study: Any, listener: Any) -> None:
    """Add the fewest wrong answers that explain an exclusion whose trials were erased."""
    for role in {"attention", "validation", "origin"} & set(listener.reasons):
        trials = listener.trials.filter(role=role)
        total, right_count = trials.count(), trials.filter(correct=True).count()
        if role == "origin":
            if not total:
                listener.erased_checks[role] = {"answered": 1, "right": 0, "verdict": "rejected"}
            continue
        if role == "attention":
            failing_total = right_count + 1
        else:
            failing_total = max(1, -(-100 * right_count // max(1, study.validation_mark)))
        if failing_total > total:
            listener.erased_checks[role] = {"answered": failing_total - total, "right": 0}


def _reclassify_origin(study: Any, listener: Any) -> None:
    trial = listener.trials.filter(role="origin", answered__isnull=False).first()
    applies = study.screen and "origin" not in study.waived and listener.origin_override is None
    if trial and applies:
        verdict = classify_answer(trial.response, parse_accepted_answers(study.accepted_origins))
        reasons = {Verdict.UNCLEAR: ["origin_unclear"], Verdict.REJECTED: ["origin"]}
        listener.reasons = [reason for reason in listener.reasons if reason != "origin"]
        listener.reasons += reasons.get(verdict, [])
        listener.excluded = bool(listener.reasons)


class Migration(migrations.Migration):
    dependencies = [("listening", "0002_screening_outcomes")]
    operations = [migrations.RunPython(update_studies, migrations.RunPython.noop)]
