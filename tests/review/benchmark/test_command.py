import json
from io import StringIO
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from django.core.management import CommandError, call_command

from collector.corpus.models import Clip
from collector.corpus.withdrawal import withdraw_clips
from prompts.creation import install_packs
from review.benchmark import lifecycle
from review.benchmark.cache import compute_digest
from review.benchmark.models import Prediction
from review.releases.copies import get_outdated_copies
from tests.review.benchmark.fakes import generate_flac
from tests.support.corpus import run_jobs

pytestmark = pytest.mark.django_db


@pytest.fixture
def benchmark(tmp_path):
    def run_benchmark(dataset, *arguments):
        output_directory = tmp_path / "out"
        call_command(
            "benchmark", str(dataset), *arguments, "--out", str(output_directory), stdout=StringIO()
        )
        return json.loads((output_directory / "results.json").read_text(encoding="utf-8"))

    return run_benchmark


@pytest.fixture
def release_directory(make_release, tmp_path):
    make_release()
    call_command("release", "test", "1.0", "--out", str(tmp_path / "1.0"), stdout=StringIO())
    return tmp_path / "1.0"


def write_klang_dataset(root, rows, unclear=()):
    """Write `rows` and `unclear` under `root` with the layout and columns of Klang Dialects."""
    for name, subset in {"sv-clean": rows, "sv-raw": [*rows, *unclear]}.items():
        (root / name).mkdir(parents=True)
        table = [
            {"audio": {"bytes": generate_flac(number), "path": f"{row['id']}.flac"}} | row
            for number, row in enumerate(subset)
        ]
        pq.write_table(pa.Table.from_pylist(table), root / name / "test-00000.parquet")
    return root


def build_row(number, region="114", **cells):
    return {
        "id": f"s{number}_1",
        "speaker": f"s{number}",
        "region": region,
        "prompt_level": 1,
        "text": "Vi ses i morgon.",
    } | cells


def write_predictions(path, texts):
    path.write_text("".join(json.dumps({"id": k, "text": v}) + "\n" for k, v in texts.items()))
    return path


def test_command_writes_report_and_results(release_directory, decode_log, benchmark, tmp_path):
    results = benchmark(release_directory, "--model", "fake/poor", "--model", "fake/good")
    assert {name: model["wer"] for name, model in results["models"].items()} == {
        "fake/good": 0,
        "fake/poor": pytest.approx(2 / 7),
    }
    good = results["models"]["fake/good"]
    assert (good["revision"], good["settings"]["language"]) == ("abc123", "en")
    assert results["normaliser"]["version"] >= 1
    report = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "<audio" not in report
    ElementTree.parse(tmp_path / "out" / "figures" / "wer.svg")

    for option, audio_count in {"--audio": 3, "--no-audio": 0}.items():
        benchmark(release_directory, "--model", "fake/poor", option)
        report = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
        assert report.count('src="data:audio/flac;base64,') == report.count(" src=") == audio_count


def test_an_interrupted_run_resumes(release_directory, decode_log, benchmark, monkeypatch):
    monkeypatch.setattr("review.benchmark.decoders.process_cpu_count", lambda: 1)

    def fail_third_call():
        if len(decode_log.calls) == 3:
            raise MemoryError

    decode_log.on_decode = fail_third_call
    with pytest.raises(MemoryError):
        benchmark(release_directory, "--model", "fake/poor")
    benchmark(release_directory, "--model", "fake/poor")
    assert len(decode_log.calls) == 4


def test_only_new_clips_and_new_revisions_are_decoded(
    release_directory, make_release, decode_log, benchmark
):
    benchmark(release_directory, "--model", "fake/poor")
    make_release([""], "2.0")
    newer = release_directory.with_name("2.0")
    call_command(
        "release", "test", "2.0", "--out", str(newer), "--format", "nemo", stdout=StringIO()
    )
    benchmark(newer, "--model", "fake/poor")
    assert len(decode_log.calls) == 4
    decode_log.revision = "def456"
    benchmark(newer, "--model", "fake/poor")
    assert len(decode_log.calls) == 8


def test_site_job_reuses_the_commands_cache_and_matches_its_results(
    release_directory, campaign, decode_log, benchmark
):
    results = benchmark(release_directory, "--model", "fake/poor", "fake/good")
    on_site = lifecycle.start_benchmark(campaign.releases.get(), ["fake/poor", "fake/good"], {})
    run_jobs("benchmark")
    assert len(decode_log.calls) == 6
    for key in ("models", "dataset", "comparisons", "worst_clips"):
        assert on_site.report.results[key] == results[key]


def test_withdrawn_clip_is_evicted_from_the_cache_and_skipped(
    release_directory, decode_log, benchmark
):
    benchmark(release_directory, "--model", "fake/poor")
    withdrawn = Clip.objects.first()
    withdraw_clips(Clip.objects.filter(pk=withdrawn.pk))
    assert Prediction.objects.count() == 2
    assert sorted(copy.kind for copy in get_outdated_copies()) == ["folder", "report"]

    results = benchmark(release_directory, "--model", "fake/poor")
    assert [copy.kind for copy in get_outdated_copies()] == ["folder"]
    assert (len(decode_log.calls), Prediction.objects.count()) == (3, 2)
    assert str(withdrawn.pk) not in json.dumps(results)
    assert "withdrawn after this copy was made: 1" in results["caveats"][0]
    withdraw_clips(Clip.objects.filter(pk=Clip.objects.first().pk))
    assert sorted(copy.kind for copy in get_outdated_copies()) == ["folder", "report"]


