from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from collector.corpus.models import Clip
from collector.corpus.withdrawal import register_eraser
from review.benchmark.lifecycle import retract_clips
from review.benchmark.models import Benchmark, Prediction, Report, Run
from review.releases.retraction import entries_retracted


@register_eraser(Benchmark, Report, Run, Prediction)
def _erase_benchmarks(clips: QuerySet[Clip]) -> Iterable[str]:
    retract_clips(clips)
    return ()


@receiver(entries_retracted)
def _retract_reports(clips: QuerySet[Clip], **arguments: Any) -> None:
    retract_clips(clips)
