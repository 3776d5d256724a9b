"""A site restored without an up-to-date removal list serves no contributor audio."""

from io import StringIO
from uuid import uuid4
from zipfile import ZipFile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.test import Client

from collector.corpus import storage
from collector.corpus.models import Clip, Contributor, Removal
from collector.corpus.withdrawal import withdraw_contributor
from tests.collector.game.players import Player
from tests.support.calls import list_calls
from tests.support.corpus import create_client
from tests.support.world import world  # noqa: F401

pytestmark = pytest.mark.django_db(transaction=True)

HOLD_PATH = "/staff/removals/"


def run_command(*arguments):
    output = StringIO()
    call_command(*map(str, arguments), stdout=output)
    return output.getvalue()


def is_on_hold():
    return {200: False, 503: True}[Client().get("/datasets/").status_code]


def restore_without_history(backup_path, *options):
    """Delete all contributors and removals, then run `restore` on `backup_path` with `options`."""
    Contributor.objects.all().delete()
    Removal.objects.all().delete()
    return run_command("restore", backup_path, "--replace", *options)


@pytest.fixture
def clips(make_clip, maintainer):
    return [make_clip(state="clean"), make_clip(state="clean")]


@pytest.fixture
def backup_path(clips, tmp_path):
    run_command("backup", tmp_path / "site.zip")
    return tmp_path / "site.zip"


def test_no_url_serves_audio_or_a_transcript(world, tmp_path):  # noqa: F811
    calls = [call for call in list_calls(world) if not call.is_write]
    run_command("backup", tmp_path / "site.zip")
    assert "misheard removals" in restore_without_history(tmp_path / "site.zip")
    served = set()
    for role in ("owner", "maintainer"):
        client = world.client(role)
        served |= {call.name for call in calls if call.send(client).status_code == 200}
    assert {name.partition(":")[0] for name in served} <= {"schema", "operations", "team", "game"}
    assert {"game:campaign", "game:mine", "game:own_clips", "operations:health"} <= served
    assert not served & {"game:own_audio", "game:archive", "game:share", "game:leaderboard"}


def test_players_can_record_and_withdraw(backup_path):
    restore_without_history(backup_path)
    player = Player()
    player.start_round()
    assert player.upload_clip().status_code == 202
    assert player.send_request("delete", player.me).status_code == 204
    assert is_on_hold()


def test_the_stale_removal_list_is_not_served(backup_path):
    restore_without_history(backup_path)
    assert Client().get("/datasets/removed.txt").status_code == 503


def test_the_release_command_is_refused(backup_path, tmp_path):
    restore_without_history(backup_path)
    with pytest.raises(CommandError, match="misheard removals"):
        run_command("release", "test", "1.0", "--out", tmp_path / "release")
    assert not (tmp_path / "release").exists()


def test_queued_publication_is_postponed(world, tmp_path, monkeypatch):  # noqa: F811
    from collector.jobs.models import Job
    from review.releases import publishing
    from tests.support.corpus import run_jobs

    publishing.publish_build(world.build, "s3://bucket/folder")
    run_command("backup", tmp_path / "site.zip")
    restore_without_history(tmp_path / "site.zip")
    monkeypatch.setattr(publishing, "S3Destination", lambda copy: pytest.fail("the upload started"))
    with pytest.raises(AssertionError, match="release_publish"):
        run_jobs("release_publish")
    job = Job.objects.get(kind="release_publish")
    assert (job.state, job.attempts) == ("waiting", 0)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_supplied_by_command_erases_and_ends_the_hold(
    backup_path, clips, tmp_path, encoding
):
    restore_without_history(backup_path)
    (tmp_path / "removed.txt").write_text(f"id\r\n{str(clips[0].pk).upper()}\r\n", encoding)
    run_command("removals", tmp_path / "removed.txt")
    assert not is_on_hold()
    assert list(Clip.objects.all()) == [clips[1]]
    assert list(storage.store.list_files("")) == [clips[1].audio.name]


def test_a_confirmation_by_command_ends_the_hold(backup_path):
    restore_without_history(backup_path)
    with pytest.raises(CommandError):
        run_command("removals")
    assert is_on_hold()
    run_command("removals", "--none")
    assert not is_on_hold()
    restore_without_history(backup_path, "--no-removals")
    assert not is_on_hold()


def test_a_maintainer_supplies_the_list_in_the_browser(backup_path, clips, maintainer):
    restore_without_history(backup_path)
    client = create_client(maintainer)
    assert client.get("/staff/")["Location"] == HOLD_PATH
    response = client.post(HOLD_PATH, {"file": SimpleUploadedFile("page.txt", b"Not found")})
    assert "no clip ids" in response.text
    assert is_on_hold()
    client.post(HOLD_PATH, {"file": SimpleUploadedFile("removed.txt", str(clips[0].pk).encode())})
    assert not is_on_hold()
    assert list(Clip.objects.all()) == [clips[1]]


def test_only_a_maintainer_confirms_in_the_browser(reviewer, backup_path, maintainer):
    restore_without_history(backup_path)
    assert create_client(reviewer).post(HOLD_PATH, {"no_removals": "on"}).status_code == 403
    create_client(maintainer).post(HOLD_PATH, {})
    assert is_on_hold()
    create_client(maintainer).post(HOLD_PATH, {"no_removals": "on"})
    assert not is_on_hold()


def test_restore_on_source_site_requires_no_removal_list(backup_path, clips):
    withdraw_contributor(clips[0].contributor)
    run_command("restore", backup_path, "--replace")
    assert not is_on_hold()


def test_restoring_again_does_not_end_the_hold(backup_path):
    restore_without_history(backup_path)
    run_command("restore", backup_path, "--replace")
    assert is_on_hold()


def test_only_a_later_backup_is_a_current_list(backup_path, tmp_path):
    run_command("backup", tmp_path / "later.zip")
    restore_without_history(backup_path, "--removals", backup_path)
    assert is_on_hold()
    run_command("backup", tmp_path / "on_hold.zip")
    with pytest.raises(CommandError, match="not current"):
        run_command("removals", tmp_path / "on_hold.zip")
    assert is_on_hold()
    run_command("removals", tmp_path / "later.zip")
    assert not is_on_hold()


def test_a_list_older_than_the_backup_is_applied_but_keeps_the_hold(clips, tmp_path):
    withdraw_contributor(clips[0].contributor)
    run_command("backup", tmp_path / "site.zip")
    clip_id = uuid4()
    (tmp_path / "removed.txt").write_text(str(clip_id))
    restore_without_history(tmp_path / "site.zip", "--removals", tmp_path / "removed.txt")
    assert is_on_hold()
    assert set(Removal.objects.values_list("pk", flat=True)) == {clip_id, clips[0].pk}


def test_non_backup_zip_file_is_rejected(backup_path, tmp_path):
    restore_without_history(backup_path)
    with ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("notes.txt", "text")
    with pytest.raises(CommandError, match="not a Misheard backup"):
        run_command("removals", tmp_path / "other.zip")
    assert is_on_hold()
