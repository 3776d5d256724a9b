"""A study's audio. Every row derived from a clip cascades from its `Recording`."""

from django.db import models

from collector.studies.models.study import Condition, Study


class Recording(models.Model):
    class Use(models.TextChoices):
        WORD = "word", "a word, to be prepared"
        PREPARED = "prepared", "a word, already prepared"
        SENTENCE = "sentence", "a sentence, to be level-matched"
        DIGIT = "digit", "a digit, to build triplets from"
        TRIPLET = "triplet", "a ready-made triplet"
        BUILT_TRIPLET = "built", "a triplet built from the digits"

    study = models.ForeignKey(Study, models.CASCADE, related_name="recordings")
    use = models.CharField(max_length=8, choices=Use)
    name = models.CharField(max_length=255)
    clip = models.ForeignKey("corpus.Clip", models.CASCADE, null=True, related_name="+")
    speaker = models.CharField(max_length=100, blank=True)
    gender = models.CharField(max_length=6, blank=True)
    region = models.CharField(max_length=200, blank=True)
    # `region` is from 0.1.0, and `upgrade.py` has yet to check it against the published region.
    has_legacy_region = models.BooleanField(default=False)
    digits = models.CharField(max_length=3, blank=True)
    snr = models.FloatField(null=True)
    # The accent question plays this recording; the study's `accepted_origins` describe it.
    is_origin_reference = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]


TRIPLET_USES = (Recording.Use.TRIPLET, Recording.Use.BUILT_TRIPLET)


class UploadBundle(models.Model):
    """A stored zip of uploaded files, deleted once their stimuli are built."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="bundles")
    key = models.CharField(max_length=100)

    class Meta:
        db_table = "listening_parcel"


class Stimulus(models.Model):
    """A recording rendered for playback. With a null `condition` it is clean and wideband."""

    class State(models.TextChoices):
        PENDING = "pending"
        READY = "ready"
        FAILED = "failed"

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="stimuli")
    condition = models.ForeignKey(Condition, models.CASCADE, null=True, related_name="stimuli")
    bundle = models.ForeignKey(
        UploadBundle, models.SET_NULL, null=True, related_name="stimuli", db_column="parcel_id"
    )
    key = models.CharField(max_length=100)
    state = models.CharField(max_length=7, choices=State, default=State.PENDING)
    duration = models.FloatField(default=0)
    problem = models.CharField(max_length=300, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["recording", "condition"], name="one_stimulus")
        ]


class Pair(models.Model):
    """A minimal pair of words for contributors to record. `present` has the distinctive feature."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="pairs")
    present = models.CharField(max_length=100)
    absent = models.CharField(max_length=100)
    feature = models.CharField(max_length=100, blank=True)
    present_phoneme = models.CharField(max_length=100, blank=True)
    absent_phoneme = models.CharField(max_length=100, blank=True)
    location = models.CharField(max_length=100, blank=True)

    class Meta:
        ordering = ["id"]


class Item(models.Model):
    """A rhyme test item: a recording and its alternative word. Two items can share a recording."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="items")
    recording = models.ForeignKey(Recording, models.CASCADE, related_name="items")
    blocks = models.JSONField(default=list)
    target = models.CharField(max_length=100)
    alternative = models.CharField(max_length=100)
    latin_target = models.CharField(max_length=100, blank=True)
    latin_alternative = models.CharField(max_length=100, blank=True)
    feature = models.CharField(max_length=100, blank=True)
    state = models.CharField(max_length=100, blank=True)
    phoneme = models.CharField(max_length=100, blank=True)
    alternative_phoneme = models.CharField(max_length=100, blank=True)
    location = models.CharField(max_length=100, blank=True)

    class Meta:
        ordering = ["id"]


class Comparison(models.Model):
    """A row of an XAB study's table: a reference and two candidates."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="comparisons")
    x = models.ForeignKey(Recording, models.CASCADE, related_name="+")
    a = models.ForeignKey(Recording, models.CASCADE, related_name="+")
    b = models.ForeignKey(Recording, models.CASCADE, related_name="+")
    text = models.CharField(max_length=1000, blank=True)
    system_a = models.CharField(max_length=200)
    system_b = models.CharField(max_length=200)

    class Meta:
        ordering = ["id"]
