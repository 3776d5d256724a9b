"""Frozen versions of a campaign's dataset, their builds, and their external copies."""

import uuid

from django.db import models
from django.urls import reverse
from django.utils import timezone

from collector.corpus.models import Clip, Contributor
from prompts.models import Campaign
from review.releases.formats import FORMATS


class Speaker(models.Model):
    """A contributor's random pseudonym in releases, derived from no other identifier."""

    contributor = models.OneToOneField(
        Contributor, models.CASCADE, primary_key=True, related_name="speaker"
    )
    name = models.CharField(max_length=16, unique=True)


class ReleaseQuerySet(models.QuerySet["Release"]):
    def ready(self) -> ReleaseQuerySet:
        return self.filter(state=Release.State.READY)

    def public(self) -> ReleaseQuerySet:
        """Return the ready releases that need no authorisation."""
        return self.ready().filter(is_public=True)


class Release(models.Model):
    class State(models.TextChoices):
        FREEZING = "freezing"  # its entries are being written
        FROZEN = "frozen"  # not built yet, so it can still be discarded
        READY = "ready"
        WITHDRAWN = "withdrawn"  # lost a clip or a detail; its entries move to its successor

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="releases")
    version = models.CharField(max_length=40)
    state = models.CharField(max_length=9, choices=State, default=State.FREEZING)
    is_public = models.BooleanField(default=False)
    cutoff = models.DateTimeField()
    frozen_at = models.DateTimeField(default=timezone.now)  # a reissue keeps its original's
    first_built_at = models.DateTimeField(null=True)
    replaces = models.OneToOneField("self", models.SET_NULL, null=True, related_name="successor")
    clip_count = models.PositiveIntegerField(default=0)
    about = models.JSONField(default=dict)  # the card's data, published as release.json
    changes = models.JSONField(default=list)  # clip ids by type of change
    withdrawn_ids = models.JSONField(default=list)
    # Lets a reissue detect that the entries changed while it was being computed.
    retraction_count = models.PositiveIntegerField(default=0)

    objects = ReleaseQuerySet.as_manager()

    class Meta:
        ordering = ["-frozen_at", "-pk"]
        constraints = [
            models.UniqueConstraint(fields=["campaign", "version"], name="one_release_per_version")
        ]

    def __str__(self) -> str:
        return f"{self.campaign.slug} {self.version}"

    def get_absolute_url(self) -> str:
        return reverse("releases:detail", args=[self.pk])

    @property
    def public_url(self) -> str:
        return reverse("releases:dataset", args=[self.campaign.slug, self.version])


class Entry(models.Model):
    """A frozen snapshot of a clip. Entries are published in primary key order."""

    release = models.ForeignKey(Release, models.CASCADE, related_name="entries", db_index=False)
    clip = models.ForeignKey(Clip, models.CASCADE, related_name="entries")
    configuration = models.CharField(max_length=5)  # "raw" only for a clip that is not in clean
    split = models.CharField(max_length=10, default="test")
    text = models.TextField()
    prompt = models.TextField()
    kind = models.CharField(max_length=12, blank=True, default="", db_default="")
    standard_text = models.TextField(blank=True, default="", db_default="")
    variants = models.TextField(blank=True, default="", db_default="")
    tier = models.PositiveSmallIntegerField(null=True)
    duration = models.FloatField()
    verified_by = models.CharField(max_length=8)
    speaker = models.CharField(max_length=16)
    # As published: see `speaker_metadata.build_speaker_metadata`.
    region = models.CharField(max_length=200, blank=True)
    age_band = models.CharField(max_length=12, blank=True)
    gender = models.CharField(max_length=12, blank=True)
    dialect = models.TextField(blank=True)
    answers = models.TextField(blank=True, db_default="")  # see `answers.encode_public_answers`

    class Meta:
        indexes = [models.Index(fields=["release", "id"], name="entry_in_order")]


class Progress(models.TextChoices):
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class Build(models.Model):
    """A release in one format, kept in the site's storage as the parts of one tar archive."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    release = models.ForeignKey(Release, models.CASCADE, related_name="builds")
    format = models.CharField(max_length=12)
    masters = models.BooleanField(default=False)
    state = models.CharField(max_length=7, choices=Progress, default=Progress.RUNNING)
    error = models.TextField(blank=True)
    last_entry = models.BigIntegerField(default=0)  # primary key of the last packed entry
    clips_done = models.PositiveIntegerField(default=0)
    staged = models.JSONField(default=list)  # [storage name, clip count] of the current batch
    size = models.BigIntegerField(default=0)

    class Meta:
        ordering = ["format", "masters"]
        constraints = [
            models.UniqueConstraint(fields=["release", "format", "masters"], name="one_build_each")
        ]

    @property
    def name(self) -> str:
        name = f"{self.release.campaign.slug}-{self.release.version}-{self.format}"
        return f"{name}-masters" if self.masters else name

    @property
    def base_url(self) -> str:
        """The URL prefix of the build's documents; with ".tar", the archive's URL."""
        return f"{self.release.public_url}{self.name}"

    @property
    def label(self) -> str:
        return f"{FORMATS[self.format].label}, {'masters' if self.masters else '16 kHz'}"


def get_build_directory(build_id: object) -> str:
    return f"releases/{build_id}/"


class Part(models.Model):
    build = models.ForeignKey(Build, models.CASCADE, related_name="parts")
    name = models.CharField(max_length=200)
    size = models.BigIntegerField()
    checksums = models.JSONField()  # SHA-256 by file name

    class Meta:
        ordering = ["pk"]


class Copy(models.Model):
    """A copy of a release outside the site, which a withdrawal cannot erase."""

    class Kind(models.TextChoices):
        DIRECTORY = "folder", "Folder"
        REPORT = "report", "Benchmark report"
        S3 = "s3", "S3"
        HUB = "hub", "Hugging Face Hub"
        LINK = "link", "Download through a share link"

    release = models.ForeignKey(Release, models.CASCADE, related_name="copies")
    build = models.ForeignKey(Build, models.SET_NULL, null=True, related_name="copies")
    kind = models.CharField(max_length=6, choices=Kind)
    address = models.TextField()
    private = models.BooleanField(default=False)  # for a repository that the Hub must create
    state = models.CharField(max_length=7, choices=Progress, default=Progress.RUNNING)
    error = models.TextField(blank=True)
    files_done = models.PositiveIntegerField(default=0)
    pull_request = models.PositiveIntegerField(null=True)
    settled = models.BooleanField(default=False)  # deleted or replaced since a withdrawal
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]


class ShareLink(models.Model):
    """A bearer token for time-limited access to a release and its reissues."""

    release = models.ForeignKey(Release, models.CASCADE, related_name="links")
    recipient = models.CharField(max_length=100)
    token_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    class Meta:
        ordering = ["pk"]

    @property
    def is_expired(self) -> bool:
        return self.expires_at <= timezone.now()


class ResearchExport(models.Model):
    """The record of an export of a campaign's clips, recorded up to `created_at`."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="research_exports")
    address = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    is_outdated = models.BooleanField(default=False)  # has a clip or a detail that was retracted

    class Meta:
        ordering = ["pk"]


def lock_releases(campaign_id: int) -> None:
    """Serialise changes to the releases of `campaign_id` until the transaction ends."""
    Campaign.objects.select_for_update(no_key=True).filter(pk=campaign_id).exists()
