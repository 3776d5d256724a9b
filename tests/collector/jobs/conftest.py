import pytest

from collector.celery import app
from collector.jobs.running import JobTask


@pytest.fixture
def register_task():
    """Return a function that registers a task for the duration of the test."""
    names = []

    def register(function=lambda claim: None, kind="test", **options):
        def run_task(claim):
            function(claim)

        names.append(f"misheard.{kind}")
        return app.task(run_task, base=JobTask, name=names[-1], shared=False, lazy=False, **options)

    yield register
    for name in names:
        app.tasks.unregister(name)
