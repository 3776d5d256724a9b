"""Retraction of rejected clips and removed details from releases."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.utils.module_loading import autodiscover_modules

from collector.corpus.detail_changes import DECLARED_FIELDS
from collector.corpus.models import Clip, Contributor, Removal
from collector.corpus.rejections import filter_sensitive_rejections
from collector.corpus.withdrawal import erase_files
from review.releases import reissuing
from review.releases.copies import mark_exports_outdated
from review.releases.models import Entry, lock_releases

# Sent with `clips` and `is_deletion` before those clips' entries are deleted or lose a detail.
# Receivers belong in an app's `erasers.py`.
entries_retracted = Signal()


@transaction.atomic
def retract_rejected_clip(clip: Clip) -> None:
    """Delete the entries of `clip` and withdraw their releases. The clip itself is kept."""
    lock_releases(clip.campaign_id)  # even without entries: a running freeze may add one
    clips, entries = Clip.objects.filter(pk=clip.pk), Entry.objects.filter(clip=clip)
    mark_exports_outdated(clips)
    if entries.exists():
        erase_files(reissuing.retract_clips(clips))
        _send_retraction(clips, is_deletion=True)
        entries.delete()


@transaction.atomic
def retract_details(contributor: Contributor, fields: Sequence[str]) -> None:
    """Blank `fields` in the entries of `contributor`, and withdraw the affected releases."""
    lock_releases(contributor.campaign_id)
    mark_exports_outdated(contributor.clips.all())
    blanks = dict.fromkeys(fields, "")
    entries = Entry.objects.filter(clip__contributor=contributor).exclude(**blanks)
    if entries.exists():
        erase_files(reissuing.retract_entries(entries, is_deletion=False))
        _send_retraction(Clip.objects.filter(pk__in=entries.values("clip")), is_deletion=False)
        entries.update(**blanks)


def _send_retraction(clips: QuerySet[Clip], *, is_deletion: bool) -> None:
    autodiscover_modules("erasers")
    entries_retracted.send(Entry, clips=clips, is_deletion=is_deletion)


@transaction.atomic
def retract_earlier_removals() -> None:
    """Retract the rejected clips and removed details that remain in releases frozen by 0.1.0."""
    released_clips = Clip.objects.filter(pk__in=Entry.objects.values("clip"))
    for clip in filter_sensitive_rejections(released_clips):
        retract_rejected_clip(clip)
    sources = {"region": "prefix"} | {name: name for name in DECLARED_FIELDS}
    for field, source in sources.items():
        entries = Entry.objects.filter(~Q(**{field: ""}), **{f"clip__contributor__{source}": ""})
        for contributor in Contributor.objects.filter(pk__in=entries.values("clip__contributor")):
            retract_details(contributor, [field])


def get_removed_clip_ids() -> list[str]:
    """Return the sorted ids of clips that were withdrawn, or released and then rejected."""
    rejected = filter_sensitive_rejections(Clip.objects.filter(released=True))
    ids = {*Removal.objects.values_list("pk", flat=True), *rejected.values_list("pk", flat=True)}
    return sorted(map(str, ids))
