from collector.celery import app
from collector.jobs.claims import Claim
from collector.jobs.running import JobTask
from review.releases import building, freeze_job, freezing, publishing, reissuing


@app.task(base=JobTask, name=f"misheard.{freezing.JOB_KIND}", time_limit=3600)
def freeze_release(claim: Claim) -> None:
    freeze_job.run_freeze_job(claim)


@app.task(base=JobTask, name="misheard.release_build", on_job_failure=building.mark_build_failed)
def build_release(claim: Claim) -> None:
    building.run_slice(claim)


@app.task(
    base=JobTask,
    name="misheard.release_publish",
    time_limit=1800,
    on_job_failure=publishing.mark_copy_failed,
)
def publish_release(claim: Claim) -> None:
    publishing.run_slice(claim)


@app.task(base=JobTask, name="misheard.reissue")
def reissue_release(claim: Claim) -> None:
    # Needs no lease: a second run finds nothing to do.
    reissuing.reissue_release(int(claim.key))
