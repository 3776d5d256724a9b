"""Remote recognisers, against a scripted server. test_real_models.py uses a real model."""

import json
from io import StringIO
from threading import Barrier

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from collector.errors import InputError
from collector.jobs.models import Job
from collector.jobs.running import run_next_job
from collector.speech.recognisers import load_recogniser, remote
from collector.speech.recognisers.endpoints import parse_endpoint
from review.benchmark import lifecycle
from review.benchmark.models import Benchmark, Prediction
from tests.review.benchmark.fakes import generate_flac
from tests.review.benchmark.transcription_server import serve_transcriptions
from tests.support.corpus import PROMPTS, run_jobs

pytestmark = pytest.mark.django_db
LIST_URL = "/staff/benchmarks/"


@pytest.fixture
def server(monkeypatch, settings):
    monkeypatch.setenv("MISHEARD_API_KEY_OUR_SERVICE", "secret-key")
    monkeypatch.setattr(remote, "MAX_RETRIES", 0)
    with serve_transcriptions(lambda request: PROMPTS[0]) as server:
        server.model = f"our-service={server.url}#secret-model"
        settings.BENCHMARK_ENDPOINTS = [server.model]
        yield server


@pytest.fixture
def run_benchmark(tmp_path):
    dataset = tmp_path / "dataset"
    dataset.mkdir()
    with (dataset / "test.jsonl").open("w") as manifest:
        for index in range(16):
            (dataset / f"{index}.flac").write_bytes(generate_flac(index))
            print(
                json.dumps({"audio_filepath": f"{index}.flac", "text": PROMPTS[0]}), file=manifest
            )

    def run_command(*models):
        options = {"language": "en", "out": tmp_path / "out", "stdout": StringIO()}
        call_command("benchmark", dataset, "--model", *models, **options)
        return json.loads((tmp_path / "out" / "results.json").read_text())

    return run_command


def fail_first_request(server, response):
    server.handle_transcription = lambda request: (
        response if request is server.requests[0] else PROMPTS[0]
    )


def test_requests_are_concurrent_and_only_the_name_is_output(server, run_benchmark, tmp_path):
    barrier = Barrier(8, timeout=60)
    server.handle_transcription = lambda request: (barrier.wait(), PROMPTS[0])[1]
    assert run_benchmark(f"{server.model}@secret-revision")["models"]["our-service"]["wer"] == 0
    request = server.requests[0]
    assert request.path == "/v1/audio/transcriptions"
    assert request.headers["authorization"] == "Bearer secret-key"
    assert (request.fields["model"], request.fields["language"]) == (b"secret-model", b"en")
    for path in (tmp_path / "out").rglob("*.*"):
        assert "secret" not in path.read_text()
        assert "127.0.0.1" not in path.read_text()


def test_openai_credentials_are_not_sent_to_another_host(server, run_benchmark, monkeypatch):
    for variable in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(variable, "secret")
    run_benchmark(f"other={server.url}#model")
    assert "authorization" not in server.requests[0].headers
    assert "secret" not in str(server.requests[0].headers)


def test_failed_request_is_missing_and_is_retried_by_the_next_run(server, run_benchmark):
    fail_first_request(server, (200, {}, '{"error": "overloaded"}'))
    results = run_benchmark(server.model)
    model = results["models"]["our-service"]
    assert (model["wer"], model["missing_clips"], Prediction.objects.count()) == (0, 1, 15)
    assert results["dataset"]["sets"]["clean"]["all"]["clips"] == 15
    assert "requests to our-service failed: 1" in results["caveats"][0]

    assert run_benchmark(server.model)["models"]["our-service"]["missing_clips"] == 0
    assert len(server.requests) == 17
    run_benchmark(f"{server.model}@2")
    assert len(server.requests) == 33


