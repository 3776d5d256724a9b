"""CPU time and memory of freezing a release: python -m tests.benchmarks.freezing [--clips N]"""

import argparse
import os
import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import django

USABLE_SHARE = 0.775  # slightly below the share that the seeder makes clean or raw


def read_memory_mb(field):
    """Return `field` (VmRSS or VmHWM) in MB; getrusage's peak would include the parent's RSS."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 976.6


def measure_freeze(version):
    """Return the clip count, CPU seconds, and resident MB before the freeze and at its peak."""
    django.setup()
    from django.urls import reverse

    from prompts.models import Campaign
    from review.releases import freezing

    reverse("releases:removals")  # imports every view, which a running site has done already
    campaign = Campaign.objects.get(slug="en")
    initial_mb, start = read_memory_mb("VmRSS"), time.process_time()
    options = freezing.FreezeOptions(allow_undecided=True)
    release = freezing.freeze_release(campaign, version, options)
    seconds = time.process_time() - start
    freezing.mark_ready(release)  # so that the next version is compared with it
    return release.clip_count, seconds, initial_mb, read_memory_mb("VmHWM")


def multiply_corpus(factor):
    """Scale the corpus by `factor` by copying rows with derived ids; seeding takes minutes."""
    from django.db import connection, transaction

    from collector.corpus.models import Clip, Consent, Contributor, Decision, Transcript

    identifiers = {"id", "clip_id", "contributor_id", "token_hash"}
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("PRAGMA cache_size = -500000")
        for model in (Contributor, Consent, Clip, Decision, Transcript):
            table, fields = model._meta.db_table, model._meta.concrete_fields
            columns = [field.column for field in fields if field is not model._meta.auto_field]
            values = [f"substr({c}, 3) || '0' || n" if c in identifiers else c for c in columns]
            copies = " UNION ".join(f"SELECT {n} AS n" for n in range(1, factor))
            cursor.execute(
                f"INSERT INTO {table} ({', '.join(columns)}) "
                f"SELECT {', '.join(values)} FROM {table}, ({copies})"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=20_000, help="also measured at 10 times this")
    clip_count = parser.parse_args().clips
    os.environ.pop("DATABASE_URL", None)  # it seeds a scratch database, never a real one
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    os.environ["DJANGO_SETTINGS_MODULE"] = "collector.settings"  # children share the data directory
    from collector import database
    from tests.benchmarks.seeding import run_database_maintenance, seed_corpus

    database.set_up(with_packs=True)
    print("| Clips | CPU seconds | CPU ms a clip | MB before | MB added at the peak |")
    print("|---|---|---|---|---|")
    seed_corpus(round(clip_count / USABLE_SHARE))
    for factor in (1, 10):
        if factor > 1:
            multiply_corpus(factor)
            run_database_maintenance()
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            count, seconds, initial_mb, peak_mb = pool.submit(measure_freeze, str(factor)).result()
        print(
            f"| {count:,} | {seconds:.1f} | {1000 * seconds / count:.3f} | {initial_mb:.0f} "
            f"| {peak_mb - initial_mb:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
