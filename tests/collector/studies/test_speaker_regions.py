"""Study exports identify public clips, so they may contain only published regions."""

from importlib import import_module

import pytest
from django.apps import apps
from django.core.management.sql import emit_post_migrate_signal
from django.urls import reverse

from collector.corpus.detail_changes import save_details
from collector.corpus.models import Clip
from collector.corpus.published_regions import assign_regions
from collector.corpus.region_hierarchy import RegionHierarchy
from collector.studies.models import Trial
from prompts.regions import set_dialect_areas
from review.studies import lifecycle, material
from review.studies.xab import comparisons
from tests.collector.studies.factories import complete_session_in_bulk, create_study
from tests.support.corpus import run_jobs


@pytest.fixture
def clips(campaign, make_clip, make_contributor):
    """Return six released clips: five in the dialect area North and one in South."""
    set_dialect_areas(campaign, {"EH": "North", "TR": "South"})
    for prefix in ["EH1"] * 5 + ["TR1"]:
        make_clip(state="clean", contributor=make_contributor(prefix=prefix))
    Clip.objects.update(released=True)
    assign_regions(campaign, RegionHierarchy(campaign))
    return list(Clip.objects.order_by("contributor__prefix"))


def add_recordings(clips):
    batch = material.RecordingBatch(create_study("xab"))
    recordings = [batch.add_recording(clip, "sentence", str(clip.pk)) for clip in clips]
    with material.replace_recordings(batch, ["sentence"]):
        return recordings


def test_unpublished_locality_is_not_stored_in_study(clips, campaign):
    assert [recording.region for recording in add_recordings(clips)] == ["North"] * 5 + [""]
    assert comparisons.count_speakers_by_region(campaign) == [("North", 5)]


def test_recorded_word_never_has_a_postcode_prefix_as_its_region(make_clip, make_contributor):
    clip = make_clip(state="clean", contributor=make_contributor(prefix="ZE1"))
    assert add_recordings([clip])[0].region == ""


def test_removing_locality_clears_recording_region(clips):
    study = add_recordings(clips[:2])[0].study
    save_details(clips[0].contributor, {"prefix": ""})
    assert list(study.recordings.values_list("region", flat=True)) == ["", "North"]


def create_drawn_study(rows):
    """Create a 0.1.0-style XAB study from `rows`: regions as systems, one finished session."""
    study = create_study("xab", screen=False)
    batch, trials = material.RecordingBatch(study), []
    for row in rows:
        x, a, b = (
            batch.add_recording(clip, "sentence", str(clip.pk), region=region)
            for clip, region in zip(row, ("North", "North", "South"), strict=True)
        )
        trials.append({"x": x, "a": a, "b": b, "system_a": "North", "system_b": "South"})
    with material.replace_recordings(batch, ["sentence"]):
        for fields in trials:
            study.comparisons.create(**fields)
    run_jobs()
    lifecycle.open_study(study)
    complete_session_in_bulk(study)
    return study


def run_region_upgrade():
    migration = import_module("collector.studies.migrations.0005_legacy_regions")
    migration.mark_legacy_regions(apps, None)
    emit_post_migrate_signal(0, False, "default", plan=[])


def download_answers(client, study):
    return client.get(reverse("studies:table", args=[study.pk, "answers"])).text


@pytest.mark.parametrize("index", [1, 5])
def test_removing_locality_erases_drawn_trial_of_candidate(clips, index, as_maintainer):
    rows = [(clips[0], clips[1], clips[2]), (clips[3], clips[4], clips[5])]
    study = create_drawn_study(rows)
    assert str(clips[index].pk) in download_answers(as_maintainer, study)

    save_details(clips[index].contributor, {"prefix": ""})

    assert str(clips[index].pk) not in download_answers(as_maintainer, study)
    assert study.comparisons.count() == Trial.objects.filter(role="test").count() == 1


def test_removing_locality_keeps_trial_whose_systems_are_not_regions(clips):
    study = create_drawn_study([clips[:3]])
    study.comparisons.update(system_a="copy", system_b="tts")
    save_details(clips[1].contributor, {"prefix": ""})
    assert study.comparisons.get().a.region == ""


def test_upgrade_renames_system_with_unpublished_region(clips, as_maintainer):
    study = create_drawn_study([(clips[0], clips[1], clips[5])])
    assert "South" in download_answers(as_maintainer, study)

    run_region_upgrade()

    answers = download_answers(as_maintainer, study)
    assert "North,Region 1" in answers
    report = as_maintainer.get(reverse("studies:report", args=[study.pk])).text
    assert "South" not in answers + report
    assert "South" in as_maintainer.get(reverse("studies:study", args=[study.pk])).text


def test_upgrade_replaces_derived_regions_once_and_keeps_imported_ones(clips):
    study = create_study()
    stored = [(clips[0], "EH1"), (clips[1], "my own label"), (clips[5], "South"), (clips[5], "TR1")]
    for clip, region in stored:
        study.recordings.create(use="word", name=str(clip.pk), clip=clip, region=region)

    run_region_upgrade()
    study.recordings.create(use="word", name="later", clip=clips[5], region="South")
    emit_post_migrate_signal(0, False, "default", plan=[])

    regions = list(study.recordings.values_list("region", flat=True))
    assert regions == ["North", "my own label", "", "", "South"]
