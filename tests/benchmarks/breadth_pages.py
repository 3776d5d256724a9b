"""Page, API and job timings for the breadth benchmark. Import after `django.setup()`."""

import gc
from collections import Counter
from statistics import median

from django.contrib.auth.models import User
from django.db import connection
from django.urls import URLResolver, get_resolver

from collector.corpus.withdrawal import withdraw_contributor
from collector.game import count_cache
from review.benchmark import lifecycle
from review.benchmark.uploaded_predictions import UploadedPredictions
from review.releases import building, freezing, reissuing
from tests.benchmarks.seeding import run_database_maintenance
from tests.benchmarks.timing import Sample
from tests.support.calls import get, list_calls, post, roll_back_writes
from tests.support.corpus import run_jobs
from tests.support.world import World

RESTARTED = "first after a restart"
# These requests scan all clips. The cost of every other must be independent of corpus size.
WHOLE_CORPUS = {
    "GET desk:dashboard": "counts them",
    "GET operations:metrics": "counts the verdicts",
    "GET desk:clips": "counts those that match",
    "POST desk:api-claims": "counts those that wait",
    "GET campaigns:list": "counts them",
    "GET campaigns:overview": "counts them",
    "GET campaigns:consent": "counts those who agreed",
    "GET campaigns:regions": "lists the contributors' prefixes",
    "POST campaigns:panel": "drops the calibration's trials",
    "GET campaigns:prompts": "measures every prompt",
    "GET campaigns:download_prompts": "measures every prompt",
    "GET benchmark:detail": "counts the entries of the split",
    "POST releases:export": "exports every clip",
    "GET releases:new": "compares all the spellings",
    "POST releases:new": "counts the undecided",
    "POST releases:discard": "deletes the entries",
    "GET accents:charts": "averages all the vowels",
    "GET accents:table": "lists all the vowels",
    "POST accents:charts": "starts the survey afresh",
    "POST benchmark:list": "stores a prediction for each",
    "POST benchmark:detail": "stores a prediction for each",
    "POST benchmark:delete": "deletes the predictions",
    "POST benchmark:remove": "deletes the predictions",
}
CACHED_VIEWS = ("game:rounds", "game:round", "game:map", "game:leaderboard")


def measure_pages(watch, campaign, repeats):
    """Return a new release of `campaign`, after timing each request up to `repeats` times."""
    size = campaign.clips.count()
    release = create_release(watch, campaign, size)
    world = World(campaign, release=release, benchmark=create_benchmark(watch, release))
    unbuilt = freezing.freeze_release(
        campaign, f"unbuilt-{size}", freezing.FreezeOptions(allow_undecided=True)
    )
    # Worst case: the withdrawn clip belongs to a release.
    release.entries.filter(pk=release.entries.earliest("pk").pk).update(clip=world.clip)
    run_database_maintenance()
    count_cache.invalidate_counts()
    gc.collect()
    gc.freeze()  # exclude setup objects from garbage collection during timed requests

    numbers = Counter()
    extra = [*list_filtered_calls(campaign), ("unbuilt", post("releases:discard", unbuilt.pk))]
    calls = [("", call) for call in list_calls(world)]
    calls += [(RESTARTED, call) for _, call in calls if call.name in CACHED_VIEWS]
    for remark, call in calls + extra:
        name = f"{call}, {remark}" if remark else str(call)
        numbers[name] += 1
        name += f" ({numbers[name]})" if numbers[name] > 1 else ""
        if watch.is_selected(name):
            ms, queries = time_call(
                watch, world, call, repeats, with_cold_cache=remark == RESTARTED
            )
            grows = str(call) in WHOLE_CORPUS or remark == RESTARTED
            watch.add("request", name, Sample(size if grows else 1, ms, queries))

    freezing.discard_release(unbuilt)
    with roll_back_writes():
        withdraw_contributor(world.owner)
        with watch.measure_time("job", "Reissue a release", release.clip_count):
            reissuing.reissue_release(release.pk)
    return release


