"""Rejections that restrict a clip's audio to staff and its contributor."""

from django.db.models import F, QuerySet
from django.dispatch import Signal

from collector.corpus.models import Clip
from prompts.models import Campaign

SENSITIVE_REJECTION_REASONS = ("personal_information", "abuse")

# Sent with `clip` in the transaction that rejects it for one of those reasons, after its row is
# locked and saved. An undo that restores such a rejection sends it again.
clip_rejected_as_sensitive = Signal()


def filter_sensitive_rejections(clips: QuerySet[Clip]) -> QuerySet[Clip]:
    """Filter `clips` to those currently rejected for personal information or abuse."""
    return clips.filter(
        campaign__in=Campaign.objects.all(),  # the index on the state starts with the campaign
        state=Clip.State.REJECTED,
        decisions__version=F("version"),
        decisions__reason__in=SENSITIVE_REJECTION_REASONS,
    )
