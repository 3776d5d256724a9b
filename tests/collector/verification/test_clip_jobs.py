"""Clip verification jobs, tested with the two smallest real recognisers."""

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from collector.corpus.decisions import append_decision
from collector.corpus.models import Clip
from collector.corpus.withdrawal import withdraw_contributor
from collector.jobs.models import Job
from collector.jobs.queue import enqueue
from collector.jobs.running import run_next_job
from collector.speech.audio.decoding import decode_audio, encode_flac
from collector.verification import panels
from collector.verification.models import Panel, Verdict
from collector.verification.submission import (
    are_models_ready,
    get_score_queue_position,
    submit_clip,
)
from tests.support.corpus import PROMPTS, run_jobs
from tests.support.voice import synthesise_wav

pytestmark = pytest.mark.heavy

MISREAD = "We walked to the harbour after dinner."


@pytest.fixture
def panel(campaign):
    return panels.activate_panel(campaign)


def verify_clips(*clips):
    for clip in clips:
        submit_clip(clip)
    run_jobs("score", "verify")
    return [Clip.objects.get(pk=clip.pk) for clip in clips]


def test_correct_reading_is_accepted_and_misreading_requires_review(panel, make_clip):
    true, misread = verify_clips(make_clip(state="pending"), make_clip(MISREAD, state="pending"))
    assert (true.state, true.reference, true.points) == ("clean", PROMPTS[0], 0)
    assert (true.decisions.get().source, true.decisions.get().rule) == ("panel", "evidence")
    assert [t.recogniser for t in true.transcripts.all()] == panel.recognisers
    assert (misread.state, misread.verdict.outcome) == ("review", "review")
    assert misread.points > 0


def test_the_same_audio_is_accepted_only_once(panel, make_clip):
    first, again = verify_clips(
        *[make_clip(state="pending", audio=synthesise_wav(PROMPTS[0])) for _ in "12"]
    )
    assert (first.state, again.state) == ("clean", "review")
    assert [reason["code"] for reason in again.verdict.reasons] == ["duplicate"]


def test_verify_job_is_idempotent(panel, make_clip):
    (clip,) = verify_clips(make_clip(state="pending"))
    (clip,) = verify_clips(clip)
    assert (Verdict.objects.count(), clip.transcripts.count(), clip.decisions.count()) == (1, 2, 1)


def test_late_verdict_does_not_override_reviewer_decision(panel, make_clip, reviewer):
    clip = make_clip(state="pending")
    append_decision(clip, outcome="rejected", reference="", reviewer=reviewer)
    (clip,) = verify_clips(clip)
    assert (clip.verdict.outcome, clip.state, clip.points) == ("accepted", "rejected", 0)


def test_clips_wait_for_a_model_that_cannot_be_loaded(campaign, make_clip, tmp_path):
    working, campaign.recognisers = campaign.recognisers, [str(tmp_path)]
    campaign.save()
    clips = [make_clip(state="pending") for _ in range(2)]
    for clip in clips:
        submit_clip(clip)
    assert [get_score_queue_position([clip.pk]) for clip in clips] == [1, 2]
    for _ in range(5):
        Job.objects.update(due_at=timezone.now())
        while run_next_job():
            pass
    assert not are_models_ready()
    assert str(tmp_path) in Panel.objects.get().fault
    assert set(Job.objects.values_list("state", "attempts")) == {("waiting", 0)}

    campaign.recognisers = working
    campaign.save()
    Job.objects.filter(kind="seat").update(due_at=timezone.now())
    while run_next_job():
        pass
    assert are_models_ready()
    assert Verdict.objects.count() == 2


def test_rejected_recogniser_is_reported_and_panel_stays_pinned(campaign, tmp_path):
    working = campaign.recognisers
    campaign.recognisers = [str(tmp_path), *working]
    campaign.save()
    panel = panels.activate_panel(campaign)
    assert (panel.recognisers, list(panel.refused)) == (working, [str(tmp_path)])
    campaign.recognisers = working[::-1]
    campaign.save()
    enqueue("seat", campaign.pk)
    run_jobs("seat")
    assert Panel.objects.get().recognisers == working
    panels.reset_panel(campaign)
    run_jobs("seat")
    assert Panel.objects.get().recognisers == working[::-1]


