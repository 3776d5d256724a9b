import csv
import subprocess
import sys
from io import StringIO
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import parselmouth
import pytest
from django.core.management import CommandError, call_command
from parselmouth.praat import call

pytest.importorskip("pocketsphinx", reason="the accent extra is not installed")

from collector import parallel
from collector.speech import recognisers
from collector.speech.audio.decoding import Audio, decode_audio
from collector.speech.phonetics import extra
from collector.speech.recognisers import UnusableModelError
from collector.tables.writing import write_csv
from review.accents import clips
from review.accents.sidecars import get_sidecar_stems
from tests.collector.speech.phonetics.synthesis import degrade_audio, save_audio, synthesise_vowel
from tests.support.corpus import PROMPTS
from tests.support.voice import synthesise_wav

WITHOUT_MODELS = ("--only", "formants", "acoustics")
PAIR = ("reference", "candidate", "text", "system", "rank")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        printed = StringIO()
        call_command(*arguments, stdout=printed, stderr=printed)
        return printed.getvalue()

    return run


@pytest.fixture
def systems(run):
    """Write pairs.csv for three systems with F2 offsets of 150, 300 and 450 Hz; return its rows."""
    save_audio(Path("x.wav"), synthesise_vowel(120, (500, 1500, 2500)))
    for rank in (1, 2, 3):
        save_audio(Path(f"s{rank}/a.wav"), synthesise_vowel(120, (500, 1500 + 150 * rank, 2500)))
    rows = [("x.wav", f"s{rank}/a.wav", "head", f"<s{rank}>", rank) for rank in (1, 2, 3)]
    write_csv(Path("pairs.csv"), PAIR, rows)
    return rows


def read_rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


@pytest.mark.parametrize(
    ("text", "heard", "wer", "different"),
    [
        ("Six spoons of peas", "6 spoons of peas.", 0, False),
        ("Six spoons of peas", "Thank you for watching", 1, True),
        ("heed", "Thank you for watching", 4, False),
    ],
)
def test_transcript_of_an_aligned_recording_sets_wer_and_text_mismatch(
    run, monkeypatch, text, heard, wer, different
):
    recogniser = SimpleNamespace(require_language=lambda _: None, transcribe=lambda *_: heard)
    monkeypatch.setattr(recognisers, "load_recogniser", lambda *_, **__: recogniser)
    save_audio(
        Path("a.wav"),
        synthesise_vowel(120, (300, 2200, 3000))
        if text == "heed"
        else decode_audio(synthesise_wav(text)),
    )
    write_csv(Path("pairs.csv"), PAIR[:3], [("a.wav", "a.wav", text)])
    run("accent_metrics", "pairs.csv", "--out", "out", "--only", "formants", "words")
    (row,) = read_rows("out/metrics.csv")
    assert float(row["wer"]) == wer
    assert ("different_texts" in row["reasons"], row["formant_rmse"] == "") == (different,) * 2


def test_the_report_names_a_local_model_without_its_directory(run, systems, monkeypatch):
    recogniser = SimpleNamespace(require_language=lambda _: None, transcribe=lambda *_: "head")
    monkeypatch.setattr(recognisers, "load_recogniser", lambda *_, **__: recogniser)
    options = ("--only", "words", "--recogniser", "/srv/models/tuned")
    run("accent_metrics", "pairs.csv", "--out", "out", *options)
    report = Path("out/report.html").read_text("utf-8")
    assert "tuned" in report
    assert "/srv/models" not in report


def test_totals_row_is_not_parsed_as_a_system(run, systems):
    write_csv(Path("pairs.csv"), PAIR, [*systems, ("Total", "", "", "", 6)])
    printed = run("accent_metrics", "pairs.csv", "--out", "out", *WITHOUT_MODELS)
    assert "line 5: it has no candidate" in printed and "3 pairs compared" in printed


def test_formants_writes_one_row_per_vowel_and_skips_invalid_rows(run):
    save_audio(Path("a.wav"), synthesise_vowel(250, (430, 2700, 3300), "c"))
    Path("b.wav").write_text("no audio")
    rows = [("a.wav", "hid"), ("b.wav", "hid"), ("c.wav", "hid"), ("a.wav", "zorb")]
    write_csv(Path("m.csv"), ("file", "text"), rows)
    printed = run("formants", "m.csv", "--out", "out/f.csv")
    (row,) = read_rows("out/f.csv")
    assert list(row) == ["file", "vowel", "time", "f1", "f2"]
    assert (row["file"], row["vowel"]) == ("a.wav", "IH")
    assert [float(row[key]) for key in list(row)[2:]] == pytest.approx([0.25, 430, 2700], rel=0.05)
    for expected in (
        "line 3: b.wav: not_audio",
        "line 4: c.wav does not",
        "line 5: a.wav: unknown_word",
    ):
        assert expected in printed


