from collector.celery import app
from collector.jobs.claims import Claim
from collector.jobs.running import JobTask
from review.benchmark.models import Benchmark


def _mark_failed(benchmark_id: str, error: str) -> None:
    Benchmark.objects.filter(pk=benchmark_id).update(state=Benchmark.State.FAILED, error=error)


@app.task(base=JobTask, name="misheard.benchmark", time_limit=1800, on_job_failure=_mark_failed)
def run_benchmark(claim: Claim) -> None:
    from review.benchmark.job import run_slice  # slow to import, and seldom needed

    run_slice(claim)
