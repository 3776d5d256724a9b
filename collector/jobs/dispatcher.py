"""Job dispatch to Celery. The `Job` row is authoritative, so a message can be lost or repeated."""

import logging
from functools import cache
from queue import SimpleQueue
from threading import Thread
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils.module_loading import autodiscover_modules

from collector.celery import app
from collector.jobs.models import QUEUE_PRIORITIES, Job, get_time_after

log = logging.getLogger(__name__)

_discover_tasks = cache(autodiscover_modules)


def get_task(kind: str) -> Any:
    _discover_tasks("tasks")
    return app.tasks[f"misheard.{kind}"]


def publish_on_commit(job: Job) -> None:
    """Publish `job` from a background thread, so that a request never waits for the broker."""
    if settings.REDIS_URL:
        transaction.on_commit(lambda: _start_publisher().put(job))


def republish_jobs(due_jobs: QuerySet[Job]) -> None:
    """Publish the `due_jobs` whose queue is empty: they were delayed, or their message was lost."""
    overdue_jobs = due_jobs.filter(due_at__lt=get_time_after(-0.5))
    with app.connection_or_acquire() as broker:
        for queue, priorities in QUEUE_PRIORITIES.items():
            if not broker.default_channel.queue_declare(queue.value).message_count:
                for job in overdue_jobs.filter(priority__in=priorities)[:100]:
                    get_task(job.kind).delay(job.pk)


@cache
def _start_publisher() -> SimpleQueue[Job]:
    buffer = SimpleQueue[Job]()

    def publish_jobs() -> None:
        while job := buffer.get():
            try:
                get_task(job.kind).delay(job.pk)
            except Exception as error:  # the thread must survive any broker error
                log.warning("Publishing job %s failed; workers will poll for it: %s", job.pk, error)

    Thread(target=publish_jobs, name="publisher", daemon=True).start()
    return buffer