def test_retry_after_delays_the_retry_and_other_clips(server, run_benchmark, monkeypatch):
    monkeypatch.setattr(remote, "MAX_RETRIES", 1)
    monkeypatch.setattr(remote.RemoteRecogniser, "max_concurrency", 1)
    fail_first_request(server, (429, {"Retry-After": "1"}, ""))
    assert run_benchmark(server.model)["models"]["our-service"]["missing_clips"] == 0
    assert server.requests[1].time - server.requests[0].time >= 1

    # Without retries, the next request is for another clip.
    server.requests.clear()
    monkeypatch.setattr(remote, "MAX_RETRIES", 0)
    fail_first_request(server, (503, {"Retry-After": "1"}, ""))
    run_benchmark(f"{server.model}@2")
    assert server.requests[1].time - server.requests[0].time >= 1


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (401, "HTTP 401. Check MISHEARD_API_KEY_OUR_SERVICE"),
        (404, "HTTP 404. Check its base address"),
        (307, "HTTP 307"),
        (400, "missing for 16 of 16 clean clips"),
        (503, "HTTP 503. Completed transcripts are cached"),
    ],
)
def test_failing_endpoint_stops_the_command(server, run_benchmark, status, message):
    response = (status, {"Location": "/redirected"}, '{"error": "secret-key"}')
    server.handle_transcription = lambda request: response
    with pytest.raises(CommandError, match=message) as error:
        run_benchmark(server.model)
    assert "secret" not in str(error.value)
    assert {request.path for request in server.requests} == {"/v1/audio/transcriptions"}
    assert not Prediction.objects.exists()


def test_dropped_connections_stop_the_command(server, run_benchmark):
    server.verify_request = lambda *args: False
    with pytest.raises(CommandError, match=r"^our-service could not be connected to"):
        run_benchmark(server.model)
    assert not Prediction.objects.exists()


@pytest.mark.parametrize(
    ("specification", "message"),
    [
        ("https://host.invalid/v1?a=b#model", "needs a NAME"),
        ("a=https://host.invalid/v1", "must have the form"),
        ("a=https://host.invalid:port/v1#model", "must have the form"),
        ("a=http://host.invalid/v1#model", "needs https"),
        ("a=http://127.0.0.1.host.invalid/v1#model", "needs https"),
        ("a=https://user:key@host.invalid/v1#model", "Set MISHEARD_API_KEY_A"),
    ],
)
def test_invalid_specification_is_rejected_without_its_address(specification, message):
    with pytest.raises(InputError, match=message) as error:
        parse_endpoint(specification)
    assert "invalid" not in error.value.detail


def test_panel_cannot_load_a_remote_model(server):
    with pytest.raises(InputError, match="only be used in a benchmark"):
        load_recogniser(server.model)


def test_site_runs_a_configured_endpoint_and_retries_its_failures(
    server, as_maintainer, make_release
):
    fail_first_request(server, (400, {}, ""))
    form = {"release": make_release([""] * 10).pk, "endpoints": ["our-service"]}
    pages = [as_maintainer.get(LIST_URL).text]
    url = as_maintainer.post(LIST_URL, form).url
    run_jobs("benchmark")
    pages += [as_maintainer.get(each).text for each in (url, url.removeprefix("/staff"))]
    assert "No transcript of 1 clip: our-service responded with HTTP 400." in pages[1]
    for page in pages:
        assert "our-service" in page
        assert "secret" not in page
        assert "127.0.0.1" not in page

    as_maintainer.post(f"{url}retry/")
    run_jobs("benchmark")
    assert (Benchmark.objects.get().report.clip_count, len(server.requests)) == (10, 11)
    assert "No transcript" not in as_maintainer.get(url).text


def test_site_accepts_no_address(server, as_maintainer, make_release):
    release = make_release()
    for field, message in {"models": "cannot be entered", "endpoints": "valid choice"}.items():
        response = as_maintainer.post(LIST_URL, {"release": release.pk, field: server.model})
        assert message in response.text
    benchmark = lifecycle.start_benchmark(release, [server.model], {})
    run_next_job(Job.objects.filter(kind="benchmark"))
    assert (benchmark.runs.get().state, server.requests) == ("refused", [])


def test_site_job_is_postponed_by_a_long_retry_after(server, make_release):
    server.handle_transcription = lambda request: (429, {"Retry-After": "3600"}, "")
    lifecycle.start_benchmark(make_release(), [], {}, endpoints=["our-service"])
    jobs = Job.objects.filter(kind="benchmark")
    run_next_job(jobs)
    assert (jobs.get().state, jobs.get().attempts) == ("waiting", 0)
    assert (jobs.get().due_at - timezone.now()).total_seconds() > 3000
