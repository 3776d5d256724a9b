from collector.celery import app
from collector.jobs.claims import Claim
from collector.jobs.running import JobTask
from review.accents.models import Survey
from review.accents.surveys import run_slice
from review.releases.models import Progress


def _mark_failed(release_id: str, error: str) -> None:
    Survey.objects.filter(pk=int(release_id)).update(state=Progress.FAILED, error=error)


@app.task(base=JobTask, name="misheard.survey", on_job_failure=_mark_failed)
def run_survey(claim: Claim) -> None:
    run_slice(claim)
