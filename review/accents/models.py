"""Vowel measurements of release entries, retained when the release is reissued."""

from django.db import models

from review.releases.models import Entry, Progress, Release


class Survey(models.Model):
    """The state and options of one release's vowel measurement."""

    release = models.OneToOneField(Release, models.CASCADE, primary_key=True, related_name="survey")
    state = models.CharField(max_length=7, choices=Progress, default=Progress.RUNNING)
    error = models.TextField(blank=True)
    pronunciations = models.TextField(blank=True)
    phoneme_model = models.CharField(max_length=300, blank=True)
    words = models.JSONField(default=list)  # the charts' default words


class Measurement(models.Model):
    """Marks an entry as processed. A non-empty `reason` means that it was skipped."""

    entry = models.OneToOneField(
        Entry, models.CASCADE, primary_key=True, related_name="measurement"
    )
    reason = models.TextField(blank=True)


class MeasuredVowel(models.Model):
    entry = models.ForeignKey(Entry, models.CASCADE, related_name="vowels")
    name = models.CharField(max_length=100, db_index=True)
    label = models.CharField(max_length=20)
    duration = models.FloatField()
    f1 = models.FloatField()
    f2 = models.FloatField()
    # Null until all the speaker's clips are measured, and for a speaker with too few vowels.
    f1_z = models.FloatField(null=True)
    f2_z = models.FloatField(null=True)
