"""Running models on a dataset on disk, and writing the output directory."""

import base64
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from collector.errors import InputError
from collector.parallel import map_in_threads
from collector.reports.svg import make_standalone
from collector.speech.audio.decoding import SAMPLE_RATE, encode_flac
from collector.tables.datasets import Dataset, Recording
from collector.tables.writing import write_csv
from review.benchmark import cache
from review.benchmark.analysis.inputs import ModelOutput
from review.benchmark.analysis.results import Results, get_example_ids
from review.benchmark.corpora import DatasetScan, decode_recording
from review.benchmark.decoders import Decoder
from review.benchmark.report.assembly import render_report_file, serialise_results
from review.benchmark.report.charts import FIGURE_NAMES, render_figures
from review.benchmark.report.context import ReportContext
from review.benchmark.report.gate_summary import format_gate_markdown
from review.releases.copies import record_directory_copy
from review.releases.models import Copy, Release
from review.releases.reissuing import get_latest_reissue, reissue_pending


def run_model(
    decoder: Decoder,
    dataset: Dataset,
    scan: DatasetScan,
    update_progress: Callable[[int], object],
    warn: Callable[[str], None],
) -> dict[str, cache.TimedText]:
    """Transcribe `dataset` with `decoder`, using the cache. Failed requests are omitted."""
    cached = cache.get_predictions(decoder, list(scan.digests.values()))
    predictions = {key: cached[sha256] for key, sha256 in scan.digests.items() if sha256 in cached}
    update_progress(len(predictions))

    def transcribe_recording(recording: Recording) -> tuple[str, cache.TimedText | InputError]:
        return recording.id, decoder.transcribe_timed(decode_recording(recording))

    recordings = _iterate_recordings(dataset, scan.digests.keys() - predictions.keys())
    for clip_id, result in map_in_threads(transcribe_recording, recordings, decoder.concurrency):
        if isinstance(result, InputError):
            warn(f"No transcript of clip {clip_id}: {result.detail}")
        else:
            predictions[clip_id] = result
            site_clip_id = clip_id if clip_id in scan.site_clip_ids else None
            cache.store_prediction(decoder, scan.digests[clip_id], result, site_clip_id)
        update_progress(1)
    return predictions


def write_outputs(
    output_directory: Path,
    results: Results,
    outputs: Sequence[ModelOutput],
    audio_dataset: Dataset | None,
) -> None:
    """Write the result files to `output_directory`, embedding examples from `audio_dataset`."""
    figures = render_figures(results)
    example_ids = get_example_ids(results)
    audio = {
        each.id: "data:audio/flac;base64,"
        + base64.b64encode(encode_flac(decode_recording(each).resample(SAMPLE_RATE))).decode()
        for each in (_iterate_recordings(audio_dataset, example_ids) if audio_dataset else ())
    }
    files = {
        "results.json": serialise_results(results),
        "report.html": render_report_file(ReportContext(results, figures, audio)),
        "gate.md": format_gate_markdown(results) if "gate" in results else None,
    }
    for name in FIGURE_NAMES:
        files[f"figures/{name}.svg"] = make_standalone(figures[name]) if name in figures else None
    (output_directory / "figures").mkdir(exist_ok=True)
    for name, content in files.items():
        if content is None:
            (output_directory / name).unlink(missing_ok=True)  # stale, from an earlier run
        else:
            (output_directory / name).write_text(content, encoding="utf-8")
    rows = ((each.name, *row) for each in outputs for row in sorted(each.texts.items()))
    write_csv(output_directory / "predictions.csv", ["model", "id", "prediction"], rows)


def record_report_copy(output_directory: Path, dataset: Dataset) -> None:
    """Record `output_directory` as a copy to update after a withdrawal from its release."""
    about = dataset.about
    releases = Release.objects.filter(
        campaign__slug=about.get("campaign"), version=about.get("version")
    )
    if release := releases.first():
        # The report leaves out what has been withdrawn, as the latest reissue does.
        reissue_pending(release.campaign)
        record_directory_copy(
            get_latest_reissue(release) or release, Copy.Kind.REPORT, output_directory
        )


def _iterate_recordings(dataset: Dataset, ids: set[str]) -> Iterator[Recording]:
    if ids:
        # The scan has already reported the rows that cannot be read.
        yield from (each for each in dataset.iterate_recordings(lambda _: None) if each.id in ids)
