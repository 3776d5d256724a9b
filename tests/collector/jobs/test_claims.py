import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from collector.celery import Queue
from collector.errors import InputError, Outage
from collector.jobs.claims import LeaseLost, get_due_jobs
from collector.jobs.models import Job, Worker
from collector.jobs.queue import JobSet, enqueue
from collector.jobs.running import maintain_leases, run_next_job
from collector.jobs.waiting import wait_for_jobs
from tests.support import ROOT

pytestmark = pytest.mark.django_db

MAX_ATTEMPTS = 3


def make_raiser(error):
    def raise_error(claim):
        raise error

    return raise_error


def run_without_delay():
    Job.objects.update(due_at=timezone.now())
    return run_next_job()


def run_due_jobs():
    while run_next_job():
        pass


def test_queues_are_served_in_order(register_task):
    kinds = []
    for queue in reversed(Queue):
        register_task(lambda claim: kinds.append(claim.job.kind), queue.name, job_queue=queue)
        enqueue(queue.name, 1)
    run_due_jobs()
    assert kinds == ["SCORE", "VERIFY", "BATCH"]


def test_enqueueing_twice_creates_one_job_and_a_rollback_creates_none(register_task):
    register_task()
    enqueue("test", 1)
    enqueue("test", 1)
    with transaction.atomic():
        enqueue("test", 2)
        transaction.set_rollback(True)
    assert [job.key for job in Job.objects.all()] == ["1"]


def test_a_job_enqueued_while_it_runs_runs_once_more(register_task):
    runs = []
    register_task(lambda claim: runs.append(1) or (len(runs) == 1 and enqueue("test", 1)))
    enqueue("test", 1)
    run_due_jobs()
    assert len(runs) == 2


def test_duplicate_and_misdirected_messages_run_nothing(register_task):
    task, other_task = register_task(), register_task(kind="other")
    enqueue("test", 1)
    job_id = Job.objects.get().pk
    assert [each(job_id) for each in (other_task, task, task)] == [False, True, False]


def test_a_result_is_rejected_after_its_lease_is_reclaimed(register_task):
    task = register_task()
    enqueue("test", 1)
    stale_claim = task.claim_job(Job.objects.get().pk)
    Job.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    maintain_leases()
    Job.objects.update(due_at=timezone.now())
    current_claim = task.claim_job(stale_claim.job.pk)
    with pytest.raises(LeaseLost), stale_claim.atomic():
        pass
    stale_claim.finish()
    with current_claim.atomic():
        assert Job.objects.get().lease == current_claim.job.lease


def test_attempts_are_capped_and_a_retry_resets_them(register_task):
    errors = []
    register_task(make_raiser(KeyError("x")), on_job_failure=lambda _, error: errors.append(error))
    enqueue("test", 1)
    assert [run_without_delay() for _ in range(MAX_ATTEMPTS + 1)] == [True] * MAX_ATTEMPTS + [False]
    assert errors == ["KeyError: 'x'"]
    assert JobSet().retry() == 1
    assert run_without_delay()


def test_retry_delays_grow_exponentially(register_task):
    register_task(make_raiser(KeyError("x")), retry_backoff=60, max_retries=3)
    enqueue("test", 1)
    delay_minutes = []
    for _ in range(3):
        run_without_delay()
        delay_minutes.append(round((Job.objects.get().due_at - timezone.now()).seconds / 60))
    assert delay_minutes == [1, 2, 4]


def test_an_input_error_fails_the_job_immediately(register_task):
    register_task(make_raiser(InputError("No such model.")))
    enqueue("test", 1)
    run_next_job()
    assert list(Job.objects.values_list("state", "error")) == [("failed", "No such model.")]


def test_outage_does_not_increment_attempts(register_task):
    register_task(make_raiser(Outage("down")))
    enqueue("test", 1)
    assert all(run_without_delay() for _ in range(MAX_ATTEMPTS * 2))
    assert Job.objects.get().attempts == 0


def test_loading_a_model_has_no_deadline_and_uses_no_attempt(register_task):
    task = register_task()
    enqueue("test", 1)
    with task.claim_job(Job.objects.get().pk).suspend_limits():
        assert list(Job.objects.values_list("deadline", "attempts")) == [(None, 0)]
    assert Job.objects.get().deadline > timezone.now()


def test_long_job_yields_to_score_job_at_checkpoint_and_resumes(register_task):
    events = []

    def process_items(claim):
        for index in range(claim.payload.get("start", 0), 3):
            events.append(index)
            if index == 1:
                enqueue("urgent", 1)
            claim.checkpoint(lambda: events.append("saved"), start=index + 1)

    register_task(process_items)
    register_task(lambda claim: events.append("urgent"), "urgent", job_queue=Queue.SCORE)
    enqueue("test", 1)
    run_next_job()
    remaining_jobs = list(get_due_jobs().values_list("kind", "payload"))
    assert remaining_jobs == [("urgent", {}), ("test", {"start": 2})]
    run_due_jobs()
    assert events == [0, 1, "saved", "urgent", 2]


@pytest.mark.django_db(transaction=True)
def test_racing_workers_claim_each_job_once(register_task):
    task = register_task()
    for key in range(40):
        enqueue("test", key)
    job_ids = list(Job.objects.values_list("pk", flat=True))

    def claim_all(_):
        keys = [claim.key for claim in map(task.claim_job, job_ids) if claim]
        connection.close()
        return keys

    with ThreadPoolExecutor(6) as pool:
        claimed = [int(key) for keys in pool.map(claim_all, range(6)) for key in keys]
    assert sorted(claimed) == list(range(40))


@pytest.mark.django_db(transaction=True)
def test_concurrent_read_modify_write_transactions_all_commit():
    Worker.objects.create(name="counter", threads=0)

    def increment_counter(_):
        with transaction.atomic():
            worker = Worker.objects.select_for_update().get()
            worker.threads += 1
            worker.save()
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(increment_counter, range(20)))
    assert Worker.objects.get().threads == 20


@pytest.mark.django_db(transaction=True)
def test_a_command_runs_only_its_own_jobs_when_no_worker_is_alive(register_task):
    keys = []
    register_task(lambda claim: keys.append(claim.key))
    enqueue("test", "own")
    enqueue("test", "other")
    assert wait_for_jobs(JobSet(key="own")) == []
    assert keys == ["own"]


def test_only_the_jobs_package_uses_the_job_model():
    paths = [path for name in ("collector", "review") for path in (ROOT / name).rglob("*.py")]
    users = [path for path in paths if re.search(r"\bJob\.objects", path.read_text())]
    assert {path.parent for path in users} == {ROOT / "collector" / "jobs"}
