"""Measure latency and memory of a real site with its default panels under load.

    python -m tests.benchmarks.load [--scaled] [--players 200] [--clips 2000]

The simulated players, and with --scaled also PostgreSQL, Redis and S3, share the site's machine.
"""

import argparse
import io
import itertools
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from threading import Thread

import numpy as np
import psutil
import soundfile

from collector.speech.audio.decoding import decode_audio
from collector.tables.manifests import read_manifest
from tests.browser import playing
from tests.support import SHARED
from tests.support.browser import PHONE, manage_browsers
from tests.support.services import S3, Postgres, Redis, find_free_ports, wait_until
from tests.support.site import Player, Site

RATE = 48_000
PROMPTS = """
from prompts.models import Campaign
for tier, texts in zip(Campaign.objects.get(slug="en").tiers.all(), {texts!r}):
    tier.prompts.update(retired=True)
    for text in texts:
        tier.prompts.create(text=text)
"""
# The clip's row is created once its upload has been decoded, just before the reply.
SCORE_LATENCIES = """
from collector.corpus.models import Clip
for clip in Clip.objects.order_by("recorded_at")[{skipped_count}:]:
    print((clip.scored_at - clip.recorded_at).total_seconds())
"""
BACKGROUND = """
from prompts.models import Campaign
from review.benchmark import lifecycle
from review.releases import building, freezing
campaign = Campaign.objects.get(slug="en")
release = freezing.freeze_release(campaign, "1", freezing.FreezeOptions(allow_undecided=True))
freezing.mark_ready(release)
building.request_build(release, "parquet")
for model in ("openai/whisper-small", "openai/whisper-base"):
    lifecycle.start_benchmark(release, [model], {})
"""


class Recordings:
    """Common Voice clips as WAV uploads; random leading samples make each take unique."""

    def __init__(self):
        self.files, self.seconds, self.takes = {}, {}, itertools.count()
        for row in read_manifest(SHARED / "en-commonvoice/manifest.tsv").rows:
            audio, file = decode_audio(row.path).resample(RATE), io.BytesIO()
            soundfile.write(file, audio.samples.clip(-1, 1), RATE, format="WAV")
            self.files[row.text], self.seconds[row.text] = file.getvalue(), audio.duration

    def make_take(self, text):
        noise = np.random.default_rng(next(self.takes)).integers(-9, 9, 500, dtype="<i2")
        return self.files[text][:44] + noise.tobytes() + self.files[text][1044:]


def list_processes(site):
    started = [psutil.Process(process.pid) for process in site.processes]
    return started + [child for parent in started for child in parent.children(recursive=True)]


def sample_memory(site, samples):
    with suppress(psutil.Error):
        while True:
            samples.append(sum(p.memory_full_info().pss for p in list_processes(site)) / 1e9)
            time.sleep(2)


def measure_score_latency(site, recordings, rounds):
    """Return seconds from last upload start to all scores in the API, for each of `rounds`."""
    latencies = []
    for _ in range(rounds):
        player = Player(site.url, "en")
        for prompt in player.round["prompts"]:
            time.sleep(2)  # less than anyone needs to read a prompt
            started = time.perf_counter()
            player.upload(
                prompt["position"], recordings.make_take(prompt["text"])
            ).raise_for_status()
        while not player.result()["finished"]:
            time.sleep(0.03)
        latencies.append(time.perf_counter() - started)
    return latencies


