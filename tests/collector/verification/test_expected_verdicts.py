"""Verdicts on human recordings, with the shipped models and thresholds.

int8 results differ between processors, so each verdict here either has a margin more than 1 nat
from the threshold or follows from a safeguard. A deliberate change to a verdict increments
`RULE_VERSION`.
"""

import csv
import json

import pytest
from django.core.management import call_command

pytestmark = pytest.mark.heavy

WHISPERS = ["openai/whisper-small", "openai/whisper-base"]
# (dataset, filename, prompt or None for the manifest's text, verdict, a reason that must be given)
ENGLISH_CASES = [
    ("en-commonvoice", "common_voice_en_20061900.mp3", None, "accepted", None),
    ("en-learners", "096180018.wav", None, "accepted", None),
    ("en-accents", "arabic160-1.ogg", None, "accepted", None),
    ("en-accents", "english470-1.ogg", None, "review", "differs"),
    ("en-accents", "arabic41-4.ogg", None, "review", "repeat"),
    (
        "en-learners",
        "096180018.wav",
        "I just want to see him safe in your hands",
        "review",
        "differs",
    ),
    ("en-learners", "096180018.wav", "The ferry leaves at noon.", "review", "other_sentence"),
    ("odd-audio", "room-silence.wav", "The ferry leaves at noon.", "unusable", "no_speech"),
]
SWEDISH_CASES = [
    ("sv-commonvoice", "common_voice_sv-SE_18844937.mp3", None, "accepted", None),
    ("sv-commonvoice", "common_voice_sv-SE_20181840.mp3", None, "accepted", None),
    ("sv-commonvoice", "common_voice_sv-SE_18844937.mp3", None, "review", "duplicate"),
    ("sv-commonvoice", "common_voice_sv-SE_19101757.mp3", None, "review", "cut_off"),
    ("sv-commonvoice", "common_voice_sv-SE_18746450.mp3", None, "review", "differs"),
]


def find_recording(dataset_directory, filename, prompt):
    """Return the recording's path and its prompt."""
    path = next(dataset_directory.rglob(filename))
    if prompt is None:
        with (dataset_directory / "manifest.tsv").open(encoding="utf-8") as file:
            rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            prompt = next(row["text"] for row in rows if row["file"] == f"clips/{filename}")
    return path, prompt


@pytest.mark.parametrize(
    ("language", "options", "expected_models", "expected_threshold", "cases"),
    [
        ("en", {}, [*WHISPERS, "facebook/wav2vec2-base-960h"], 5.25, ENGLISH_CASES),
        # The Swedish pack prefers KBLab's models, for which only the default threshold ships.
        ("sv", {"model": WHISPERS}, WHISPERS, 3, SWEDISH_CASES),
    ],
    ids=["en", "sv"],
)
def test_verdicts_on_human_recordings(
    shared, tmp_path, settings, language, options, expected_models, expected_threshold, cases
):
    settings.SECOND_PASS = True
    manifest, output = tmp_path / "manifest.tsv", tmp_path / "verdicts.jsonl"
    recordings = [find_recording(shared / dataset, name, text) for dataset, name, text, *_ in cases]
    lines = [f"{path}\t{prompt}\n" for path, prompt in [("file", "text"), *recordings]]
    manifest.write_text("".join(lines), encoding="utf-8")

    call_command("verify", manifest, language=language, out=output, first_pass_only=True, **options)

    rows = [json.loads(line) for line in output.read_text(encoding="utf-8").splitlines()]
    assert [row["verdict"] for row in rows] == [verdict for *_, verdict, _ in cases]
    for row, (*_, expected_verdict, expected_reason) in zip(rows, cases, strict=True):
        assert list(row["heard"]) == expected_models
        assert (row["rule_version"], row["passes"]) == (2, 1)
        if expected_reason:
            assert expected_reason in [reason["code"] for reason in row["reasons"]], row
        if expected_verdict != "unusable":
            assert (row["rule"], row["threshold"]) == ("evidence", expected_threshold)


def test_second_pass_verdicts_in_an_uncalibrated_language(shared, tmp_path, settings):
    settings.SECOND_PASS = True
    manifest, output = tmp_path / "manifest.tsv", tmp_path / "verdicts.jsonl"
    path, prompt = find_recording(shared / "fr-commonvoice", "common_voice_fr_18130528.mp3", None)
    misread = prompt.replace("beau", "bon")
    manifest.write_text(f"file\ttext\n{path}\t{prompt}\n{path}\t{misread}\n", encoding="utf-8")

    def verify_rows(**options):
        call_command("verify", manifest, language="fr", out=output, **options)
        rows = map(json.loads, output.read_text(encoding="utf-8").splitlines())
        return [(row["verdict"], row["passes"], row["suggestion"]) for row in rows]

    assert [row[:2] for row in verify_rows(first_pass_only=True)] == [("review", 1)] * 2
    assert verify_rows() == [("accepted", 2, prompt), ("review", 2, prompt)]
