from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from collector.corpus.models import Clip
from collector.corpus.withdrawal import register_eraser
from review.accents.models import MeasuredVowel, Measurement
from review.accents.surveys import get_speaker_vowels, normalise_speaker
from review.releases.models import Entry
from review.releases.retraction import entries_retracted


@register_eraser(Measurement, MeasuredVowel)
def _erase_vowels(clips: QuerySet[Clip]) -> Iterable[str]:
    """Delete the vowels of `clips`, and renormalise their speakers' remaining vowels."""
    entries = Entry.objects.filter(clip__in=clips)
    speakers = set(entries.values_list("release", "clip__contributor"))
    MeasuredVowel.objects.filter(entry__in=entries).delete()
    for release_id, contributor_id in speakers:
        normalise_speaker(get_speaker_vowels(release_id, contributor_id))
    return ()


@receiver(entries_retracted)
def _erase_retracted_vowels(clips: QuerySet[Clip], is_deletion: bool, **arguments: Any) -> None:
    if is_deletion:
        _erase_vowels(clips)
