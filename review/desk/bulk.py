"""Bulk rejection of a contributor's clips, and its undo."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from collector.corpus import decisions
from collector.corpus.models import Clip, Contributor
from collector.errors import InputError
from review.desk import reasons, second_opinions
from review.desk.models import BulkRejection, Claim
from review.desk.tightening import reconcile_rule


@transaction.atomic
def reject_all_clips(contributor: Contributor, *, reviewer: User) -> int:
    """Reject all clips of `contributor`, block further uploads, and return the clip count."""
    # Bar first, so that a concurrent upload is either included in `clips` or refused.
    newly_barred = Contributor.objects.filter(pk=contributor.pk, barred=False).update(barred=True)
    clips = list(_lock_clips(contributor).exclude(state=Clip.State.REJECTED))
    if not clips and not newly_barred:
        raise InputError(f"Contributor {contributor.pk} has no clip left to reject.")
    rejections = [
        decisions.append_decision(
            clip,
            outcome=Clip.State.REJECTED,
            reference=clip.reference,
            reason=reasons.ABUSE.name,
            note="Rejected with all of this contributor's clips.",
            reviewer=reviewer,
        )
        for clip in clips
    ]
    for decision in rejections:
        second_opinions.sync_opinions(decision)
    Claim.objects.filter(clip__contributor=contributor).delete()
    BulkRejection.objects.create(contributor=contributor, reviewer=reviewer).decisions.set(
        rejections
    )
    return len(rejections)


def undo_bulk_rejection(rejection: BulkRejection, *, reviewer: User) -> int:
    """Restore the clips that have no decision after `rejection`, and return their count."""
    restored_count = _restore_clips(rejection, reviewer=reviewer)
    reconcile_rule(rejection.contributor.campaign, rejection.contributor.clips.all())
    return restored_count


@transaction.atomic
def _restore_clips(rejection: BulkRejection, *, reviewer: User) -> int:
    contributor = Contributor.objects.filter(pk=rejection.contributor_id)
    contributor.select_for_update().exists()
    list(_lock_clips(rejection.contributor))
    active = BulkRejection.objects.filter(pk=rejection.pk, undone_at=None)
    if not active.update(undone_at=timezone.now()):
        raise InputError("This rejection has already been undone.")
    contributor.update(barred=rejection.contributor.bulk_rejections.filter(undone_at=None).exists())
    latest = list(rejection.decisions.filter(version=F("clip__version")))
    for decision in latest:
        second_opinions.sync_opinions(decisions.undo_decision(decision, reviewer=reviewer))
    return len(latest)


def _lock_clips(contributor: Contributor) -> QuerySet[Clip]:
    return contributor.clips.select_for_update().order_by("pk")
