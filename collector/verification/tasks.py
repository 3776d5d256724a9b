from collector.celery import Queue, app
from collector.errors import InputError, Outage
from collector.jobs.claims import Claim
from collector.jobs.running import JobTask
from collector.verification import calibration, clip_jobs, model_updates, panels, second_pass
from prompts.models import Campaign

LOAD_RETRY_SECONDS = 30


def _send_to_review(clip_id: str, error: str) -> None:
    clip_jobs.send_to_review(clip_id)


@app.task(
    base=JobTask,
    name="misheard.score",
    job_queue=Queue.SCORE,
    time_limit=180,
    on_job_failure=_send_to_review,
)
def score_clip(claim: Claim) -> None:
    clip_jobs.score_clip(claim)


@app.task(
    base=JobTask,
    name="misheard.verify",
    job_queue=Queue.VERIFY,
    time_limit=300,
    on_job_failure=_send_to_review,
)
def verify_clip(claim: Claim) -> None:
    clip_jobs.verify_clip(claim)


@app.task(
    base=JobTask,
    name="misheard.seat",
    job_queue=Queue.SCORE,
    is_urgent=True,
    on_job_failure=panels.record_load_error,
)
def load_panel(claim: Claim) -> None:
    campaign = Campaign.objects.filter(pk=int(claim.key)).first()
    if campaign is None:
        return
    try:
        with claim.suspend_limits():
            panels.activate_panel(campaign, claim.atomic)
    except (InputError, Outage) as error:
        # The hub or the model directory may become available, so the retries are unlimited.
        with claim.atomic():
            panels.record_load_error(campaign.pk, str(error))
            claim.postpone(str(error), LOAD_RETRY_SECONDS)


@app.task(base=JobTask, name="misheard.update_models", on_job_failure=model_updates.record_failure)
def update_models(claim: Claim) -> None:
    model_updates.update_models(claim)


@app.task(base=JobTask, name="misheard.calibrate")
def calibrate_panel(claim: Claim) -> None:
    calibration.calibrate_campaign(claim)


# A batch job has its own thread and yields to the other queues, so it delays no score.
@app.task(base=JobTask, name="misheard.second_pass", on_job_failure=second_pass.record_error)
def run_second_pass(claim: Claim) -> None:
    second_pass.verify_doubtful_clips(claim)
