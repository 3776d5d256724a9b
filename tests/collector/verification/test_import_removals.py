"""`import_clips` rejects a withdrawn clip, even if its audio has been re-encoded."""

from importlib import import_module
from io import StringIO

import pytest
from django.apps import apps
from django.core.management import call_command

from collector.corpus.decisions import append_decision
from collector.corpus.models import Clip, Removal
from collector.corpus.withdrawal import withdraw_clips, withdraw_contributor
from collector.speech.audio.decoding import decode_audio, encode_flac
from collector.tables.datasets import Recording
from collector.verification.importing import import_recordings
from tests.support.corpus import PROMPTS
from tests.support.voice import synthesise_wav


@pytest.fixture
def import_file(campaign):
    def run_import(file_name, speaker="Åsa Lind", text=PROMPTS[0], *, reencoded=False):
        """Import `file_name` and return the problems; `reencoded` simulates a lossy codec."""
        audio = decode_audio(synthesise_wav(PROMPTS[0]))
        if reencoded:
            audio = audio.resample(16_000)
        problems = []
        row = Recording(file_name, encode_flac(audio), text, speaker)
        import_recordings(campaign, [row], trusted=True, report=problems.append)
        return problems

    return run_import


@pytest.mark.parametrize(
    ("speaker", "file_name", "new_speaker"),
    [
        ("Åsa Lind", "wav/take-1.wav", "Åsa Lind"),
        ("Åsa Lind", "mp3\\TAKE-1.mp3", "a\u030asa lind"),
        ("", "take-1.ogg", ""),
    ],
)
def test_a_reencoded_withdrawn_clip_is_refused(import_file, speaker, file_name, new_speaker):
    import_file("wav/take-1.wav", speaker)
    withdraw_contributor(Clip.objects.get().contributor)
    (problem,) = import_file(file_name, new_speaker, reencoded=True)
    assert "withdrawn" in problem
    assert not Clip.objects.exists()
    assert not any(name in str(Removal.objects.values().get()) for name in ("Lind", "take-1"))


def test_other_speakers_and_other_files_are_imported(import_file):
    import_file("take-1.wav")
    withdraw_clips(Clip.objects.all())
    assert import_file("take-1.wav", "Bo", reencoded=True) == []
    assert import_file("take-2.wav", reencoded=True) == []
    assert Clip.objects.count() == 2


def test_a_clip_rejected_for_personal_information_is_not_imported_again(import_file, reviewer):
    import_file("take-1.wav")
    rejection = {"outcome": "rejected", "reference": "", "reason": "personal_information"}
    append_decision(Clip.objects.get(), reviewer=reviewer, **rejection)
    assert len(import_file("take-1.mp3", reencoded=True)) == 1
    assert len(import_file("renamed.wav", text=PROMPTS[1])) == 1
    assert Clip.objects.get().state == "rejected"


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("withdrawn_before_backup", [True, False])
def test_import_rejection_persists_after_restore_with_another_secret(
    import_file, settings, tmp_path, withdrawn_before_backup
):
    import_file("take-1.wav")
    clip = Clip.objects.get()
    if withdrawn_before_backup:
        withdraw_contributor(clip.contributor)
    call_command("backup", tmp_path / "site.zip", stdout=StringIO())
    Removal.objects.all().delete()
    settings.SECRET_KEY = "another secret"
    (tmp_path / "removed.txt").write_text(f"{clip.pk}\n")
    options = ["--replace", "--removals", str(tmp_path / "removed.txt")]
    call_command("restore", tmp_path / "site.zip", *options, stdout=StringIO())
    assert len(import_file("take-1.wav", reencoded=True)) == 1
    assert not Clip.objects.exists()


def test_a_clip_imported_before_file_keys_is_recognised_by_speaker_and_prompt(import_file):
    import_file("take-1.wav")
    Clip.objects.update(import_key="")
    migration = import_module("collector.corpus.migrations.0003_backfill_import_keys_and_roles")
    migration.backfill_import_keys(apps, None)
    withdraw_contributor(Clip.objects.get().contributor)
    assert len(import_file("take-1.wav", reencoded=True)) == 1
    assert not Clip.objects.exists()
