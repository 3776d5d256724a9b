"""The base class of tasks, and the claims that this process holds."""

import logging
import os
import socket
import uuid
from threading import Lock

from celery import Task
from django.conf import settings
from django.db import InterfaceError, OperationalError, close_old_connections, connection
from django.db.models import F, QuerySet
from django.utils import timezone

from collector.celery import Queue
from collector.errors import InputError, Outage
from collector.jobs import claims
from collector.jobs.claims import Claim
from collector.jobs.dispatcher import get_task
from collector.jobs.models import Job, Priority, get_time_after

log = logging.getLogger(__name__)

OUTAGE_RETRY_SECONDS = 5

active_claims: set[Claim] = set()
_claim_lock = Lock()


class JobTask(Task):  # type: ignore[misc]
    """A task that is called with a job's id, claims the job, and passes its function the `Claim`.

    `Outage` postpones the job, `InputError` fails it, and any other exception is retried.
    """

    job_queue = Queue.BATCH
    is_urgent = False  # precedes the scores; only for `Queue.SCORE`
    time_limit = 600  # enforced by the supervisor, since a thread cannot be killed
    max_retries = 2
    retry_backoff = 1

    @staticmethod
    def on_job_failure(key: str, error: str) -> None:
        """Handle the final `error` of the job `key`, in the transaction that marks it as failed."""

    def __call__(self, job_id: int) -> bool:
        """Run the job `job_id`. Return False if it was not runnable, as for a duplicate message."""
        _close_broken_connection()
        with _claim_lock:
            if not (claim := self.claim_job(job_id)):
                return False
            active_claims.add(claim)
        try:
            self.run(claim)
            if not claim.is_released:
                claim.finish()
        except claims.SliceEnded:
            pass
        except claims.LeaseLost:
            log.info("Dropped the result of %s %s: lease no longer ours", self.name, claim.key)
        except (Outage, OperationalError, InterfaceError) as error:
            log.warning("%s %s is postponed: %s", self.name, claim.key, error)
            _close_broken_connection()
            claim.postpone(str(error), OUTAGE_RETRY_SECONDS)
        except InputError as error:
            claim.fail(error.detail, permanent=True)
        except Exception as error:
            log.exception("%s %s failed", self.name, claim.key)
            claim.fail(f"{type(error).__name__}: {error}")
        finally:
            active_claims.discard(claim)
        return True

    def claim_job(self, job_id: int) -> Claim | None:
        # A restore can reuse an id, so a stale message may name a job of another kind.
        jobs = get_runnable_jobs().filter(pk=job_id, kind=self.name.removeprefix("misheard."))
        lease = uuid.uuid4()
        jobs.update(
            state=Job.State.RUNNING,
            requested=False,
            attempts=F("attempts") + 1,
            worker=get_worker_name(),
            lease=lease,
            lease_until=get_time_after(settings.JOB_LEASE_SECONDS),
            deadline=get_time_after(self.time_limit),
        )
        job = Job.objects.filter(pk=job_id, lease=lease).first()
        return Claim(job) if job else None


def get_runnable_jobs(candidates: QuerySet[Job] | None = None) -> QuerySet[Job]:
    """Return the `candidates` (default: all jobs) that this process may start now."""
    jobs = claims.get_due_jobs() if candidates is None else claims.get_due_jobs() & candidates
    active_jobs = [claim.job for claim in list(active_claims)]
    # A crash uses an attempt of every job in the process. Retries therefore never run
    # concurrently, or a job that always crashes would also fail the one beside it.
    if any(job.attempts > 1 for job in active_jobs):
        jobs = jobs.filter(attempts=0)
    if sum(job.priority == Priority.BACKGROUND for job in active_jobs) >= get_thread_count():
        jobs = jobs.exclude(priority=Priority.BACKGROUND)
    return jobs


def run_next_job(jobs: QuerySet[Job] | None = None) -> bool:
    """Run the first runnable job, of `jobs` if given, in this thread. Return whether one ran."""
    return any(get_task(job.kind)(job.pk) for job in get_runnable_jobs(jobs)[:1])


def maintain_leases() -> None:
    """Renew this process's leases, and reclaim the jobs whose lease has expired."""
    leases = [claim.job.lease for claim in list(active_claims)]
    held_jobs = Job.objects.filter(state=Job.State.RUNNING, lease__in=leases)
    held_jobs.update(lease_until=get_time_after(settings.JOB_LEASE_SECONDS))
    claims.reclaim_jobs(Job.objects.filter(lease_until__lt=timezone.now()), "Its lease expired.")


def get_worker_name(pid: int | None = None) -> str:
    return f"{socket.gethostname()[:80]}:{pid or os.getpid()}"


def get_thread_count() -> int:
    return settings.WORKER_THREADS or os.process_cpu_count() or 1


def _close_broken_connection() -> None:
    if not connection.in_atomic_block:
        close_old_connections()
