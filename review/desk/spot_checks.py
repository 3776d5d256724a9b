"""Review of a random sample of accepted clips, which estimates the panel's error rate."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Q, QuerySet

from collector.corpus.models import Clip, Decision
from collector.speech.text.alignment import is_equivalent
from collector.stats.intervals import Estimate, compute_wilson_interval
from collector.verification.models import Verdict
from prompts.models import Campaign
from review.desk.models import SpotCheck

INITIAL_CHECK_COUNT, INITIAL_SAMPLE_RATE, LATER_SHARE = 150, 0.10, 0.03
MAX_ERROR_RATE = 0.01
# The interval is tested after every error, so a lower minimum gives too many false positives.
MIN_ERROR_COUNT = 3


@dataclass(frozen=True)
class SpotCheckCounts:
    checked: int
    wrong: int

    @property
    def estimate(self) -> Estimate | None:
        return compute_wilson_interval(self.wrong, self.checked) if self.checked else None

    @property
    def is_too_high(self) -> bool:
        low = self.estimate.low if self.estimate else None
        return self.wrong >= MIN_ERROR_COUNT and low is not None and low > MAX_ERROR_RATE


def get_sample_rate(campaign: Campaign) -> float:
    checked = SpotCheck.objects.filter(campaign=campaign)[:INITIAL_CHECK_COUNT].count()
    return INITIAL_SAMPLE_RATE if checked < INITIAL_CHECK_COUNT else LATER_SHARE


def filter_unchecked(campaign: Campaign) -> QuerySet[Clip]:
    """Return the sampled clips of `campaign` that have no review yet."""
    return Clip.objects.filter(
        campaign=campaign,
        state=Clip.State.CLEAN,
        decided_by=Decision.Source.PANEL,
        verdict__outcome=Verdict.Outcome.ACCEPTED,
        verdict__lot__lt=get_sample_rate(campaign),
    )


def count_spot_checks(campaign: Campaign, since: datetime | None = None) -> SpotCheckCounts:
    """Count the checks of `campaign`, limited to clips accepted at or after `since` if given."""
    checks = SpotCheck.objects.filter(campaign=campaign)
    if since:
        checks = checks.filter(verdict__created_at__gte=since)
    return count_checks(checks)


def count_checks(checks: QuerySet[SpotCheck]) -> SpotCheckCounts:
    return SpotCheckCounts(
        **checks.aggregate(checked=Count("pk"), wrong=Count("pk", filter=Q(wrong=True)))
    )


def create_if_sampled(clip: Clip) -> None:
    """Create a SpotCheck if `clip` is in the random sample. Other clips would bias the estimate."""
    if clip.decided_by == Decision.Source.PANEL and (
        filter_unchecked(clip.campaign).filter(pk=clip.pk).exists()
    ):
        defaults = {"campaign": clip.campaign, "accepted": clip.reference, "wrong": False}
        SpotCheck.objects.get_or_create(verdict_id=clip.pk, defaults=defaults)


def sync_check(clip: Clip) -> None:
    """Update the SpotCheck of `clip`, if any, from its latest decision."""
    check = SpotCheck.objects.filter(verdict_id=clip.pk).first()
    if check is None:
        return
    if clip.decided_by == Decision.Source.PANEL:  # the check was undone
        check.delete()
    elif clip.state != Clip.State.REVIEW:
        unchanged = is_equivalent(check.accepted, clip.reference, clip.campaign.speech_language)
        check.wrong = not (clip.state == Clip.State.CLEAN and unchanged)
        check.save(update_fields=["wrong"])