def test_a_textgrid_corrected_in_praat_is_kept_and_read_back(run):
    first, second = (
        synthesise_vowel(120, f, silence=0).samples for f in ((300, 2300, 3000), (700, 1100, 2500))
    )
    save_audio(Path("a.wav"), Audio(np.concatenate([first, second]), 16_000))
    write_csv(Path("m.csv"), ("file", "text"), [("a.wav", "ah")])
    run("formants", "m.csv", "--out", "f.csv")
    grid = parselmouth.read("f-textgrids/a.TextGrid")
    call(grid, "Insert boundary", 2, 0.28)
    call(grid, "Set interval text", 2, call(grid, "Get interval at time", 2, 0.2), "IY")
    grid.save_as_short_text_file("f-textgrids/a.TextGrid")

    assert "left as they are" in run("formants", "m.csv", "--out", "f.csv")
    run("formants", "m.csv", "--out", "f.csv", "--textgrids", "f-textgrids", "--details")
    (row,) = read_rows("f.csv")
    assert (row["vowel"], row["word"], row["f1_z"]) == ("IY", "ah", "")
    assert float(row["f2"]) == pytest.approx(2300, rel=0.05)


def test_sidecar_paths_stay_in_their_directory_and_are_unique():
    names = get_sidecar_stems(
        ["a/x.wav", "b/x.wav", "y.wav", "y.flac", "../../z.wav", "/tmp/w.wav"]
    )
    assert names["a/x.wav"] == ["a/x", "a/x.wav"]
    assert names["y.wav"] == ["y.wav"]
    assert names["../../z.wav"][0] == "__/__/z" and names["/tmp/w.wav"][:2] == ["tmp/w", "w"]


def test_systems_are_ranked_and_each_clip_is_measured_once(run, systems, monkeypatch):
    decoded = []
    monkeypatch.setattr(
        clips, "decode_audio", lambda path: decoded.append(path) or decode_audio(path)
    )
    write_csv(Path("pairs.csv"), PAIR, systems * 3)
    run("accent_metrics", "pairs.csv", "--out", "out", *WITHOUT_MODELS)
    assert len(decoded) == 4
    rmse = [float(row["formant_rmse"]) for row in read_rows("out/metrics.csv")[:3]]
    assert rmse == pytest.approx([150 * rank / 2**0.5 for rank in (1, 2, 3)], rel=0.1)
    ranking = read_rows("out/rankings.csv")[0]
    assert [ranking[key] for key in ("direction", "spearman", "n")] == ["lower is better", "1", "3"]
    assert float(ranking["p"]) == pytest.approx(1 / 3)
    report = Path("out/report.html").read_text("utf-8")
    assert report.count("<svg") == 3 and "&lt;s1&gt;" in report and "<s1>" not in report


def test_failed_pair_has_error_reason_instead_of_zero(run, systems):
    save_audio(Path("long.wav"), decode_audio(synthesise_wav(PROMPTS[0])))
    failing = {
        "unknown_word": ("x.wav", "s1/a.wav", "zorb", ""),
        "alignment_failed": ("x.wav", "long.wav", "head", ""),
        "different_texts": ("x.wav", "s1/a.wav", "head", "had"),
        "no_file": ("x.wav", "gone.wav", "head", ""),
        "no_text": ("x.wav", "s1/a.wav", "", ""),
    }
    rows = [*failing.values(), ("x.wav", "s1/a.wav", "head", "Head!")]
    write_csv(Path("pairs.csv"), (*PAIR[:3], "candidate_text"), rows)
    run("accent_metrics", "pairs.csv", "--out", "out", *WITHOUT_MODELS)
    *bad, good = read_rows("out/metrics.csv")
    assert [(row["formant_rmse"], row["reasons"].split(":")[0]) for row in bad] == [
        ("", code) for code in failing
    ]
    assert float(bad[0]["mcd"]) > 0 and bad[1]["mcd"] == bad[2]["mcd"] == ""
    mean = read_rows("out/systems.csv")[0]
    assert (mean["pairs"], mean["mean"]) == ("1", good["formant_rmse"])


def test_a_system_has_one_rank(run, systems):
    write_csv(Path("pairs.csv"), PAIR, [*systems, (*systems[0][:4], 2)])
    with pytest.raises(CommandError, match=r"line 5: .* rank 2 here and 1 above"):
        run("accent_metrics", "pairs.csv", "--out", "out")


def test_listener_agreement_excludes_checks_and_excluded_listeners(run, systems):
    answers = [
        *[("x.wav", "s1/a.wav", "s2/a.wav", "a", "test", "yes")] * 3,
        ("x.wav", "s1/a.wav", "s2/a.wav", "b", "test", "yes"),
        *[("x.wav", "s1/a.wav", "s2/a.wav", "b", "test", "no")] * 5,
        ("study/x.wav", "study/s3/a.wav", "study/s2/a.wav", "a", "test", "yes"),
        ("x.wav", "x.wav", "", "a", "attention", "yes"),
        ("y.wav", "s1/a.wav", "s2/a.wav", "a", "test", "yes"),
    ]
    write_csv(Path("xab.csv"), ("x", "a", "b", "choice", "role", "included"), answers)
    run("accent_metrics", "pairs.csv", "--out", "out", "--xab", "xab.csv", *WITHOUT_MODELS)
    found = read_rows("out/rankings.csv")[0]
    assert (found["xab_trials"], found["xab_agreement"]) == ("2", "0.5")
    report = Path("out/report.html").read_text("utf-8")
    assert "2 of the study&#x27;s 3 trials" in report and "60%" in report


