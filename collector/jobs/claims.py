"""A worker's lease on a job, and the state transitions that release it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from celery.utils.time import get_exponential_backoff_interval
from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from collector.celery import app
from collector.jobs.dispatcher import get_task, publish_on_commit
from collector.jobs.models import QUEUE_PRIORITIES, Job, get_time_after

SLICE_SECONDS = 20


class LeaseLost(Exception):
    """The job was reclaimed or cancelled, so this run must commit nothing."""


class SliceEnded(Exception):
    """The task stopped at a checkpoint, and its job is queued again."""


class Claim:
    """A lease on one job for one execution, passed as the argument of the task function."""

    def __init__(self, job: Job) -> None:
        self.job, self.key = job, job.key
        self.payload: dict[str, Any] = job.payload
        self.row = Job.objects.filter(pk=job.pk, lease=job.lease)  # empty once the lease is lost
        self.is_released = self.is_loading = False
        self._started_at = time.monotonic()

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """Open a transaction and renew the lease in it; raise `LeaseLost` if it is not held."""
        with transaction.atomic():
            if not self.row.update(lease_until=get_time_after(settings.JOB_LEASE_SECONDS)):
                raise LeaseLost
            yield

    @contextmanager
    def suspend_limits(self) -> Iterator[None]:
        """Suspend the deadline, the attempt count and the pool slot while a model loads."""
        self.row.update(deadline=None, attempts=F("attempts") - 1)
        self.is_loading = True
        try:
            yield
        finally:
            self.is_loading = False
            deadline = get_time_after(get_task(self.job.kind).time_limit)
            self.row.update(deadline=deadline, attempts=F("attempts") + 1)

    def should_yield(self) -> bool:
        is_expired = time.monotonic() - self._started_at > SLICE_SECONDS
        return is_expired or get_due_jobs().filter(priority__lt=self.job.priority).exists()

    def checkpoint(self, save: Callable[[], object] = lambda: None, **payload: Any) -> None:
        """Call `save`, requeue with `payload` and raise `SliceEnded` if the job must yield.

        It must yield when its time slice has expired or a higher-priority job is due.
        """
        if self.should_yield():
            save()
            self.requeue(payload or None)
            raise SliceEnded

    def requeue(self, payload: dict[str, Any] | None = None, *, delay_seconds: float = 0) -> None:
        fields: dict[str, Any] = {} if payload is None else {"payload": payload}
        self._release(delay_seconds, attempts=0, error="", **fields)

    def finish(self) -> None:
        """Delete the job. Implicit when the task returns; inside `atomic()` it saves a commit."""
        if not self.row.filter(requested=False).delete()[0]:
            self.requeue()
        self.is_released = True

    def postpone(self, error: str, delay_seconds: float) -> None:
        self._release(delay_seconds, attempts=self.job.attempts - 1, error=error)

    def fail(self, error: str, *, permanent: bool = False) -> None:
        task, retries = get_task(self.job.kind), self.job.attempts - 1
        if not permanent and retries < task.max_retries:
            delay = get_exponential_backoff_interval(task.retry_backoff, retries, maximum=600)
            self._release(delay, error=error)
            return
        with transaction.atomic():
            if self._release(0, Job.State.FAILED, error=error):
                type(task).on_job_failure(self.key, error)

    def _release(self, delay_seconds: float, state: str = Job.State.WAITING, **fields: Any) -> int:
        self.is_released = True
        fields |= {"worker": "", "lease": None, "lease_until": None, "deadline": None}
        row_count = self.row.update(state=state, due_at=get_time_after(delay_seconds), **fields)
        if row_count and state == Job.State.WAITING and not delay_seconds:
            publish_on_commit(self.job)
        return row_count


def get_due_jobs() -> QuerySet[Job]:
    """Return the due jobs of the queues that this process consumes, in execution order."""
    priorities = [p for queue in app.amqp.queues.consume_from for p in QUEUE_PRIORITIES[queue]]
    jobs = Job.objects.filter(state=Job.State.WAITING, due_at__lte=timezone.now())
    return jobs.filter(priority__in=priorities).order_by("priority", "due_at", "pk")


def reclaim_jobs(jobs: QuerySet[Job], error: str = "") -> None:
    """Release the `jobs` of a stopped worker. With an `error`, count a failed attempt for each."""
    for job in jobs.filter(state=Job.State.RUNNING):
        if error:
            Claim(job).fail(error)
        else:
            Claim(job).postpone("", 0)