def test_withdrawing_an_imported_clip_erases_predictions_of_its_source_audio(
    make_clip, decode_log, benchmark, tmp_path
):
    benchmark(
        write_klang_dataset(tmp_path / "klang", [build_row(0), build_row(1)]),
        "--model",
        "fake/poor",
    )
    Clip.objects.filter(pk=make_clip().pk).update(upload_sha256=compute_digest(generate_flac(0)))
    withdraw_clips(Clip.objects.all())
    assert [each.audio_sha256 for each in Prediction.objects.all()] == [
        compute_digest(generate_flac(1))
    ]


def test_klang_dialects_layout_uses_the_packs_regions(benchmark, tmp_path):
    install_packs()
    rows = [build_row(n, "114" if n < 12 else "903") for n in range(24)] + [build_row(24, None)]
    dataset = write_klang_dataset(tmp_path / "klang", rows, [build_row(25)])
    texts = {r["id"]: "vi ses imorgon" if r["region"] == "903" else "Vi ses i morgon" for r in rows}
    file = write_predictions(tmp_path / "p.jsonl", texts)

    results = benchmark(dataset, "--model", f"ours={file}")
    ours = results["models"]["ours"]
    assert ours["wer"] == pytest.approx(24 / 100)
    assert ours["sets"]["clean"]["all"]["wer_forgiving"]["value"] == 0
    assert ours["sets"]["raw"]["all"] is ours["speed"] is None
    levels = {a["name"]: a["relative_error"] for a in results["regions"]["areas"]}
    assert {name: level["value"] for name, level in levels.items() if level} == {
        "Sveamål": 0,
        "Norrländska mål": pytest.approx(2),
    }
    assert (tmp_path / "out" / "figures" / "map.svg").exists()


def test_non_prefix_regions_become_areas_and_invalid_rows_are_counted(benchmark, tmp_path, capsys):
    broken = build_row(2, audio={"bytes": b"not audio", "path": "x"})
    dataset = write_klang_dataset(
        tmp_path / "other", [build_row(0, "<b>Åland"), build_row(1, "Nyland"), broken]
    )
    file = write_predictions(tmp_path / "p.jsonl", {"s0_1": "<script>", "s1_1": ""})
    results = benchmark(dataset, "--model", str(file))
    assert list(results["models"]) == ["p.jsonl"]
    assert [area["name"] for area in results["regions"]["areas"]] == ["<b>Åland", "Nyland"]
    assert "could not be read: 1" in results["caveats"][0]
    assert "test-00000.parquet, row 3" in capsys.readouterr().err
    report = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "<script" not in report
    assert "<b>" not in report


@pytest.mark.parametrize(
    ("models", "message"),
    [
        (["whisper"], "neither a directory nor a hub id"),
        (["fake/absent"], "fake/absent is not on the hub"),
        (["fake/good", "fake/good"], "given twice"),
        (["runs/absent.csv"], "absent.csv: No such file"),
    ],
)
def test_invalid_model_error_names_the_model(models, message, decode_log, benchmark, tmp_path):
    with pytest.raises(CommandError, match=message):
        benchmark(write_klang_dataset(tmp_path / "klang", [build_row(0)]), "--model", *models)
    assert not (tmp_path / "out" / "results.json").exists()


def test_dataset_without_language_requires_the_language_option(decode_log, benchmark, tmp_path):
    write_klang_dataset(tmp_path / "klang", [build_row(0)])
    shard = (tmp_path / "klang" / "sv-clean" / "test-00000.parquet").rename(tmp_path / "x.parquet")
    with pytest.raises(CommandError, match="--language"):
        benchmark(shard, "--model", "fake/good")
    assert (
        benchmark(shard, "--model", "fake/good", "--language", "sv")["dataset"]["language"] == "sv"
    )


def test_an_ambiguous_prediction_column_is_chosen_and_reported(benchmark, tmp_path):
    dataset, path = write_klang_dataset(tmp_path / "klang", [build_row(0)]), tmp_path / "p.csv"
    path.write_text("id,text,whisper_output\ns0_1,Vi ses i morgon.,vi ses i dag\n")
    with pytest.raises(CommandError, match=r"p\.csv#COLUMN"):
        benchmark(dataset, "--model", f"ours={path}")

    stdout = StringIO()
    model = f"ours={path}#whisper_output"
    call_command("benchmark", dataset, "--model", model, "--out", tmp_path / "out", stdout=stdout)
    assert "25.0%" in stdout.getvalue()
    assert "column “whisper_output”" in stdout.getvalue()
    assert "column: whisper_output" in (tmp_path / "out" / "report.html").read_text()
