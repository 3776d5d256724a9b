"""Removing a detail, or rejecting a clip as sensitive, reissues the releases that hold it."""

import pytest

from collector.corpus.decisions import append_decision, undo_decision
from collector.game import details
from collector.game.coverage import get_coverage
from review.benchmark.models import Benchmark, Report
from review.desk.bulk import reject_all_clips
from review.releases import card_text, metadata, reissuing
from tests.review.releases.support import build_release, list_stored_builds
from tests.support.corpus import run_jobs
from tests.support.localities import (
    create_region_table,
    create_speakers,
    get_released_values,
    publish_release,
)


@pytest.fixture
def speakers(campaign):
    create_region_table(campaign)
    prefixes = ["EH1", "EH2", "G1", "G2", "AB1", "AB2"]
    return create_speakers(campaign, prefixes, gender="female", age_band="18-29", dialect="Scots")


@pytest.fixture
def published(campaign, speakers):
    return publish_release(campaign, "1.0")


@pytest.fixture
def benchmark(published):
    benchmark = Benchmark.objects.create(release=published, is_public=True, state="done")
    Report.objects.create(benchmark=benchmark, results_json="{}", figures={})
    return benchmark


def get_reissue(campaign):
    run_jobs("reissue")
    return campaign.releases.public().get(version="1.0-r1")


def reject_clip(clip, reviewer, reason="personal_information"):
    return append_decision(clip, outcome="rejected", reference="", reason=reason, reviewer=reviewer)


@pytest.mark.parametrize(
    ("changes", "field", "value"),
    [
        ({"postcode": ""}, "region", "Scotland"),
        ({"postcode": "B1 1AA"}, "region", "Scotland"),
        ({"gender": ""}, "gender", "female"),
        ({"age_band": "30-44"}, "age_band", "18-29"),
        ({"dialect": ""}, "dialect", "Scots"),
    ],
)
def test_removing_a_published_detail_reissues_the_release(
    campaign, speakers, published, benchmark, client, changes, field, value
):
    details.update_details(speakers[0], changes)

    assert client.get(published.public_url).status_code == 410
    assert client.get(f"/benchmarks/{benchmark.pk}/results.json").status_code == 404
    assert not Report.objects.exists()
    reissue = get_reissue(campaign)
    assert get_released_values(reissue, speakers, field) == ["", *[value] * 5]
    assert card_text.describe_changes(reissue.about) == [
        "Since 1.0: a speaker's details were removed."
    ]
    assert get_coverage(campaign).mapped_count == (5 if field == "region" else 6)
    assert client.get("/datasets/removed.txt").getvalue() == b""


@pytest.mark.parametrize("changes", [{"postcode": "G3 8AA"}, {"dialect": "scots "}, {}])
def test_a_change_that_keeps_the_published_value_reissues_nothing(speakers, published, changes):
    details.update_details(speakers[0], changes)

    published.refresh_from_db()
    assert published.state == "ready"


def test_a_reissue_publishes_no_detail_that_the_original_lacked(campaign, speakers, published):
    campaign.contributors.update(dialect="Doric")
    details.update_details(speakers[0], {"postcode": ""})

    assert get_released_values(get_reissue(campaign), speakers, "dialect") == ["Scots"] * 6


def test_a_removal_during_a_reissue_is_not_lost(campaign, speakers, published, monkeypatch):
    get_contents, pending = metadata.compute_statistics, [speakers[1]]

    def remove_locality_meanwhile(*arguments):
        if pending:
            details.update_details(pending.pop(), {"postcode": ""})
        return get_contents(*arguments)

    details.update_details(speakers[0], {"postcode": ""})
    monkeypatch.setattr(metadata, "compute_statistics", remove_locality_meanwhile)
    reissuing.reissue_pending(campaign)

    assert get_reissue(campaign).about["regions"]["Scotland"]["speakers"] == 4


@pytest.mark.parametrize("change", ["removal", "rejection"])
def test_a_change_during_freezing_is_not_lost(campaign, speakers, reviewer, monkeypatch, change):
    from review.releases import speaker_metadata

    build_metadata, pending = speaker_metadata.build_speaker_metadata, [speakers[0]]

    def change_meanwhile(*arguments):
        result = build_metadata(*arguments)
        if pending and change == "removal":
            details.update_details(pending.pop(), {"postcode": ""})
        elif pending:
            reject_clip(pending.pop().clips.get(), reviewer)
        return result

    monkeypatch.setattr(speaker_metadata, "build_speaker_metadata", change_meanwhile)

    assert publish_release(campaign, "1.0").entries.exclude(region="").count() == 5


@pytest.mark.parametrize("reason", ["personal_information", "abuse", "bulk"])
def test_a_sensitive_rejection_reissues_the_release(
    campaign, speakers, published, benchmark, client, maintainer, reason
):
    clip = speakers[0].clips.get()
    if reason == "bulk":
        reject_all_clips(speakers[0], reviewer=maintainer)
    else:
        reject_clip(clip, maintainer, reason)

    assert client.get(published.public_url).status_code == 410
    assert not Report.objects.exists()
    assert client.get("/datasets/removed.txt").getvalue().decode() == f"{clip.pk}\n"
    reissue = get_reissue(campaign)
    assert reissue.clip_count == 5 and not clip.entries.exists()
    assert card_text.describe_changes(reissue.about) == [
        "Since 1.0: 1 clip taken out by the staff."
    ]


def test_another_rejection_leaves_the_version_unchanged(speakers, published, client, reviewer):
    reject_clip(speakers[0].clips.get(), reviewer, "wrong_text")

    assert client.get(published.public_url).status_code == 200
    assert client.get("/datasets/removed.txt").getvalue() == b""


def test_undone_rejection_restores_clip_in_next_version(
    campaign, speakers, published, client, reviewer
):
    undo_decision(reject_clip(speakers[0].clips.get(), reviewer), reviewer=reviewer)

    assert client.get("/datasets/removed.txt").getvalue() == b""
    assert get_reissue(campaign).clip_count == 5
    assert publish_release(campaign, "2.0").clip_count == 6


def test_a_sensitive_rejection_erases_the_archive(
    campaign, clips, reviewer, django_capture_on_commit_callbacks
):
    build_release(campaign)
    assert list_stored_builds()
    with django_capture_on_commit_callbacks(execute=True):
        reject_clip(clips[0], reviewer)

    assert list_stored_builds() == []
