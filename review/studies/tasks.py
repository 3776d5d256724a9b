from collector.celery import app
from collector.jobs.claims import Claim
from collector.jobs.running import JobTask


@app.task(base=JobTask, name="misheard.stimuli")
def make_stimuli(claim: Claim) -> None:
    from review.studies.stimuli import build_pending_stimuli

    build_pending_stimuli(claim)


@app.task(base=JobTask, name="misheard.machine_listener")
def run_machine_listener(claim: Claim) -> None:
    from review.studies.drt.machine import answer_pending_items

    answer_pending_items(claim)
