"""Integration tests of a single-threaded Celery worker, with and without a Redis broker."""

import json
import subprocess
import sys
from contextlib import contextmanager

import pytest
import redis
from django.core.management import CommandError, call_command

from collector.celery import Queue
from collector.operations.management.commands.worker import parse_queues
from tests.support import ROOT
from tests.support.services import wait_until
from tests.support.site import Site

CLOSE_CAMPAIGNS = "from prompts.models import Campaign; Campaign.objects.update(is_open=False)"


@contextmanager
def start_worker(*arguments, **environment):
    environment["DJANGO_SETTINGS_MODULE"] = "tests.collector.jobs.probes.settings"
    with Site(MISHEARD_WORKER_THREADS="1", **environment) as site:
        site.run_python(CLOSE_CAMPAIGNS)
        (site.data / "started").touch()
        site.start("worker", *arguments)
        wait_until(lambda: site.query("SELECT name FROM jobs_worker"))
        if url := environment.get("REDIS_URL"):
            wait_until(lambda: has_consumer(url), description="Celery to connect")
        yield site


def has_consumer(url):
    with redis.Redis.from_url(url) as client:
        return any(
            each["cmd"] == "brpop" and each["db"] == url[-1] for each in client.client_list()
        )


def enqueue_probes(site, **queue_by_key):
    calls = [f"enqueue('{queue}_probe', '{key}')" for key, queue in queue_by_key.items()]
    site.run_python("\n".join(["from collector.jobs.queue import enqueue", *calls]))


def wait_until_started(site, count):
    def read_keys():
        return (site.data / "started").read_text().split()

    wait_until(lambda: len(read_keys()) >= count, description=f"{count} probes to start")
    return read_keys()


def inspect_workers(site, command):
    """Return the reply of `celery inspect`, or None if no worker has connected yet."""
    result = subprocess.run(
        [sys.executable, "-m", "celery", "-A", "collector", "inspect", command, "--json"],
        env=site.environment,
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    return next(iter(json.loads(result.stdout).values())) if result.returncode == 0 else None


@pytest.mark.heavy
@pytest.mark.parametrize("uses_redis", [False, True])
def test_score_job_has_priority_over_download_build_and_backlog(request, uses_redis):
    environment = {}
    if uses_redis:
        environment["REDIS_URL"] = request.getfixturevalue("redis_server").url[:-1] + "1"
    with start_worker(**environment) as site:
        for key in ("download", "build", "verify0"):
            (site.data / key).touch()
        enqueue_probes(site, download="score", build="batch", build2="batch")
        assert wait_until_started(site, 2) == ["download", "build"]
        enqueue_probes(site, **{f"verify{index}": "verify" for index in range(4)})
        wait_until_started(site, 3)
        enqueue_probes(site, player="score")
        if uses_redis:
            wait_until(lambda: count_messages(site.environment["REDIS_URL"], Queue.SCORE))
        (site.data / "verify0").unlink()
        expected = ["verify0", "player", "verify1", "verify2", "verify3"]
        assert wait_until_started(site, 7)[2:] == expected
        (site.data / "build").unlink()
        assert wait_until_started(site, 8)[-1] == "build2"


def count_messages(url, queue):
    with redis.Redis.from_url(url) as client:
        return client.llen(queue.value)


@pytest.mark.heavy
def test_celery_inspect_shows_named_tasks_of_the_selected_queues(redis_server):
    with start_worker("--queues", "batch,score", REDIS_URL=redis_server.url[:-1] + "2") as site:
        queues = wait_until(lambda: inspect_workers(site, "active_queues"))
        assert [queue["name"] for queue in queues] == ["misheard.score", "misheard.batch"]
        names = wait_until(lambda: inspect_workers(site, "registered"))
        assert {"misheard.score", "misheard.verify", "misheard.release_build"} <= set(names)

        (site.data / "build").touch()
        enqueue_probes(site, unserved="verify", build="batch")
        assert wait_until_started(site, 1) == ["build"]
        (task,) = wait_until(lambda: inspect_workers(site, "active"))
        job_ids = site.query("SELECT id FROM jobs_job WHERE state = 'running'")
        assert (task["name"], [tuple(task["args"])]) == ("misheard.batch_probe", job_ids)


def test_queue_names_are_normalised():
    assert parse_queues("Verify, misheard.score,") == [Queue.SCORE, Queue.VERIFY]


@pytest.mark.parametrize("text", ["", "score,scores"])
def test_an_unknown_queue_is_rejected(text):
    with pytest.raises(CommandError, match="score, verify and batch"):
        call_command("worker", queues=text)
