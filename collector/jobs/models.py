"""The outbox, and the workers' heartbeats. A finished job's row is deleted."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

from collector.celery import Queue


def get_time_after(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)


class Priority(models.IntegerChoices):
    URGENT = 0  # loading a panel, erasing files
    SCORE = 1
    VERIFY = 2
    BACKGROUND = 3


QUEUE_PRIORITIES = {
    Queue.SCORE: [Priority.URGENT, Priority.SCORE],
    Queue.VERIFY: [Priority.VERIFY],
    Queue.BATCH: [Priority.BACKGROUND],
}


class Job(models.Model):
    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        FAILED = "failed"

    kind = models.CharField(max_length=40)
    key = models.CharField(max_length=200)  # the subject's identifier, such as a clip's id
    payload = models.JSONField(default=dict)
    priority = models.PositiveSmallIntegerField(choices=Priority)
    state = models.CharField(max_length=8, choices=State, default=State.WAITING)
    # Enqueued since the last claim: a job that is enqueued while it runs will run once more.
    requested = models.BooleanField(default=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now)
    worker = models.CharField(max_length=100, blank=True)
    lease = models.UUIDField(null=True)
    lease_until = models.DateTimeField(null=True)
    deadline = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "kind"], name="one_job_per_subject")]
        indexes = [models.Index(fields=["state", "priority", "due_at"], name="job_queue")]


class WorkerQuerySet(models.QuerySet["Worker"]):
    def alive(self) -> WorkerQuerySet:
        return self.filter(seen_at__gte=get_time_after(-settings.JOB_LEASE_SECONDS))


class Worker(models.Model):
    """A worker process and its last heartbeat."""

    name = models.CharField(max_length=100, primary_key=True)
    threads = models.PositiveSmallIntegerField()
    started_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField(default=timezone.now)

    objects = WorkerQuerySet.as_manager()