def test_tightening_halves_threshold_then_reverts_to_exact(campaign):
    Panel.objects.create(campaign=campaign, threshold=4)
    panels.tighten_rule(campaign, "Too many were wrong.")
    assert (Panel.objects.get().rule, Panel.objects.get().threshold) == ("evidence", 2)
    panels.tighten_rule(campaign, "Too many were wrong.")
    assert Panel.objects.get().rule == "exact"


def test_import_reports_invalid_rows_by_line_and_can_be_rerun(campaign, tmp_path, capsys):
    (tmp_path / "notes.wav").write_text("not audio")
    manifest = tmp_path / "manifest.csv"
    manifest.write_text(
        "file;text;speaker;region\n"
        "missing.wav;Hello.;a;\n"
        "notes.wav;Hello.;a;\n"
        f"{synthesise_wav(PROMPTS[0])};{PROMPTS[0]};a;eh1 1yz\n"
    )
    for summary in ("1 added, 2 skipped", "0 added, 3 skipped"):
        call_command("import_clips", manifest, campaign="test")
        stdout, stderr = capsys.readouterr()
        assert summary in stdout
        assert "line 2: missing.wav" in stderr
        assert "line 3: notes.wav: The file is not audio" in stderr
    clip = Clip.objects.get()
    assert (clip.state, clip.tier, clip.contributor.prefix) == ("clean", 1, "EH1")


def test_an_import_with_no_usable_row_fails(campaign, tmp_path):
    (tmp_path / "manifest.csv").write_text("file,text\nmissing.wav,Hello.\n")
    with pytest.raises(CommandError, match="no usable row"):
        call_command("import_clips", tmp_path / "manifest.csv", campaign="test")


def test_trusted_references_are_clean_without_a_panel(campaign, tmp_path):
    (tmp_path / "manifest.tsv").write_text(f"file\ttext\n{synthesise_wav(PROMPTS[0])}\t{MISREAD}\n")
    call_command("import_clips", tmp_path / "manifest.tsv", campaign="test", references=True)
    assert list(Clip.objects.values_list("state", "reference")) == [("clean", MISREAD)]
    assert not Job.objects.exists()


def test_erased_speaker_is_excluded_from_reimport(campaign, tmp_path, capsys):
    manifest = tmp_path / "manifest.tsv"
    rows = [
        f"{synthesise_wav(PROMPTS[0])}\t{PROMPTS[0]}\tstays",
        f"again.flac\t{PROMPTS[1]}\tleaves",
    ]
    manifest.write_text("\n".join(["file\ttext\tspeaker", *rows]))
    (tmp_path / "again.flac").write_bytes(synthesise_wav(PROMPTS[1]).read_bytes())
    call_command("import_clips", manifest, campaign="test", references=True)
    withdraw_contributor(campaign.contributors.get(imported_as="leaves"))
    (tmp_path / "again.flac").write_bytes(encode_flac(decode_audio(synthesise_wav(PROMPTS[1]))))

    call_command("import_clips", manifest, campaign="test", references=True)
    assert "line 3: again.flac: Its contributor has withdrawn it" in capsys.readouterr().err
    assert [each.imported_as for each in campaign.contributors.all()] == ["stays"]
    call_command("import_clips", manifest, "--include-withdrawn", campaign="test", references=True)
    assert campaign.clips.count() == 2


def test_a_speakers_postcode_may_be_on_any_of_their_rows(campaign, tmp_path):
    rows = zip(PROMPTS, ("", "EH1 1YZ", ""), strict=True)
    lines = "".join(f"{synthesise_wav(text)}\t{text}\ta\t{region}\n" for text, region in rows)
    (tmp_path / "manifest.tsv").write_text(f"file\ttext\tspeaker\tregion\n{lines}")
    call_command("import_clips", tmp_path / "manifest.tsv", campaign="test", references=True)
    assert campaign.contributors.get().prefix == "EH1"
