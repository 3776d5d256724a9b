"""Erasures absent from removal lists, reapplied when a site restores its own backup."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import F

from collector.corpus.decisions import append_decision
from collector.corpus.models import Clip, Contributor, Decision
from collector.corpus.rejections import filter_sensitive_rejections
from collector.corpus.withdrawal import withdraw_contributor
from collector.game import details
from collector.game.models import Nickname

# Contributor field -> its key in `details.update`.
DETAIL_KEYS = {
    "prefix": "postcode",
    "age_band": "age_band",
    "gender": "gender",
    "dialect": "dialect",
}
ANSWER_PREFIX = "answers."


@dataclass(frozen=True)
class LaterErasures:
    detail_keys_by_contributor: dict[UUID, set[str]]  # the details that each still has
    sensitive_rejections: list[Decision]


def read_erasures() -> LaterErasures:
    """Snapshot contributor details and sensitive rejections. Call before replacing the tables."""
    rejected_clips = filter_sensitive_rejections(Clip.objects.all())
    decisions = Decision.objects.filter(clip__in=rejected_clips, version=F("clip__version"))
    return LaterErasures(_read_detail_keys(), list(decisions))


def repeat_erasures(erasures: LaterErasures) -> None:
    """Reapply `erasures` to the restored tables. Call in the transaction that replaces them."""
    for contributor_id, restored_keys in _read_detail_keys().items():
        kept_keys = erasures.detail_keys_by_contributor.get(contributor_id)
        if kept_keys is None:
            withdraw_contributor(Contributor.objects.get(pk=contributor_id))
        elif removed_keys := restored_keys - kept_keys:
            changes: dict[str, Any] = dict.fromkeys(removed_keys, "")
            answer_keys = [key for key in removed_keys if key.startswith(ANSWER_PREFIX)]
            changes["answers"] = {key.removeprefix(ANSWER_PREFIX): "" for key in answer_keys}
            details.update_details(Contributor.objects.get(pk=contributor_id), changes)
    rejected_ids = set(filter_sensitive_rejections(Clip.objects.all()).values_list("pk", flat=True))
    for decision in erasures.sensitive_rejections:
        if decision.clip_id in rejected_ids:
            continue
        if clip := Clip.objects.filter(pk=decision.clip_id).first():
            append_decision(
                clip,
                outcome=Clip.State.REJECTED,
                reference=clip.reference,
                reason=decision.reason,
                note="Rejected after the backup that this site was restored from.",
                reviewer=User.objects.filter(pk=decision.reviewer_id or 0).first(),
            )


def _read_detail_keys() -> dict[UUID, set[str]]:
    keys_by_contributor = {
        pk: {key for key, value in zip(DETAIL_KEYS.values(), values, strict=True) if value}
        for pk, *values in Contributor.objects.values_list("pk", *DETAIL_KEYS).iterator()
    }
    for pk, answers in Contributor.objects.values_list("pk", "answers").iterator():
        keys_by_contributor[pk].update(ANSWER_PREFIX + key for key in answers)
    for pk in Nickname.objects.values_list("contributor", flat=True):
        keys_by_contributor[pk].add("leaderboard")
    return keys_by_contributor
