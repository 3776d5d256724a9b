"""Release build jobs: incremental execution, failures, downloads and withdrawal."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.core.management import CommandError
from django.db import connection

from collector.corpus import storage
from collector.corpus.models import Clip
from collector.corpus.withdrawal import withdraw_clips, withdraw_contributor
from collector.errors import Outage
from collector.jobs.claims import Claim, get_due_jobs
from collector.jobs.models import Job, Priority
from collector.jobs.running import run_next_job
from collector.tables.datasets import open_dataset
from review.releases import building, exporting, freezing, metadata, publishing, speaker_metadata
from review.releases.formats import FORMATS
from review.releases.models import Build, Entry, Release
from tests.review.releases.support import (
    build_release,
    download_release,
    hash_archive,
    hash_directory,
    list_stored_builds,
)
from tests.support.corpus import run_jobs

pytestmark = pytest.mark.usefixtures("small_batches")
BUILDS = Job.objects.filter(kind="release_build")


def start_build(campaign, name="parquet"):
    return building.request_build(
        freezing.freeze_release(campaign, "1.0", freezing.FreezeOptions()), name
    )


def patch_next_call(monkeypatch, module, name, side_effect):
    """Run `side_effect` once, just before the next call of `module.name`."""
    original = getattr(module, name)

    def call_original(*args, **kwargs):
        monkeypatch.setattr(module, name, original)
        side_effect()
        return original(*args, **kwargs)

    monkeypatch.setattr(module, name, call_original)


@pytest.mark.parametrize("name", FORMATS)
def test_build_preempted_after_every_clip_matches_command_output(
    campaign, clips, release, as_maintainer, name
):
    build = start_build(campaign, name)
    Job.objects.create(kind="score", key="pending", priority=Priority.SCORE)

    progress = []
    while run_next_job(BUILDS):
        progress.append(Build.objects.get().clips_done)
    run_jobs("erase")

    assert progress == [1, 2, 3, 4, 5, 6, 6]
    assert list_stored_builds() == sorted(build.parts.values_list("name", flat=True))
    archive = download_release(as_maintainer, build)
    assert hash_archive(archive) == hash_directory(release("1.0", "--format", name))
    building.remove_build(build)
    Job.objects.filter(kind="score").delete()
    assert download_release(as_maintainer, build_release(campaign, name=name)) == archive


def test_download_resumes_at_any_offset(campaign, clips, as_maintainer):
    build = build_release(campaign)
    archive = download_release(as_maintainer, build)
    boundary = build.parts.first().size

    for start in (1, boundary - 1, boundary, boundary + 1, len(archive) - 1):
        assert download_release(as_maintainer, build, Range=f"bytes={start}-") == archive[start:]
    assert len(archive) == build.size


def test_fourth_concurrent_download_returns_503(campaign, clips, as_maintainer):
    url = f"{build_release(campaign).base_url}.tar"

    responses = [as_maintainer.get(url) for _ in range(4)]

    assert [response.status_code for response in responses] == [200, 200, 200, 503]
    for response in responses[:3]:
        response.getvalue()
    assert as_maintainer.get(url).getvalue()


def test_truncated_master_fails_build_and_erases_parts(campaign, clips, as_maintainer):
    build = start_build(campaign)
    last = Entry.objects.order_by("pk").last().clip
    storage.save_file(last.audio.name, storage.read_file(last.audio.name)[:-4000])

    run_next_job(BUILDS)
    run_jobs("erase")

    build.refresh_from_db()
    assert (build.state, build.release.state) == ("failed", "frozen")
    assert str(last.pk) in as_maintainer.get(build.release.get_absolute_url()).text
    assert list_stored_builds() == []
    assert as_maintainer.get(f"{build.base_url}.tar").status_code == 404


def test_build_is_retried_after_storage_outage(
    campaign, clips, monkeypatch, as_maintainer, release
):
    build = start_build(campaign)

    def raise_outage():
        raise Outage("The disk is full.")

    patch_next_call(monkeypatch, building, "write_final_files", raise_outage)
    run_next_job(BUILDS)
    assert not get_due_jobs().exists()
    BUILDS.update(due_at=build.release.frozen_at)
    run_jobs()

    assert hash_archive(download_release(as_maintainer, build)) == hash_directory(release())


def test_worker_with_expired_lease_commits_no_part(
    campaign, clips, monkeypatch, as_maintainer, release
):
    build = start_build(campaign)

    def build_on_another_worker():
        monkeypatch.setattr("collector.jobs.running.active_claims", set())
        Claim(BUILDS.get()).postpone("", 0)
        run_jobs("release_build")

    patch_next_call(monkeypatch, building, "save_part", build_on_another_worker)
    run_jobs()

    assert hash_archive(download_release(as_maintainer, build)) == hash_directory(release())


def test_withdrawal_returns_410_and_reissues_release(
    campaign, clips, client, as_maintainer, release
):
    old = build_release(campaign)
    publishing.set_public(old.release, public=True)
    directory = release()
    withdrawn_ids = {str(clip.pk) for clip in clips[:3]}

    withdraw_contributor(clips[0].contributor)

    assert client.get(f"{old.base_url}.tar").status_code == 410
    assert (
        set(client.get("/datasets/removed.txt").getvalue().decode().splitlines()) == withdrawn_ids
    )
    assert str(directory) in as_maintainer.get("/staff/releases/").text
    run_jobs()
    new = Build.objects.get()
    assert (new.release.version, new.release.clip_count) == ("1.0-r1", 3)
    assert new.release.public_url in client.get(old.release.public_url).text
    assert list_stored_builds() == sorted(new.parts.values_list("name", flat=True))
    with pytest.raises(CommandError, match=r"release test 1\.0-r1 instead"):
        release("1.0")
    release("1.0-r1", out=directory)
    assert hash_archive(download_release(client, new)) == hash_directory(directory)
    assert {r.id for r in open_dataset(directory).iterate_recordings()} == {
        str(c.pk) for c in clips[3:6]
    }
    assert "Since 1.0: 3 clips withdrawn" in (directory / "README.md").read_text()
    assert "still hold" not in as_maintainer.get("/staff/releases/").text


def test_consecutive_withdrawals_reissue_until_no_clip_remains(campaign, clips):
    build_release(campaign)
    withdraw_clips(Clip.objects.filter(pk=clips[0].pk))
    withdraw_clips(Clip.objects.filter(pk=clips[1].pk))
    run_jobs()
    withdraw_contributor(clips[0].contributor)
    run_jobs()

    current = Release.objects.ready().get()
    assert current.version == "1.0-r2"
    assert [len(step["withdrawn"]) for step in current.changes] == [2, 1]
    withdraw_contributor(clips[3].contributor)
    run_jobs()
    assert not Release.objects.ready().exists()
    assert list_stored_builds() == []


@pytest.mark.parametrize(
    "patched", ["encode_entry_audio", "save_part", "write_final_files", "mark_clips_released"]
)
def test_withdrawal_during_build_builds_reissue_instead(
    campaign, clips, monkeypatch, as_maintainer, patched
):
    start_build(campaign, "nemo")

    def withdraw_speaker():
        withdraw_contributor(clips[0].contributor)
        run_jobs("erase")

    patch_next_call(monkeypatch, building, patched, withdraw_speaker)
    run_jobs()

    build = Build.objects.get()
    assert (build.release.version, build.release.state) == ("1.0-r1", "ready")
    assert list_stored_builds() == sorted(build.parts.values_list("name", flat=True))
    audio = {
        name
        for name in hash_archive(download_release(as_maintainer, build))
        if name.endswith(".flac")
    }
    assert audio == {f"audio/{clip.pk}.flac" for clip in clips[3:6]}


@pytest.mark.parametrize("patched", ["iterate_batches", "write_final_files"])
def test_withdrawal_during_export_aborts_command(clips, release, monkeypatch, tmp_path, patched):
    def withdraw_speaker():
        withdraw_contributor(clips[0].contributor)
        run_jobs("erase")

    patch_next_call(monkeypatch, exporting, patched, withdraw_speaker)

    with pytest.raises(CommandError, match=r"release test 1\.0-r1 instead"):
        release(out=tmp_path / "out")

    assert not (tmp_path / "out").exists()
    assert open_dataset(release("1.0-r1")).count_rows() == 3


@pytest.mark.parametrize(
    "patched",
    [(speaker_metadata, "build_speaker_metadata"), (metadata, "compute_statistics")],
)
def test_withdrawal_during_freeze_restarts_freeze(campaign, clips, monkeypatch, patched):
    patch_next_call(monkeypatch, *patched, lambda: withdraw_contributor(clips[0].contributor))

    frozen = freezing.freeze_release(campaign, "1.0", freezing.FreezeOptions())

    assert frozen.clip_count == Entry.objects.count() == 3
    assert frozen.about["configurations"]["raw"]["speakers"] == 1


def test_withdrawal_during_reissue_is_included(campaign, clips, monkeypatch):
    build_release(campaign)
    withdraw_contributor(clips[0].contributor)
    late = Clip.objects.filter(pk=clips[3].pk)
    patch_next_call(monkeypatch, metadata, "compute_statistics", lambda: withdraw_clips(late))

    run_jobs()

    current = Release.objects.ready().get()
    assert (current.version, current.clip_count, current.entries.count()) == ("1.0-r1", 2, 2)
    assert str(clips[3].pk) in current.changes[0]["withdrawn"]


@pytest.mark.django_db(transaction=True)
def test_concurrent_withdrawals_leave_consistent_build(campaign, make_clip, as_maintainer):
    kept_clip, *withdrawn_clips = [make_clip(state="clean") for _ in range(7)]
    start_build(campaign, "nemo")

    def withdraw_speaker(clip):
        with closing(connection):
            withdraw_contributor(clip.contributor)

    with ThreadPoolExecutor(2) as pool:
        withdrawals = [pool.submit(withdraw_speaker, clip) for clip in withdrawn_clips]
        while not all(each.done() for each in withdrawals):
            run_next_job()
    assert [each.exception() for each in withdrawals] == [None] * 6
    run_jobs()

    build = Build.objects.get()
    assert list_stored_builds() == sorted(build.parts.values_list("name", flat=True))
    audio = [
        name
        for name in hash_archive(download_release(as_maintainer, build))
        if name.endswith(".flac")
    ]
    assert (audio, build.release.clip_count) == ([f"audio/{kept_clip.pk}.flac"], 1)
