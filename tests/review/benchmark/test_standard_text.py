"""Scoring against standard text."""

import json
from io import StringIO

import pytest
import sacrebleu
from django.core.management import CommandError, call_command

from collector.speech.text.normalisation import Language
from review.benchmark.analysis.inputs import BenchmarkClip, ModelOutput
from review.benchmark.analysis.translation import compute_translation_scores
from review.benchmark.models import Benchmark
from tests.review.benchmark.fakes import TRANSCRIPTS, generate_flac
from tests.support.corpus import run_jobs

pytestmark = pytest.mark.django_db

# Reference, standard text, prediction.
ROWS = [
    ("i gang hüt go poschte", "Ich gehe heute Abend einkaufen.", "ich gehe heute Abend einkaufen"),
    ("mir sind geschter dihei gsi", "Wir waren gestern zu Hause.", "Wir waren gestern zu Fuss."),
    ("grüezi mitenand", "", "Guten Tag"),
]


@pytest.fixture
def run_benchmark(tmp_path):
    def run_command(rows, *arguments):
        dataset, predictions = tmp_path / "dataset", tmp_path / "predictions.csv"
        dataset.mkdir(exist_ok=True)
        manifest, lines = [], ["id,prediction"]
        for index, (text, standard_text, prediction) in enumerate(rows):
            (dataset / f"{index}.flac").write_bytes(generate_flac(index))
            row = {"audio_filepath": f"{index}.flac", "text": text, "standard_text": standard_text}
            manifest.append(json.dumps(row))
            lines.append(f"{index},{prediction}")
        (dataset / "test.jsonl").write_text("\n".join(manifest))
        predictions.write_text("\n".join(lines))
        stdout = StringIO()
        options = {"language": "de", "out": tmp_path, "stdout": stdout}
        call_command("benchmark", dataset, f"--model=ours={predictions}", *arguments, **options)
        return json.loads((tmp_path / "results.json").read_text()), stdout.getvalue()

    return run_command


def test_scores_against_standard_text_equal_sacrebleu(run_benchmark, tmp_path):
    results, stdout = run_benchmark(ROWS, "--against", "standard")
    _, references, hypotheses = map(list, zip(*ROWS[:2], strict=True))
    normalised = [[text.lower().rstrip(".") for text in side] for side in (hypotheses, references)]
    model, scores = results["models"]["ours"], results["translation"]["models"]["ours"]
    assert model["wer"] == pytest.approx(1 / 10)
    for key, compute_score in {
        "bleu": sacrebleu.corpus_bleu,
        "chrf": sacrebleu.corpus_chrf,
    }.items():
        assert model[key] == pytest.approx(compute_score(normalised[0], normalised[1:]).score)
        expected = compute_score(hypotheses, [references]).score
        assert scores[f"{key}_as_written"]["value"] == pytest.approx(expected)
        assert scores[key]["low"] < model[key] < scores[key]["high"]
        assert f"{model[key]:.1f}" in stdout
    assert "Clips left out because they have no standard_text: 1." in results["caveats"]
    assert "tok:13a" in (tmp_path / "report.html").read_text()


def test_default_scores_against_the_reference(run_benchmark):
    results, _ = run_benchmark(ROWS)
    assert (results["dataset"]["against"], results["models"]["ours"]["wer"]) == ("reference", 1)
    assert "translation" not in results


def test_missing_standard_text_column_is_an_error(run_benchmark):
    with pytest.raises(CommandError, match="needs the column standard_text"):
        run_benchmark(ROWS[2:], "--against", "standard")


def test_bleu_of_an_unspaced_script_uses_characters():
    clips = [BenchmarkClip("a", "今日は天気が良いです。", 1)]
    output = ModelOutput("model", {"a": "今日は天気が悪いです。"})
    scores = compute_translation_scores(clips, [output], Language("ja"))["models"]["model"]
    assert all(40 < score["value"] < 100 for score in scores.values())


def test_site_and_command_score_a_release_against_its_standard_text(
    as_maintainer, make_release, decode_log, tmp_path
):
    release = make_release()
    form = {"release": release.pk, "models": "fake/poor", "against": "standard"}
    release.entries.update(standard_text="")
    response = as_maintainer.post("/staff/benchmarks/", form)
    assert "has no clean clip with standard text" in response.text

    entries = release.entries.exclude(pk=release.entries.first().pk)
    entries.update(standard_text=TRANSCRIPTS["fake/poor"])
    page = as_maintainer.post("/staff/benchmarks/", form, follow=True).text
    assert "2 clips in the test split, against standard text" in page
    run_jobs("benchmark")
    benchmark = Benchmark.objects.get()
    results = benchmark.report.results
    assert (results["models"]["fake/poor"]["wer"], len(decode_log.calls)) == (0, 2)
    assert results["models"]["fake/poor"]["bleu"] == pytest.approx(100)
    assert "chrF" in as_maintainer.get(f"/benchmarks/{benchmark.pk}/").text

    call_command("release", "test", "1.0", out=tmp_path / "release", stdout=StringIO())
    options = {"against": "standard", "out": tmp_path, "stdout": StringIO()}
    call_command("benchmark", tmp_path / "release", "--model=fake/poor", **options)
    command_results = json.loads((tmp_path / "results.json").read_text())
    for key in ("translation", "caveats", "dataset"):
        assert command_results[key] == results[key]
