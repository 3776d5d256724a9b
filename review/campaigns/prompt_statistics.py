"""Difficulty and misreading statistics per prompt."""

from collections import Counter
from dataclasses import dataclass
from functools import cache

from django.db.models import Avg, Count, F, Q

from collector.corpus.models import Clip
from collector.speech.decision.prompt_kinds import KINDS, SCRIPTED_KINDS, PromptKind
from collector.speech.text.alignment import AlignmentStep, align_words
from collector.speech.text.normalisation import normalise_text
from collector.speech.text.patterns import Pattern, split_choices
from collector.stats.intervals import Estimate, compute_wilson_interval
from prompts.models import Campaign, Prompt, PromptReport

# A prompt is often misread once the interval of its rate lies wholly above this.
MISREAD_RATE_THRESHOLD = 0.25

_DECIDED = (Clip.State.CLEAN, Clip.State.RAW)
_NO_READING = (Clip.State.UNUSABLE, Clip.State.REJECTED)


@dataclass(frozen=True, slots=True)
class PromptStatistics:
    """Statistics of one prompt. `difficulty` is the mean points: errors per 100 words."""

    id: int
    text: str
    level: int
    spec: PromptKind
    image_name: str | None
    image_alt: str
    retired: bool
    recordings: int
    difficulty: float | None
    decided: int
    misread: int
    reports: int  # by players
    flags: int  # by reviewers
    awaiting_review: int

    @property
    def misread_rate(self) -> Estimate | None:
        return compute_wilson_interval(self.misread, self.decided) if self.decided else None

    @property
    def reading_count(self) -> int:
        return self.decided + self.awaiting_review

    @property
    def misread_range(self) -> str:
        """The formatted bounds of the misread rate, assuming no or all pending clips are misread.

        Correct readings are accepted first, so the rate among decided clips is biased downwards.
        """
        low, high = self.misread, self.misread + self.awaiting_review
        return f"{100 * low / self.reading_count:.0f}–{high / self.reading_count:.0%}"

    @property
    def misread_lower_bound(self) -> float:
        """The lower confidence bound of the misread rate, or -1 without data. Used for sorting."""
        rate = self.misread_rate if self.spec.is_scripted else None
        return (rate.low or 0) if rate else -1

    @property
    def often_misread(self) -> bool:
        return self.misread_lower_bound > MISREAD_RATE_THRESHOLD

    @property
    def needs_attention(self) -> bool:
        return not self.retired and bool(self.reports or self.flags or self.often_misread)


def compute_prompt_statistics(
    campaign: Campaign, *, only: Prompt | None = None
) -> list[PromptStatistics]:
    """Return statistics for every prompt, or for `only`. Clips of an earlier text are excluded."""
    prompts = Prompt.objects.filter(tier__campaign=campaign)
    clips = campaign.clips.all()
    if only:
        prompts, clips = prompts.filter(pk=only.pk), only.clips.all()
    totals = {
        row[:2]: row[2:]
        for row in clips.values_list("prompt", "prompt_text").annotate(
            recordings=Count("*"),
            difficulty=Avg("points", filter=~Q(state__in=_NO_READING)),
            decided=Count("prompt", filter=Q(state__in=_DECIDED)),
            raw=Count("prompt", filter=Q(state=Clip.State.RAW)),
            awaiting_review=Count("prompt", filter=Q(state=Clip.State.REVIEW)),
        )
    }

    normalise = cache(normalise_text)
    clean = clips.filter(state=Clip.State.CLEAN, kind__in=SCRIPTED_KINDS)
    changed = clean.exclude(reference=F("prompt_text"))
    corrected = Counter(
        (prompt, prompt_text)
        for prompt, prompt_text, pattern, variants, reference in changed.values_list(
            "prompt", "prompt_text", "pattern", "variants", "reference"
        )
        if normalise(reference)
        != normalise(Pattern.parse(pattern or prompt_text).expand(split_choices(variants)))
    )

    reported = PromptReport.objects.filter(prompt__in=prompts).values_list("prompt", "source")
    reports = {(prompt, source): n for prompt, source, n in reported.annotate(n=Count("pk"))}

    statistics = []
    rows = prompts.order_by("tier__level", "pk").values_list(
        "pk", "text", "tier__level", "retired", "kind", "pattern", "image__name", "image_alt"
    )
    for pk, text, level, retired, kind, pattern, image_name, image_alt in rows:
        recordings, difficulty, decided, raw, awaiting_review = totals.get(
            (pk, text), (0, None, 0, 0, 0)
        )
        statistics.append(
            PromptStatistics(
                id=pk,
                text=text,
                level=level,
                spec=KINDS[kind](text, pattern),
                image_name=image_name,
                image_alt=image_alt,
                retired=retired,
                recordings=recordings,
                difficulty=difficulty,
                decided=decided,
                misread=raw + corrected[pk, text],
                awaiting_review=awaiting_review,
                reports=reports.get((pk, PromptReport.Source.PLAYER), 0),
                flags=reports.get((pk, PromptReport.Source.REVIEWER), 0),
            )
        )
    return statistics


def list_misreadings(prompt: Prompt, *, limit: int = 12) -> list[tuple[list[AlignmentStep], int]]:
    """Return the `limit` most frequent differing references, aligned with `prompt`, with counts."""
    clips = prompt.clips.filter(
        state__in=_DECIDED, prompt_text=prompt.text, kind__in=SCRIPTED_KINDS
    )
    counts = Counter(clips.exclude(reference=prompt.text).values_list("reference", flat=True))
    expected, language = normalise_text(prompt.text), prompt.tier.campaign.speech_language
    others = [(text, n) for text, n in counts.most_common() if normalise_text(text) != expected]
    return [(align_words(prompt.text, text, language), n) for text, n in others[:limit]]
