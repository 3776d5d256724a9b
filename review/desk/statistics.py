"""Statistics for the dashboard."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from heapq import nlargest
from operator import itemgetter
from statistics import median

from django.contrib.auth.models import User
from django.db.models import Count, Exists, F, OuterRef, Q

from collector.corpus.decisions import USABLE_STATES
from collector.corpus.models import Clip, Decision
from collector.speech.decision.prompt_kinds import SCRIPTED_KINDS
from collector.stats.intervals import Estimate, compute_wilson_interval
from prompts.models import Campaign
from review.desk import second_opinions, spot_checks
from review.desk.models import SecondOpinion

RECENT_DECISIONS = 1000
State, Source = Clip.State, Decision.Source


@dataclass(frozen=True)
class Stage:
    label: str
    count: int
    state: str = ""  # the clip list's filter
    tone: str = ""
    is_part: bool = False


@dataclass(frozen=True)
class Funnel:
    counts: Counter[tuple[str, str]]  # by state and by who decided
    changed: int  # kept by a reviewer, with a reference other than the prompt

    def count_clips(self, *states: str, by: str | None = None) -> int:
        return sum(
            count
            for (state, source), count in self.counts.items()
            if state in states and by in (None, source)
        )

    @property
    def recorded(self) -> int:
        return self.counts.total()

    @property
    def kept(self) -> int:
        return self.count_clips(*USABLE_STATES)

    @property
    def kept_by_reviewers(self) -> int:
        return self.count_clips(*USABLE_STATES, by=Source.REVIEWER)

    @property
    def stages(self) -> list[Stage]:
        accepted = self.count_clips(State.CLEAN, by=Source.PANEL)
        return [
            Stage("Recorded", self.recorded),
            Stage("Waiting for the panel", self.count_clips(State.PENDING), State.PENDING, "info"),
            Stage("Waiting for review", self.count_clips(State.REVIEW), State.REVIEW, "info"),
            Stage("Found unusable", self.count_clips(State.UNUSABLE), State.UNUSABLE, "bad"),
            Stage("Clean", self.count_clips(State.CLEAN), State.CLEAN, "good"),
            Stage("of which by the panel alone", accepted, "accepted", "good", is_part=True),
            Stage("Raw", self.count_clips(State.RAW), State.RAW, "warn"),
            Stage("Rejected", self.count_clips(State.REJECTED), State.REJECTED, "bad"),
        ]


def compute_funnel(campaign: Campaign) -> Funnel:
    clips = Clip.objects.filter(campaign=campaign)
    rows = clips.values_list("state", "decided_by").annotate(Count("recorded_at"))
    kept = clips.filter(state__in=USABLE_STATES, decided_by=Source.REVIEWER)
    scripted = kept.filter(kind__in=SCRIPTED_KINDS, pattern="")
    changed = scripted.exclude(reference=F("prompt_text")).count()
    return Funnel(Counter({(state, source): count for state, source, count in rows}), changed)


@dataclass(frozen=True)
class Throughput:
    """Median seconds per clip. The median is robust to pauses during a clip."""

    seconds: float | None
    reviewers: list[tuple[str, int, float | None]]  # name, answer count, seconds per clip


def compute_throughput(campaign: Campaign) -> Throughput:
    # Unlike a join, this has SQLite start from the newest decision and not from every clip.
    in_campaign = Exists(Clip.objects.filter(pk=OuterRef("clip"), campaign=campaign))
    timed = Decision.objects.filter(in_campaign, seconds__isnull=False, undone_by=None)
    opinions = SecondOpinion.objects.filter(campaign=campaign, given_at__isnull=False)
    answers = [
        answer
        for rows, time_field in ((timed, "created_at"), (opinions, "given_at"))
        for answer in rows.order_by(f"-{time_field}").values_list(
            time_field, "reviewer__username", "seconds"
        )[:RECENT_DECISIONS]
    ]
    durations_by_name: dict[str, list[float | None]] = defaultdict(list)
    for _, name, seconds in nlargest(RECENT_DECISIONS, answers, key=itemgetter(0)):
        durations_by_name[name or ""].append(seconds)
    all_durations = [seconds for times in durations_by_name.values() for seconds in times]
    reviewers = [
        (name, len(times), _compute_median(times)) for name, times in durations_by_name.items()
    ]
    return Throughput(_compute_median(all_durations), sorted(reviewers, key=lambda r: -r[1]))


def _compute_median(durations: list[float | None]) -> float | None:
    measured = [seconds for seconds in durations if seconds is not None]
    return median(measured) if measured else None


@dataclass(frozen=True)
class Backlog:
    undecided: int
    spot_checks: int
    second_opinions: int
    disagreements: int
    seconds_per_clip: float | None

    @property
    def total(self) -> int:
        return self.undecided + self.spot_checks + self.second_opinions + self.disagreements

    @property
    def time_to_clear(self) -> str | None:
        """The formatted review time for one reviewer, or None without `seconds_per_clip`."""
        if self.seconds_per_clip is None:
            return None
        minutes = self.total * self.seconds_per_clip / 60
        return f"{minutes / 60:,.1f} h" if minutes >= 90 else f"{math.ceil(minutes)} min"


def compute_backlog(campaign: Campaign, funnel: Funnel, throughput: Throughput) -> Backlog:
    disputed = second_opinions.filter_disagreements(campaign)
    return Backlog(
        undecided=funnel.count_clips(State.REVIEW)
        - disputed.filter(clip__state=State.REVIEW).count(),
        spot_checks=spot_checks.filter_unchecked(campaign).count(),
        second_opinions=_count_pending_opinions(campaign),
        disagreements=disputed.count(),
        seconds_per_clip=throughput.seconds,
    )


def _count_pending_opinions(campaign: Campaign) -> int:
    """Count pending second opinions, excluding a sole reviewer's own decisions."""
    team = list(User.objects.filter(is_active=True, is_staff=True)[:2])
    if len(team) == 1:
        return second_opinions.filter_pending_for(team[0], campaign).count()
    return second_opinions.filter_pending(campaign).count()


@dataclass(frozen=True)
class Agreement:
    pairs: int
    in_full: Estimate  # the same outcome and the same words
    on_outcome: Estimate


def compute_agreement(campaign: Campaign) -> Agreement | None:
    opinions = SecondOpinion.objects.filter(campaign=campaign, agrees__isnull=False)
    counts = opinions.filter(first__undone_by=None).aggregate(
        pairs=Count("pk"),
        full=Count("pk", filter=Q(agrees=True)),
        alike=Count("pk", filter=Q(outcome=F("first__outcome"))),
    )
    if pairs := counts["pairs"]:
        return Agreement(
            pairs,
            compute_wilson_interval(counts["full"], pairs),
            compute_wilson_interval(counts["alike"], pairs),
        )
    return None
