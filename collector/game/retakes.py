"""Retake offers for clips that fail a safeguard check."""

from datetime import timedelta

from django.utils import timezone

from collector.corpus.models import Clip
from collector.game.models import Turn

OFFER_DURATION = timedelta(hours=1)


def get_retake_offer(turn: Turn) -> str | None:
    """Return the clip's `retake_code` while `turn` offers a retake, otherwise None."""
    clip = turn.clip
    if clip is None or not is_replaceable(turn) or clip.decided_by:
        return None
    return clip.retake_code if timezone.now() - clip.recorded_at < OFFER_DURATION else None


def is_replaceable(turn: Turn) -> bool:
    """Return whether a retake may replace the clip of `turn`.

    `OFFER_DURATION` does not apply, so a retake recorded or queued before expiry is still stored.
    """
    clip = turn.clip
    if clip is None or turn.replaced_sha256:
        return False
    return bool(clip.retake_code) and not clip.released and clip.state != Clip.State.REJECTED
