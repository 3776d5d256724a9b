"""One task for each queue, to observe a real worker without models.

A probe appends its key to `started`, then blocks while a file named after the key exists.
"""

import time
from contextlib import nullcontext

from django.conf import settings

from collector.celery import Queue, app
from collector.jobs.running import JobTask


def run_probe(claim):
    with claim.suspend_limits() if claim.key == "download" else nullcontext():
        with (settings.DATA_DIR / "started").open("a") as log:
            print(claim.key, file=log)
        while (settings.DATA_DIR / claim.key).exists():
            time.sleep(0.05)


for queue in Queue:
    app.task(run_probe, base=JobTask, name=f"{queue}_probe", job_queue=queue)
