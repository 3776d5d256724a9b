"""Public variant counts, and the regions that share a player's variant."""

from collections import Counter
from dataclasses import dataclass

from django.urls import reverse

from collector.corpus.models import Clip
from collector.corpus.published_regions import assign_regions
from collector.corpus.region_hierarchy import RegionHierarchy
from collector.corpus.variants import VariableCounts, count_by_published_region
from collector.game.count_cache import get_cached_counts
from collector.speech.text.patterns import split_choices
from prompts.models import Prompt

MAX_MATCHING_REGIONS = 3


@dataclass(frozen=True)
class VariantMatch:
    """A variant that a player said, and the published regions where it is most frequent."""

    variant: str
    regions: list[str]
    map_url: str


def get_public_counts(prompt: Prompt) -> list[VariableCounts]:
    campaign = prompt.tier.campaign
    hierarchy = RegionHierarchy(campaign)

    def assign_regions_and_count() -> Counter[int]:
        assign_regions(campaign, hierarchy)
        return Counter({campaign.pk: campaign.contributors.count()})

    # The cache limits how often a large campaign's regions are assigned.
    get_cached_counts(f"region-assignment/{campaign.pk}", assign_regions_and_count)
    return count_by_published_region(prompt, hierarchy)


def find_matches(clip: Clip) -> list[VariantMatch]:
    """Return a match for each variable of `clip` whose variant is known."""
    choices = split_choices(clip.variants)
    if not any(choices) or clip.state == Clip.State.REJECTED or clip.prompt is None:
        return []
    map_url = reverse("game:variants", args=[clip.campaign.slug, clip.prompt.pk])
    return [
        VariantMatch(variant, _rank_regions(variable, variant), map_url)
        for variant, variable in zip(choices, get_public_counts(clip.prompt), strict=False)
        if variant
    ]


def _rank_regions(variable: VariableCounts, variant: str) -> list[str]:
    """Return the names of the regions with the highest share, then count, of `variant`."""
    regions = sorted(
        (region for region in variable.regions if region.counts[variant]),
        key=lambda r: (-r.counts[variant] / r.counts.total(), -r.counts[variant]),
    )
    return list(dict.fromkeys(region.name for region in regions))[:MAX_MATCHING_REGIONS]
