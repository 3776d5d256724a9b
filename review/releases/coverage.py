"""Selection of a release's clips.

Easy clips are accepted first, so omitting undecided clips would bias error rates downwards. A
release therefore covers every clip recorded up to a cut-off.
"""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from django.db.models import Count, Exists, Max, Min, OuterRef, Q, QuerySet
from django.utils import timezone

from collector.corpus.decisions import USABLE_STATES
from collector.corpus.models import Clip, Consent
from collector.errors import InputError
from collector.reports.quantities import format_count
from collector.speech.decision.prompt_kinds import STIMULUS_KINDS
from prompts.models import Campaign

UNDECIDED_STATES = (Clip.State.PENDING, Clip.State.REVIEW)


class UndecidedClipsError(InputError):
    code = "undecided"

    def __init__(self, count: int, complete_cutoff: datetime | None) -> None:
        super().__init__(
            f"{format_count(count, 'clip')} recorded up to the cut-off "
            f"{'is' if count == 1 else 'are'} undecided. Omitting hard clips understates errors."
        )
        self.complete_cutoff = complete_cutoff


@dataclass(frozen=True)
class Coverage:
    """Counts, by state, of the clips recorded up to a cut-off."""

    clean: int
    raw: int
    rejected: int
    unusable: int
    undecided: int
    other_licence: int
    complete_cutoff: datetime | None  # the latest cut-off with no undecided clip, if earlier


def get_covered_clips(campaign: Campaign, cutoff: datetime) -> QuerySet[Clip]:
    return Clip.objects.filter(
        ~_build_other_licence_filter(campaign), campaign=campaign, recorded_at__lte=cutoff
    ).exclude(kind__in=STIMULUS_KINDS)


def _build_other_licence_filter(campaign: Campaign) -> Q:
    """Return a `Q` for clips consented only to licences other than `campaign`'s, never imports."""
    if not campaign.consent_texts.exclude(licence=campaign.licence).exists():
        return Q(pk__in=[])
    consents = Consent.objects.filter(contributor=OuterRef("contributor"))
    return Q(Exists(consents), ~Exists(consents.filter(text__licence=campaign.licence)))


def compute_coverage(campaign: Campaign, cutoff: datetime) -> Coverage:
    clips = get_covered_clips(campaign, cutoff)
    state_counts = dict(clips.values_list("state").annotate(clips=Count("*")))
    first_undecided_at = clips.filter(state__in=UNDECIDED_STATES).aggregate(at=Min("recorded_at"))[
        "at"
    ]
    complete_clips = (
        clips.filter(state__in=USABLE_STATES, recorded_at__lt=first_undecided_at)
        if first_undecided_at
        else clips.none()
    )
    recorded_clips = Clip.objects.filter(campaign=campaign, recorded_at__lte=cutoff)
    return Coverage(
        clean=state_counts.get(Clip.State.CLEAN, 0),
        raw=state_counts.get(Clip.State.RAW, 0),
        rejected=state_counts.get(Clip.State.REJECTED, 0),
        unusable=state_counts.get(Clip.State.UNUSABLE, 0),
        undecided=sum(state_counts.get(state, 0) for state in UNDECIDED_STATES),
        other_licence=recorded_clips.filter(_build_other_licence_filter(campaign)).count(),
        complete_cutoff=complete_clips.aggregate(at=Max("recorded_at"))["at"],
    )


def validate_coverage(coverage: Coverage, *, allow_undecided: bool) -> None:
    if coverage.undecided and not allow_undecided:
        raise UndecidedClipsError(coverage.undecided, coverage.complete_cutoff)
    if not coverage.clean + coverage.raw:
        raise InputError("No clean or raw clip was recorded up to the cut-off.", "no_clips")


def parse_cutoff(text: str) -> datetime | None:
    """Parse an ISO time, or a date as its last instant. Return None if `text` is blank."""
    text = text.strip().upper()
    if not text:
        return None
    try:
        if len(text) <= len("2000-01-01"):
            cutoff = datetime.combine(date.fromisoformat(text), time.max)
        else:
            cutoff = datetime.fromisoformat(text)
        cutoff = cutoff if timezone.is_aware(cutoff) else timezone.make_aware(cutoff)
        # Converting raises OverflowError outside years 1 to 9999.
        return timezone.localtime(cutoff.astimezone(UTC))
    except ValueError, OverflowError:
        raise InputError(
            f"Cut-off {text!r} is not an ISO date or time, such as 2027-03-31T18:00.", "bad_cutoff"
        ) from None
