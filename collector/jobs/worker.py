"""The worker process. It uses threads, which share the models; CTranslate2 is not fork-safe."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Thread
from typing import Any

from celery.concurrency.thread import TaskPool
from django.conf import settings
from django.db import close_old_connections, connection
from django.db.models import QuerySet
from django.utils import timezone

from collector.celery import app
from collector.jobs import running
from collector.jobs.dispatcher import get_task, republish_jobs
from collector.jobs.models import Job, Priority, Worker

log = logging.getLogger(__name__)


class ElasticPool(TaskPool):  # type: ignore[misc]
    """Celery's thread pool, plus a slot for each batch job and each job that is loading a model.

    Those can block for minutes, and must not delay a score.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.executor = ThreadPoolExecutor(self.limit * 2 + 64)  # threads start on demand
        self.local_job_ids: set[int] = set()
        self.slot_freed = Event()

    @property
    def num_processes(self) -> int:
        """The maximum number of messages that the Celery consumer prefetches."""
        return self._count_slots() - len(self.local_job_ids)

    def _count_slots(self) -> int:
        claims = list(running.active_claims)
        extra_slots = sum(c.is_loading or c.job.priority == Priority.BACKGROUND for c in claims)
        return int(self.limit) + extra_slots

    def dispatch_locally(self, seconds: float = 2, jobs: QuerySet[Job] | None = None) -> None:
        """For `seconds`, fill the free slots from the database, without a broker."""
        stop_at = time.monotonic() + seconds
        while time.monotonic() < stop_at:
            busy_ids = self.local_job_ids | {claim.job.pk for claim in list(running.active_claims)}
            free_slots = max(self._count_slots() - len(busy_ids), 0)
            for job in running.get_runnable_jobs(jobs).exclude(pk__in=busy_ids)[:free_slots]:
                self.local_job_ids.add(job.pk)
                self.executor.submit(self._apply_task, job)
            self.slot_freed.wait(0.03)
            self.slot_freed.clear()

    def _apply_task(self, job: Job) -> None:
        if get_task(job.kind).apply([job.pk]).failed():  # the database rejects writes
            time.sleep(1)
        close_old_connections()
        self.local_job_ids.discard(job.pk)
        self.slot_freed.set()


def run_worker(queues: list[str]) -> None:
    """Run the jobs of `queues` until the process is killed."""
    get_task("score")  # imports every tasks.py, before Celery reads its registry
    app.select_queues(queues)
    _start_periodic(_record_heartbeat, settings.JOB_LEASE_SECONDS / 5)
    if not settings.REDIS_URL:
        _start_periodic(ElasticPool(running.get_thread_count()).dispatch_locally, 0).join()
    worker = app.Worker(
        pool_cls=ElasticPool,
        concurrency=running.get_thread_count(),
        hostname=f"misheard@{running.get_worker_name()}",
        loglevel="WARNING",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
    )

    def dispatch_jobs() -> None:
        try:
            while worker.consumer.connection and worker.consumer.connection.connected:
                republish_jobs(running.get_runnable_jobs())
                time.sleep(0.5)
        finally:  # the broker is unreachable, or Celery has not reconnected yet
            worker.pool.dispatch_locally()

    _start_periodic(dispatch_jobs, 0)
    # Celery's event loop notices a free slot only when it wakes, by default once a second.
    worker.timer.call_repeatedly(0.02, lambda: None)
    worker.start()


def _record_heartbeat() -> None:
    running.maintain_leases()
    fields = {"threads": running.get_thread_count(), "seen_at": timezone.now()}
    Worker.objects.update_or_create(name=running.get_worker_name(), defaults=fields)
    Worker.objects.exclude(pk__in=Worker.objects.alive()).delete()


def _start_periodic(function: Callable[[], None], interval_seconds: float) -> Thread:
    def repeat_forever() -> None:
        while True:
            try:
                function()
            except Exception as error:  # such as a database restart
                log.warning("%s failed: %s", function.__name__, error)
                connection.close()
                time.sleep(0.5)
            time.sleep(interval_seconds)

    thread = Thread(target=repeat_forever, name=function.__name__, daemon=True)
    thread.start()
    return thread
