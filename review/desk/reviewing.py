"""Idempotent reviewer actions on one clip."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from collector.corpus import decisions
from collector.corpus.decisions import USABLE_STATES, StaleDecision
from collector.corpus.models import Clip, Decision
from collector.errors import InputError
from collector.verification.models import Verdict
from collector.web.roles import is_maintainer
from prompts.models import PromptReport
from review.desk import queues, reasons, second_opinions, spot_checks
from review.desk.authority import check_authority
from review.desk.models import Claim, ProcessedRequest
from review.desk.suggestions import has_two_texts
from review.desk.tightening import reconcile_rule

MAX_REMARK_LENGTH = 500


@dataclass(frozen=True)
class Answer:
    """A reviewer's answer for `version` of a clip."""

    version: int
    outcome: str
    reference: str
    reason: str = ""
    heard: bool = False
    seconds: float | None = None
    # The reviewer saw the earlier decision, so this one replaces it and is no second opinion.
    overruling: bool = False
    standard_text: str = ""
    no_personal_information: bool = False


@dataclass(frozen=True)
class Caller:
    """A request's reviewer, browser session and idempotency key."""

    reviewer: User
    session: str = ""
    request_id: str = ""


def submit_answer(caller: Caller, clip_id: UUID, answer: Answer) -> None:
    with transaction.atomic():
        clip = _lock_clip(clip_id)
        if _register_request(caller, clip):
            _apply_answer(caller.reviewer, clip, answer)
    _reconcile_if_accepted(clip)


def _apply_answer(reviewer: User, clip: Clip, answer: Answer) -> None:
    fields: dict[str, Any] = {
        "outcome": answer.outcome,
        "reason": answer.reason,
        "reference": " ".join(answer.reference.split()),
        "standard_text": " ".join(_get_standard_text(clip, answer).split()),
    }
    _validate_answer(clip, answer)
    later = _filter_later_decisions(clip, answer.version)
    repeated = clip.decisions.filter(pk__in=later.values("pk")[:1], undone_by=None)
    opinions = clip.second_opinions.filter(closed_by=None)
    if repeated.filter(reviewer=reviewer, **fields).exists() or (
        not answer.overruling and opinions.filter(reviewer=reviewer, **fields).exists()
    ):
        return
    if answer.version > clip.version or later.exists():
        raise StaleDecision("This clip was decided while you had it open.")
    disputed = second_opinions.filter_disagreements(clip.campaign).filter(clip=clip)
    if disputed.exists() and not is_maintainer(reviewer):
        raise InputError(
            "Two reviewers disagree on this clip: a maintainer decides.", "disputed", 409
        )

    if queues.is_reviewed(clip) and not answer.overruling:
        opinion = (
            second_opinions.filter_pending_for(reviewer, clip.campaign).filter(clip=clip).first()
        )
        if opinion is None:
            raise StaleDecision("Another reviewer reviewed this clip while you had it open.")
        second_opinions.record_opinion(
            opinion, clip, reviewer=reviewer, seconds=answer.seconds, **fields
        )
    else:
        check_authority(reviewer, clip)
        spot_checks.create_if_sampled(clip)
        decision = decisions.append_decision(
            clip, reviewer=reviewer, seconds=answer.seconds, **fields
        )
        _propagate_decision(decision)
        if not answer.overruling:
            second_opinions.sample_decision(decision)
    Claim.objects.filter(clip=clip).delete()


def _get_standard_text(clip: Clip, answer: Answer) -> str:
    if has_two_texts(clip):
        return answer.standard_text
    return (answer.standard_text or answer.reference) if clip.spec.is_free_speech else ""


def _validate_answer(clip: Clip, answer: Answer) -> None:
    allowed = reasons.ALLOWED[answer.outcome]
    if answer.reason not in allowed:
        choice = f"one of these reasons: {', '.join(allowed)}" if any(allowed) else "no reason"
        raise InputError(f"A {answer.outcome} clip has {choice}.", "reason")
    if answer.outcome not in USABLE_STATES:
        return
    if not answer.heard:
        raise InputError("Hear the speech before you accept it.", "not_heard")
    if not any(map(str.isalnum, answer.reference)):
        raise InputError("A clean or raw clip needs a reference.", "no_reference")
    if has_two_texts(clip) and not any(map(str.isalnum, answer.standard_text)):
        raise InputError("A clean or raw clip needs a standard text.", "no_standard_text")
    if clip.spec.needs_privacy_check and not answer.no_personal_information:
        raise InputError("Confirm that the clip has no personal information.", "privacy_check")


