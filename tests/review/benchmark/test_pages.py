import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from collector.corpus.models import Clip
from collector.corpus.withdrawal import withdraw_clips
from collector.reports.document import CONTENT_SECURITY_POLICY
from review.benchmark import lifecycle
from review.benchmark.models import Benchmark, Prediction
from review.releases.models import Release
from tests.support.corpus import run_jobs

LIST_URL = "/staff/benchmarks/"


def get_url(name, benchmark, *args):
    return reverse(f"benchmark:{name}", args=[benchmark.pk, *args])


def get_output_urls(benchmark):
    clip = benchmark.release.entries.first().clip_id
    named = [get_url(name, benchmark) for name in ("page", "report", "results")]
    return [*named, get_url("figure", benchmark, "wer"), get_url("audio", benchmark, clip)]


@pytest.fixture
def published(make_release, decode_log):
    benchmark = lifecycle.start_benchmark(make_release(), ["fake/poor"], {})
    run_jobs("benchmark")
    Benchmark.objects.update(is_public=True)
    return benchmark


def test_a_maintainer_runs_and_publishes_a_benchmark(
    as_maintainer, client, make_release, decode_log
):
    release = make_release()
    rows = "".join(f"{entry.clip_id};we walked\n" for entry in release.entries.all())
    upload = SimpleUploadedFile("p.csv", f"ID;Prediction\n{rows}".encode())
    form = {"release": release.pk, "models": "fake/good\r\n\r\n fake/poor ", "name": "<i>Theirs"}
    response = as_maintainer.post(LIST_URL, form | {"predictions": upload}, follow=True)
    assert "0 of 3 clips" in response.text
    run_jobs("benchmark")
    benchmark = Benchmark.objects.get()
    assert [client.get(each).status_code for each in get_output_urls(benchmark)] == [404] * 5
    assert [as_maintainer.get(each).status_code for each in get_output_urls(benchmark)] == [200] * 5
    assert get_url("page", benchmark) not in client.get("/benchmarks/").text

    as_maintainer.post(get_url("publish", benchmark), {"public": "yes"})
    assert [client.get(each).status_code for each in get_output_urls(benchmark)] == [200] * 5
    assert get_url("page", benchmark) in client.get("/benchmarks/").text
    page = client.get(get_url("page", benchmark)).text
    assert "28.6%" in page
    assert "&lt;i&gt;Theirs" in page
    assert "<i>" not in page
    assert client.get(get_url("report", benchmark))["Content-Security-Policy"].startswith(
        CONTENT_SECURITY_POLICY
    )


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({}, "Name a model"),
        ({"models": "fake/good", "column": "output"}, "Choose the file"),
        ({"models": "whisper"}, "neither a directory nor a hub id"),
        ({"models": "\n".join(f"a/m{n}" for n in range(51))}, "up to 50 models"),
        ({"predictions": b"id,prediction\nx,y\n"}, "no prediction for 3 of the 3 clean clips"),
        ({"predictions": b"one,two\nx,y\n"}, "has no column"),
    ],
)
def test_invalid_form_shows_the_error_and_creates_no_benchmark(
    as_maintainer, make_release, form, message
):
    if "predictions" in form:
        form = {"predictions": SimpleUploadedFile("p.csv", form["predictions"])}
    assert message in as_maintainer.post(LIST_URL, form | {"release": make_release().pk}).text
    assert not Benchmark.objects.exists()


def test_a_model_is_added_without_running_the_others_again(as_maintainer, published, decode_log):
    assert (
        "given twice"
        in as_maintainer.post(get_url("detail", published), {"models": "fake/poor"}).text
    )
    as_maintainer.post(get_url("detail", published), {"models": "fake/good"})
    run_jobs("benchmark")
    assert decode_log.calls == ["fake/poor"] * 3 + ["fake/good"] * 3
    assert len(as_maintainer.get(get_url("results", published)).json()["models"]) == 2


def test_rejected_upload_stores_no_predictions(as_maintainer, published):
    rows = "".join(f"{entry.clip_id},we\n" for entry in published.release.entries.all())
    upload = SimpleUploadedFile("p.csv", f"id,prediction\n{rows}".encode())
    response = as_maintainer.post(
        get_url("detail", published), {"name": "fake/poor", "predictions": upload}
    )
    assert "given twice" in response.text
    assert Prediction.objects.count() == 3


def test_only_maintainers_manage_benchmarks(client, as_reviewer, published):
    urls = [get_url(name, published) for name in ("detail", "publish", "retry", "delete")]
    for url in [LIST_URL, *urls, get_url("remove", published, published.runs.get().pk)]:
        assert as_reviewer.post(url).status_code == 403
        assert "next=" in client.post(url)["Location"]


