"""Restart the worker process when it dies, and kill it when a job exceeds its deadline."""

import logging
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

from django.db import Error, close_old_connections, connection
from django.db.models import QuerySet
from django.utils import timezone

from collector.celery import Queue
from collector.jobs.claims import reclaim_jobs
from collector.jobs.models import Job, Worker
from collector.jobs.running import get_worker_name

log = logging.getLogger(__name__)


@contextmanager
def supervise_worker(queues: Sequence[Queue] = tuple(Queue)) -> Iterator[None]:
    stop = Event()
    supervisor = Thread(target=_run_supervisor, args=[queues, stop], name="supervisor")
    supervisor.start()
    try:
        yield
    finally:
        stop.set()
        supervisor.join()


def _run_supervisor(queues: Sequence[Queue], stop: Event) -> None:
    while not stop.is_set():
        started_at = time.monotonic()
        with subprocess.Popen(
            [sys.executable, "-m", "collector.jobs.child", *queues],
            cwd=Path(__file__).parents[2],
            stdin=subprocess.PIPE,
            # Ctrl-C must reach only the parent, which releases the jobs. A new session would do
            # that too, but Linux divides CPU time evenly between sessions, ignoring niceness.
            process_group=0,
        ) as child:
            name = get_worker_name(child.pid)
            jobs = Job.objects.filter(state=Job.State.RUNNING, worker=name)
            while child.poll() is None and not stop.wait(0.5) and not _exceeds_deadline(jobs):
                pass
            if has_died := child.poll() is not None:
                log.error("The worker died (status %s); starting another", child.returncode)
            child.kill()
        with suppress(Error):  # without the database, the leases expire instead
            reclaim_jobs(jobs.filter(deadline__lt=timezone.now()), "It exceeded its deadline.")
            reclaim_jobs(jobs, "Its worker died." if has_died else "")
            Worker.objects.filter(name=name).delete()
        stop.wait(started_at + 2 - time.monotonic())  # limits the restart rate
    connection.close()


def _exceeds_deadline(jobs: QuerySet[Job]) -> bool:
    with suppress(Error):
        close_old_connections()
        if job := jobs.filter(deadline__lt=timezone.now()).first():
            log.error("%s %s exceeded its deadline; restarting the worker", job.kind, job.key)
            return True
    return False
