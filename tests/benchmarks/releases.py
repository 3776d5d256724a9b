"""Time `misheard release`: python -m tests.benchmarks.releases [--clips N --seconds S]"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import django
import numpy as np
import psutil

MANAGE = Path(__file__).parents[2] / "manage.py"
USABLE_SHARE = 0.75  # slightly below the seeded fraction of clean or raw clips


def seed_campaign(clip_count, seconds):
    """Seed a campaign, and return the cut-off that covers exactly `clip_count` usable clips."""
    from collector import database
    from collector.corpus.decisions import USABLE_STATES
    from tests.benchmarks.seeding import seed_corpus

    database.set_up(with_packs=True)
    campaign = seed_corpus(round(clip_count / USABLE_SHARE) + 50)
    usable_clips = campaign.clips.filter(state__in=USABLE_STATES).order_by("recorded_at")
    cutoff = usable_clips[clip_count - 1].recorded_at
    resize_masters(campaign, seconds)
    return cutoff


def resize_masters(campaign, seconds):
    from collector.corpus import intake, storage
    from collector.speech.audio.decoding import Audio, decode_audio, encode_flac

    for name in set(campaign.clips.values_list("audio", flat=True)):
        audio = decode_audio(storage.read_file(name))
        looped = Audio(np.resize(audio.samples, round(seconds * audio.rate)), audio.rate)
        master = encode_flac(looped)
        storage.save_file(name, master)
        campaign.clips.filter(audio=name).update(
            duration=seconds, sha256=intake.compute_sha256(master)
        )


def measure_command(arguments):
    """Return the command's wall seconds, CPU seconds and peak memory in MB."""
    start, peak = time.perf_counter(), 0
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "collector.settings"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with psutil.Popen([sys.executable, MANAGE, *arguments], env=environment, **quiet) as command:
        # Not getrusage, whose peak for a child starts at the size of its parent.
        while command.status() != psutil.STATUS_ZOMBIE:
            peak = max(peak, command.memory_info().rss)
            time.sleep(0.02)
        cpu = sum(command.cpu_times()[:2])
        errors = command.stderr.read().decode()
    assert command.returncode == 0, errors
    return time.perf_counter() - start, cpu, peak / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=20_000)
    # Klang's recordings average ten seconds, three times as long as Common Voice's.
    parser.add_argument("--seconds", type=float, default=10, help="the length of every clip")
    parser.add_argument("--formats", nargs="+", default=["parquet"])
    options = parser.parse_args()
    os.environ.pop("DATABASE_URL", None)  # it seeds a scratch database, never a real one
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.conf import settings
    from django.db import connection

    from review.releases.models import Release

    cutoff = seed_campaign(options.clips, options.seconds)
    connection.close()

    print("| Freeze and write | Seconds | Clips a second | CPU ms a clip | Peak MB | Written MB |")
    print("|---|---|---|---|---|---|")
    for name in options.formats:
        out = settings.DATA_DIR / name
        freeze = ["--cutoff", cutoff.isoformat(), "--allow-undecided"]
        wall, cpu, peak = measure_command(
            ["release", "en", name, "--out", out, "--format", name, *freeze]
        )
        size = Release.objects.ready().get(version=name).about["configurations"]["raw"]
        written = sum(path.stat().st_size for path in out.rglob("*")) / 1e6
        shutil.rmtree(out)
        clips = size["clips"]
        print(
            f"| {name} | {wall:.1f} | {clips / wall:.0f} | {1000 * cpu / clips:.1f} "
            f"| {peak:.0f} | {written:,.0f} |"
        )
    rates = sorted(set(Release.objects.values_list("entries__clip__sample_rate", flat=True)))
    print(
        f"\n{size['clips']:,} clips of {3600 * size['hours'] / size['clips']:.1f} s on average, "
        f"from masters at {' and '.join(map(str, rates))} Hz to 16 kHz. The clips share eight "
        "stored masters, so reading comes from the page cache; each clip is still decoded."
    )


if __name__ == "__main__":
    main()
