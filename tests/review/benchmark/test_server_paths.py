"""A local model's directory never appears in output that can be shared."""

from io import StringIO

import pytest
from django.core.management import call_command
from django.urls import reverse

from collector.game import archive
from collector.speech.model_names import get_public_name
from review.benchmark import lifecycle
from review.benchmark.models import Benchmark
from tests.review.benchmark.fakes import TRANSCRIPTS
from tests.support.corpus import run_jobs


@pytest.fixture
def model_paths(tmp_path, monkeypatch, decode_log):
    paths = [tmp_path / "private-home" / name for name in ("a/tuned", "b/tuned", "other")]
    for path in paths:
        path.mkdir(parents=True)
        monkeypatch.setitem(TRANSCRIPTS, str(path), "we walked")
    return list(map(str, paths))


@pytest.fixture
def local_panel_release(model_paths, campaign, make_clip, make_release):
    campaign.recognisers = model_paths[:1]
    campaign.save()
    make_clip(state="clean", heard=["we"]).transcripts.update(recogniser=model_paths[0])
    return make_release()


def test_release_and_report_files_omit_model_path(local_panel_release, model_paths, tmp_path):
    dataset, output_directory = tmp_path / "shared/release", tmp_path / "shared/results"
    call_command("release", "test", "1.0", out=dataset, stdout=StringIO())
    call_command(
        "benchmark", dataset, "--model", *model_paths, "--out", output_directory, stdout=StringIO()
    )
    paths = [path for path in (tmp_path / "shared").rglob("*") if path.is_file()]
    assert [path.name for path in paths if b"private-home" in path.read_bytes()] == []
    assert "tuned" in (dataset / "README.md").read_text()
    assert "tuned (2)" in (output_directory / "results.json").read_text()


def test_public_pages_omit_model_path(local_panel_release, model_paths, client, as_maintainer):
    assert model_paths[0] in as_maintainer.get("/staff/benchmarks/").text
    benchmark = lifecycle.start_benchmark(local_panel_release, model_paths, {})
    run_jobs("benchmark")
    Benchmark.objects.update(is_public=True)

    names = ("page", "report", "results")
    urls = [reverse(f"benchmark:{name}", args=[benchmark.pk]) for name in names]
    for url in [*urls, "/benchmarks/", local_panel_release.public_url]:
        text = client.get(url).text
        assert "tuned" in text
        assert "private-home" not in text
    models = benchmark.report.results["models"]
    assert (models["tuned"]["on_panel"], models["other"]["on_panel"]) == (True, False)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("openai/whisper-small@refs/pr/1", "openai/whisper-small@refs/pr/1"),
        ("/srv/models/tuned/", "tuned"),
        ("~/tuned", "tuned"),
        ("../tuned", "tuned"),
        ("/home/u/hub/models--openai--whisper-tiny/snapshots/1a2b", "openai/whisper-tiny"),
    ],
)
def test_public_model_names_omit_server_paths(name, expected):
    assert get_public_name(name) == expected


def test_contributor_archive_omits_model_path(make_clip):
    clip = make_clip(heard=["first", "second"])
    for index in (0, 1):
        clip.transcripts.filter(panel_index=index).update(recogniser=f"/srv/{index}/tuned")
    assert archive._serialise_clip(clip)["heard"] == {"tuned": "first", "tuned (2)": "second"}
