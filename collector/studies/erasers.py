"""Erasing recordings from studies, after a withdrawal or a rejection as sensitive."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import QuerySet

from collector.corpus.models import Clip
from collector.corpus.withdrawal import erase_files, register_eraser
from collector.studies import screening
from collector.studies.models import (
    Comparison,
    Item,
    MachineAnswer,
    Recording,
    Stimulus,
    Study,
    Trial,
)


@register_eraser(Recording, Stimulus, Item, Comparison, Trial, MachineAnswer)
def erase_stimuli(clips: QuerySet[Clip]) -> Iterable[str]:
    return _prepare_erasure(Recording.objects.filter(clip__in=clips))


def erase_rejected_clip(*, clip: Clip, **kwargs: object) -> None:
    """Erase the study recordings of `clip`, on the `clip_rejected_as_sensitive` signal."""
    erase_recordings(Recording.objects.filter(clip=clip))


@transaction.atomic
def erase_recordings(recordings: QuerySet[Recording]) -> None:
    """Delete `recordings` with their stimulus files, and the trials that play them."""
    if recordings.exists():
        erase_files(list(_prepare_erasure(recordings)))
        recordings.delete()


def _prepare_erasure(recordings: QuerySet[Recording]) -> set[str]:
    """Preserve the screening outcomes of `recordings`; return their stimulus and bundle keys."""
    screening.preserve_check_outcomes(recordings)
    references = recordings.filter(is_origin_reference=True)
    Study.objects.filter(recordings__in=references).update(accepted_origins="")
    stimuli = Stimulus.objects.filter(recording__in=recordings)
    return {key for keys in stimuli.values_list("key", "bundle__key") for key in keys if key}
