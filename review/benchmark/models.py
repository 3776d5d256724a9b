"""Database models for the site's benchmarks and the shared prediction cache."""

import json
from functools import cached_property
from typing import Any

from django.db import models
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils import timezone

from collector.corpus.models import Clip
from collector.speech.model_names import deduplicate_names
from collector.tables.datasets.splits import ALL_SPLITS
from review.benchmark.names import get_report_name
from review.benchmark.report.formatting import format_split
from review.releases.models import Entry, Release


def filter_entries(release: Release, split: str) -> models.QuerySet[Entry]:
    return release.entries.all() if split == ALL_SPLITS else release.entries.filter(split=split)


class BenchmarkQuerySet(models.QuerySet["Benchmark"]):
    def with_summary(self) -> BenchmarkQuerySet:
        """Annotate the fields that list pages show, without loading reports or `about`.

        `dataset_name` is the release's frozen name, or the campaign's if the release is withdrawn.
        """
        dataset_name = Coalesce(
            KeyTextTransform("name", "release__about"),
            "release__campaign__name",
            output_field=models.TextField(),
        )
        return (
            self.select_related("release__campaign")
            .defer("release__about", "release__changes")
            .prefetch_related("runs")
            .annotate(dataset_name=dataset_name, scored_clip_count=models.F("report__clip_count"))
        )


class Benchmark(models.Model):
    class State(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    # After a withdrawal this moves on to the reissue.
    release = models.ForeignKey(Release, models.CASCADE, related_name="benchmarks")
    split = models.CharField(max_length=10, default="test")
    against = models.CharField(max_length=10, default="reference")  # a key of TEXT_COLUMNS
    state = models.CharField(max_length=7, choices=State, default=State.RUNNING)
    error = models.TextField(blank=True)
    is_public = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    objects = BenchmarkQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]

    def get_absolute_url(self) -> str:
        return reverse("benchmark:detail", args=[self.pk])

    @property
    def best_run(self) -> Run | None:
        scored = [run for run in self.runs.all() if run.wer is not None]
        return min(scored, key=lambda run: run.wer or 0, default=None)

    @property
    def best_model_name(self) -> str:
        return self.get_report_names()[best_run.pk] if (best_run := self.best_run) else ""

    @property
    def split_label(self) -> str:
        return format_split(self.split) + ", against standard text" * (self.against == "standard")

    def get_entries(self) -> models.QuerySet[Entry]:
        """Return the entries of `split` that have the target text selected by `against`."""
        entries = filter_entries(self.release, self.split)
        return entries.exclude(standard_text="") if self.against == "standard" else entries

    def get_report_names(self) -> dict[int, str]:
        """Map each run's pk to a unique name that contains no server path."""
        runs = self.runs.all()
        names = (
            run.name if run.is_supplied or run.is_remote else get_report_name(run.name)
            for run in runs
        )
        return {run.pk: name for run, name in zip(runs, deduplicate_names(names), strict=True)}


class Report(models.Model):
    """A completed benchmark's results. They quote clips, so a withdrawal deletes the row."""

    benchmark = models.OneToOneField(
        Benchmark, models.CASCADE, primary_key=True, related_name="report"
    )
    # As text, since PostgreSQL's JSON would lose the order of the models.
    results_json = models.TextField()
    figures = models.JSONField()  # SVG by name
    clip_count = models.PositiveIntegerField(default=0)  # the clips that the headline WER covers

    @cached_property
    def results(self) -> dict[str, Any]:
        return dict(json.loads(self.results_json))


class Run(models.Model):
    """The evaluation state and progress of one model in one benchmark."""

    class State(models.TextChoices):
        WAITING = "waiting"
        DONE = "done"
        REFUSED = "refused"  # the model cannot be run, and is excluded from the report

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="runs")
    name = models.CharField(max_length=300)
    state = models.CharField(max_length=7, choices=State, default=State.WAITING)
    error = models.TextField(blank=True)
    # Matches Prediction.source: a decoder's key, or a random key for an uploaded file.
    source = models.CharField(max_length=64, blank=True)
    is_supplied = models.BooleanField(default=False)
    is_remote = models.BooleanField(default=False)  # `name` is a key of `get_endpoints()`
    revision = models.CharField(max_length=100, blank=True)
    settings = models.JSONField(default=dict)
    last_entry = models.BigIntegerField(default=0)  # pk of the last processed entry
    clips_done = models.PositiveIntegerField(default=0)
    wer = models.FloatField(null=True)  # for lists, which must not load each report

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["benchmark", "name"], name="one_run_per_model")
        ]

    @property
    def wer_percent(self) -> str:
        return "" if self.wer is None else f"{self.wer:.1%}"


class Prediction(models.Model):
    """A model's transcript of one recording. It is deleted with its `clip`, if it has one."""

    source = models.CharField(max_length=64)
    audio_sha256 = models.CharField(max_length=64, blank=True)
    clip = models.ForeignKey(Clip, models.CASCADE, null=True, related_name="predictions")
    # False for a dataset on disk, where the audio under a clip's id may have been altered.
    from_master = models.BooleanField(default=False)
    text = models.TextField(blank=True)
    seconds = models.FloatField(null=True)

    class Meta:
        indexes = [models.Index(fields=["audio_sha256", "source"], name="prediction_by_audio")]
        constraints = [
            models.UniqueConstraint(
                fields=["source", "clip"],
                condition=models.Q(from_master=True),
                name="one_prediction_per_clip",
            )
        ]
