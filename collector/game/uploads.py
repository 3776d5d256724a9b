"""Storage of the uploaded audio for one position of a round."""

import math
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone
from rest_framework.exceptions import Throttled

from collector.corpus.contributors import require_not_barred
from collector.corpus.intake import compute_sha256, decode_upload, store_clip
from collector.corpus.models import Clip
from collector.corpus.withdrawal import withdraw_clips
from collector.errors import InputError
from collector.game.models import Round, Turn
from collector.game.retakes import is_replaceable
from collector.game.rounds import build_already_sent_error, get_turn
from collector.verification.submission import submit_clip
from collector.web.throttles import check_quota, consume_quota

# A round in progress still accepts uploads for this long after the campaign closes.
CLOSING_GRACE_PERIOD = timedelta(days=1)


@dataclass(frozen=True)
class UploadOptions:
    shown_turn_id: int | None  # if given, it must be the position's current turn
    is_retake: bool
    capture: dict[str, bool | None]


def is_accepting_uploads(round_: Round) -> bool:
    if round_.contributor.barred:
        return False
    return round_.campaign.is_open or timezone.now() - round_.started_at < CLOSING_GRACE_PERIOD


def store_upload(
    round_: Round, position: int, data: bytes, client_ip: str, options: UploadOptions
) -> None:
    """Store `data` as a clip and queue its jobs. Idempotent for identical `data`."""
    contributor, sha256 = round_.contributor, compute_sha256(data)
    turn = get_turn(round_, position)
    if _is_duplicate_upload(turn, sha256, options):
        return
    if options.shown_turn_id not in (None, turn.pk):
        raise _build_prompt_changed_error(position)
    require_not_barred(contributor)
    if not is_accepting_uploads(round_):
        raise InputError(f"Campaign {round_.campaign.slug!r} is closed.", "closed", 403)
    check_quota(client_ip, contributor, uploads=1)
    try:
        recording = decode_upload(data)
        # A single transaction, because database locks dominate upload latency under load.
        with store_clip(
            recording,
            contributor=contributor,
            prompt_text=turn.text,
            prompt=turn.prompt,
            spec=turn.spec,
            tier=turn.tier,
            capture=options.capture,
        ) as clip:
            _attach_clip(turn, clip)
            submit_clip(clip)
            # The quota counts decoded size, because a small upload can decode to a large clip.
            size = {"bytes": len(recording.master), "seconds": math.ceil(recording.duration)}
            consume_quota(client_ip, contributor, uploads=1, **size)
    except InputError, Throttled:
        # A concurrent retry of the same upload may have committed first.
        if not _is_duplicate_upload(get_turn(round_, position), sha256, options):
            consume_quota(client_ip, contributor, uploads=1)  # a rejected upload also costs CPU
            raise


def _attach_clip(turn: Turn, clip: Clip) -> None:
    """Set `clip` as the clip of `turn`, and erase the one that it replaces."""
    unchanged = Turn.objects.filter(pk=turn.pk, clip=turn.clip, skipped=False)
    replaced_sha256 = turn.clip.upload_sha256 if turn.clip else ""
    if not unchanged.update(clip=clip, replaced_sha256=replaced_sha256):
        raise _build_prompt_changed_error(turn.position)
    if turn.clip:
        withdraw_clips(Clip.objects.filter(pk=turn.clip.pk))


def _is_duplicate_upload(turn: Turn, sha256: str, options: UploadOptions) -> bool:
    """Return whether `turn` already has upload `sha256`. Raise if its clip is not replaceable."""
    if turn.clip is None:
        return False
    if sha256 in (turn.clip.upload_sha256, turn.replaced_sha256):
        return True
    if not (options.is_retake and is_replaceable(turn)):
        raise build_already_sent_error(turn.position)
    return False


def _build_prompt_changed_error(position: int) -> InputError:
    return InputError(f"The prompt at position {position} was swapped.", "prompt_changed", 409)
