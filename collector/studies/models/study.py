import secrets
from decimal import Decimal

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models


def new_link() -> str:
    return secrets.token_hex(10)


def new_code() -> str:
    """Return a random code. The leading letter stops spreadsheets parsing it as a number."""
    return f"C{secrets.randbits(28):07X}"


def default_snrs() -> list[float]:
    return [0, -2, -4, -6, -8]


def _limit_to(minimum: float, maximum: float) -> list[MinValueValidator | MaxValueValidator]:
    return [MinValueValidator(minimum), MaxValueValidator(maximum)]


class Study(models.Model):
    class Kind(models.TextChoices):
        DRT = "drt", "Rhyme test"
        XAB = "xab", "Accent similarity"

    class State(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        CLOSED = "closed"

    kind = models.CharField(max_length=3, choices=Kind)
    title = models.CharField(max_length=200)
    state = models.CharField(max_length=6, choices=State, default=State.DRAFT)
    link = models.CharField(max_length=20, unique=True, default=new_link)
    preview_link = models.CharField(max_length=20, unique=True, default=new_link)
    run = models.PositiveSmallIntegerField(default=1)
    synthetic = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)

    language = models.CharField(max_length=20)
    countries = models.JSONField(default=list)  # empty: wherever `language` is official
    page_language = models.CharField(max_length=20, default="en")
    texts = models.JSONField(default=dict)

    capacity = models.PositiveSmallIntegerField(
        default=20, validators=_limit_to(1, 5000), db_column="seats"
    )
    idle_minutes = models.PositiveSmallIntegerField(default=60, validators=_limit_to(5, 10_080))
    completion_code = models.CharField(max_length=40, default=new_code)
    screened_code = models.CharField(max_length=40, default=new_code)
    needs_participant_id = models.BooleanField(default=False)
    # The disabled exclusion rules, so that all apply by default.
    waived = models.JSONField(default=list)

    hearing_triplets = models.PositiveSmallIntegerField(default=5, validators=_limit_to(0, 30))
    hearing_pass_mark = models.PositiveSmallIntegerField(default=3, validators=_limit_to(0, 30))
    hearing_snrs = models.JSONField(default=default_snrs)
    practice_items = models.PositiveSmallIntegerField(default=16, validators=_limit_to(0, 100))
    validation_items = models.PositiveSmallIntegerField(default=20, validators=_limit_to(0, 100))
    validation_mark = models.PositiveSmallIntegerField(default=80, validators=_limit_to(0, 99))
    replay = models.BooleanField(default=False)
    bonus_share = models.PositiveSmallIntegerField(default=10, validators=_limit_to(1, 100))
    bonus = models.DecimalField(
        max_digits=6,
        decimal_places=2,
        default=Decimal("0.10"),
        validators=_limit_to(0, 1000),
    )
    spectrum = models.JSONField(default=list)
    words = models.ForeignKey("prompts.Campaign", models.SET_NULL, null=True, related_name="+")

    show_text = models.BooleanField(default=True)
    highlight = models.BooleanField(default=True)
    screen = models.BooleanField(default=True)
    attention_checks = models.PositiveSmallIntegerField(default=3, validators=_limit_to(0, 20))
    accepted_origins = models.TextField(blank=True, max_length=2000)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.title

    @property
    def is_drt(self) -> bool:
        return self.kind == self.Kind.DRT

    @property
    def directory(self) -> str:
        return f"studies/{self.pk}"


class Condition(models.Model):
    """Processing of a rhyme test's stimuli: noise if `snr` is set, then `codec`."""

    class Codec(models.TextChoices):
        WIDEBAND = "wideband", "Wideband"
        PCMU = "pcmu", "Narrowband PCMU"
        G722 = "g722", "G.722"
        OPUS = "opus", "Opus"
        EXTERNAL = "external", "Processed elsewhere"

    study = models.ForeignKey(Study, models.CASCADE, related_name="conditions")
    name = models.CharField(max_length=80)
    snr = models.FloatField(null=True, blank=True, validators=_limit_to(-20, 40))
    codec = models.CharField(max_length=8, choices=Codec, default=Codec.WIDEBAND)
    kbps = models.PositiveSmallIntegerField(null=True, blank=True, validators=_limit_to(6, 128))

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_condition_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_clean(self) -> bool:
        """Whether no processing applies, so that the condition uses the clean stimuli."""
        return self.codec == self.Codec.WIDEBAND and self.snr is None

    @property
    def chain(self) -> str:
        codec = self.get_codec_display() + (f" at {self.kbps} kbit/s" if self.kbps else "")
        return codec if self.snr is None else f"{codec}, noise at {self.snr:g} dB SNR"
