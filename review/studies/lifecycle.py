"""Creating, opening, closing and deleting a study."""

from django.db import transaction
from django.db.models import F

from collector.corpus.withdrawal import erase_files
from collector.errors import InputError
from collector.jobs.queue import JobSet
from collector.studies.models import Study
from collector.studies.readiness import find_blockers
from prompts.models import Campaign


@transaction.atomic
def create_study(study: Study) -> Study:
    study.save()
    if study.is_drt:
        study.conditions.create(name="Wideband")
    return study


def validate_open_study(study: Study) -> None:
    """Raise InputError if `study` is open and has blockers."""
    if study.state == Study.State.OPEN and (blockers := find_blockers(study)):
        raise InputError(f"The study is open, and this would break it. {' '.join(blockers)}")


@transaction.atomic
def open_study(study: Study, *, as_new_run: bool = False) -> None:
    """Open `study`. `as_new_run` starts another run, in which all slots are empty."""
    if blockers := find_blockers(Study.objects.select_for_update().get(pk=study.pk)):
        raise InputError(" ".join(blockers), "not_ready", 409)
    row = Study.objects.filter(pk=study.pk)
    if as_new_run and study.listeners.filter(preview=False, run=study.run).exists():
        row.filter(run=study.run).update(run=F("run") + 1)
    row.update(state=Study.State.OPEN)
    study.refresh_from_db()


def close_study(study: Study) -> None:
    """Close `study` to new listeners. Sessions in progress can finish."""
    Study.objects.filter(pk=study.pk, state=Study.State.OPEN).update(state=Study.State.CLOSED)
    study.refresh_from_db()


@transaction.atomic
def delete_study(study: Study) -> None:
    """Delete `study` and its files. Its word campaign keeps the clips, for withdrawal."""
    JobSet("stimuli", key=study.pk).cancel()
    JobSet("machine_listener", payload__study=study.pk).cancel()
    Campaign.objects.filter(pk=study.words_id or 0).update(is_open=False)
    erase_files([f"{study.directory}/"])
    study.listeners.all().delete()
    study.delete()
