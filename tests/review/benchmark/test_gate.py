"""Tests of the benchmark's WER regression gate."""

import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from collector.speech.text.normalisation import Language
from review.benchmark.analysis.changes import compare_with_baseline
from review.benchmark.analysis.gate import DEFAULT_TOLERANCE, GateOptions
from review.benchmark.analysis.inputs import BenchmarkClip, Corpus, Location, ModelOutput
from tests.benchmarks.gate import DESIGNS, GateSimulation
from tests.review.benchmark.fakes import TRANSCRIPTS, generate_flac

GOOD, POOR = TRANSCRIPTS["fake/good"], TRANSCRIPTS["fake/poor"]
AREA = "<b>North|*"


@pytest.fixture
def run_gate(tmp_path, db, decode_log):
    def run_command(clip_count, *arguments):
        """Return the exit status. worse.csv has a higher WER only in `AREA` (every fourth clip)."""
        dataset, output_directory = tmp_path / "dataset", tmp_path / "out"
        dataset.mkdir()
        with (
            (dataset / "test.jsonl").open("w") as manifest,
            (tmp_path / "worse.csv").open("w") as csv,
        ):
            print("id,prediction", file=csv)
            for index in range(clip_count):
                region = "South" if index % 4 else AREA
                (dataset / f"{index}.flac").write_bytes(generate_flac(index))
                row = {"audio": f"{index}.flac", "speaker": index, "region": region}
                print(json.dumps(row | {"text": POOR}), file=manifest)
                # It is correct elsewhere, so its overall WER is lower than that of fake/good.
                print(f"{index},{('we', POOR, POOR, POOR)[index % 4]}", file=csv)
        options = {"language": "en", "out": output_directory, "stdout": StringIO()}
        try:
            call_command("benchmark", dataset, *arguments, **options)
        except CommandError as error:
            if error.returncode == 1:
                raise
            return error.returncode
        return 0

    return run_command


def test_regression_in_one_area_exits_3(run_gate, tmp_path):
    arguments = ["--model", "old=fake/good", f"new={tmp_path}/worse.csv", "--baseline", "old"]
    assert run_gate(32, *arguments, "--audio") == 3
    gate = json.loads((tmp_path / "out/results.json").read_text())["gate"]["models"]["new"]
    assert gate["overall"]["difference"]["value"] < 0
    assert gate["areas"][AREA]["difference"]["value"] == pytest.approx(4 / 7)
    assert {name: area["verdict"] for name, area in gate["areas"].items()} == {
        AREA: "regression",
        "South": "pass",
    }
    assert [word["word"] for word in gate["words"]["better"]] == ["ship", "talked"]
    assert {word["word"] for word in gate["words"]["worse"]} == {"to", "the", "after", "dinner"}
    assert {clip["region"] for clip in gate["clips"]["worse"]} == {AREA}

    markdown = (tmp_path / "out/gate.md").read_text()
    assert r"| &lt;b&gt;North\|\* | Regression | 8 | 28.6% | 85.7% |" in markdown
    section = (tmp_path / "out/report.html").read_text().split('id="gate"')[1].split("</section")[0]
    assert (section.count("<audio"), section.count("<b>")) == (10, 0)


@pytest.mark.parametrize(("clip_count", "expected_status"), [(32, 0), (10, 4)])
def test_same_model_twice_exits_0_or_4_for_ten_clips(run_gate, clip_count, expected_status):
    arguments = ["--model", "fake/good", "fake/good", "--baseline", "fake/good"]
    assert run_gate(clip_count, *arguments) == expected_status


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fake/poor", "--baseline", "other"], "one of the models: fake/good, fake/poor"),
        (["--baseline", "fake/good"], "needs a second --model"),
        (["--tolerance", "0.01"], "needs --baseline"),
        (["fake/poor", "--baseline", "fake/good", "--tolerance", "1"], "a fraction"),
        (["fake/poor", "--baseline", "fake/good", "--tolerance", "nan"], "a fraction"),
    ],
)
def test_invalid_options_are_rejected_before_decoding(run_gate, decode_log, arguments, message):
    with pytest.raises(CommandError, match=message):
        run_gate(1, "--model", "fake/good", *arguments)
    assert decode_log.calls == []


@pytest.mark.parametrize(
    ("small_area_text", "incomplete_names", "expected_verdict"),
    [(GOOD, [], "pass"), (POOR, [], "inconclusive"), (GOOD, ["new"], "inconclusive")],
)
def test_worse_small_area_or_missing_transcript_prevents_a_pass(
    small_area_text, incomplete_names, expected_verdict
):
    clips = [
        BenchmarkClip(str(index), GOOD, 1, location=Location("Small" if index < 2 else "Large"))
        for index in range(300)
    ]
    texts = {clip.id: GOOD for clip in clips}
    outputs = [ModelOutput("old", texts), ModelOutput("new", texts | {"0": small_area_text})]
    corpus = Corpus("Test", Language("en"), clips)
    gate = compare_with_baseline(corpus, outputs, GateOptions("old"), incomplete_names)
    assert gate["verdict"] == expected_verdict
    assert gate["models"]["new"]["overall"]["verdict"] == "pass"
    assert gate["models"]["new"]["areas"]["Small"]["contributors"] is None


@pytest.mark.parametrize("design", list(DESIGNS)[:2])
def test_false_alarm_rate_over_all_areas_is_at_most_5_percent(design):
    simulation = GateSimulation(DESIGNS[design])
    assert simulation.measure_verdict_rate("regression", DEFAULT_TOLERANCE, 400) <= 0.05


@pytest.mark.parametrize("area", [None, 4])
def test_stated_difference_is_detected_with_80_percent_power(area):
    _, power = GateSimulation(DESIGNS["5 areas of 5 to 40"]).measure_power(400, area)
    assert 0.76 <= power <= 0.9  # two standard errors below 80%
