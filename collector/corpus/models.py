"""Contributors, clips, transcripts and decisions."""

import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone

from collector.speech.decision.prompt_kinds import KINDS, PromptKind
from collector.speech.text.patterns import split_choices
from prompts.models import MAX_LOCALITY_LENGTH, Campaign, ConsentText, KindFields, Prompt


class PublishedRegion(models.Model):
    """A public label: a postcode prefix, county or dialect area.

    The other fields are from the region table, and are used once the label has left that table.
    """

    campaign = models.ForeignKey(
        Campaign, models.CASCADE, related_name="published_regions", db_index=False
    )
    label = models.CharField(max_length=200)
    latitude = models.FloatField(null=True)
    longitude = models.FloatField(null=True)
    town = models.CharField(max_length=180, blank=True)
    county = models.CharField(max_length=180, blank=True)
    dialect_area = models.CharField(max_length=180, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["campaign", "label"], name="one_region_per_label")
        ]


class Contributor(models.Model):
    """An anonymous speaker in one campaign. The primary key is private; releases use other ids."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="contributors")
    token_hash = models.CharField(max_length=64, unique=True)
    # The speaker's name in an imported manifest; empty for a player.
    imported_as = models.CharField(max_length=200, blank=True)
    # The locality: a postcode prefix or the label of a place. Never in public output.
    prefix = models.CharField(max_length=MAX_LOCALITY_LENGTH, blank=True)
    # Set only by collector.corpus.published_regions, and cleared by detail_changes.
    published_region = models.ForeignKey(
        PublishedRegion, models.SET_NULL, null=True, related_name="contributors"
    )
    age_band = models.CharField(max_length=12, blank=True)
    gender = models.CharField(max_length=12, blank=True)
    dialect = models.CharField(max_length=80, blank=True)
    answers = models.JSONField(default=dict)  # Question.key -> the answer as text
    barred = models.BooleanField(default=False)  # all their clips were rejected; no more are taken
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["campaign", "imported_as"],
                condition=~models.Q(imported_as=""),
                name="one_contributor_per_imported_speaker",
            )
        ]
        indexes = [models.Index(fields=["campaign", "prefix"], name="contributor_by_prefix")]

    @property
    def answer_items(self) -> list[tuple[str, str]]:
        """Sorted `answers` pairs for templates, where a key "items" would shadow `dict.items`."""
        return sorted(self.answers.items())

    @property
    def quota_factor(self) -> int:
        """The rate-limit multiplier: a study's speaker records hundreds of words per session."""
        return 10 if self.campaign.collects_stimuli else 1


class Consent(models.Model):
    contributor = models.ForeignKey(Contributor, models.CASCADE, related_name="consents")
    text = models.ForeignKey(ConsentText, models.PROTECT, related_name="consents")
    given_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["contributor", "text"], name="consent_once")]


class Clip(KindFields):
    class State(models.TextChoices):
        PENDING = "pending"  # awaiting a verdict
        REVIEW = "review"  # awaiting a reviewer
        UNUSABLE = "unusable"  # the panel detected no reading; staff can override it
        CLEAN = "clean"
        RAW = "raw"
        REJECTED = "rejected"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="clips", db_index=False)
    contributor = models.ForeignKey(Contributor, models.CASCADE, related_name="clips")
    prompt = models.ForeignKey(
        Prompt, models.SET_NULL, null=True, related_name="clips", db_index=False
    )
    prompt_text = models.TextField()  # as it was shown
    tier = models.PositiveSmallIntegerField(null=True)
    recorded_at = models.DateTimeField(default=timezone.now)

    audio = models.FileField(max_length=200)  # the master
    sha256 = models.CharField(max_length=64)  # of the master
    upload_sha256 = models.CharField(max_length=64, db_index=True)  # of the uploaded bytes
    fingerprint = models.CharField(max_length=64, db_index=True)
    import_key = models.CharField(max_length=64, blank=True, default="")  # see import_keys
    duration = models.FloatField()
    sample_rate = models.PositiveIntegerField()
    speech_start = models.FloatField()
    speech_end = models.FloatField()
    capture = models.JSONField(default=dict)  # the processing that the browser granted
    correction = models.TextField(blank=True, default="", db_default="")  # by the contributor

    # The outcome of the latest decision. Only collector.corpus.decisions writes these.
    state = models.CharField(max_length=8, choices=State, default=State.PENDING)
    reference = models.TextField(blank=True)
    standard_text = models.TextField(blank=True, default="", db_default="")  # of free speech
    # `join_choices` of the variants in the reference or, until there is one, the panel's.
    variants = models.TextField(blank=True, default="", db_default="")
    decided_by = models.CharField(max_length=8, blank=True)  # a Decision.Source
    version = models.PositiveIntegerField(default=0)  # how many decisions it has had
    points = models.PositiveIntegerField(null=True)  # null until scored
    scored_at = models.DateTimeField(null=True, db_index=True)
    # The safeguard code for which the speaker is offered a retake, or empty.
    retake_code = models.CharField(max_length=20, blank=True, default="", db_default="")
    released = models.BooleanField(default=False)  # set by the first release that holds it

    class Meta:
        indexes = [
            models.Index(fields=["campaign", "state", "recorded_at"], name="clip_by_state"),
            # The id and the tier are in these two so that counting a queue, or a filtered list,
            # reads no rows.
            models.Index(
                fields=["campaign", "state", "decided_by", "recorded_at", "id", "tier"],
                name="clip_by_decider",
            ),
            models.Index(fields=["campaign", "recorded_at", "id", "tier"], name="clip_by_time"),
            models.Index(fields=["prompt", "decided_by"], name="clip_by_prompt"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=~models.Q(state__in=["clean", "raw"], reference=""),
                name="kept_clip_has_reference",
            )
        ]

    @property
    def spec(self) -> PromptKind:
        return KINDS[self.kind](self.prompt_text, self.pattern)

    @property
    def expected_text(self) -> str:
        """The text of a correct reading with this clip's variants."""
        return self.spec.expand(split_choices(self.variants))


