"""Append decisions to a clip's history, and update its state and reference."""

from collections.abc import Iterable
from itertools import batched
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F

from collector.corpus.models import Clip, Decision
from collector.corpus.rejections import SENSITIVE_REJECTION_REASONS, clip_rejected_as_sensitive
from collector.errors import InputError
from collector.speech.decision.prompt_kinds import ScoringInput
from collector.speech.text.patterns import Pattern, join_choices

MAX_REFERENCE_LENGTH = 2000
BATCH_SIZE = 500
DECIDED_FIELDS = (
    *("state", "reference", "standard_text", "variants"),
    *("decided_by", "version", "points"),
)
USABLE_STATES = (Clip.State.CLEAN, Clip.State.RAW)


class StaleDecision(InputError):
    code = "stale"
    status = 409


def lock_clip(clip_id: object) -> Clip | None:
    """Lock clip `clip_id` until the transaction ends and return it, or None if withdrawn."""
    clips = Clip.objects.select_for_update(of=["self"]).select_related("campaign")
    return clips.filter(pk=str(clip_id)).first()


@transaction.atomic
def append_decision(
    clip: Clip,
    *,
    outcome: str,
    reference: str,
    standard_text: str = "",
    source: str = Decision.Source.REVIEWER,
    reviewer: User | None = None,
    reason: str = "",
    note: str = "",
    rule: str = "",
    seconds: float | None = None,
    seen_version: int | None = None,
) -> Decision:
    """Record `outcome` for `clip`. Raise `StaleDecision` unless it is at `seen_version`."""
    reference = " ".join(reference.split())
    if outcome not in (*USABLE_STATES, Clip.State.REJECTED):
        raise InputError(f"outcome must be clean, raw or rejected, not {outcome!r}.")
    if outcome in USABLE_STATES and not reference:
        raise InputError("A clean or raw clip needs a reference.", "no_reference")
    if len(reference) > MAX_REFERENCE_LENGTH:
        raise InputError(f"A reference has at most {MAX_REFERENCE_LENGTH} characters.", "too_long")
    return _save_decision(
        _lock_at_version(clip.pk, seen_version),
        decided_by=source,
        outcome=outcome,
        reference=reference,
        standard_text=" ".join(standard_text.split()),
        source=source,
        reviewer=reviewer,
        reason=reason,
        note=note,
        rule=rule,
        seconds=seconds,
    )


@transaction.atomic
def reopen_clip(clip: Clip, *, reviewer: User, reason: str) -> Decision:
    """Move the decided `clip` back to review, which excludes it from new releases."""
    clip = _lock_at_version(clip.pk, None)
    return _save_decision(
        clip,
        decided_by=Decision.Source.REVIEWER,
        outcome=Clip.State.REVIEW,
        reference=clip.reference,
        standard_text=clip.standard_text,
        source=Decision.Source.REVIEWER,
        reviewer=reviewer,
        reason=reason,
    )


@transaction.atomic
def undo_decision(decision: Decision, *, reviewer: User) -> Decision:
    """Restore the state before `decision`, unless a later decision exists."""
    # The verify job may have finished meanwhile, so the clip cannot return to pending.
    was_pending = decision.state_before == Clip.State.PENDING
    return _save_decision(
        _lock_at_version(decision.clip_id, decision.version),
        decided_by=decision.decided_by_before,
        outcome=Clip.State.REVIEW if was_pending else decision.state_before,
        reference=decision.reference_before,
        standard_text=_get_previous_value(decision, "standard_text"),
        source=Decision.Source.REVIEWER,
        reviewer=reviewer,
        undoes=decision,
        reason=_get_restored_reason(decision),
    )


@transaction.atomic
def revise_panel_decisions(
    clip_ids: Iterable[UUID], *, outcome: str, reason: str, rule: str
) -> None:
    """Set the panel-decided clips in `clip_ids` to `outcome` (clean or review) in bulk.

    References are kept, so points do not change.
    """
    revisable = Clip.objects.filter(decided_by=Decision.Source.PANEL).exclude(state=outcome)
    for batch in batched(sorted(clip_ids), BATCH_SIZE, strict=False):
        clips = list(revisable.select_for_update().filter(pk__in=batch).order_by("pk"))
        Decision.objects.bulk_create(
            Decision(
                clip=clip,
                version=clip.version + 1,
                outcome=outcome,
                reference=clip.reference,
                reason=reason,
                source=Decision.Source.PANEL,
                rule=rule,
                state_before=clip.state,
                reference_before=clip.reference,
                decided_by_before=clip.decided_by,
            )
            for clip in clips
        )
        locked_clips = Clip.objects.filter(pk__in=[clip.pk for clip in clips])
        locked_clips.update(state=outcome, version=F("version") + 1)


def compute_clip_points(clip: Clip) -> int | None:
    """Return the current points of `clip`, scored against its reference if it has one."""
    transcript = clip.transcripts.filter(panel_index=0).first()
    if transcript is None:
        return clip.points
    if clip.state in (Clip.State.REJECTED, Clip.State.UNUSABLE):
        return 0
    language = clip.campaign.speech_language
    return clip.spec.compute_points(
        ScoringInput(
            transcript.text, language, transcript.attempted, clip.reference, clip.standard_text
        )
    )


def match_variants(clip: Clip) -> str:
    """Return the variants matched in `clip.reference`, or `clip.variants` if it is empty."""
    if not (clip.pattern and clip.reference):
        return clip.variants if clip.pattern else ""
    pattern = Pattern.parse(clip.pattern)
    return join_choices(pattern.match_text(clip.reference, clip.campaign.speech_language))


def _lock_at_version(clip_id: object, version: int | None) -> Clip:
    clip = lock_clip(clip_id)
    if clip is None:
        raise InputError("The contributor has withdrawn this clip.", "withdrawn", 410)
    if version is not None and clip.version != version:
        raise StaleDecision(
            f"Another reviewer has decided this clip: its version is {clip.version}, not {version}."
        )
    return clip


def _save_decision(
    clip: Clip, *, decided_by: str, reviewer: User | None, **fields: Any
) -> Decision:
    decision = Decision.objects.create(
        clip=clip,
        version=clip.version + 1,
        state_before=clip.state,
        reference_before=clip.reference,
        decided_by_before=clip.decided_by,
        reviewer=reviewer,
        by_maintainer=reviewer is not None and reviewer.is_superuser,
        **fields,
    )
    clip.state, clip.reference = decision.outcome, decision.reference
    clip.decided_by, clip.version = decided_by, decision.version
    clip.standard_text, clip.variants = decision.standard_text, match_variants(clip)
    clip.points = compute_clip_points(clip)
    clip.save(update_fields=DECIDED_FIELDS)
    if decision.outcome == Clip.State.REJECTED and decision.reason in SENSITIVE_REJECTION_REASONS:
        clip_rejected_as_sensitive.send(Clip, clip=clip)
    return decision


def _get_restored_reason(undone: Decision) -> str:
    """Return the rejection reason that preceded the decision `undone`, or ""."""
    was_rejected = undone.state_before == Clip.State.REJECTED
    return _get_previous_value(undone, "reason") if was_rejected else ""


def _get_previous_value(decision: Decision, field: str) -> str:
    previous = Decision.objects.filter(clip=decision.clip_id, version=decision.version - 1)
    return previous.values_list(field, flat=True).first() or ""
