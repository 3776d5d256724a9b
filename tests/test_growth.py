"""Database cost is independent of corpus size, except for `WHOLE_CORPUS` requests."""

from django.db import connection

from collector.corpus.models import Clip
from collector.game import count_cache
from review.releases.models import Entry
from tests.benchmarks.breadth_pages import WHOLE_CORPUS, get_role
from tests.benchmarks.seeding import seed_corpus
from tests.support.calls import get, list_calls, roll_back_writes
from tests.support.world import World

# PostgreSQL uses sequential scans on small tables, so its cost is uninformative at this size.
__test__ = connection.vendor == "sqlite"

ADDED = 1500


def count_instructions(world, call):
    """Count the SQLite instructions of `call`, which unlike time are deterministic."""
    count_cache.invalidate_counts()
    tens = []
    with roll_back_writes():
        client = world.client(get_role(world, call))
        if call.name.startswith("game:"):
            with roll_back_writes():
                call.send(client)  # the first request after a restart fills the count cache
        connection.connection.set_progress_handler(lambda: tens.append(None), 10)
        try:
            assert call.send(client).status_code < 500
        finally:
            connection.connection.set_progress_handler(None, 0)
    return 10 * len(tens)


def test_requests_do_not_read_unrelated_clips(db, monkeypatch, request):
    monkeypatch.setattr(count_cache, "MIN_CACHED_SIZE", 1)
    request.addfinalizer(count_cache.invalidate_counts)
    world = World(seed_corpus(30, recordings=1))
    calls = [c for c in list_calls(world) if str(c) not in WHOLE_CORPUS and "listen" not in c.name]
    control = get("campaigns:prompts", "en")
    small = [count_instructions(world, call) for call in [*calls, control]]

    earlier_ids = list(Clip.objects.values_list("pk", flat=True))
    clips = seed_corpus(ADDED, recordings=1).clips.exclude(pk__in=earlier_ids)
    Entry.objects.bulk_create(Entry(release=world.release, clip=clip, duration=1) for clip in clips)
    large = [count_instructions(world, call) for call in [*calls, control]]

    grown = {
        str(call): (before, after)
        for call, before, after in zip([*calls, control], small, large, strict=True)
        if after - before > ADDED
    }
    assert list(grown) == [str(control)], str(grown)
