"""Verification speed against faster-whisper transcription, on the same files and CPU cores."""

import multiprocessing
import platform
import re
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import islice
from os import process_cpu_count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import jiwer
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.audio import pad_or_trim
from faster_whisper.tokenizer import Tokenizer

from collector.speech.audio.decoding import SAMPLE_RATE, decode_audio, encode_flac
from collector.speech.decision.batch import verify_files
from collector.speech.decision.calibration import get_initial_threshold
from collector.speech.decision.parameters import SECOND_PASS_MODEL
from collector.speech.recognisers import load_recogniser
from collector.speech.recognisers.model_selection import WHISPERS
from collector.speech.recognisers.store import prepare_model
from collector.speech.text.normalisation import normalise_text
from collector.stats.intervals import compute_t_interval
from tests.benchmarks.verification_clips import (
    LANGUAGE_NAMES,
    build_long_clips,
    load_default_panel,
    pad_audio,
    read_clips,
)
from tests.support.ratios import estimate_cluster_ratio

CORE_COUNT = process_cpu_count()
MAX_ROUNDS = 6
MIN_BATCH_SIZE = 8
WINDOW_LENGTH = 30 * SAMPLE_RATE
LONG_CLIP_CORPORA = {"en": "en-librispeech", "sv": "sv-commonvoice"}


def describe_processor():
    path = Path("/proc/cpuinfo")
    info = path.read_text(encoding="utf-8") if path.exists() else ""
    name = re.search(r"^model name\s*: (.+)", info, re.MULTILINE)
    if not name:
        return f"{platform.processor() or platform.machine()}, VNNI unknown"
    flags = set(info.split())
    extension = "AVX-512" if "avx512f" in flags else "AVX2" if "avx2" in flags else "no AVX2"
    has_vnni = not flags.isdisjoint({"avx512_vnni", "avx_vnni"})
    return f"{name[1]}, {extension}, {'with' if has_vnni else 'without'} VNNI"


@cache
def load_stock_model(name, thread_count):
    directory = str(prepare_model(name, print))
    return WhisperModel(directory, "cpu", compute_type="int8", cpu_threads=thread_count)


def load_stock_models(thread_count):
    return [load_stock_model(name, thread_count) for name in WHISPERS]


def read_samples(path):
    """Decode `path` to 16 kHz samples; faster-whisper's `decode_audio` fails on PyAV 19."""
    return decode_audio(path).resample(SAMPLE_RATE).samples


def transcribe_with_defaults(paths, code):
    for model in load_stock_models(CORE_COUNT):
        for path in paths:
            list(model.transcribe(read_samples(path), language=code)[0])


def transcribe_shard(paths, code):
    """Decode `paths` greedily on one thread, without timestamps, all windows in one batch."""
    path_indices, windows = [], []
    for index, path in enumerate(paths):
        samples = read_samples(path)
        for start in range(0, len(samples), WINDOW_LENGTH):
            path_indices.append(index)
            windows.append(samples[start : start + WINDOW_LENGTH])
    transcripts = [dict.fromkeys(WHISPERS, "") for _ in paths]
    models = load_stock_models(1)
    if not windows:
        return transcripts
    features = np.stack([pad_or_trim(models[0].feature_extractor(w)[:, :-1]) for w in windows])
    for name, model in zip(WHISPERS, models, strict=True):
        tokenizer = Tokenizer(model.hf_tokenizer, True, "transcribe", code)
        prompts = [[*tokenizer.sot_sequence, tokenizer.no_timestamps]] * len(windows)
        results = model.model.generate(model.encode(features), prompts, beam_size=1)
        for index, result in zip(path_indices, results, strict=True):
            transcripts[index][name] += tokenizer.decode(result.sequences_ids[0])
    return transcripts


