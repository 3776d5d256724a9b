"""Campaigns, consent texts, prompts and regions."""

from django.db import models
from django.utils import timezone

from collector.speech.decision.prompt_kinds import KINDS, PromptKind, Read
from collector.speech.text.normalisation import Language

MAX_LOCALITY_LENGTH = 200


class Campaign(models.Model):
    class Rule(models.TextChoices):
        EVIDENCE = "evidence"
        EXACT = "exact"

    slug = models.SlugField(unique=True)
    default_kind = models.CharField(max_length=12, default=Read.name)  # of imported prompts
    name = models.CharField(max_length=100)
    language = models.CharField(max_length=12)
    recogniser_language = models.CharField(max_length=12, blank=True)
    country = models.CharField(max_length=2, blank=True)
    is_open = models.BooleanField(default=False)
    licence = models.CharField(max_length=40, default="CC-BY-4.0")
    colour = models.CharField(max_length=7, blank=True)
    prefix_length = models.PositiveSmallIntegerField(default=3)
    # Localities are the labels of named places (see `prompts.places`), not postcode prefixes.
    uses_places = models.BooleanField(default=False, db_default=False)
    texts = models.JSONField(default=dict, blank=True)  # text key -> override
    spellings = models.JSONField(default=list, blank=True)  # groups of equivalent spellings
    # Reviewers write free speech as spoken too, beside its standard text.
    collects_dialect_reference = models.BooleanField(default=False, db_default=False)
    guidelines = models.TextField(blank=True)
    recognisers = models.JSONField(default=list, blank=True)  # most accurate first
    panel_size = models.PositiveSmallIntegerField(default=2)
    rule = models.CharField(max_length=12, choices=Rule, default=Rule.EVIDENCE)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def collects_stimuli(self) -> bool:
        """Whether the campaign records study stimuli, with no panel, points, licence or release."""
        return KINDS[self.default_kind].is_stimulus

    @property
    def speech_language(self) -> Language:
        """The language for recognition and text comparison."""
        spellings = tuple(tuple(group) for group in self.spellings)
        return Language(self.recogniser_language or self.language, spellings)

    @property
    def consent_text(self) -> ConsentText:
        return self.consent_texts.latest("version")


class ConsentText(models.Model):
    """An immutable version of the text that contributors agree to."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="consent_texts")
    version = models.PositiveIntegerField()
    text = models.TextField()
    licence = models.CharField(max_length=40)
    licence_url = models.URLField(max_length=300, blank=True, default="")  # of a custom licence
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["campaign", "version"], name="one_consent_per_version")
        ]


class Question(models.Model):
    """An optional, campaign-specific question to contributors. See `Contributor.answers`."""

    class Kind(models.TextChoices):
        CHOICE = "choice"
        NUMBER = "number"
        TEXT = "text", "Short text"

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="questions")
    key = models.CharField(max_length=40)
    text = models.CharField(max_length=200)
    kind = models.CharField(max_length=6, choices=Kind, default=Kind.CHOICE)
    choices = models.JSONField(default=list, blank=True)
    is_public = models.BooleanField(default=False)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["campaign", "key"], name="one_question_per_key")
        ]


class Tier(models.Model):
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="tiers")
    level = models.PositiveSmallIntegerField()  # 1 is the easiest
    name = models.CharField(max_length=60)

    class Meta:
        ordering = ["level"]
        constraints = [
            models.UniqueConstraint(fields=["campaign", "level"], name="one_tier_per_level")
        ]


class PromptImage(models.Model):
    """An immutable, metadata-free WebP. Prompt tables refer to it by `name`."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="images")
    name = models.CharField(max_length=255)
    sha256 = models.CharField(max_length=64)
    content = models.BinaryField()
    stored_at = models.DateTimeField(default=timezone.now)


class KindFields(models.Model):
    """The model fields that, with the displayed text, define a `PromptKind`."""

    kind = models.CharField(max_length=12, default=Read.name, db_default=Read.name)
    pattern = models.TextField(blank=True, default="", db_default="")

    class Meta:
        abstract = True


class Prompt(KindFields):
    tier = models.ForeignKey(Tier, models.CASCADE, related_name="prompts")
    text = models.TextField()
    retired = models.BooleanField(default=False)
    image = models.ForeignKey(PromptImage, models.RESTRICT, null=True, related_name="prompts")
    image_alt = models.TextField(blank=True, default="", db_default="")

    @property
    def spec(self) -> PromptKind:
        return KINDS[self.kind](self.text, self.pattern)


class PromptReport(models.Model):
    """An anonymous report by a player or reviewer that a prompt is faulty."""

    class Source(models.TextChoices):
        PLAYER = "player"
        REVIEWER = "reviewer"

    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="reports")
    source = models.CharField(max_length=12, choices=Source)
    reason = models.CharField(max_length=500, blank=True)
    created_at = models.DateTimeField(default=timezone.now)


class Region(models.Model):
    """The location of one postcode prefix. A campaign may mix prefix lengths."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="regions", db_index=False)
    prefix = models.CharField(max_length=MAX_LOCALITY_LENGTH)  # or the label of a place
    town = models.CharField(max_length=180, blank=True)
    county = models.CharField(max_length=180, blank=True)
    latitude = models.FloatField()
    longitude = models.FloatField()
    population = models.PositiveBigIntegerField(null=True)
    postcodes = models.PositiveIntegerField(default=1)  # number of source rows merged into it

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["campaign", "prefix"], name="one_region_per_prefix")
        ]


class DialectArea(models.Model):
    """A named group of prefixes. If two areas cover a prefix, the longest match applies."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="dialect_areas")
    name = models.CharField(max_length=180)
    prefixes = models.JSONField(default=list)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["campaign", "name"], name="one_dialect_area_per_name")
        ]
