"""Queries over a release's stored vowel measurements."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Avg, Count, Q

from review.accents.areas import AreaVowel, SpeakerVowel, expand_words, get_area, group_by_area
from review.accents.models import MeasuredVowel, Measurement
from review.accents.surveys import get_clean_entries
from review.releases.models import Release

MAX_REASONS = 12


@dataclass(frozen=True)
class SurveyCounts:
    """Clip counts. `reasons` lists the most frequent causes of skipped clips."""

    total: int
    measured: int
    skipped: int
    reasons: list[tuple[str, int]]

    @property
    def processed(self) -> int:
        return self.measured + self.skipped


def count_measurements(release: Release) -> SurveyCounts:
    measurements = Measurement.objects.filter(entry__release=release)
    counts = Counter(dict(measurements.values_list("reason").annotate(Count("pk"))))
    measured = counts.pop("", 0)
    return SurveyCounts(
        get_clean_entries(release).count(),
        measured,
        counts.total(),
        counts.most_common(MAX_REASONS),
    )


def get_vowel_names(release: Release, words: Sequence[str]) -> list[str]:
    """Return the measured vowel names of `words` in `release`; unmeasured words are unchanged."""
    matches = Q(name__in=words)
    for word in words:
        matches |= Q(name__startswith=f"{word} ")
    vowels = MeasuredVowel.objects.filter(matches, entry__release=release, f1_z__isnull=False)
    return expand_words(words, vowels.order_by().values_list("name", flat=True).distinct())


def get_area_vowels(
    release: Release, words: Sequence[str]
) -> tuple[list[AreaVowel], dict[str, int]]:
    """Return the vowels of `words` by area, and each area's speaker count."""
    means = (
        MeasuredVowel.objects.filter(entry__release=release, name__in=words, f1_z__isnull=False)
        .values_list("entry__speaker", "entry__region", "name")
        .annotate(Avg("f1"), Avg("f2"), Avg("f1_z"), Avg("f2_z"))
    )
    vowels, speakers = [], defaultdict(set)
    for speaker, region, name, *values in means:
        area = get_area(region, release.about)
        vowels.append(SpeakerVowel(area, name, *values))
        speakers[area].add(speaker)
    return group_by_area(vowels), {
        area: len(area_speakers) for area, area_speakers in speakers.items()
    }