class Transcript(models.Model):
    """One recogniser's output for a clip, decoded without the prompt."""

    clip = models.ForeignKey(Clip, models.CASCADE, related_name="transcripts", db_index=False)
    panel_index = models.PositiveSmallIntegerField(db_column="seat")  # points come from index 0
    recogniser = models.CharField(max_length=300)
    text = models.TextField(blank=True)
    # Whether the recogniser classified the clip as a reading of its prompt.
    attempted = models.BooleanField(null=True)
    evidence = models.JSONField(default=dict)  # from scoring, so that verifying need not redo it

    class Meta:
        ordering = ["panel_index"]
        constraints = [models.UniqueConstraint(fields=["clip", "panel_index"], name="one_per_seat")]


class Decision(models.Model):
    """One append-only entry in a clip's history."""

    class Source(models.TextChoices):
        PANEL = "panel"
        REVIEWER = "reviewer"
        IMPORT = "import"

    clip = models.ForeignKey(Clip, models.CASCADE, related_name="decisions", db_index=False)
    version = models.PositiveIntegerField()  # the clip's, once this was decided
    # Clean, raw or rejected. An undo can also lead back to review or unusable.
    outcome = models.CharField(max_length=8, choices=Clip.State)
    reference = models.TextField(blank=True)
    standard_text = models.TextField(blank=True, default="", db_default="")
    reason = models.CharField(max_length=40, blank=True)
    note = models.TextField(blank=True)
    source = models.CharField(max_length=8, choices=Source)
    rule = models.CharField(max_length=12, blank=True)  # the panel's
    reviewer = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="decisions"
    )
    by_maintainer = models.BooleanField(default=False)  # the reviewer's role at the time
    seconds = models.FloatField(null=True)  # that the reviewer spent
    state_before = models.CharField(max_length=8, choices=Clip.State)
    reference_before = models.TextField(blank=True)
    decided_by_before = models.CharField(max_length=8, blank=True)
    undoes = models.OneToOneField("self", models.CASCADE, null=True, related_name="undone_by")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        ordering = ["version"]
        constraints = [models.UniqueConstraint(fields=["clip", "version"], name="one_per_version")]


class Removal(models.Model):
    """A withdrawn clip's tombstone: its id for the removal list, and hashes to block re-import."""

    clip_id = models.UUIDField(primary_key=True)
    # Null if a removal list gave only the id, or the campaign is not in the restored backup.
    campaign = models.ForeignKey(Campaign, models.CASCADE, null=True, related_name="removals")
    fingerprint = models.CharField(max_length=64)
    import_key = models.CharField(max_length=64, blank=True, default="")
    withdrawn_at = models.DateTimeField(default=timezone.now)


class RestoreHold(models.Model):
    """A flag row that blocks audio output while a restored site lacks a current removal list."""

    removals_complete_until = models.DateTimeField()  # of the restored backup
