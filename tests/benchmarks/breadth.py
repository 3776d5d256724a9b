"""Time every page, API call, long job and command, on a small corpus and on a large one.

python -m tests.benchmarks.breadth [--clips N] [--only pages|commands] [--postgres] [--cpu]
"""

import argparse
import os
import time
from contextlib import ExitStack

import django

from tests.benchmarks.timing import Stopwatch, print_table

SMALL = 300
PARTS = ("pages", "commands")


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=100_000, help="in the large corpus")
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--match", default="", help="time only what has this in its name")
    parser.add_argument("--repeats", type=int, default=3, help="of each quick request")
    parser.add_argument("--scale", type=float, default=1, help="of the commands' inputs")
    parser.add_argument("--postgres", action="store_true", help="on a scratch PostgreSQL server")
    parser.add_argument(
        "--cpu", action="store_true", help="CPU time, for a busy machine; leaves PostgreSQL's out"
    )
    return parser.parse_args()


def get_database_size():
    from django.db import connection

    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT pg_database_size(current_database())")
        else:
            cursor.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        return cursor.fetchone()[0]


def run_benchmark(options, create_database):
    from collector import database
    from tests.benchmarks import breadth_commands, breadth_pages
    from tests.benchmarks.seeding import seed_corpus

    parts = [options.only] if options.only else PARTS
    watch = Stopwatch(cpu=options.cpu, match=options.match)
    commands = breadth_commands.Commands(watch, create_database, options.scale)
    database.set_up()
    for clips in (SMALL, max(SMALL, options.clips - SMALL)):
        before = get_database_size()
        campaign = seed_corpus(clips)
        seeded = get_database_size()
        if "commands" in parts:
            commands.time_site_commands(campaign)
        if "pages" in parts:
            release = breadth_pages.measure_pages(watch, campaign, options.repeats)
    total = campaign.clips.count()
    notes = [f"Database: {(seeded - before) / clips:,.0f} bytes for each played and verified clip."]
    if "pages" in parts:
        added = (get_database_size() - seeded) / release.clip_count
        notes += [
            f"A release, two models' predictions and four vowels add {added:,.0f} for each clip.",
            f"Untimed URLs: {', '.join(breadth_pages.list_untimed_urls(watch)) or 'none'}.",
        ]
    if "commands" in parts:
        commands.time_input_commands(campaign)
        notes += [
            f"Start-up alone, in ms: {', '.join(commands.time_startup())}.",
            f"Timed to start-up only: {', '.join(commands.list_untimed_commands()) or 'none'}.",
        ]

    clock = "CPU" if options.cpu else "Wall"
    print(f"{clock} time on {'PostgreSQL' if options.postgres else 'SQLite'}, {total:,} clips.")
    print_table("Pages and API, in one process; writes are rolled back", watch, "request")
    print_table("Long jobs", watch, "job")
    print_table("Commands, with their start-up", watch, "command")
    print("", *notes, sep="\n")
    print(f"Growing faster than their job: {', '.join(watch.list_superlinear()) or 'none'}.")


def main():
    options, began = parse_arguments(), time.monotonic()
    os.environ.pop("DATABASE_URL", None)  # it seeds a scratch database, never a real one
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as `misheard` sets it
    with ExitStack() as stack:
        create_database = dict
        if options.postgres:
            from tests.support.services import Postgres

            create_database = stack.enter_context(Postgres()).create_database
        os.environ.update(create_database())
        django.setup()
        run_benchmark(options, create_database)
    print(f"All this took {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    main()
