"""The entry point of the supervisor's child process. The arguments are queue names."""

import os
import sys
import warnings
from threading import Thread

import django


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # the parent's end of the pipe closes even when it is killed
    os._exit(0)


if __name__ == "__main__":
    Thread(target=_exit_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(10)  # uploads take priority over recognisers
    # Celery's warning against root is about pickled messages, which it does not accept here.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    django.setup()

    from collector.jobs.worker import run_worker

    run_worker(sys.argv[1:])
