"""The API through which other packages create, query and change jobs."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db.models import Count, Min, Q
from django.utils import timezone

from collector.jobs.claims import get_due_jobs, reclaim_jobs
from collector.jobs.dispatcher import get_task, publish_on_commit
from collector.jobs.models import QUEUE_PRIORITIES, Job, Priority, get_time_after


def enqueue(kind: str, key: object, payload: dict[str, Any] | None = None) -> None:
    """Upsert the job for `kind` and `key`. Call it in the transaction that requires the job."""
    task = get_task(kind)
    priority = Priority.URGENT if task.is_urgent else max(QUEUE_PRIORITIES[task.job_queue])
    job = Job(kind=kind, key=str(key), payload=payload or {}, priority=priority)
    Job.objects.bulk_create(
        [job],
        update_conflicts=True,
        unique_fields=["key", "kind"],
        update_fields=["payload", "requested", "due_at"],
    )
    JobSet(kind, key=key).retry()
    publish_on_commit(job)


class JobSet:
    """The jobs of `kinds` (default: all) that match `lookups`, such as `key=` or `state=`."""

    def __init__(self, *kinds: str, **lookups: object) -> None:
        self.rows = Job.objects.filter(Q(kind__in=kinds) if kinds else Q(), **lookups)

    def get_first(self) -> Job | None:
        return self.rows.first()

    def get_latest(self, limit: int | None = None) -> list[Job]:
        return list(self.rows.order_by("-pk")[:limit])

    def count(self) -> int:
        return self.rows.count()

    def count_by(self, *fields: str) -> list[tuple[Any, ...]]:
        return list(self.rows.values_list(*fields).annotate(Count("pk")))

    def cancel(self) -> None:
        self.rows.delete()

    def retry(self) -> int:
        """Reset the attempts of the failed jobs, and return their number."""
        failed_jobs = self.rows.filter(state=Job.State.FAILED)
        return failed_jobs.update(state=Job.State.WAITING, attempts=0, due_at=timezone.now())

    def reschedule(self, delay_seconds: float = 0) -> None:
        self.rows.filter(state=Job.State.WAITING).update(due_at=get_time_after(delay_seconds))

    def reclaim(self) -> None:
        reclaim_jobs(self.rows)


def get_oldest_due_times() -> dict[str, datetime]:
    return dict(get_due_jobs().order_by().values_list("kind").annotate(Min("due_at")))


def get_queue_position(kind: str, keys: Iterable[object]) -> int:
    """Return the 1-based position of the last waiting job among `keys`, or 0 if there is none."""
    jobs = Job.objects.filter(state=Job.State.WAITING, kind=kind)
    if last := jobs.filter(key__in=list(keys)).order_by("due_at", "pk").last():
        is_tied = Q(due_at=last.due_at, pk__lte=last.pk)
        return jobs.filter(Q(due_at__lt=last.due_at) | is_tied).count()
    return 0
