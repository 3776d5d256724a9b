import pytest

from collector.corpus import storage
from collector.corpus.models import Clip
from collector.corpus.withdrawal import withdraw_clips
from collector.jobs.models import Job, Priority
from collector.jobs.running import run_next_job
from collector.speech import recognisers
from review.benchmark import job, lifecycle
from review.benchmark.models import Benchmark, Prediction, Report
from review.benchmark.uploaded_predictions import read_predictions
from tests.support.corpus import run_jobs

JOBS = Job.objects.filter(kind="benchmark")


def build_upload(release):
    rows = "".join(f"{entry.clip_id},we walked\n" for entry in release.entries.all())
    return read_predictions(f"id,prediction\n{rows}".encode(), "theirs.csv")


def finish_benchmark(benchmark):
    run_jobs("benchmark")
    return Benchmark.objects.get(pk=benchmark.pk)


def get_clip_count(benchmark):
    return benchmark.report.results["dataset"]["sets"]["clean"]["all"]["clips"]


def withdraw_first_clip():
    clip = Clip.objects.order_by("pk").first()
    withdraw_clips(Clip.objects.filter(pk=clip.pk))
    return str(clip.pk)


def test_pending_score_job_preempts_benchmark_after_one_clip(make_release, decode_log):
    benchmark = lifecycle.start_benchmark(make_release(), ["fake/poor"], {})
    decode_log.on_decode = lambda: Job.objects.get_or_create(
        kind="score", key="x", priority=Priority.SCORE
    )
    run_next_job(JOBS)
    assert (len(decode_log.calls), benchmark.runs.get().clips_done) == (1, 1)
    decode_log.on_decode = None
    Job.objects.filter(kind="score").delete()
    assert finish_benchmark(benchmark).state == "done"
    assert len(decode_log.calls) == benchmark.runs.get().clips_done == 3


def test_crash_repeats_only_the_current_clip(make_release, decode_log):
    benchmark = lifecycle.start_benchmark(make_release(), ["fake/poor"], {})
    decode_log.on_decode = lambda: 1 / (len(decode_log.calls) - 2)
    run_next_job(JOBS)
    assert "ZeroDivisionError" in JOBS.get().error
    lifecycle.retry_benchmark(benchmark)
    assert get_clip_count(finish_benchmark(benchmark)) == 3
    assert len(decode_log.calls) == 4


def test_the_next_release_decodes_only_its_new_clips(make_release, decode_log):
    finish_benchmark(lifecycle.start_benchmark(make_release(), ["fake/poor"], {}))
    assert (
        get_clip_count(
            finish_benchmark(
                lifecycle.start_benchmark(make_release([""], "2.0"), ["fake/poor"], {})
            )
        )
        == 4
    )
    assert len(decode_log.calls) == 4


def test_unusable_model_is_reported_and_other_models_are_scored(make_release, decode_log):
    benchmark = finish_benchmark(
        lifecycle.start_benchmark(make_release(), ["fake/absent", "fake/good"], {})
    )
    assert list(benchmark.report.results["models"]) == ["fake/good"]
    assert benchmark.runs.get(state="refused").error == "fake/absent is not on the hub."


def test_hub_outage_does_not_count_as_an_attempt(make_release, monkeypatch):
    def load_recogniser(name, **options):
        raise recognisers.HubUnreachableError("Is the network up?")

    monkeypatch.setattr(recognisers, "load_recogniser", load_recogniser)
    lifecycle.start_benchmark(make_release(), ["fake/good"], {})
    run_next_job(JOBS)
    assert list(JOBS.values_list("state", "attempts")) == [("waiting", 0)]


def test_corrupt_clip_fails_benchmark_and_is_reported(make_release, decode_log):
    benchmark = lifecycle.start_benchmark(make_release(), ["fake/good"], {})
    clip = Clip.objects.first()
    storage.save_file(clip.audio.name, b"fLaC")
    run_next_job(JOBS)
    benchmark.refresh_from_db()
    assert benchmark.state == "failed"
    assert str(clip.pk) in benchmark.error


def test_withdrawal_erases_the_report_and_predictions_and_the_reissue_is_scored(
    make_release, decode_log
):
    release = make_release()
    benchmark = finish_benchmark(
        lifecycle.start_benchmark(release, ["fake/poor"], {"theirs": build_upload(release)})
    )
    assert Prediction.objects.count() == 6

    withdrawn_id = withdraw_first_clip()
    assert (Report.objects.count(), Prediction.objects.count()) == (0, 4)

    benchmark = finish_benchmark(benchmark)
    assert benchmark.report.results["dataset"]["version"] == benchmark.release.version == "1.0-r1"
    assert (get_clip_count(benchmark), len(decode_log.calls)) == (2, 3)
    assert withdrawn_id not in benchmark.report.results_json


def test_withdrawal_during_decoding_excludes_the_clip(make_release, decode_log):
    benchmark = lifecycle.start_benchmark(make_release(), ["fake/poor"], {})
    decode_log.on_decode = lambda: len(decode_log.calls) == 1 and withdraw_first_clip()
    assert get_clip_count(finish_benchmark(benchmark)) == Prediction.objects.count() == 2


def test_withdrawal_during_report_rendering_discards_the_report(
    make_release, decode_log, monkeypatch
):
    benchmark = lifecycle.start_benchmark(make_release(), ["fake/poor"], {})
    run_next_job(JOBS)
    load_output = job._load_output
    with monkeypatch.context() as patch:
        patch.setattr(
            job, "_load_output", lambda *run: (load_output(*run), withdraw_first_clip())[0]
        )
        run_next_job(JOBS)
    assert not Report.objects.exists()
    assert get_clip_count(finish_benchmark(benchmark)) == 2


def test_withdrawal_of_every_clip_ends_the_benchmark(make_release, decode_log):
    benchmark = finish_benchmark(lifecycle.start_benchmark(make_release(), ["fake/poor"], {}))
    withdraw_clips(Clip.objects.all())
    run_next_job(JOBS)
    benchmark.refresh_from_db()
    assert (benchmark.state, Prediction.objects.count()) == ("failed", 0)


@pytest.mark.parametrize("delete_all", [True, False])
def test_deleting_drops_uploaded_predictions_and_keeps_the_cache(
    make_release, decode_log, delete_all
):
    release = make_release()
    benchmark = finish_benchmark(
        lifecycle.start_benchmark(release, ["fake/poor"], {"theirs": build_upload(release)})
    )
    if delete_all:
        lifecycle.delete_benchmark(benchmark)
    else:
        lifecycle.remove_model(benchmark.runs.get(name="theirs"))
        assert list(finish_benchmark(benchmark).report.results["models"]) == ["fake/poor"]
    assert Prediction.objects.count() == Prediction.objects.exclude(seconds=None).count() == 3
