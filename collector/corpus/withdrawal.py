"""Erase clips and all derived data, in every app.

Rows are deleted by cascade. An app with files or other data outside the cascade registers an eraser
in its `erasers.py`.
"""

import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress

from django.db import models, transaction
from django.db.models import QuerySet
from django.utils.module_loading import autodiscover_modules

from collector.corpus.intake import get_contributor_directory
from collector.corpus.models import Clip, Contributor, Removal
from collector.corpus.storage import store
from collector.errors import Outage
from collector.jobs.queue import JobSet, enqueue

Eraser = Callable[[QuerySet[Clip]], Iterable[str]]

_erasers: dict[Eraser, tuple[type[models.Model], ...]] = {}


def register_eraser(*covered: type[models.Model]) -> Callable[[Eraser], Eraser]:
    """Register a function that erases the data of withdrawn clips in the `covered` models.

    It runs in the withdrawal's transaction, before the cascade, and returns the names of stored
    files to erase. A name that ends in a slash is a directory.
    """

    def register(erase: Eraser) -> Eraser:
        _erasers[erase] = covered
        return erase

    return register


def get_erasers() -> dict[Eraser, tuple[type[models.Model], ...]]:
    autodiscover_modules("erasers")
    return _erasers


@register_eraser(Clip)
def _list_masters(clips: QuerySet[Clip]) -> Iterable[str]:
    return clips.values_list("audio", flat=True)


@transaction.atomic
def withdraw_clips(clips: QuerySet[Clip]) -> int:
    """Erase `clips` and their derived data, and return the number erased."""
    ids = list(clips.values_list("pk", flat=True))
    # Jobs before clips, the order in which a committing worker locks them.
    JobSet(key__in=ids).cancel()
    locked_clips = list(Clip.objects.select_for_update().filter(pk__in=ids).order_by("pk"))
    if not locked_clips:
        return 0
    Removal.objects.bulk_create(
        [
            Removal(
                clip_id=clip.pk,
                campaign_id=clip.campaign_id,
                fingerprint=clip.fingerprint,
                import_key=clip.import_key,
            )
            for clip in locked_clips
        ],
        ignore_conflicts=True,
    )
    clips = Clip.objects.filter(pk__in=ids)
    files = [name for erase in get_erasers() for name in erase(clips)]
    clips.delete()
    erase_files(files)
    return len(locked_clips)


@transaction.atomic
def withdraw_contributor(contributor: Contributor) -> int:
    """Erase `contributor` with all their clips and details, and return the clip count."""
    row = Contributor.objects.filter(pk=contributor.pk)
    row.select_for_update().exists()  # a concurrent upload commits first, or gets 410
    count = withdraw_clips(Clip.objects.filter(contributor=contributor))
    row.delete()
    erase_files([get_contributor_directory(contributor.pk)])
    return count


def erase_files(names: list[str]) -> None:
    """Erase the stored files `names` on commit. A job repeats this after a crash or outage."""
    if not names:
        return
    key = uuid.uuid4().hex
    enqueue("erase", key, {"names": names})

    def erase_now() -> None:
        with suppress(Outage):
            for name in names:
                store.erase(name)
            JobSet("erase", key=key).cancel()

    transaction.on_commit(erase_now)
