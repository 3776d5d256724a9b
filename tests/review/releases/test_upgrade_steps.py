"""The upgrade steps for published regions. `tests/upgrade` runs them on a real 0.1.0 site."""

import json
import tarfile
from copy import deepcopy
from importlib import import_module
from io import BytesIO

import pytest
from django.apps import apps
from django.db.migrations import Migration
from django.db.models.signals import post_migrate

from collector.corpus.models import Clip, PublishedRegion
from collector.jobs.models import Job
from review.benchmark.models import Benchmark, Report
from tests.review.releases.support import (
    build_release,
    download_release,
    hash_archive,
    list_stored_builds,
)
from tests.support.corpus import run_jobs
from tests.support.localities import (
    create_region_table,
    create_speakers,
    get_released_values,
    publish_release,
)


@pytest.fixture
def speakers(campaign):
    """Return six speakers in two releases, with regions stored only on entries, as in 0.1.0."""
    create_region_table(campaign)
    speakers = create_speakers(campaign, ["EH1"] * 6, gender="male")
    publish_release(campaign, "1").entries.update(region="Scotland")
    publish_release(campaign, "2").entries.filter(clip__contributor=speakers[0]).update(region="")
    PublishedRegion.objects.all().delete()
    return speakers


def emit_upgrade_signal():
    config = apps.get_app_config("releases")
    plan = [(Migration("0002_published_regions", "releases"), False)]
    post_migrate.send(config, app_config=config, plan=plan, verbosity=0)


def test_contributors_keep_their_latest_released_label(campaign, speakers):
    campaign.contributors.filter(pk=speakers[1].pk).update(prefix="")
    campaign.contributors.filter(pk=speakers[2].pk).update(prefix="G1")

    import_module("review.releases.migrations.0002_published_regions").keep_released_labels(
        apps, None
    )

    labels = dict(campaign.contributors.values_list("pk", "published_region__label"))
    assert [labels[speaker.pk] for speaker in speakers] == ["Scotland", None, None, *["EH1"] * 3]


def test_earlier_removals_and_rejections_are_applied_to_releases(campaign, speakers):
    campaign.contributors.filter(pk=speakers[1].pk).update(prefix="")
    clip = speakers[2].clips.get()
    clip.decisions.create(version=1, outcome="rejected", reason="abuse")
    Clip.objects.filter(pk=clip.pk).update(state="rejected", version=1)

    emit_upgrade_signal()
    run_jobs("reissue")

    reissues = campaign.releases.public()
    assert [(each.version, each.clip_count) for each in reissues] == [("2-r1", 5), ("1-r1", 5)]
    assert get_released_values(reissues[1], speakers[:2]) == ["Scotland", ""]


def test_stored_benchmark_reports_are_recomputed(campaign, speakers):
    benchmark = Benchmark.objects.create(release=campaign.releases.first(), state="done")
    Report.objects.create(benchmark=benchmark, results_json="{}", figures={})

    import_module("review.benchmark.migrations.0004_recompute_regional_results").enqueue_reports(
        apps, None
    )

    assert Job.objects.get(kind="benchmark").key == str(benchmark.pk)


@pytest.mark.parametrize("latitude", [56.4, 55.95])
def test_mean_positions_are_replaced_in_pages_and_archives(campaign, make_clip, client, latitude):
    create_region_table(campaign)
    for speaker in create_speakers(campaign, ["EH1", "EH2", "EH3", "EH4", "AB1"]):
        speaker.clips.all().delete()
        make_clip(state="clean", contributor=speaker)
    release = publish_release(campaign, "1")
    expected = deepcopy(release.about["regions"])
    del release.about["region_batch_size"]
    release.about["regions"]["Scotland"]["lat"] = latitude
    release.save(update_fields=["about"])
    build = build_release(campaign, "1", "nemo")
    before = hash_archive(download_release(client, build))
    page_before = client.get(release.public_url).context["card"]["map"]

    emit_upgrade_signal()
    is_served = client.get(f"{build.base_url}.tar").status_code == 200
    run_jobs("erase", "release_build")

    archive = download_release(client, build)
    with tarfile.open(fileobj=BytesIO(archive)) as tar:
        assert json.load(tar.extractfile(f"{build.name}/release.json"))["regions"] == expected
    changed = {name for name, _ in hash_archive(archive).items() ^ before.items()}
    is_correct = latitude == expected["Scotland"]["lat"]
    assert changed == (set() if is_correct else {"release.json", "map.svg", "SHA256SUMS"})
    assert is_served == is_correct
    assert (client.get(release.public_url).context["card"]["map"] == page_before) == is_correct
    assert list_stored_builds() == sorted(build.parts.values_list("name", flat=True))