def measure_screen_latency(site, recordings, rounds):
    """Return the latency from last Send click to all scores rendered, for each of `rounds`."""
    text = sorted(recordings.seconds, key=recordings.seconds.get)[len(recordings.seconds) // 2]
    site.run_python(PROMPTS.format(texts=[[text + " " * level] for level in range(3)]))
    (site.directory / "voice.wav").write_bytes(recordings.files[text])
    latencies = []
    with manage_browsers() as launch:
        for _ in range(rounds):
            context = launch(site.directory / "voice.wav").new_context(
                permissions=["microphone"], reduced_motion="reduce", **PHONE
            )
            page = context.new_page()
            page.goto(f"{site.url}/c/en/")
            playing.start_round(page)
            for _ in range(3):
                playing.record_take(page, recordings.seconds[text] - 0.5)
                tapped = page.evaluate("document.getElementById('send').click(), Date.now()")
            page.wait_for_url("**/rounds/**", wait_until="commit")
            shown = page.wait_for_function(
                "() => document.querySelector('#share:not([hidden])') && Date.now()"
            )
            latencies.append((shown.json_value() - tapped) / 1000)
            context.close()
    return latencies


def simulate_players(urls, recordings, players, clips):
    """Run `players` threads that each read in real time, replay, upload, and poll the result."""
    clip_counter, uploads, status_counts = itertools.count(), [], Counter()

    def run_player(seed):
        rng = random.Random(seed)
        time.sleep(rng.uniform(0, 12))
        while True:
            player = Player(rng.choice(urls), "en")
            for prompt in player.round["prompts"]:
                if next(clip_counter) >= clips:
                    return
                time.sleep(2 * recordings.seconds[prompt["text"]] + rng.uniform(0, 2))
                audio, started = recordings.make_take(prompt["text"]), time.perf_counter()
                status_counts[player.upload(prompt["position"], audio).status_code] += 1
                uploads.append(time.perf_counter() - started)
            status_counts[player.session.get(player.url).status_code] += 1
            player.session.close()

    started = time.perf_counter()
    with ThreadPoolExecutor(players) as pool:
        list(pool.map(run_player, range(players)))
    return uploads, status_counts, time.perf_counter() - started


def print_row(measure, figure):
    print(f"| {measure} | {figure} |", flush=True)


def format_quantiles(seconds):
    median, high = np.quantile(seconds, [0.5, 0.95]) * 1000
    return f"median {median:.0f} ms, p95 {high:.0f} ms, n = {len(seconds)}"


def start_site(stack, scaled):
    # All players share one address.
    environment = {"MISHEARD_THROTTLE_FACTOR": "100"}
    if scaled:
        postgres, redis, s3 = (stack.enter_context(service()) for service in (Postgres, Redis, S3))
        environment |= postgres.create_database() | s3.environment
        environment |= {"REDIS_URL": redis.url, "MISHEARD_S3_BUCKET": s3.create_bucket()}
    site = stack.enter_context(Site(**environment))
    ports = [site.port, *find_free_ports(int(scaled))]
    for port in ports:
        site.serve(port)
    if scaled:
        site.start("worker")
    return site, [f"http://127.0.0.1:{port}" for port in ports]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scaled", action="store_true")
    parser.add_argument("--players", type=int, default=200)
    parser.add_argument("--clips", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=8, help="for each time to a score")
    options = parser.parse_args(arguments)
    recordings, memory = Recordings(), []
    all_prompts = PROMPTS.format(texts=[list(recordings.files)[start::3] for start in range(3)])

    with ExitStack() as stack:
        site, urls = start_site(stack, options.scaled)
        Thread(target=sample_memory, args=[site, memory], daemon=True).start()
        site.wait_for_models()

        def count_rows(table):
            return site.query(f"SELECT count(*) FROM {table}")[0][0]

        print_row("Measure", "Figure")
        print_row("---", "---")
        if options.rounds and not options.scaled:
            latencies = measure_screen_latency(site, recordings, options.rounds)
            print_row("Last tap to every score on screen, idle", format_quantiles(latencies))
        site.run_python(all_prompts)
        if options.rounds:
            print_row(
                "Last upload to score, idle",
                format_quantiles(measure_score_latency(site, recordings, options.rounds)),
            )
        wait_until(lambda: count_rows("verification_verdict") == count_rows("corpus_clip"))

        before, first_sample, started = count_rows("corpus_clip"), len(memory), time.perf_counter()
        uploads, status_counts, elapsed = simulate_players(
            urls, recordings, options.players, options.clips
        )
        rate = f"{options.players} players, {len(uploads) / elapsed:.1f} clips a second"
        print_row(f"Upload, {rate}", format_quantiles(uploads))
        print_row("Errors", sum(n for status, n in status_counts.items() if status >= 400))
        while count_rows("jobs_job WHERE kind IN ('score', 'verify') AND state <> 'failed'"):
            time.sleep(2)
        elapsed = time.perf_counter() - started
        counts = (
            status_counts[202],
            count_rows("corpus_clip") - before,
            count_rows("verification_verdict") - before,
        )
        print_row("Clips acknowledged, stored, verified", ", ".join(map(str, counts)))
        print_row(
            "Time until the last verdict",
            f"{elapsed:.0f} s, {counts[2] / elapsed:.1f} clips a second",
        )
        output = site.run_python(SCORE_LATENCIES.format(skipped_count=before))
        print_row("Upload to score, under load", format_quantiles(list(map(float, output.split()))))
        quarters = np.array_split(memory[first_sample:], 4)
        peaks = ", ".join(f"{quarter.max():.2f}" for quarter in quarters)
        print_row("Memory (PSS) of the site and workers: peak in each quarter", f"{peaks} GB")
        print_row("The same, peak since the start", f"{max(memory):.2f} GB")

        if options.rounds:
            site.run_python(BACKGROUND)
            latencies = measure_score_latency(site, recordings, options.rounds)
            busy = count_rows("jobs_job WHERE kind IN ('benchmark', 'release_build')")
            print_row(
                f"Last upload to score, {busy} background jobs unfinished",
                format_quantiles(latencies),
            )


if __name__ == "__main__":
    main()
