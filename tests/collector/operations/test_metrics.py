from datetime import timedelta

from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from collector.corpus.models import Clip
from collector.jobs.models import Job
from collector.verification.models import Verdict
from collector.verification.submission import submit_clip


def test_metrics_require_token(client, settings, db):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 403
    settings.METRICS_TOKEN = "scraper"
    assert client.get("/metrics", headers={"Authorization": "Bearer other"}).status_code == 403
    assert client.get("/metrics", headers={"Authorization": "Bearer scraper"}).status_code == 200


def test_metrics_include_queue_age_verdicts_and_latencies(as_maintainer, make_clip):
    clip = make_clip()
    submit_clip(clip)
    Job.objects.update(due_at=timezone.now() - timedelta(hours=1))
    Clip.objects.update(scored_at=clip.recorded_at + timedelta(seconds=2))
    Verdict.objects.create(clip=clip, outcome="review", rule="exact")
    as_maintainer.get("/healthz")
    samples = {
        (sample.name.removeprefix("misheard_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(as_maintainer.get("/metrics").text)
        for sample in family.samples
    }
    assert 3600 <= samples["queue_age_seconds", "score"] < 3900
    assert (samples["verdicts", "review"], samples["verdicts", "accepted"]) == (1, 0)
    assert samples["clip_latency_seconds", "0.5", "score"] == 2
    assert samples["request_seconds_count", "2xx", "operations:health"] >= 1
