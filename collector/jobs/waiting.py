"""Blocking wait for job completion, for management commands."""

import time
from collections.abc import Callable

from django.db import connection

from collector.jobs.models import Job, Worker
from collector.jobs.queue import JobSet
from collector.jobs.running import get_thread_count, maintain_leases, run_next_job
from collector.jobs.worker import ElasticPool


def wait_for_jobs(jobs: JobSet, on_progress: Callable[[int], object] = lambda _: None) -> list[Job]:
    """Wait for `jobs`, running them in-process while no worker is alive. Return the failed ones."""
    pool = ElasticPool(get_thread_count())
    with pool.executor:
        while unfinished_count := jobs.rows.exclude(state=Job.State.FAILED).count():
            on_progress(unfinished_count)
            maintain_leases()
            if Worker.objects.alive().exists():
                time.sleep(0.2 if unfinished_count < 100 else 2)
            elif not connection.in_atomic_block:
                pool.dispatch_locally(2 if unfinished_count > 100 else 0.2, jobs.rows)
            elif not run_next_job(jobs.rows):  # other threads would not see the rows
                break
    on_progress(0)
    return list(jobs.rows.filter(state=Job.State.FAILED))
