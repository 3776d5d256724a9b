import json
from io import StringIO
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command

from collector.corpus import storage
from collector.corpus.decisions import append_decision
from collector.corpus.models import Clip, Contributor, Removal
from collector.corpus.withdrawal import withdraw_contributor
from collector.operations import backups
from tests.support.site import Site

pytestmark = pytest.mark.django_db(transaction=True)


def run_command(*arguments):
    said = StringIO()
    call_command(*map(str, arguments), stdout=said)
    return said.getvalue()


def snapshot_site():
    models = [m for m in backups.get_persistent_models(apps) if m._meta.label != "jobs.Job"]
    rows = {m._meta.label: list(m.objects.order_by("pk").values()) for m in models}
    return rows, {name: storage.read_file(name) for name in storage.store.list_files("")}


@pytest.fixture
def clips(make_clip, reviewer):
    clips = [make_clip(heard=["we walked", ""]), make_clip(state="raw")]
    append_decision(
        clips[0], outcome="clean", reference='Åh "så" 🎙', reviewer=reviewer, seconds=1.5
    )
    return clips


@pytest.fixture
def backup(clips, tmp_path):
    assert run_command("backup", tmp_path / "site.zip").startswith("2 clips")
    return tmp_path / "site.zip"


def test_restore_reproduces_exactly_the_backed_up_rows_and_files(backup, make_clip):
    before = snapshot_site()
    make_clip()
    run_command("restore", backup, "--replace")
    assert snapshot_site() == before
    make_clip(state="clean")  # new rows get new ids


def test_restore_into_a_site_with_clips_requires_replace(backup):
    with pytest.raises(CommandError, match="contains 2 clips"):
        run_command("restore", backup)


def test_clips_withdrawn_after_the_backup_are_not_restored(backup, clips):
    withdraw_contributor(clips[0].contributor)
    assert (
        run_command("restore", backup, "--replace") == "1 clips restored, 1 left out as withdrawn\n"
    )
    assert list(Clip.objects.all()) == [clips[1]]
    assert list(Contributor.objects.all()) == [clips[1].contributor]
    assert list(storage.store.list_files("")) == [clips[1].audio.name]
    assert Removal.objects.get().pk == clips[0].pk


def test_withdrawal_during_backup_is_applied(clips, tmp_path, monkeypatch):
    write_files = backups._write_files
    monkeypatch.setattr(
        backups,
        "_write_files",
        lambda *args: (withdraw_contributor(clips[0].contributor), write_files(*args))[1],
    )
    assert run_command("backup", tmp_path / "site.zip").startswith("1 clips")
    Removal.objects.all().delete()
    run_command("restore", tmp_path / "site.zip", "--replace")
    assert list(Clip.objects.all()) == [clips[1]]


def test_backup_reports_clips_with_missing_audio(clips, tmp_path):
    storage.store.erase(clips[0].audio.name)
    with pytest.raises(CommandError, match=str(clips[0].pk)):
        run_command("backup", tmp_path / "site.zip")


def test_corrupt_backup_changes_nothing(backup):
    before = snapshot_site()
    data = bytearray(backup.read_bytes())
    data[len(data) // 2] ^= 0xFF
    backup.write_bytes(data)
    with pytest.raises(CommandError, match="damaged"):
        run_command("restore", backup, "--replace")
    assert snapshot_site() == before


@pytest.mark.heavy
def test_backup_restores_to_postgres_and_s3(backup, clips, postgres, s3, tmp_path):
    (tmp_path / "removed.txt").write_text(f"{str(clips[1].pk).upper()}\r\n\r\n")
    bucket = s3.create_bucket()
    with Site(MISHEARD_S3_BUCKET=bucket, **postgres.create_database()) as site:
        site.run("restore", backup, "--removals", tmp_path / "removed.txt")
        assert site.query("SELECT id, reference, recorded_at FROM corpus_clip") == [
            (clips[0].pk, 'Åh "så" 🎙', clips[0].recorded_at)
        ]
        site.run("backup", tmp_path / "again.zip")
    with ZipFile(tmp_path / "again.zip") as again:
        files = {name[6:]: again.read(name) for name in again.namelist() if "files/" in name}
    assert files == {clips[0].audio.name: storage.read_file(clips[0].audio.name)}


@pytest.mark.heavy
def test_a_backup_with_fewer_migrations_is_migrated_forward(backup, tmp_path):
    with ZipFile(backup) as new, ZipFile(tmp_path / "old.zip", "w") as old:
        about = json.loads(new.read("backup.json"))
        about["migrations"] = [m for m in about["migrations"] if m[0] != "team"]
        old.writestr("backup.json", json.dumps(about))
        for name in set(new.namelist()) - {"backup.json", "tables/team_invitation.jsonl"}:
            old.writestr(name, new.read(name))
    with Site() as site:
        assert site.run("restore", tmp_path / "old.zip").stdout.startswith("2 clips")
        assert site.query("SELECT count(*) FROM team_invitation") == [(0,)]
