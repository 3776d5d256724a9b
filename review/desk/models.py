"""Review state: claims, skips, notes, spot checks and second opinions."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from collector.corpus.models import Clip, Contributor, Decision
from collector.verification.models import Panel, Verdict
from prompts.models import Campaign

USER = settings.AUTH_USER_MODEL


class Claim(models.Model):
    """A reviewer's exclusive lease on a clip, until `expires_at`."""

    clip = models.OneToOneField(Clip, models.CASCADE, primary_key=True, related_name="claim")
    reviewer = models.ForeignKey(USER, models.CASCADE, related_name="+")
    session = models.CharField(max_length=64, blank=True, default="")  # the browser tab
    expires_at = models.DateTimeField()


class ProcessedRequest(models.Model):
    """The id of a request that was applied to a clip, so that a replay of it is ignored."""

    clip = models.ForeignKey(Clip, models.CASCADE, related_name="+", db_index=False)
    request_id = models.CharField(max_length=64)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["clip", "request_id"], name="request_processed_once")
        ]


class Skip(models.Model):
    clip = models.ForeignKey(Clip, models.CASCADE, related_name="skips")
    reviewer = models.ForeignKey(USER, models.CASCADE, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["reviewer", "clip"], name="skip_once")]


class Note(models.Model):
    clip = models.ForeignKey(Clip, models.CASCADE, related_name="notes")
    reviewer = models.ForeignKey(USER, models.PROTECT, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]


class SpotCheck(models.Model):
    """The result of reviewing a randomly sampled clip that the panel accepted."""

    verdict = models.OneToOneField(Verdict, models.CASCADE, related_name="spot_check")
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="+")
    accepted = models.TextField()  # the reference that the panel gave it
    wrong = models.BooleanField()
    checked_at = models.DateTimeField(default=timezone.now)


class Tightening(models.Model):
    """A change of rule that spot checks caused, with the panel's state before it for a revert."""

    panel = models.ForeignKey(Panel, models.CASCADE, related_name="tightenings")
    applied_at = models.DateTimeField()  # equals Panel.threshold_set_at while it is in force
    action = models.TextField()  # what changed, for the panel's notice
    switched_to_exact = models.BooleanField()
    previous_threshold = models.FloatField(null=True)
    previous_set_at = models.DateTimeField()
    previous_notice = models.TextField(blank=True)
    previously_tightened = models.BooleanField()


class SecondOpinion(models.Model):
    """A blind second review of a randomly sampled decision."""

    first = models.OneToOneField(Decision, models.CASCADE, related_name="second_opinion")
    clip = models.ForeignKey(Clip, models.CASCADE, related_name="second_opinions")
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="+")

    # Empty until it is given.
    reviewer = models.ForeignKey(USER, models.PROTECT, null=True, related_name="+")
    outcome = models.CharField(max_length=8, choices=Clip.State, blank=True)
    reason = models.CharField(max_length=40, blank=True)
    reference = models.TextField(blank=True)
    standard_text = models.TextField(blank=True, default="", db_default="")
    agrees = models.BooleanField(null=True)
    given_at = models.DateTimeField(null=True)
    by_maintainer = models.BooleanField(default=False)  # the reviewer's role at the time
    seconds = models.FloatField(null=True)  # review duration

    # A later decision on the clip settles a disagreement, or makes the opinion needless.
    closed_by = models.ForeignKey(Decision, models.CASCADE, null=True, related_name="+")


class BulkRejection(models.Model):
    """The decisions that rejected all of one contributor's clips, grouped for undo."""

    contributor = models.ForeignKey(Contributor, models.CASCADE, related_name="bulk_rejections")
    reviewer = models.ForeignKey(USER, models.PROTECT, related_name="+")
    decisions = models.ManyToManyField(Decision, related_name="bulk_rejections")
    created_at = models.DateTimeField(default=timezone.now)
    undone_at = models.DateTimeField(null=True)
