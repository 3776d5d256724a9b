from django.db import models
from django.db.models import Q

from collector.studies.models.material import Comparison, Item, Stimulus
from collector.studies.models.study import Condition, Study


class Listener(models.Model):
    class Stage(models.TextChoices):
        QUESTIONNAIRE = "questionnaire"
        TRIALS = "trials"
        FINISHED = "finished"
        STOPPED = "stopped"

    class Platform(models.TextChoices):
        PROLIFIC = "prolific", "Prolific"
        MTURK = "mturk", "MTurk"

    study = models.ForeignKey(Study, models.CASCADE, related_name="listeners")
    token_hash = models.CharField(max_length=64, unique=True)
    # Tokens that were replaced when the participant continued in another browser.
    replaced_token_hashes = models.TextField(blank=True, default="")
    preview = models.BooleanField(default=False)
    run = models.PositiveSmallIntegerField(default=1)
    stage = models.CharField(max_length=13, choices=Stage, default=Stage.QUESTIONNAIRE)
    consent_text = models.TextField()

    platform = models.CharField(max_length=8, choices=Platform, blank=True)
    participant = models.CharField(max_length=64, blank=True)
    submission = models.CharField(max_length=64, blank=True)
    code = models.CharField(max_length=40, blank=True)

    questionnaire = models.JSONField(default=dict)
    condition = models.ForeignKey(Condition, models.RESTRICT, null=True, related_name="listeners")
    block = models.PositiveSmallIntegerField(null=True)
    origin_override = models.BooleanField(null=True)
    # Outcomes of screening trials that were erased with their audio, by role: `answered` and
    # `right` counts, and the accent question's `verdict`.
    erased_checks = models.JSONField(default=dict)
    reasons = models.JSONField(default=list)
    excluded = models.BooleanField(default=False)

    started = models.DateTimeField()
    last_seen = models.DateTimeField()
    # When the current trial became available. An answer needs its audio's duration after this.
    trial_started = models.DateTimeField(db_column="turn_began")
    finished = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["study", "platform", "participant"],
                condition=~Q(participant="") & Q(preview=False),
                name="one_go_per_participant",
            )
        ]

    @property
    def minutes(self) -> float | None:
        return (self.finished - self.started).total_seconds() / 60 if self.finished else None


class Trial(models.Model):
    """One step of a listener's session, with its answer.

    A choice is stored as its side, "0" or "1". `expected` is the correct response, if any.
    """

    class Role(models.TextChoices):
        VOLUME = "volume"
        HEARING = "hearing"
        PRACTICE = "practice"
        VALIDATION = "validation"
        ATTENTION = "attention"
        TEST = "test"
        ORIGIN = "origin"

    listener = models.ForeignKey(Listener, models.CASCADE, related_name="trials")
    position = models.PositiveSmallIntegerField()
    role = models.CharField(max_length=10, choices=Role)
    item = models.ForeignKey(Item, models.CASCADE, null=True, related_name="trials")
    comparison = models.ForeignKey(Comparison, models.CASCADE, null=True, related_name="trials")
    stimulus = models.ForeignKey(Stimulus, models.CASCADE, related_name="+")
    left = models.ForeignKey(Stimulus, models.CASCADE, null=True, related_name="+")
    right = models.ForeignKey(Stimulus, models.CASCADE, null=True, related_name="+")
    # The target word, or the table's `a`, is on the right.
    flipped = models.BooleanField(default=False)
    expected = models.CharField(max_length=3, blank=True)

    # One bit for each sound that the listener's browser has fetched.
    fetched = models.PositiveSmallIntegerField(default=0)
    response = models.CharField(max_length=200, blank=True)
    correct = models.BooleanField(null=True)
    highlights = models.JSONField(default=list)
    plays = models.PositiveSmallIntegerField(default=0)
    seconds = models.FloatField(null=True)
    answered = models.DateTimeField(null=True)

    class Meta:
        ordering = ["listener_id", "position"]
        constraints = [models.UniqueConstraint(fields=["listener", "position"], name="one_trial")]

    @property
    def sounds(self) -> list[Stimulus]:
        return [sound for sound in (self.stimulus, self.left, self.right) if sound]


class MachineAnswer(models.Model):
    """A recogniser's choice between an item's two words. `correct` is None for a tie."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="machine_answers")
    condition = models.ForeignKey(Condition, models.CASCADE, related_name="machine_answers")
    recogniser = models.CharField(max_length=200)
    correct = models.BooleanField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["item", "condition", "recogniser"], name="one_machine_answer"
            )
        ]