def test_the_clips_of_a_private_release_are_neither_shown_nor_played(client, published):
    *documents, _, audio = get_output_urls(published)
    clip = str(published.release.entries.first().clip_id)
    assert all(clip in client.get(each).text for each in documents)
    assert client.get(audio, headers={"Range": "bytes=0-1"}).status_code == 206

    Release.objects.update(is_public=False)
    assert not any(clip in client.get(each).text for each in documents)
    assert client.get(audio).status_code == 404


def test_a_clip_outside_the_report_is_not_played(client, published, make_clip):
    assert client.get(get_url("audio", published, make_clip().pk)).status_code == 404


def test_outputs_return_404_after_a_withdrawal_until_recomputed(client, published):
    page, *files = get_output_urls(published)
    withdraw_clips(Clip.objects.filter(pk=published.release.entries.first().clip_id))
    assert "being worked out" in client.get(page).text
    assert [client.get(each).status_code for each in files] == [404] * 4
    run_jobs("benchmark")
    assert "1.0-r1" in client.get(page).text
    assert client.get(files[-1]).status_code == 404


def test_regions_are_the_published_ones_and_no_prefix_is_shown(
    client, campaign, make_release, decode_log
):
    prefixes = [f"ZQ{number}" for number in range(71, 83)]
    for number, prefix in enumerate(prefixes):
        fields = {"latitude": 54.1234 + number / 100, "longitude": -1.4321, "town": "Smallplace"}
        campaign.regions.create(prefix=prefix, county="Northshire", **fields)
    campaign.dialect_areas.create(name="Dales", prefixes=prefixes[:10])
    release = make_release(prefixes)
    assert set(release.entries.values_list("region", flat=True)) == {"Northshire", ""}
    benchmark = lifecycle.start_benchmark(release, ["fake/poor"], {})
    run_jobs("benchmark")
    Benchmark.objects.update(is_public=True)

    (dales,) = client.get(get_url("results", benchmark)).json()["regions"]["areas"]
    assert dales["contributors"] == 10
    for url in [*get_output_urls(benchmark)[:3], get_url("figure", benchmark, "map")]:
        response = client.get(url)
        assert response.status_code == 200
        assert not any(
            word in response.text for word in [*prefixes, "Smallplace", "54.1234", "1.4321"]
        )


def test_list_query_count_is_constant(as_maintainer, published):
    def count_queries():
        with CaptureQueriesContext(connection) as captured:
            for url in (LIST_URL, "/benchmarks/", get_url("detail", published)):
                assert as_maintainer.get(url).status_code == 200
        return len(captured)

    before = count_queries()
    lifecycle.start_benchmark(published.release, ["fake/poor"], {})
    lifecycle.add_models(published, ["fake/good"], {})
    run_jobs("benchmark")
    Benchmark.objects.update(is_public=True)
    assert count_queries() == before


def test_upload_with_ambiguous_column_prompts_for_selection(as_maintainer, published):
    rows = "".join(f"{e.clip_id},{e.text},x\n" for e in published.release.entries.all())

    def upload_predictions(**form):
        form["predictions"] = SimpleUploadedFile("p.csv", f"id,text,output\n{rows}".encode())
        return as_maintainer.post(get_url("detail", published), form, follow=True)

    assert "“text”, “output”" in upload_predictions().context["form"].errors["column"][0]
    assert "column “output”" in upload_predictions(column="output").text
    run_jobs("benchmark")
    assert published.runs.get(name="p").wer == 1


def test_removed_model_is_immediately_absent_from_public_pages(client, published):
    lifecycle.add_models(published, ["fake/absent"], {})
    run_jobs("benchmark")
    lifecycle.remove_model(published.runs.get(name="fake/poor"))
    for url in ["/benchmarks/", *get_output_urls(published)[:4]]:
        assert "fake/poor" not in client.get(url).text


def test_list_shows_scored_clip_count_and_frozen_name(
    client, as_maintainer, campaign, make_clip, make_release, decode_log
):
    make_clip(state="raw")
    benchmark = lifecycle.start_benchmark(make_release(), ["fake/poor"], {})
    run_jobs("benchmark")
    Benchmark.objects.update(is_public=True)
    campaign.name = "Renamed"
    campaign.save()

    assert "3 clean clips" in client.get("/benchmarks/").text
    for url in ("/benchmarks/", LIST_URL, get_url("page", benchmark), get_url("detail", benchmark)):
        page = as_maintainer.get(url).text
        assert "Test campaign 1.0" in page
        assert "Renamed 1.0" not in page


def test_staff_page_shows_that_a_published_report_is_unavailable(as_maintainer, published):
    withdraw_clips(Clip.objects.all())
    page = as_maintainer.get(get_url("detail", published)).text
    assert "The report is down" in page
    assert "Anyone can read" not in page
    assert "readers can listen" not in page
