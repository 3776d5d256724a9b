from collector.celery import Queue, app
from collector.corpus.storage import store
from collector.jobs.claims import Claim
from collector.jobs.running import JobTask


@app.task(base=JobTask, name="misheard.erase", job_queue=Queue.SCORE, is_urgent=True)
def erase_files(claim: Claim) -> None:
    for name in claim.payload["names"]:
        store.erase(name)
