import json
import shutil

import pytest
from django.core.management import CommandError, call_command

from tests.support.voice import synthesise_wav

SPOKEN_TEXT = "My brother keeps the boat in a shed behind the house."
MODELS = ["--model=openai/whisper-base", "--model=openai/whisper-tiny"]


@pytest.fixture
def verify(tmp_path):
    """Return a function that runs `verify`; without `db`, any database access fails the test."""

    def run_verify(rows, *arguments, language="en", out="new/out.jsonl"):
        manifest = tmp_path / "manifest.tsv"
        manifest.write_text(
            "".join(f"{file}\t{text}\n" for file, text in [("file", "text"), *rows])
        )
        call_command("verify", manifest, *arguments, language=language, out=tmp_path / out)
        return [json.loads(line) for line in (tmp_path / out).read_text().splitlines()]

    for name in ("a.wav", "copy.wav"):
        shutil.copy(synthesise_wav(SPOKEN_TEXT), tmp_path / name)
    (tmp_path / "notes.wav").write_text("not a recording")
    return run_verify


@pytest.mark.heavy
def test_output_has_one_line_per_row_in_order(verify, capsys):
    misread = SPOKEN_TEXT.replace("brother", "mother")
    rows = [
        ("a.wav", misread),
        ("a.wav", SPOKEN_TEXT),
        ("notes.wav", SPOKEN_TEXT),
        ("copy.wav", SPOKEN_TEXT),
    ]
    rows.insert(3, ("gone.wav", SPOKEN_TEXT))
    lines = verify(rows, *MODELS, "--threshold=3")
    assert [(line["file"], line["text"]) for line in lines] == rows
    assert [line["verdict"] for line in lines] == [
        "review",
        "accepted",
        "unusable",
        "unusable",
        "review",
    ]
    assert (lines[0]["suggestion"], lines[0]["points"]) == (SPOKEN_TEXT, 9)
    assert list(lines[1]["heard"]) == ["openai/whisper-base", "openai/whisper-tiny"]
    assert lines[4]["reasons"][0]["code"] == "duplicate"
    captured = capsys.readouterr()
    assert captured.out == "1 accepted, 2 for review, 2 unusable\n"
    assert "line 4: The file is not audio" in captured.err
    assert "line 5: gone.wav does not exist" in captured.err


@pytest.mark.heavy
def test_uncalibrated_panel_uses_and_reports_default_threshold(verify, capsys):
    (line,) = verify([("a.wav", SPOKEN_TEXT)], *MODELS)
    assert (line["verdict"], line["rule"], line["threshold"]) == ("accepted", "evidence", 2)
    assert "not calibrated" in capsys.readouterr().err


@pytest.mark.heavy
def test_unknown_language_is_reported(verify):
    with pytest.raises(CommandError, match="does not know the language 'klingon'"):
        verify([("a.wav", SPOKEN_TEXT)], MODELS[1], language="Klingon")


def test_invalid_input_is_rejected_before_model_loading(verify):
    with pytest.raises(CommandError, match="no usable row"):
        verify([("gone.wav", SPOKEN_TEXT)])
    with pytest.raises(CommandError, match="overwritten"):
        verify([("a.wav", SPOKEN_TEXT)], out="manifest.tsv")
    with pytest.raises(CommandError, match="from 0 up"):
        verify([("a.wav", SPOKEN_TEXT)], "--threshold=nan")
