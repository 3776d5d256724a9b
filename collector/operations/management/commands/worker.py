import signal
import time
from argparse import ArgumentParser
from typing import Any

from collector.celery import Queue
from collector.commands import MisheardCommand
from collector.errors import InputError
from collector.jobs.running import get_thread_count
from collector.jobs.supervision import supervise_worker
from collector.verification.panels import prepare_panels


def parse_queues(text: str) -> list[Queue]:
    """Parse the comma-separated queue names in `text`; return the queues in priority order."""
    names = {name.removeprefix("misheard.") for name in text.lower().replace(",", " ").split()}
    queues = [queue for queue in Queue if queue.name.lower() in names]
    if not names or len(queues) < len(names):
        raise InputError(f"--queues must be one or more of score, verify and batch, not {text!r}.")
    return queues


class Command(MisheardCommand):
    help = "Run one Celery worker, with a thread for each core. It is restarted if it dies."
    example = "DATABASE_URL=postgres://db/misheard REDIS_URL=redis://queue misheard worker"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--queues",
            default="score,verify,batch",
            help="the queues to serve (default: %(default)s)",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        queues = parse_queues(options["queues"])
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        prepare_panels(cold=False)
        with supervise_worker(queues):
            self.stdout.write(f"Working on {get_thread_count()} threads.")
            self.stdout.flush()
            while True:
                time.sleep(3600)
