"""Erased data stays erased across backup and restore."""

import json
from io import StringIO
from uuid import uuid4
from zipfile import ZipFile

import pytest
from django.core.management import CommandError, call_command

from collector.corpus import storage
from collector.corpus.decisions import append_decision
from collector.corpus.models import Clip, Contributor, Removal
from collector.corpus.withdrawal import withdraw_contributor
from collector.game import details
from collector.game.models import Nickname
from collector.operations import backups
from prompts.models import Campaign

pytestmark = pytest.mark.django_db(transaction=True)


def run_command(*arguments):
    output = StringIO()
    call_command(*map(str, arguments), stdout=output)
    return output.getvalue()


def create_backup(path):
    run_command("backup", path)
    return path


def list_stored_files():
    return set(storage.store.list_files(""))


def read_removed_ids(backup_path):
    with ZipFile(backup_path) as archive:
        return set(archive.read("removals.txt").decode().split())


def test_a_backup_omits_audio_uploaded_after_its_snapshot(make_clip, tmp_path, monkeypatch):
    clip, write_files = make_clip(), backups._write_files
    monkeypatch.setattr(backups, "_write_files", lambda *args: (make_clip(), write_files(*args))[1])
    with ZipFile(create_backup(tmp_path / "site.zip")) as archive:
        files = [name for name in archive.namelist() if name.startswith("files/")]
    assert files == [f"files/{clip.audio.name}"]


@pytest.mark.parametrize(
    "name", ["clips/ab/ab12/34.flac", "releases/56/part.tar", "studies/7/stimuli/89.flac"]
)
def test_a_restore_omits_audio_that_no_row_references(make_clip, tmp_path, name):
    clip = make_clip()
    with ZipFile(create_backup(tmp_path / "site.zip"), "a") as archive:
        archive.writestr(f"files/{name}", b"audio")
    run_command("restore", tmp_path / "site.zip", "--replace")
    assert list_stored_files() == {clip.audio.name}


def test_the_next_backup_keeps_listed_ids_that_had_no_row(make_clip, tmp_path):
    make_clip()
    clip_id = str(uuid4())
    (tmp_path / "removed.txt").write_text(clip_id)
    backup_path = create_backup(tmp_path / "site.zip")
    run_command("restore", backup_path, "--replace", "--removals", tmp_path / "removed.txt")
    assert read_removed_ids(create_backup(tmp_path / "next.zip")) == {clip_id}


def test_a_later_backup_also_supplies_the_fingerprints_that_block_imports(make_clip, tmp_path):
    make_clip()
    backup_path = create_backup(tmp_path / "site.zip")
    withdraw_contributor(make_clip().contributor)
    expected = list(Removal.objects.values())
    later_path = create_backup(tmp_path / "later.zip")
    Removal.objects.all().delete()
    run_command("restore", backup_path, "--replace", "--removals", later_path)
    assert list(Removal.objects.values()) == expected


def test_removals_of_a_campaign_newer_than_the_backup_are_kept(make_clip, tmp_path):
    make_clip()
    backup_path = create_backup(tmp_path / "site.zip")
    campaign = Campaign.objects.create(slug="newer", name="Newer", language="en")
    removal = Removal.objects.create(clip_id=uuid4(), campaign=campaign, fingerprint="ab")
    run_command("restore", backup_path, "--replace")
    assert list(Removal.objects.values_list("pk", "fingerprint")) == [(removal.pk, "ab")]


def test_failed_restore_leaves_no_files(make_clip, tmp_path):
    clip = make_clip()
    with (
        ZipFile(create_backup(tmp_path / "site.zip")) as source,
        ZipFile(tmp_path / "damaged.zip", "w") as target,
    ):
        for name in source.namelist():
            is_damaged = name == "tables/corpus_consent.jsonl"
            target.writestr(name, json.dumps([1]) if is_damaged else source.read(name))
    Clip.objects.all().delete()
    storage.store.erase(clip.audio.name)
    with pytest.raises(CommandError, match="damaged"):
        run_command("restore", tmp_path / "damaged.zip", "--replace")
    assert list_stored_files() == set()


def test_the_master_of_a_withdrawn_clip_is_never_written(make_clip, tmp_path, monkeypatch):
    kept_clip, withdrawn_clip = make_clip(), make_clip()
    backup_path = create_backup(tmp_path / "site.zip")
    withdraw_contributor(withdrawn_clip.contributor)
    written, put = [], storage.store.put
    monkeypatch.setattr(
        storage.store, "put", lambda name, content: (written.append(name), put(name, content))
    )
    run_command("restore", backup_path, "--replace")
    assert written == [kept_clip.audio.name]


def test_details_removed_after_the_backup_stay_removed(make_clip, make_contributor, tmp_path):
    contributor = make_contributor(prefix="EH8", dialect="Lallans", gender="female")
    make_clip(contributor=contributor)
    for key in ("job", "pet"):
        contributor.campaign.questions.create(key=key, text=key, kind="text")
    details.update_details(contributor, {"leaderboard": True, "answers": {"job": "a", "pet": "b"}})
    contributor_without_clips = make_contributor(prefix="G12")
    backup_path = create_backup(tmp_path / "site.zip")
    details.update_details(contributor, {"postcode": "", "dialect": "", "leaderboard": False})
    details.update_details(contributor, {"answers": {"job": ""}})
    withdraw_contributor(contributor_without_clips)
    run_command("restore", backup_path, "--replace")
    assert list(Contributor.objects.values_list("prefix", "dialect", "gender")) == [
        ("", "", "female")
    ]
    assert not Nickname.objects.exists()
    assert Contributor.objects.get().answers == {"pet": "b"}


def test_sensitive_rejection_after_backup_persists(make_clip, reviewer, tmp_path):
    clip = make_clip(state="clean")
    backup_path = create_backup(tmp_path / "site.zip")
    append_decision(clip, outcome="rejected", reference="", reason="abuse", reviewer=reviewer)
    run_command("restore", backup_path, "--replace")
    decision = clip.decisions.last()
    assert (decision.outcome, decision.reason, decision.reviewer) == ("rejected", "abuse", reviewer)