def undo_answer(caller: Caller, clip_id: UUID, version: int) -> None:
    """Revert the caller's answer for `version` of the clip, and claim the clip again."""
    with transaction.atomic():
        clip = _lock_clip(clip_id)
        if _register_request(caller, clip):
            _revert_answer(caller.reviewer, clip, version)
            queues.claim_clip(caller.reviewer, clip, caller.session)
    _reconcile_if_accepted(clip)


def _revert_answer(reviewer: User, clip: Clip, version: int) -> None:
    decision = _filter_later_decisions(clip, version).first()
    if version > clip.version or (decision and (decision.reviewer != reviewer or decision.undoes)):
        raise StaleDecision("The clip has been decided by another reviewer.")
    if decision and not clip.decisions.filter(undoes=decision).exists():
        check_authority(reviewer, clip, is_undo=True)
        _propagate_decision(decisions.undo_decision(decision, reviewer=reviewer))
    if decision is None or decision.reason == second_opinions.DISAGREEMENT:
        second_opinions.revert_opinion(clip, reviewer)


def _filter_later_decisions(clip: Clip, version: int) -> QuerySet[Decision]:
    """Return the non-panel decisions on `clip` after `version`, which conflict with an answer."""
    return clip.decisions.filter(version__gt=version).exclude(source=Decision.Source.PANEL)


def _register_request(caller: Caller, clip: Clip) -> bool:
    """Record `caller.request_id` for `clip` in this transaction. Return False for a duplicate."""
    if not caller.request_id:
        return True
    return ProcessedRequest.objects.get_or_create(clip=clip, request_id=caller.request_id)[1]


def _reconcile_if_accepted(clip: Clip) -> None:
    clips = Clip.objects.filter(pk=clip.pk)
    if clips.filter(verdict__outcome=Verdict.Outcome.ACCEPTED).exists():
        reconcile_rule(clip.campaign, clips)


def _propagate_decision(decision: Decision) -> None:
    second_opinions.sync_opinions(decision)
    spot_checks.sync_check(decision.clip)


@transaction.atomic
def open_clip(caller: Caller, clip_id: UUID) -> User | None:
    """Claim `clip_id` for `caller`. If another session holds the claim, return its reviewer."""
    return queues.claim_clip(caller.reviewer, _lock_clip(clip_id), caller.session)


@transaction.atomic
def skip_clip(caller: Caller, clip_id: UUID) -> None:
    clip, reviewer = _lock_clip(clip_id), caller.reviewer
    if _register_request(caller, clip):
        clip.skips.update_or_create(reviewer=reviewer, defaults={"created_at": timezone.now()})
        queues.release_claims(reviewer, [clip.pk], caller.session)


@transaction.atomic
def unskip_clip(caller: Caller, clip_id: UUID) -> None:
    clip = _lock_clip(clip_id)
    if _register_request(caller, clip):
        clip.skips.filter(reviewer=caller.reviewer).delete()
        queues.claim_clip(caller.reviewer, clip, caller.session)


@transaction.atomic
def add_note(caller: Caller, clip_id: UUID, text: str) -> None:
    _lock_clip(clip_id).notes.get_or_create(reviewer=caller.reviewer, text=text)


@transaction.atomic
def flag_prompt(caller: Caller, clip_id: UUID, text: str) -> None:
    clip = _lock_clip(clip_id)
    if clip.prompt is None:
        raise InputError("This clip's text is not one of the campaign's prompts.", "no_prompt")
    if _register_request(caller, clip):
        clip.prompt.reports.create(source=PromptReport.Source.REVIEWER, reason=text)


def _lock_clip(clip_id: UUID) -> Clip:
    clip = decisions.lock_clip(clip_id)
    if clip is None:
        raise build_withdrawn_error()
    return clip


def build_withdrawn_error() -> InputError:
    return InputError("The contributor has withdrawn this clip.", "withdrawn", 410)