def transcribe_tuned(paths, code, pool):
    shards = [paths[core::CORE_COUNT] for core in range(CORE_COUNT)]
    results = list(pool.map(transcribe_shard, shards, [code] * CORE_COUNT))
    return [results[index % CORE_COUNT][index // CORE_COUNT] for index in range(len(paths))]


def verify_batch(files, code, second_pass_recogniser=None):
    recognisers, language = load_default_panel(code)
    threshold = get_initial_threshold([recogniser.name for recogniser in recognisers], language)
    arguments = (language, "evidence", threshold, second_pass_recogniser)
    return list(verify_files(recognisers, files, *arguments))


def measure_rounds(pool, code, files, *, with_defaults, second_pass_recogniser=None):
    """Return each round's seconds per clip by implementation, and the transcripts.

    The implementations alternate over small batches, so that load affects them equally.
    """
    round_count = max(1, min(MAX_ROUNDS, len(files) // MIN_BATCH_SIZE))
    rounds, transcripts = [], []

    def run_timed(key, function, items, *arguments):
        start = time.perf_counter()
        result = function(items, code, *arguments)
        rounds[-1][key] = (time.perf_counter() - start) / len(items)
        return result

    for index in range(round_count):
        batch = files[index::round_count]
        paths, texts = zip(*batch, strict=True)
        rounds.append({"clip_count": len(batch)})
        results = run_timed("first_pass", verify_batch, batch)
        baseline = run_timed("tuned", transcribe_tuned, paths, pool)
        transcripts += zip(texts, (result.heard for result in results), baseline, strict=True)
        if second_pass_recogniser:
            results = run_timed("both_passes", verify_batch, batch, second_pass_recogniser)
            rounds[-1]["second_pass_count"] = sum(result.passes == 2 for result in results)
        if with_defaults:  # the slowest by far, and sequential, so half of the clips suffice
            run_timed("defaults", transcribe_with_defaults, paths[::2])
    return rounds, transcripts


def format_speed_row(label, rounds, key="first_pass"):
    clip_counts = [timings["clip_count"] for timings in rounds]

    def format_milliseconds(name):
        return f"{1000 * np.average([timings[name] for timings in rounds], 0, clip_counts):,.0f}"

    cells = [label, str(sum(clip_counts)), format_milliseconds(key)]
    for baseline in ("defaults", "tuned"):
        if baseline in rounds[0]:
            speedup = compute_t_interval([timings[baseline] / timings[key] for timings in rounds])
            cells += [format_milliseconds(baseline), speedup.format(".1f")]
        else:
            cells += ["", ""]
    return f"| {' | '.join(cells)} |"


def count_word_errors(reference, hypothesis):
    output = jiwer.process_words(normalise_text(reference), normalise_text(hypothesis))
    return output.substitutions + output.deletions + output.insertions


def format_wer_rows(code, transcripts):
    word_counts = np.array([len(normalise_text(text).split()) for text, _, _ in transcripts])
    total = word_counts.sum()
    for name in WHISPERS:
        fast, full = (
            np.array([count_word_errors(row[0], row[column][name]) for row in transcripts])
            for column in (1, 2)
        )
        change = estimate_cluster_ratio(100 * (fast - full), word_counts, range(len(transcripts)))
        yield (
            f"| {LANGUAGE_NAMES[code]}, {name} | {total} | {fast.sum() / total:.1%} | "
            f"{full.sum() / total:.1%} | {change.format('+.1f')} |"
        )


def build_synthetic_sets(data, limit):
    """Yield (label, language code, clips). With `limit`, only two long clips per language."""
    random = Random(0)
    if not limit:
        clips = read_clips(data, "sv-commonvoice", MIN_BATCH_SIZE)
        padded = [(pad_audio(clip.audio, random), clip.text) for clip in clips]
        yield "Swedish, padded with room noise", "sv", padded
    for code, corpus in LONG_CLIP_CORPORA.items():
        clips = build_long_clips(read_clips(data, corpus), random)
        # The two middle lengths have the same mean as all four.
        yield (
            f"{LANGUAGE_NAMES[code]}, 30 to 60 s",
            code,
            [*(islice(clips, 1, 3) if limit else clips)],
        )


def report(data, limit):
    speed_rows = [
        f"| Wall ms a clip, {CORE_COUNT} cores | n | Verification | Defaults | Times as fast "
        "| Best tuning | Times as fast |",
        "|---|---|---|---|---|---|---|",
    ]
    wer_rows = [
        "| WER | Words | Fast path | Greedy, full window | Difference in points |",
        "|---|---|---|---|---|",
    ]
    load_stock_models(CORE_COUNT)
    parakeet = load_recogniser(SECOND_PASS_MODEL)
    context = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(CORE_COUNT, context, load_stock_models, (1,)) as pool,
        TemporaryDirectory() as directory,
    ):
        # Each language's data and each process's models are loaded before anything is timed.
        transcribe_tuned([read_clips(data, "en-commonvoice", 1)[0].path] * CORE_COUNT, "en", pool)
        for code in LONG_CLIP_CORPORA:
            clips = read_clips(data, f"{code}-commonvoice", limit)
            files = [(clip.path, clip.text) for clip in clips]
            verify_batch(files[:1], code, parakeet)
            rounds, transcripts = measure_rounds(
                pool, code, files, with_defaults=True, second_pass_recogniser=parakeet
            )
            label = f"{LANGUAGE_NAMES[code]} Common Voice"
            count = sum(timings["second_pass_count"] for timings in rounds)
            speed_rows += [
                format_speed_row(f"{label}, first pass", rounds),
                format_speed_row(f"{label}, both passes ({count} rescored)", rounds, "both_passes"),
            ]
            wer_rows += format_wer_rows(code, transcripts)
        for label, code, clips in build_synthetic_sets(data, limit):
            files = []
            for index, (audio, text) in enumerate(clips):
                path = Path(directory, f"{index}.flac")
                path.write_bytes(encode_flac(audio))
                files.append((path, text))
            rounds, _ = measure_rounds(pool, code, files, with_defaults=not limit)
            speed_rows.append(format_speed_row(f"{label}, first pass", rounds))
    return "\n".join([f"Processor: {describe_processor()}", "", *speed_rows, "", *wer_rows])
