"""Prometheus metrics: per-process request latency, and all others from the database."""

import time
from collections.abc import Callable, Iterator
from datetime import timedelta

import numpy as np
from django.db.models import Count
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone
from prometheus_client import CollectorRegistry, Histogram
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.registry import Collector

from collector.corpus.models import Clip
from collector.jobs.models import Worker
from collector.jobs.queue import JobSet, get_oldest_due_times
from collector.verification.models import Verdict

LATENCY_WINDOW = timedelta(minutes=15)
QUANTILES = (0.5, 0.95)

Respond = Callable[[HttpRequest], HttpResponseBase]


class _SiteCollector(Collector):
    def collect(self) -> Iterator[Gauge]:
        now = timezone.now()
        yield Gauge("misheard_workers", "Worker processes alive", Worker.objects.alive().count())

        jobs = Gauge("misheard_jobs", "Unfinished jobs", labels=["kind", "state"])
        for *labels, count in JobSet().count_by("kind", "state"):
            jobs.add_metric(labels, count)
        yield jobs

        age = Gauge("misheard_queue_age_seconds", "Wait of the oldest due job", labels=["kind"])
        oldest = get_oldest_due_times()
        for kind, since in ({"score": now, "verify": now} | oldest).items():
            age.add_metric([kind], (now - since).total_seconds())
        yield age

        verdicts = Gauge("misheard_verdicts", "Clips by the panel's verdict", labels=["verdict"])
        counts = dict(Verdict.objects.values_list("outcome").annotate(Count("lot")))
        for outcome in Verdict.Outcome.values:
            verdicts.add_metric([outcome], counts.get(outcome, 0))
        yield verdicts

        latency = Gauge(
            "misheard_clip_latency_seconds",
            "From upload to score and to verdict, for those of the last quarter of an hour",
            labels=["stage", "quantile"],
        )
        for stage, field in {"score": "scored_at", "verdict": "verdict__created_at"}.items():
            times = Clip.objects.filter(**{f"{field}__gte": now - LATENCY_WINDOW})
            latencies = [
                (b - a).total_seconds() for a, b in times.values_list("recorded_at", field)
            ]
            for quantile in QUANTILES if latencies else ():
                latency.add_metric([stage, str(quantile)], float(np.quantile(latencies, quantile)))
        yield latency


registry = CollectorRegistry()
registry.register(_SiteCollector())
_request_histogram = Histogram(
    "misheard_request_seconds", "Time to answer a request", ["view", "status"], registry=registry
)


def time_requests(get_response: Respond) -> Respond:
    def time_request(request: HttpRequest) -> HttpResponseBase:
        started = time.perf_counter()
        response = get_response(request)
        view = request.resolver_match.view_name if request.resolver_match else "other"
        _request_histogram.labels(view, f"{response.status_code // 100}xx").observe(
            time.perf_counter() - started
        )
        return response

    return time_request
