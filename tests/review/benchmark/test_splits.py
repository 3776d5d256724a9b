"""Split selection in the command and on the site."""

import json
from io import StringIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from review.benchmark.models import Benchmark
from review.releases.formats import FORMATS
from tests.review.benchmark.fakes import generate_flac
from tests.support.corpus import run_jobs

SHARES = {"train": 60, "validation": 20, "test": 20}


@pytest.fixture
def split_release(make_release):
    return make_release([""] * 5, shares=SHARES)


def format_predictions(entries):
    """Return a CSV with WER 1 on the test split and WER 0 on other `entries`."""
    rows = (f"{e.clip_id},{'x' if e.split == 'test' else e.text}\n" for e in entries)
    return "id,prediction\n" + "".join(rows)


def run_benchmark(dataset, predictions, *arguments):
    path, output_directory = dataset.with_name("p.csv"), dataset.with_name("out")
    path.write_text(predictions)
    stdout = StringIO()
    arguments = ("--model", f"ours={path}", "--out", output_directory, *arguments)
    call_command("benchmark", dataset, *arguments, stdout=stdout)
    return json.loads((output_directory / "results.json").read_text()), stdout.getvalue()


@pytest.mark.parametrize("format_name", FORMATS)
def test_the_command_scores_the_test_split_in_every_format(split_release, tmp_path, format_name):
    dataset = tmp_path / "release"
    call_command("release", "test", "1.0", out=dataset, format=format_name, stdout=StringIO())
    entries = split_release.entries.all()

    for subset in (entries, entries.filter(split="test")):
        results, stdout = run_benchmark(dataset, format_predictions(subset))
        assert (results["models"]["ours"]["wer"], results["dataset"]["split"]) == (1, "test")
    assert "test split" in stdout
    assert "test split" in (tmp_path / "out" / "report.html").read_text()

    for split, clip_count, wer in [("Train", 3, 0), ("dev", 1, 0), ("all", 5, 0.2)]:
        results, _ = run_benchmark(dataset, format_predictions(entries), "--split", split)
        assert results["dataset"]["sets"]["clean"]["all"]["clips"] == clip_count
        assert results["models"]["ours"]["wer"] == pytest.approx(wer)


@pytest.mark.django_db
def test_dataset_without_test_split_requires_selection_only_for_multiple_splits(tmp_path):
    dataset = tmp_path / "dataset"
    dataset.mkdir()
    (dataset / "a.flac").write_bytes(generate_flac(0))
    manifest = json.dumps({"audio_filepath": "a.flac", "text": "hej"})
    arguments = (dataset, "id,prediction\na,hej\n", "--language", "sv")

    (dataset / "train.jsonl").write_text(manifest)
    assert "train split" in run_benchmark(*arguments)[1]
    with pytest.raises(CommandError, match="no test split"):
        run_benchmark(*arguments, "--split", "test")

    (dataset / "dev.jsonl").write_text(manifest)
    with pytest.raises(CommandError, match=r"--split.*train, validation"):
        run_benchmark(*arguments)


def test_the_site_decodes_and_scores_only_the_test_split(
    split_release, decode_log, as_maintainer, client
):
    content = format_predictions(split_release.entries.filter(split="test")).encode()
    form = {"release": split_release.pk, "models": "fake/poor"}
    form["predictions"] = SimpleUploadedFile("ours.csv", content)
    assert "0 of 1 clips" in as_maintainer.post("/staff/benchmarks/", form, follow=True).text
    run_jobs("benchmark")
    Benchmark.objects.update(is_public=True)

    benchmark = Benchmark.objects.get()
    assert decode_log.calls == ["fake/poor"]
    assert benchmark.report.results["models"]["ours"]["wer"] == 1
    for url in ("/benchmarks/", f"/benchmarks/{benchmark.pk}/"):
        assert "test split" in client.get(url).text


def test_the_site_scores_another_split_on_request(split_release, decode_log, as_maintainer):
    form = {"release": split_release.pk, "models": "fake/poor", "split": "train"}
    as_maintainer.post("/staff/benchmarks/", form)
    run_jobs("benchmark")
    assert Benchmark.objects.get().report.results["dataset"]["split"] == "train"
    assert len(decode_log.calls) == 3
