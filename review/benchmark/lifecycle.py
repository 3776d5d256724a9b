"""Creating, updating and deleting the site's benchmarks."""

import uuid
from collections.abc import Mapping, Sequence

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from more_itertools import chunked

from collector.corpus.models import Clip
from collector.errors import InputError
from collector.jobs.queue import JobSet, enqueue
from review.benchmark.models import Benchmark, Prediction, Report, Run
from review.benchmark.names import check_names
from review.benchmark.report.formatting import format_split
from review.benchmark.uploaded_predictions import UploadedPredictions
from review.releases.entries import PAGE_SIZE
from review.releases.models import Entry, Release, lock_releases

JOB_KIND = "benchmark"


def start_benchmark(
    release: Release,
    models: Sequence[str],
    files: Mapping[str, UploadedPredictions],
    split: str = "test",
    endpoints: Sequence[str] = (),
    against: str = "reference",
) -> Benchmark:
    benchmark = Benchmark(release=release, split=split, against=against)
    add_models(benchmark, models, files, endpoints)
    return benchmark


def add_models(
    benchmark: Benchmark,
    models: Sequence[str],
    files: Mapping[str, UploadedPredictions],
    endpoints: Sequence[str] = (),
) -> None:
    """Add a run for each of `models`, `files` and `endpoints`. Existing runs are kept."""
    if benchmark.release.state == Release.State.WITHDRAWN:
        raise _build_reissue_error(benchmark.release)
    if not benchmark.get_entries().filter(configuration="clean").exists():
        clip = "clean clip with standard text" if benchmark.against == "standard" else "clean clip"
        raise InputError(f"{benchmark.release} has no {clip} in {format_split(benchmark.split)}.")
    runs = [Run(benchmark=benchmark, name=name) for name in models]
    runs += [Run(benchmark=benchmark, name=name, is_remote=True) for name in endpoints]
    try:
        for name, file in files.items():
            runs.append(Run(benchmark=benchmark, name=name, source=uuid.uuid4().hex))
            _store_upload(runs[-1], file)
        _save_runs(benchmark, runs)
    except (InputError, IntegrityError) as error:
        Prediction.objects.filter(source__in=[run.source for run in runs]).delete()
        if isinstance(error, InputError):
            raise
        raise _build_reissue_error(benchmark.release) from error


def _store_upload(run: Run, file: UploadedPredictions) -> None:
    """Store the predictions of `file`, one page per transaction to keep write locks short."""
    entries = run.benchmark.get_entries().values_list("clip_id", "configuration")
    is_clean = {str(pk): configuration == "clean" for pk, configuration in entries}
    texts = file.match_clips([pk for pk in is_clean if is_clean[pk]], is_clean)
    for page in chunked(texts.items(), PAGE_SIZE):
        Prediction.objects.bulk_create(
            Prediction(source=run.source, clip_id=pk, from_master=True, text=text)
            for pk, text in page
        )
    run.state, run.is_supplied, run.clips_done = Run.State.DONE, True, len(texts)
    run.revision, run.settings = file.revision, file.settings


@transaction.atomic
def _save_runs(benchmark: Benchmark, runs: list[Run]) -> None:
    release = benchmark.release
    lock_releases(release.campaign_id)
    if not Release.objects.ready().filter(pk=release.pk).exists():
        raise _build_reissue_error(release)
    if benchmark.pk is None:
        benchmark.save()
    names = [run.name for run in runs]
    _delete_runs(benchmark.runs.filter(state=Run.State.REFUSED, name__in=names))
    check_names([*benchmark.runs.values_list("name", flat=True), *names])
    Run.objects.bulk_create(runs)
    enqueue_benchmark(benchmark)


def _build_reissue_error(release: Release) -> InputError:
    return InputError(f"{release} is being reissued after a withdrawal. Try again in a moment.")


@transaction.atomic
def enqueue_benchmark(benchmark: Benchmark) -> None:
    """Enqueue recomputation of the report of `benchmark`; the current one stays available."""
    enqueue(JOB_KIND, benchmark.pk)
    Benchmark.objects.filter(pk=benchmark.pk).update(state=Benchmark.State.RUNNING, error="")


@transaction.atomic
def retry_benchmark(benchmark: Benchmark) -> None:
    """Resume `benchmark`, and repeat its refused runs and failed requests."""
    enqueue_benchmark(benchmark)
    failed = benchmark.runs.filter(is_supplied=False).exclude(error="")
    failed.update(state=Run.State.WAITING, error="", last_entry=0, clips_done=0)


@transaction.atomic
def remove_model(run: Run) -> None:
    lock_releases(run.benchmark.release.campaign_id)
    if not run.benchmark.runs.exclude(pk=run.pk).exists():
        raise InputError(f"{run.name} is the only model. Delete the benchmark instead.")
    enqueue_benchmark(run.benchmark)
    if run.state == Run.State.DONE or run.wer is not None:
        # The report names this model, and the job that replaces it can fail.
        Report.objects.filter(benchmark=run.benchmark).delete()
    _delete_runs(Run.objects.filter(pk=run.pk))


@transaction.atomic
def delete_benchmark(benchmark: Benchmark) -> None:
    """Delete `benchmark` and its uploaded predictions. The prediction cache is kept."""
    JobSet(JOB_KIND, key=benchmark.pk).cancel()
    _delete_runs(benchmark.runs.all())
    benchmark.delete()


def _delete_runs(runs: QuerySet[Run]) -> None:
    Prediction.objects.filter(source__in=runs.filter(is_supplied=True).values("source")).delete()
    runs.delete()


def retract_clips(clips: QuerySet[Clip]) -> None:
    """Erase data derived from withdrawn `clips`, and enqueue the affected benchmarks."""
    entries = Entry.objects.filter(clip__in=clips)
    for campaign_id in sorted(set(entries.values_list("release__campaign", flat=True))):
        lock_releases(campaign_id)
    for benchmark in Benchmark.objects.filter(release__in=entries.values("release")):
        enqueue_benchmark(benchmark)
        Report.objects.filter(benchmark=benchmark).delete()
        benchmark.runs.update(wer=None)
    # A dataset that was benchmarked on disk and also imported is known only by its audio.
    for column in ("upload_sha256", "sha256"):
        Prediction.objects.filter(clip=None, audio_sha256__in=clips.values(column)).delete()
