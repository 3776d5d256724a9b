"""Review queues, and claims that assign each clip exclusively to one reviewer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from uuid import UUID

from django.contrib.auth.models import User
from django.db import models, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from collector.corpus.models import Clip, Decision
from prompts.models import Campaign
from review.desk import second_opinions, spot_checks
from review.desk.models import Claim, Skip

LEASE = timedelta(minutes=10)
# Given an index for the order, PostgreSQL scans every accepted clip to find the few sampled ones.
UNINDEXED_AGE = Coalesce("recorded_at", "recorded_at")


class QueueKind(models.TextChoices):
    REVIEW = "review", "To review"
    SKIPPED = "skipped", "Skipped by me"
    UNUSABLE = "unusable", "Found unusable"
    DISAGREEMENTS = "disagreements", "Disagreements"


def is_reviewed(clip: Clip) -> bool:
    """Return whether the effective decision on `clip` is a reviewer's."""
    return clip.decided_by == Decision.Source.REVIEWER and clip.state != Clip.State.REVIEW


def filter_undecided(campaign: Campaign) -> QuerySet[Clip]:
    disputed = second_opinions.filter_disagreements(campaign).values("clip")
    return Clip.objects.filter(campaign=campaign, state=Clip.State.REVIEW).exclude(pk__in=disputed)


def filter_same_prompt(clips: QuerySet[Clip], clip: Clip) -> QuerySet[Clip]:
    """Filter `clips` by prompt id and text: prompts are editable, and imports have no id."""
    return clips.filter(prompt=clip.prompt_id, prompt_text=clip.prompt_text)


@dataclass(frozen=True)
class Queue:
    reviewer: User
    campaign: Campaign
    kind: str = QueueKind.REVIEW
    grouped: bool = False
    # The session's start time. Clips skipped after it are excluded from every queue.
    since: datetime = field(default_factory=timezone.now)
    session: str = ""  # the browser tab that the claims belong to

    @cached_property
    def sources(self) -> list[QuerySet[Clip]]:
        """The queue's querysets, kept separate because their union cannot use an index."""
        skipped = Skip.objects.filter(reviewer=self.reviewer).values("clip")
        if self.kind == QueueKind.DISAGREEMENTS:
            disputed = second_opinions.filter_disagreements(self.campaign).values("clip")
            skipped_in_session = skipped.filter(created_at__gte=self.since)
            return [Clip.objects.filter(pk__in=disputed).exclude(pk__in=skipped_in_session)]
        opinions = second_opinions.filter_pending_for(self.reviewer, self.campaign)
        unusable = [Clip.objects.filter(campaign=self.campaign, state=Clip.State.UNUSABLE)]
        due = [
            filter_undecided(self.campaign),
            spot_checks.filter_unchecked(self.campaign).order_by(UNINDEXED_AGE),
            Clip.objects.filter(pk__in=opinions.values("clip")),
        ]
        if self.kind == QueueKind.SKIPPED:
            earlier = skipped.filter(created_at__lt=self.since)
            return [clips.filter(pk__in=earlier) for clips in due + unusable]
        chosen = unusable if self.kind == QueueKind.UNUSABLE else due
        return [clips.exclude(pk__in=skipped) for clips in chosen]

    def count_waiting(self) -> int:
        return sum(clips.count() for clips in self.sources)

    def claim_clips(self, count: int, holding: Sequence[UUID] = ()) -> list[UUID]:
        """Claim up to `count` clips, oldest first; if `grouped`, prefer `holding`'s last prompt."""
        claimed_ids: list[UUID] = []
        while len(claimed_ids) < count:
            held = [*holding, *claimed_ids]
            candidate_ids = self._select_candidates(count - len(claimed_ids), held)
            if not candidate_ids:
                break
            claimed_ids += self._claim_candidates(candidate_ids)
        return claimed_ids

    def _filter_unclaimed(self) -> list[QuerySet[Clip]]:
        others = _filter_other_claims(self.reviewer, self.session)
        return [clips.exclude(pk__in=others.values("clip")) for clips in self.sources]

    def _select_candidates(self, count: int, held: list[UUID]) -> list[UUID]:
        unclaimed = [clips.exclude(pk__in=held) for clips in self._filter_unclaimed()]
        if not self.grouped:
            return _select_oldest(unclaimed, count)
        last = Clip.objects.filter(pk__in=held[-1:]).first()
        same_prompt = [filter_same_prompt(clips, last) for clips in unclaimed] if last else []
        return _select_oldest(same_prompt, count) or _select_oldest(unclaimed, 1)

    @transaction.atomic
    def _claim_candidates(self, candidate_ids: list[UUID]) -> list[UUID]:
        """Lock `candidate_ids`, claim those that are still unclaimed, and return their ids."""
        _lock_clips(candidate_ids)
        # Correlated subqueries prevent SQLite from scanning the queue under its write lock.
        conditions = [Exists(clips.filter(pk=OuterRef("pk"))) for clips in self._filter_unclaimed()]
        found = Clip.objects.filter(Q(*conditions, _connector=Q.OR), pk__in=candidate_ids)
        unclaimed = set(found.values_list("pk", flat=True))
        claimed_ids = [pk for pk in candidate_ids if pk in unclaimed]
        _write_claims(self.reviewer, claimed_ids, self.session)
        return claimed_ids


def _select_oldest(sources: list[QuerySet[Clip]], count: int) -> list[UUID]:
    """Return the `count` oldest clip ids in `sources`, interleaving spot checks with the rest."""
    by_age = [clips if clips.ordered else clips.order_by("recorded_at") for clips in sources]
    found = [row for clips in by_age for row in clips.values_list("recorded_at", "pk")[:count]]
    return [pk for _, pk in sorted(found)[:count]]


def _lock_clips(clip_ids: Sequence[UUID]) -> None:
    list(Clip.objects.select_for_update().filter(pk__in=clip_ids).order_by("pk").values("pk"))


def _filter_other_claims(reviewer: User, session: str) -> QuerySet[Claim]:
    """Return all unexpired claims except those of `reviewer` in `session`."""
    unexpired = Claim.objects.filter(expires_at__gt=timezone.now())
    return unexpired.exclude(reviewer=reviewer, session=session)


def _write_claims(reviewer: User, clip_ids: Sequence[UUID], session: str) -> None:
    fields = {"reviewer": reviewer, "session": session, "expires_at": timezone.now() + LEASE}
    Claim.objects.bulk_create(
        [Claim(clip_id=pk, **fields) for pk in clip_ids],
        update_conflicts=True,
        unique_fields=["clip"],
        update_fields=list(fields),
    )


def claim_clip(reviewer: User, clip: Clip, session: str) -> User | None:
    """Claim the locked `clip`. If another session has claimed it, return that reviewer instead."""
    claims = _filter_other_claims(reviewer, session).filter(clip=clip)
    if other := claims.select_related("reviewer").first():
        return other.reviewer
    _write_claims(reviewer, [clip.pk], session)
    return None


def renew_claims(reviewer: User, holding: Sequence[UUID], session: str) -> list[UUID]:
    """Extend the claims of `session` on `holding`, and return the ids whose claims were lost."""
    claims = Claim.objects.filter(reviewer=reviewer, session=session, clip__in=holding)
    claims.update(expires_at=timezone.now() + LEASE)
    renewed_ids = set(claims.values_list("clip", flat=True))
    return [pk for pk in holding if pk not in renewed_ids]


def release_claims(reviewer: User, holding: Sequence[UUID], session: str) -> None:
    Claim.objects.filter(reviewer=reviewer, session=session, clip__in=holding).delete()
