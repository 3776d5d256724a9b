"""The benchmark job: each slice advances one model's run, and the last writes the report."""

from contextlib import nullcontext
from functools import partial
from uuid import UUID

from django.db import transaction
from more_itertools import chunked

from collector.errors import InputError, Outage
from collector.jobs.claims import Claim, SliceEnded
from collector.parallel import map_in_threads
from collector.reports.quantities import format_count
from collector.speech.audio.decoding import SAMPLE_RATE, decode_audio
from collector.speech.recognisers import HubUnreachableError, UnusableModelError
from collector.speech.recognisers.endpoints import EndpointUnavailableError, is_endpoint
from collector.tables.datasets.splits import ALL_SPLITS
from collector.verification.models import Panel
from review.benchmark import cache
from review.benchmark.analysis.inputs import ModelOutput
from review.benchmark.analysis.results import check_coverage, compute_results
from review.benchmark.corpora import get_release_language, load_release_corpus
from review.benchmark.decoders import Decoder, close_decoder, open_decoder
from review.benchmark.endpoints import get_endpoints
from review.benchmark.models import Benchmark, Prediction, Report, Run
from review.benchmark.report.assembly import serialise_results
from review.benchmark.report.charts import render_figures
from review.releases.entries import PAGE_SIZE, EntryRow, encode_entry_audio, iterate_entries
from review.releases.models import Release, lock_releases
from review.releases.reissuing import get_latest_reissue, reissue_pending


def run_slice(claim: Claim) -> None:
    benchmark = Benchmark.objects.select_related("release__campaign").filter(pk=claim.key).first()
    if benchmark is None:
        return
    try:
        if _is_withdrawn(benchmark.release):
            _follow_reissue(claim, benchmark)
        elif run := benchmark.runs.filter(state=Run.State.WAITING).first():
            _process_run(claim, run, benchmark.release)
        else:
            _write_report(claim, benchmark)
    except InputError:
        # A withdrawal deletes audio and predictions during a slice; the next uses the reissue.
        if not _is_withdrawn(benchmark.release):
            raise
    else:
        if claim.is_released:
            return
    claim.requeue()


def _is_withdrawn(release: Release) -> bool:
    return Release.objects.filter(pk=release.pk, state=Release.State.WITHDRAWN).exists()


def _follow_reissue(claim: Claim, benchmark: Benchmark) -> None:
    reissue_pending(benchmark.release.campaign)
    successor = get_latest_reissue(benchmark.release)
    if successor is None:
        claim.fail("Every clip of the release has been withdrawn.", permanent=True)
        return
    with claim.atomic():
        Benchmark.objects.filter(pk=benchmark.pk).update(release=successor)


def _process_run(claim: Claim, run: Run, release: Release) -> None:
    model = ""
    try:
        model = _resolve_model(run)
        with claim.suspend_limits():
            decoder = open_decoder(model, get_release_language(release))
        if run.source != decoder.key:  # also when the model has changed since the last slice
            run.last_entry = run.clips_done = 0
        _transcribe_entries(claim, run, release, decoder)
        # A reissue moves the entries away, which ends the iteration early.
        if not _is_withdrawn(release):
            _finish_run(run, decoder)
        _save_run(claim, run, decoder)
    except EndpointUnavailableError as error:
        _save_run(claim, run, decoder)
        claim.postpone(str(error), error.delay_seconds)
        raise SliceEnded from error
    except HubUnreachableError as error:
        raise Outage(error.detail) from error
    except UnusableModelError as error:
        with claim.atomic():
            Run.objects.filter(pk=run.pk).update(state=Run.State.REFUSED, error=error.detail)
    is_panel_member = any(model in panel.recognisers for panel in Panel.objects.all())
    close_decoder(model, is_panel_member=is_panel_member)


def _resolve_model(run: Run) -> str:
    """Return the model specification for `run`. URLs come only from `BENCHMARK_ENDPOINTS`."""
    if not run.is_remote and not is_endpoint(run.name):
        return run.name
    if specification := get_endpoints().get(run.name):
        return specification
    raise UnusableModelError(f"{run.name} is not in this worker's MISHEARD_ENDPOINTS.")


def _finish_run(run: Run, decoder: Decoder) -> None:
    """Set `run.state`, and describe any missing transcripts in `run.error`."""
    entries = run.benchmark.get_entries()
    predictions = Prediction.objects.filter(source=decoder.key, from_master=True)
    missing = entries.exclude(clip__in=predictions.values("clip_id"))
    run.state, last_error = Run.State.DONE, run.error
    if not run.is_remote or not (missing_count := missing.count()):
        run.error = ""
        return
    run.error = f"No transcript of {format_count(missing_count, 'clip')}: {last_error}"
    try:
        counts = (rows.filter(configuration="clean").count() for rows in (missing, entries))
        check_coverage(run.name, *counts)
    except InputError as error:
        run.state, run.error = Run.State.REFUSED, f"{last_error} {error.detail}"


