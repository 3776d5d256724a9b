"""Rounds, the prompts shown in them, and nicknames."""

import secrets
import uuid

from django.db import models
from django.utils import timezone

from collector.corpus.models import Clip, Contributor
from collector.speech.decision.prompt_kinds import KINDS, PromptKind
from prompts.models import Campaign, KindFields, Prompt


def new_share_id() -> str:
    return secrets.token_hex(8)


class Round(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="rounds")
    contributor = models.ForeignKey(Contributor, models.CASCADE, related_name="rounds")
    # Public once shared, so it is independent of every other id.
    share_id = models.CharField(max_length=16, unique=True, default=new_share_id)
    # The player's choice to have the share page quote a clip before it is verified.
    share_unverified = models.BooleanField(default=False, db_default=False)
    started_at = models.DateTimeField(default=timezone.now)


class Turn(KindFields):
    """A snapshot of the prompt at one position of a round, with its clip."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="turns")
    position = models.PositiveSmallIntegerField()
    prompt = models.ForeignKey(Prompt, models.SET_NULL, null=True, related_name="turns")
    text = models.TextField()
    tier = models.PositiveSmallIntegerField()
    tier_name = models.CharField(max_length=60)
    # A swapped turn is retained, so that its prompt is not drawn again.
    skipped = models.BooleanField(default=False)
    reported = models.BooleanField(default=False)
    # Withdrawing the clip deletes the turn, so a delayed upload retry cannot recreate the clip.
    clip = models.OneToOneField(Clip, models.CASCADE, null=True, related_name="turn")
    # The `upload_sha256` of the clip that a retake replaced. Empty until the position's one retake.
    replaced_sha256 = models.CharField(max_length=64, blank=True, default="", db_default="")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["round", "position"],
                condition=models.Q(skipped=False),
                name="one_turn_per_position",
            )
        ]

    @property
    def spec(self) -> PromptKind:
        return KINDS[self.kind](self.text, self.pattern)


class Nickname(models.Model):
    """A contributor's leaderboard name. The row exists only while they are opted in."""

    contributor = models.OneToOneField(
        Contributor, models.CASCADE, primary_key=True, related_name="nickname"
    )
    name = models.TextField()