def create_release(watch, campaign, size):
    """Freeze and build `campaign`, encoding one batch only (`misheard release` times encoding)."""
    with watch.measure_time("job", "Freeze a release") as sample:
        release = freezing.freeze_release(
            campaign, str(size), freezing.FreezeOptions(allow_undecided=True)
        )
        sample.size = release.clip_count
    build = building.request_build(release, "parquet", masters=True)
    build.last_entry = release.entries.order_by("-pk")[50].pk
    build.save()
    with watch.measure_time("job", "Close a build", release.clip_count):
        run_jobs("release_build")
    release.refresh_from_db()
    return release


def create_benchmark(watch, release):
    texts = release.entries.values_list("clip_id", "text")
    files = {
        name: UploadedPredictions(
            name, name, [(1, str(pk), inject_word_error(text, pk, odds)) for pk, text in texts]
        )
        for name, odds in {"Good": 3, "Poor": 1}.items()
    }
    benchmark = lifecycle.start_benchmark(release, [], files)
    with watch.measure_time("job", "Report on two models", release.clip_count):
        run_jobs("benchmark")
    benchmark.refresh_from_db()
    return benchmark


def inject_word_error(text, clip_id, odds):
    """Return `text` with, for 1 in `odds` clip ids, one word replaced by pseudorandom letters."""
    words = text.split()
    if clip_id.int % odds == 0:
        words[clip_id.time_low % len(words)] = "".join(chr(97 + n % 26) for n in clip_id.bytes[:3])
    return " ".join(words)


def list_filtered_calls(campaign):
    clip = campaign.clips.exclude(contributor__prefix="").earliest("recorded_at")
    filters = {
        "last page": {"page": campaign.clips.count()},
        "by a rare word": {"text": clip.prompt_text.split()[-1]},
        "by a word beyond ASCII": {"text": "smörgås"},
        "by state and tier": {"state": "clean", "tier": 2},
        "by prefix": {"region": clip.contributor.prefix},
        "by dialect area": {"region": campaign.dialect_areas.first().name},
        "by contributor": {"contributor": clip.contributor_id},
        "by reviewer": {"reviewer": User.objects.get(username="reviewer-1").pk},
    }
    for remark, query in filters.items():
        yield remark, get("desk:clips", campaign=campaign.slug, **query)
    yield "grouped", post("desk:api-claims", campaign=campaign.slug, count=3, grouped=True)


def get_role(world, call):
    if call.name == "desk:api-undo":
        return "reviewer"
    if call.name in ("team:login", "team:join", "listening:start"):
        return "anonymous"
    public = call.address.startswith(("/c/", "/listen/", "/api/v1/"))
    return "owner" if public and not call.name.startswith("desk:") else "maintainer"


def time_call(watch, world, call, repeats, *, with_cold_cache):
    """Measure the median latency of `call` over `repeats` requests after one warm-up.

    Sampling stops at 2 s in total, so a slower request is sent only once.
    """
    times, queries = [], []

    def count_query(execute, sql, *rest):
        queries.append(sql)
        return execute(sql, *rest)

    while len(times) <= repeats and sum(times) < 2000:
        queries.clear()
        if with_cold_cache:
            count_cache.invalidate_counts()
        with roll_back_writes():
            client = world.client(get_role(world, call))
            with connection.execute_wrapper(count_query):
                began = watch.now()
                response = call.send(client, Host="localhost")
                times.append(watch.now() - began)
        lost = call.name in ("game:missing", "game:no_such_call")
        assert response.status_code < 400 or lost, (call, response.status_code, response.body[:300])
        assert "sign-in/?next" not in response.get("Location", ""), call
    return median(times[1:] or times), len(queries)


def list_untimed_urls(watch):
    def list_names(patterns, namespace=""):
        for each in patterns:
            if isinstance(each, URLResolver):
                inner = f"{each.namespace}:" if each.namespace else namespace
                yield from list_names(each.url_patterns, inner)
            else:
                yield f"{namespace}{each.name or each.pattern}"

    timed = {name.split()[1].rstrip(",") for kind, name in watch.samples if kind == "request"}
    return sorted(set(list_names(get_resolver().url_patterns)) - timed)