def test_precomputed_posteriors_and_a_named_embedding_model(run, systems):
    for name, sound in (("x", 1), ("s1/a", 1), ("s2/a", 2)):
        Path("ppg", name).parent.mkdir(parents=True, exist_ok=True)
        np.save(f"ppg/{name}.npy", np.eye(3)[[0] * 10 + [sound] * 30 + [0] * 10])
    graph = """extremes (float[N] x) => (float[2] embedding) {
        high = ReduceMax(x) low = ReduceMin(x) embedding = Concat<axis=0>(high, low) }"""
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {graph}'), "e.onnx")
    options = ("--only", "posteriors", "--posteriors", "ppg", "--speaker-model", "e.onnx")
    run("accent_metrics", "pairs.csv", "--out", "out", *options)
    rows = read_rows("out/metrics.csv")
    assert [row["unlabelled_ppg_js"] for row in rows] == ["0", "1", ""]
    assert rows[2]["reasons"].startswith("no_posteriors: candidate")
    assert all(0.5 < float(row["speaker_similarity"]) < 1 for row in rows)


def test_unavailable_default_model_does_not_fall_back_to_a_letter_model(run, systems, monkeypatch):
    def refuse_model(name, progress):
        raise UnusableModelError(f"{name} cannot be loaded.")

    monkeypatch.setattr("collector.speech.phonetics.ctc_models.load_recogniser", refuse_model)
    command = ("accent_metrics", "pairs.csv", "--out", "out", "--only", "posteriors", "acoustics")
    assert "espeak-cv-ft cannot be loaded" in run(*command)
    row = read_rows("out/metrics.csv")[0]
    assert row["phone_ppg_cosine"] == "" and "model_unavailable" in row["reasons"] and row["mcd"]
    with pytest.raises(CommandError, match="mine cannot be loaded"):
        run(*command, "--posterior-model", "mine")


@pytest.mark.heavy
def test_a_recording_is_nearest_to_its_own_degraded_copy(run, shared):
    folder = shared / "en-vctk" / "clips"
    text = "This is a very common type of bow, one showing mainly red and yellow, with little or no green or blue."  # noqa: E501
    own = folder / "p225_024_mic1.flac"
    save_audio(Path("copy.wav"), degrade_audio(decode_audio(own)))
    others = ("copy.wav", folder / "p228_024.wav", synthesise_wav(PROMPTS[0]))
    write_csv(Path("pairs.csv"), PAIR[:3], [(own, other, text) for other in others])
    letters = "facebook/wav2vec2-base-960h"
    run(
        "accent_metrics",
        "pairs.csv",
        "--out",
        "out",
        "--posterior-model",
        letters,
        "--recogniser",
        letters,
    )
    copy, other, wrong = read_rows("out/metrics.csv")
    for measure in (
        "formant_rmse",
        "formant_rmse_normalised",
        "letter_ppg_cosine",
        "letter_ppg_js",
        "mcd",
        "f0_rmse",
    ):
        assert 0 < float(copy[measure]) < float(other[measure])
        assert wrong[measure] == ""
    assert float(copy["wer"]) < 0.2 < float(wrong["wer"])
    assert wrong["reasons"].startswith("different_texts")
    assert "Phone posteriorgram" not in Path("out/report.html").read_text("utf-8")


@pytest.mark.heavy
def test_several_processes_give_the_same_results_in_order(run, systems, monkeypatch):
    run("accent_metrics", "pairs.csv", "--out", "one", *WITHOUT_MODELS)
    monkeypatch.setattr(parallel, "MIN_CHUNKS_PER_PROCESS", 1)
    monkeypatch.setattr(parallel, "process_cpu_count", lambda: 2)
    run("accent_metrics", "pairs.csv", "--out", "two", *WITHOUT_MODELS)
    assert read_rows("two/metrics.csv") == read_rows("one/metrics.csv")


@pytest.mark.parametrize("command", ["formants", "accent_metrics", "vowel_charts"])
def test_commands_print_install_advice_without_the_extra(run, monkeypatch, command):
    monkeypatch.setattr(extra, "MODULES", ("not_installed",))
    with pytest.raises(CommandError, match=r"pip install 'misheard\[accent\]'$"):
        run(command, "in", "--out", "out")


def test_the_site_and_the_commands_load_without_the_extra():
    script = f"""
import sys, django
sys.modules.update(dict.fromkeys({extra.MODULES!r}))
django.setup()
from review.accents import erasers, tasks, urls
from review.accents.management.commands import accent_metrics, formants, vowel_charts
from collector.speech.phonetics import extra, vowels
print(extra.is_installed())
"""
    root = Path(__file__).parents[3]
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=root)
    assert done.stdout == "False\n", done.stderr
