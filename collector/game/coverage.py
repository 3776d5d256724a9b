"""Contributor counts per published region, and the coverage gaps of a campaign."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from django.db.models import Count, Exists, OuterRef

from collector.corpus.models import Clip
from collector.corpus.published_regions import assign_regions, locate_regions
from collector.corpus.region_hierarchy import RegionHierarchy, RegionLocation
from collector.game.count_cache import get_cached_counts
from prompts.models import Campaign
from prompts.postcodes import is_prefix
from prompts.regions import CoverageGap


@dataclass(frozen=True)
class RegionCount:
    label: str
    location: RegionLocation
    contributor_count: int = 0

    @property
    def name(self) -> str:
        is_named_prefix = self.location.town and is_prefix(self.label)
        return f"{self.location.town} ({self.label})" if is_named_prefix else self.label


@dataclass(frozen=True)
class Coverage:
    """Coverage map data, derived from published regions except for the viewer's `own_locality`."""

    contributor_count: int
    regions: list[RegionCount]  # most contributors first
    gaps: list[CoverageGap]
    own_locality: RegionCount | None

    @property
    def mapped_count(self) -> int:
        return sum(region.contributor_count for region in self.regions)

    @property
    def unmapped_count(self) -> int:
        return self.contributor_count - self.mapped_count


def get_coverage(campaign: Campaign, viewer_locality: str = "") -> Coverage:
    hierarchy = RegionHierarchy(campaign)
    counts_by_label = get_cached_counts(
        f"regions/{campaign.pk}", lambda: _count_by_region(campaign, hierarchy)
    )
    locations = locate_regions(campaign, hierarchy)
    counts = +Counter({label: counts_by_label[label] for label in sorted(locations)})
    regions = [RegionCount(label, locations[label], count) for label, count in counts.most_common()]
    own_location = hierarchy.locate_label(viewer_locality) or RegionLocation()
    return Coverage(
        counts_by_label.total(),
        regions,
        hierarchy.region_index.find_coverage_gaps(hierarchy.distribute_counts(counts)),
        RegionCount(viewer_locality, own_location) if viewer_locality else None,
    )


def _count_by_region(campaign: Campaign, hierarchy: RegionHierarchy) -> Counter[str]:
    """Count the contributors of `campaign` by published region label, with "" for none."""
    assign_regions(campaign, hierarchy)
    # Only contributors with a clip that is not rejected are counted.
    clips = Clip.objects.filter(contributor=OuterRef("pk")).exclude(state=Clip.State.REJECTED)
    rows = campaign.contributors.filter(Exists(clips)).values_list("published_region__label")
    return Counter({label or "": count for label, count in rows.annotate(Count("pk"))})


def render_coverage_map(campaign: Campaign, coverage: Coverage, texts: Mapping[str, str]) -> str:
    """Render `coverage` as an SVG map. Regions with identical coordinates share one marker."""
    from collector.reports.maps import LegendEntry, Point, render_country_map
    from collector.reports.svg import ORANGE

    by_position: dict[tuple[float, float], list[RegionCount]] = {}
    for region in coverage.regions:
        if position := region.location.position:
            by_position.setdefault(position, []).append(region)
    points = [
        Point(
            *position,
            sum(region.contributor_count for region in regions),
            ", ".join(f"{region.name}: {region.contributor_count}" for region in regions),
        )
        for position, regions in by_position.items()
    ]
    points += [
        Point(gap.locality.latitude, gap.locality.longitude, label=gap.locality.town, hollow=True)
        for gap in coverage.gaps
    ]
    keys = [LegendEntry(texts["map_lacking"], hollow=True)] if coverage.gaps else []
    if (viewer := coverage.own_locality) and viewer.location.position:
        # A weight below that of every region draws it last, on top.
        points.append(Point(*viewer.location.position, 0.9, viewer.name, ORANGE))
        keys.append(LegendEntry(texts["map_own_place"], ORANGE))
    return render_country_map(
        campaign.country,
        points,
        title=texts["map_description"],
        size_legend=texts["map_contributors"] if by_position else "",
        keys=keys,
    )
