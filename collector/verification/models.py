"""Each campaign's panel, its verdicts and its calibration trials."""

import random

from django.conf import settings
from django.db import models
from django.utils import timezone

from collector.corpus.models import Clip
from collector.speech.decision.parameters import DEFAULT_THRESHOLD, FIRST_PASS_LANGUAGES
from collector.speech.decision.second_pass import is_language_supported
from collector.speech.recognisers.model_selection import WHISPERS
from prompts.models import Campaign


class Panel(models.Model):
    """A campaign's selected recognisers, fixed until a maintainer changes them."""

    campaign = models.OneToOneField(Campaign, models.CASCADE, related_name="panel")
    recognisers = models.JSONField(default=list)  # empty until selected
    revisions = models.JSONField(default=dict)  # recogniser -> the revision that workers load
    update_result = models.TextField(blank=True)  # of the last request to update the models
    refused = models.JSONField(default=dict)  # recogniser -> why it was skipped
    ready = models.BooleanField(default=False)  # selected and loaded
    fault = models.TextField(blank=True)  # the last load error
    # Of the evidence rule. Null if calibration found no safe value: the exact rule then applies.
    threshold = models.FloatField(null=True)
    calibration = models.JSONField(default=dict)  # how the threshold was set, with the trade-off
    threshold_set_at = models.DateTimeField(default=timezone.now)
    tightened = models.BooleanField(default=False)  # since it was calibrated
    notice = models.TextField(blank=True)  # for maintainers: why the rule is what it is
    second_pass_revision = models.CharField(max_length=64, blank=True)  # empty until first loaded
    second_pass_error = models.TextField(blank=True)  # the last load error

    @property
    def rule(self) -> str:
        """The effective rule."""
        return Campaign.Rule.EXACT if self.threshold is None else self.campaign.rule

    @property
    def members(self) -> list[tuple[str, str | None]]:
        """Each recogniser's name and pinned revision, which is None until it is first loaded."""
        return [(name, self.revisions.get(name)) for name in self.recognisers]

    @property
    def needs_calibration(self) -> bool:
        """Whether the panel has no threshold, or only the language-independent default."""
        if len(self.recognisers) < 2 or self.tightened:
            return False
        is_default = self.threshold == DEFAULT_THRESHOLD and "curve" not in self.calibration
        return self.threshold is None or is_default

    @property
    def language_warning(self) -> str:
        is_default_panel = self.recognisers and set(self.recognisers) <= set(WHISPERS)
        language = self.campaign.speech_language
        is_covered = is_language_supported(language) or language.code in FIRST_PASS_LANGUAGES
        if is_covered or not is_default_panel:
            return ""
        return (
            "The default recognisers may be weak in this language and there is no second pass for "
            "it, so expect most clips to go to review. List models trained on it to accept more."
        )

    @property
    def uses_second_pass(self) -> bool:
        return (
            settings.SECOND_PASS
            and self.rule == Campaign.Rule.EVIDENCE
            and len(self.recognisers) > 1
            and is_language_supported(self.campaign.speech_language)
        )


def draw_lot() -> float:
    return random.random()


class Verdict(models.Model):
    class Outcome(models.TextChoices):
        ACCEPTED = "accepted"
        REVIEW = "review"
        UNUSABLE = "unusable"

    clip = models.OneToOneField(Clip, models.CASCADE, primary_key=True, related_name="verdict")
    outcome = models.CharField(max_length=8, choices=Outcome)
    rule = models.CharField(max_length=12, choices=Campaign.Rule)
    recognisers = models.JSONField(default=list)
    # Empty and null on verdicts from release 0.1.0, which did not record them.
    revisions = models.JSONField(default=dict)  # recogniser -> revision
    rule_version = models.PositiveSmallIntegerField(null=True)
    passes = models.PositiveSmallIntegerField(default=1)
    # Decremented before each attempt, so that a clip that crashes the model cannot block others.
    second_pass_attempts_left = models.PositiveSmallIntegerField(default=2)
    threshold = models.FloatField(null=True)
    margin = models.FloatField(null=True)
    reasons = models.JSONField(default=list)  # results.Reason, as dictionaries
    suggestion = models.TextField(blank=True)
    words = models.JSONField(default=list)  # results.Word, as dictionaries
    lot = models.FloatField(default=draw_lot)  # uniform in [0, 1), for random samples
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["outcome", "lot"], name="verdict_sample")]


class Trial(models.Model):
    """The margins of one reviewed clip and of the misreadings simulated on it."""

    clip = models.OneToOneField(Clip, models.CASCADE, primary_key=True, related_name="trial")
    clip_version = models.PositiveIntegerField()
    measurements = models.JSONField()
