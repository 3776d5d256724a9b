"""Effects of clip erasure on an open study."""

from importlib import import_module

import pytest
from django.apps import apps
from django.core.management.sql import emit_post_migrate_signal
from django.db.migrations import Migration
from django.urls import reverse

from collector.corpus.decisions import append_decision
from collector.corpus.models import Clip
from collector.corpus.rejections import clip_rejected_as_sensitive
from collector.corpus.storage import store
from collector.corpus.withdrawal import withdraw_contributor
from collector.errors import InputError
from collector.studies import screening, sessions
from collector.studies.locales import find_official_countries
from collector.studies.models import Recording, Study
from collector.studies.readiness import find_blockers
from review.studies import lifecycle, material
from review.studies.uploads import extract_upload
from review.studies.xab import comparisons, results
from tests.collector.studies import factories
from tests.collector.studies.factories import (
    admit_listener,
    complete_session_in_bulk,
    make_failing_responder,
)
from tests.review.studies.test_views import save_settings
from tests.support.corpus import run_jobs


@pytest.fixture
def clip_rows(make_clip, make_contributor):
    rows = [
        {side: make_clip(state="clean", contributor=make_contributor()) for side in "xab"}
        for _ in range(2)
    ]
    Clip.objects.update(released=True)
    return rows


@pytest.fixture
def study(clip_rows):
    study = factories.create_study("xab", accepted_origins="Scotland", attention_checks=2)
    labels = {"text": factories.TEXT, "system_a": "1", "system_b": "2"}
    rows = [{side: clip.pk for side, clip in row.items()} | labels for row in clip_rows]
    with extract_upload(None, ("trials.csv", factories.encode_table(rows))) as upload:
        comparisons.import_comparisons(study, upload)
    run_jobs()
    lifecycle.open_study(study)
    return study


def reject_clip(clip, reason):
    append_decision(clip, outcome="rejected", reference="", reason=reason)


def test_erasing_origin_reference_keeps_verdicts_and_blocks_study(study, clip_rows, as_maintainer):
    passed, failed = (
        complete_session_in_bulk(study),
        complete_session_in_bulk(study, make_failing_responder("origin")),
    )
    withdraw_contributor(clip_rows[0]["x"].contributor)
    study.refresh_from_db()
    screening.reapply_rules(study)
    assert list(screening.get_included_listeners(study)) == [passed]
    assert sessions.get_refusal_code(study, preview=False) == "closed"
    assert "accent question" in as_maintainer.get(reverse("studies:study", args=[study.pk])).text

    reference = study.comparisons.get().x
    save_settings(as_maintainer, study, origin_reference=reference.pk, accepted_origins="Texas")
    failed.refresh_from_db()
    assert (list(screening.get_included_listeners(study)), failed.reasons) == ([passed], ["origin"])
    assert admit_listener(study).trials.get(role="origin").stimulus.recording == reference


def test_erasing_a_candidate_does_not_move_the_accent_question(study, clip_rows):
    withdraw_contributor(clip_rows[0]["a"].contributor)
    assert (
        admit_listener(study).trials.get(role="origin").stimulus.recording.clip == clip_rows[0]["x"]
    )


def test_erasing_failed_attention_check_keeps_exclusion(study, clip_rows):
    def respond(trial):
        is_wrong = trial.role == "attention" and trial.comparison.x.clip == clip_rows[1]["x"]
        return (factories.answer_incorrectly if is_wrong else factories.answer_correctly)(trial)

    assert complete_session_in_bulk(study, respond).reasons == ["attention"]
    withdraw_contributor(clip_rows[1]["b"].contributor)
    assert screening.reapply_rules(study) == 0


def test_replacing_the_reference_clears_its_accepted_answers(study):
    lifecycle.close_study(study)
    for expected in ("", "Wales"):  # the second import has the same reference as the first
        with factories.make_upload(factories.make_xab_files(1)) as upload:
            comparisons.import_comparisons(study, upload)
        study.refresh_from_db()
        assert study.accepted_origins == expected
        study.accepted_origins = "Wales"
        study.save()


@pytest.mark.parametrize("reason", ["personal_information", "abuse"])
def test_sensitive_rejection_is_neither_played_nor_scored(study, clip_rows, reason):
    complete_session_in_bulk(study)
    in_progress, clip = admit_listener(study), clip_rows[1]["a"]
    key = Recording.objects.get(clip=clip).stimuli.get().key
    reject_clip(clip, reason)
    run_jobs("erase")
    for listener in (in_progress, admit_listener(study)):
        sounds = [sound for trial in listener.trials.all() for sound in trial.sounds]
        assert clip.pk not in {sound.recording.clip_id for sound in sounds}
    assert len(results.load_choices(study)) == 1
    assert key not in set(store.list_files(f"{study.directory}/"))


def test_non_sensitive_rejection_keeps_answers(study, clip_rows):
    complete_session_in_bulk(study)
    reject_clip(clip_rows[1]["a"], "other")
    assert len(results.load_choices(study)) == 2


def test_clip_rejected_during_an_import_is_refused(clip_rows):
    batch, clip = material.RecordingBatch(factories.create_study("xab")), clip_rows[0]["x"]
    batch.add_recording(clip, Recording.Use.SENTENCE, "x")
    reject_clip(clip, "abuse")
    with (
        pytest.raises(InputError, match="rejected"),
        material.replace_recordings(batch, ["sentence"]),
    ):
        pass


def test_migrating_erases_clips_that_were_rejected_earlier(study, clip_rows, monkeypatch):
    monkeypatch.setattr(clip_rejected_as_sensitive, "send", lambda *args, **kwargs: [])
    reject_clip(clip_rows[1]["a"], "abuse")
    assert study.comparisons.count() == 2
    emit_post_migrate_signal(
        0, False, "default", plan=[(Migration("0001_initial", "listening"), False)]
    )
    run_jobs("erase")
    assert study.comparisons.count() == 1
    assert len(list(store.list_files(f"{study.directory}/"))) == 5


def test_migration_keeps_exclusions_whose_trials_were_erased(study):
    failed = [
        complete_session_in_bulk(study, make_failing_responder(role))
        for role in ("attention", "origin")
    ]
    negating = complete_session_in_bulk(study)
    # The state that 0.1.0 stored.
    negating.trials.filter(role="origin").update(response="I don't think it's Scotland")
    for listener in failed:
        listener.trials.filter(role=listener.reasons[0]).delete()
    study.recordings.update(is_origin_reference=False)
    Study.objects.update(countries=find_official_countries("en"))

    migration = import_module("collector.studies.migrations.0003_existing_studies")
    migration.update_studies(apps, None)
    study.refresh_from_db()
    assert (screening.reapply_rules(study), study.countries) == (0, [])
    assert "was erased" in find_blockers(study)[0]
    reasons = [listener.reasons for listener in study.listeners.all()]
    assert reasons == [["attention"], ["origin"], ["origin_unclear"]]

    failed[1].delete()  # the only evidence that the reference was erased
    migration.update_studies(apps, None)
    assert study.recordings.get(is_origin_reference=True) == study.comparisons.first().x