def _save_run(claim: Claim, run: Run, decoder: Decoder) -> None:
    with claim.atomic():
        Run.objects.filter(pk=run.pk).update(
            state=run.state,
            error=run.error,
            source=decoder.key,
            revision=decoder.revision,
            settings=decoder.settings,
            last_entry=run.last_entry,
            clips_done=run.clips_done,
        )


def _transcribe_entries(claim: Claim, run: Run, release: Release, decoder: Decoder) -> None:
    """Transcribe the entries after `run.last_entry`, with a checkpoint after each batch."""
    split = run.benchmark.split
    remaining = iterate_entries(release, after=run.last_entry)
    in_split = (entry for entry in remaining if split in (ALL_SPLITS, entry.split))
    if run.benchmark.against == "standard":
        in_split = (entry for entry in in_split if entry.standard_text)
    # A local model takes one clip at a time, to leave the other cores to players' jobs.
    batch_size = decoder.concurrency if run.is_remote else 1
    for page in chunked(in_split, PAGE_SIZE // 2):
        stored = Prediction.objects.filter(
            source=decoder.key, from_master=True, clip__in=[UUID(entry.id) for entry in page]
        )
        stored_ids = set(map(str, stored.values_list("clip_id", flat=True)))
        initial_count = run.clips_done
        pending = [index for index, entry in enumerate(page) if entry.id not in stored_ids]
        for indices in [*chunked(pending, batch_size), []]:
            _transcribe_batch(claim, run, decoder, [page[index] for index in indices])
            last_index = max(indices, default=len(page) - 1)
            run.last_entry, run.clips_done = page[last_index].entry, initial_count + last_index + 1
            claim.checkpoint(lambda: _save_run(claim, run, decoder))


def _transcribe_batch(claim: Claim, run: Run, decoder: Decoder, entries: list[EntryRow]) -> None:
    """Transcribe `entries`, encoded as in the release so that the command shares cache keys."""
    files = [encode_entry_audio(entry, SAMPLE_RATE) for entry in entries]
    digests = list(map(cache.compute_digest, files))
    cached = cache.get_predictions(decoder, digests)

    def transcribe_file(index: int) -> cache.TimedText | InputError:
        return cached.get(digests[index]) or decoder.transcribe_timed(decode_audio(files[index]))

    map_files = partial(map_in_threads, thread_count=decoder.concurrency) if run.is_remote else map
    # Requests use no CPU and have their own timeout, so they hold no slot of the worker's pool.
    with claim.suspend_limits() if run.is_remote else nullcontext():
        results = map_files(transcribe_file, range(len(entries)))
        for entry, sha256, result in zip(entries, digests, results, strict=True):
            if isinstance(result, InputError):
                run.error = result.detail
            else:
                cache.store_prediction(decoder, sha256, result, entry.id, from_master=True)


def _write_report(claim: Claim, benchmark: Benchmark) -> None:
    release = benchmark.release
    runs = list(benchmark.runs.filter(state=Run.State.DONE))
    if not runs:
        raise InputError(f"All models of benchmark {benchmark.pk} failed to run.")
    names = benchmark.get_report_names()
    if any(run.pk not in names for run in runs):
        return  # a run was removed between the two queries, which requested the job again
    corpus = load_release_corpus(release, benchmark.split, benchmark.against)
    outputs = [_load_output(run, release, names[run.pk]) for run in runs]
    results = compute_results(corpus, outputs)
    report = {"results_json": serialise_results(results), "figures": render_figures(results)} | {
        "clip_count": results["dataset"]["sets"]["clean"]["all"]["clips"]
    }
    with transaction.atomic():
        lock_releases(release.campaign_id)  # before the job's row, in the order of a withdrawal
        with claim.atomic():
            # Stale: a clip was withdrawn or the models changed during the computation.
            if _is_withdrawn(release) or claim.row.filter(requested=True).exists():
                return
            Report.objects.update_or_create(benchmark=benchmark, defaults=report)
            benchmark.runs.update(wer=None)
            for run in runs:
                Run.objects.filter(pk=run.pk).update(wer=results["models"][names[run.pk]]["wer"])
            Benchmark.objects.filter(pk=benchmark.pk).update(state=Benchmark.State.DONE)
            claim.finish()


def _load_output(run: Run, release: Release, name: str) -> ModelOutput:
    predictions = Prediction.objects.filter(
        source=run.source, from_master=True, clip__entries__release=release
    )
    rows = predictions.values_list("clip_id", "text", "seconds")
    return ModelOutput(
        name,
        texts={str(pk): text for pk, text, _ in rows},
        seconds={str(pk): seconds for pk, _, seconds in rows if seconds},
        revision=run.revision,
        settings=run.settings,
    )
