"""Blind second reviews of a random sample of decisions."""

import random

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from collector.corpus import decisions
from collector.corpus.models import Clip, Decision
from collector.corpus.rejections import SENSITIVE_REJECTION_REASONS
from collector.speech.text.alignment import is_equivalent
from collector.web.roles import is_maintainer
from prompts.models import Campaign
from review.desk.authority import get_restriction
from review.desk.models import SecondOpinion

SAMPLE_RATE = 0.05
DISAGREEMENT = "disagreement"


def filter_pending(campaign: Campaign) -> QuerySet[SecondOpinion]:
    return SecondOpinion.objects.filter(campaign=campaign, reviewer=None, closed_by=None)


def filter_pending_for(reviewer: User, campaign: Campaign) -> QuerySet[SecondOpinion]:
    return filter_pending(campaign).exclude(first__reviewer=reviewer)


def filter_disagreements(campaign: Campaign) -> QuerySet[SecondOpinion]:
    return SecondOpinion.objects.filter(campaign=campaign, agrees=False, closed_by=None)


def sample_decision(decision: Decision) -> None:
    if random.random() < SAMPLE_RATE:
        clip = decision.clip
        SecondOpinion.objects.create(first=decision, clip=clip, campaign_id=clip.campaign_id)


def record_opinion(
    opinion: SecondOpinion,
    clip: Clip,
    *,
    reviewer: User,
    outcome: str,
    reason: str,
    reference: str,
    standard_text: str,
    seconds: float | None,
) -> None:
    """Save `opinion`. On disagreement, `clip` is undecided until a maintainer resolves it.

    The first decision stays in effect if both are rejections or `reviewer` may not overrule it.
    """
    first = opinion.first
    may_overrule = is_maintainer(reviewer) or not get_restriction(clip)
    both_reject = outcome == first.outcome == Clip.State.REJECTED
    if both_reject:
        is_sensitive = reason in SENSITIVE_REJECTION_REASONS
        opinion.agrees = first.reason in SENSITIVE_REJECTION_REASONS or not is_sensitive
    else:
        language = clip.campaign.speech_language
        # Dialect spelling varies between reviewers, so the standard text decides if there is one.
        opinion.agrees = outcome == first.outcome and is_equivalent(
            first.standard_text or first.reference, standard_text or reference, language
        )
    opinion.reviewer, opinion.given_at = reviewer, timezone.now()
    opinion.outcome, opinion.reason, opinion.reference = outcome, reason, reference
    opinion.standard_text = standard_text
    opinion.by_maintainer, opinion.seconds = is_maintainer(reviewer), seconds
    opinion.save()
    if not opinion.agrees and may_overrule and not both_reject:
        decisions.reopen_clip(clip, reviewer=reviewer, reason=DISAGREEMENT)


def revert_opinion(clip: Clip, reviewer: User) -> None:
    clip.second_opinions.filter(reviewer=reviewer, closed_by=None).update(
        reviewer=None,
        given_at=None,
        agrees=None,
        outcome="",
        reason="",
        reference="",
        standard_text="",
        by_maintainer=False,
        seconds=None,
    )


def sync_opinions(decision: Decision) -> None:
    """Close the opinions that `decision` supersedes, or reopen them if it is an undo."""
    opinions = SecondOpinion.objects.filter(clip_id=decision.clip_id)
    if decision.undoes_id:
        opinions.filter(closed_by=decision.undoes_id).update(closed_by=None)
        opinions = opinions.filter(first=decision.undoes_id)
    opinions.filter(closed_by=None).update(closed_by=decision)
