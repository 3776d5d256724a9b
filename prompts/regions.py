"""Lookup from a postcode prefix to its location, enclosing areas and population."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from django.db import transaction

from collector.tables.reading import normalise_key
from prompts.models import Campaign, DialectArea, Region
from prompts.postcodes import get_enclosing_prefixes


@dataclass(frozen=True)
class Locality:
    """A resolved location. `code` is the region's prefix, which may be shorter than the query."""

    code: str
    town: str
    county: str
    dialect_area: str
    latitude: float
    longitude: float
    population: int | None


@dataclass(frozen=True)
class CoverageGap:
    """An under-represented town. `expected_count` is proportional to its population."""

    locality: Locality
    contributor_count: int
    expected_count: float


class RegionIndex:
    """In-memory index of a campaign's regions and dialect areas."""

    def __init__(self, campaign: Campaign) -> None:
        self.country = campaign.country
        self._regions = {region.prefix: region for region in campaign.regions.all()}
        self._areas = {
            prefix: area.name for area in campaign.dialect_areas.all() for prefix in area.prefixes
        }

    def get_locality(self, prefix: str) -> Locality | None:
        """Return the smallest region that contains `prefix`, or else its merged subregions."""
        region = self._find_enclosing_region(prefix, self._regions)
        if region is None and prefix in self._subregions:
            region = merge_regions(prefix, self._subregions[prefix])
        return self._build_locality(region, prefix) if region else None

    def get_dialect_area(self, prefix: str) -> str:
        codes = get_enclosing_prefixes(self.country, prefix)
        return next((self._areas[code] for code in codes if code in self._areas), "")

    def get_enclosing_labels(self, prefix: str) -> list[str]:
        """Return `prefix`, its shorter prefixes, its county and its dialect area, in that order."""
        if not prefix:
            return []
        # One digit spans several counties, whereas one letter is a British postcode area.
        codes = [
            code
            for code in get_enclosing_prefixes(self.country, prefix)
            if code == prefix or len(code) > 1 or code in self._regions
        ]
        # Using the shortest prefix gives all its parts the same county, so that the areas nest.
        locality = self.get_locality(codes[-1]) or self.get_locality(prefix)
        names = [locality.county if locality else "", self.get_dialect_area(codes[-1])]
        return list(dict.fromkeys(filter(None, codes + names)))

    def find_coverage_gaps(self, counts: Mapping[str, int], *, limit: int = 8) -> list[CoverageGap]:
        """Return the `limit` most under-represented towns, for contributor `counts` by prefix."""
        sizes = self._compute_populations()
        regions = {code: self._regions[code] for code in sizes}

        # All prefixes of a town are counted together.
        towns: dict[tuple[str, str], Region] = {}
        populations: Counter[tuple[str, str]] = Counter()
        contributors: Counter[tuple[str, str]] = Counter()
        for code in sorted(sizes, key=lambda code: (-sizes[code], code)):
            towns.setdefault(_get_town_key(regions[code]), regions[code])
            populations[_get_town_key(regions[code])] += sizes[code]
        for prefix, count in counts.items():
            if region := self._find_enclosing_region(prefix, regions):
                contributors[_get_town_key(region)] += count

        rate = contributors.total() / max(1, populations.total())
        gaps = [
            town
            for town, size in populations.items()
            if size and (not contributors[town] or contributors[town] < rate * size)
        ]
        # Adding 0.5 orders the towns without contributors by population.
        gaps.sort(key=lambda town: (contributors[town] + 0.5) / populations[town])
        return [
            CoverageGap(
                self._build_locality(towns[town], towns[town].prefix),
                contributors[town],
                rate * populations[town],
            )
            for town in gaps[:limit]
        ]

    def _compute_populations(self) -> dict[str, int]:
        """Map each prefix to its population, excluding that of its subregions."""
        regions = self._regions.values()
        stated = {
            region.prefix: region.population for region in regions if region.population is not None
        }
        if not stated:
            # A postal file gives no populations, but postcodes are roughly proportional to them.
            return {region.prefix: region.postcodes for region in regions}
        sizes = dict(stated)
        for code, population in stated.items():
            if ancestors := [
                outer for outer in get_enclosing_prefixes(self.country, code)[1:] if outer in stated
            ]:
                sizes[ancestors[0]] = max(0, sizes[ancestors[0]] - population)
        return sizes

    def _find_enclosing_region(self, prefix: str, regions: Mapping[str, Region]) -> Region | None:
        codes = get_enclosing_prefixes(self.country, prefix)
        return next((regions[code] for code in codes if code in regions), None)

    def _build_locality(self, region: Region, prefix: str) -> Locality:
        return Locality(
            region.prefix,
            region.town,
            region.county,
            self.get_dialect_area(prefix),
            region.latitude,
            region.longitude,
            region.population,
        )

    @cached_property
    def _subregions(self) -> dict[str, list[Region]]:
        parts: dict[str, list[Region]] = {}
        for region in self._regions.values():
            for code in get_enclosing_prefixes(self.country, region.prefix)[1:]:
                parts.setdefault(code, []).append(region)
        return parts


@transaction.atomic
def set_dialect_areas(campaign: Campaign, names: Mapping[str, str]) -> None:
    """Replace the dialect areas of `campaign`. `names` maps each prefix to an area name."""
    areas: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}  # "north" and "North" are one area, named as it first was
    for prefix, name in names.items():
        areas.setdefault(spellings.setdefault(normalise_key(name), name), []).append(prefix)
    campaign.dialect_areas.all().delete()
    DialectArea.objects.bulk_create(
        DialectArea(campaign=campaign, name=name, prefixes=sorted(codes))
        for name, codes in areas.items()
    )


def merge_regions(prefix: str, parts: Sequence[Region]) -> Region:
    """Return an unsaved region at the median of `parts`, named after the largest town."""
    towns: Counter[tuple[str, str]] = Counter()
    for part in parts:
        towns[part.town, part.county] += part.population or part.postcodes
    town, county = towns.most_common(1)[0][0]
    populations = [part.population for part in parts if part.population is not None]
    return Region(
        prefix=prefix,
        town=town,
        county=county,
        latitude=median(part.latitude for part in parts),
        longitude=median(part.longitude for part in parts),
        population=sum(populations) if populations else None,
        postcodes=sum(part.postcodes for part in parts),
    )


def _get_town_key(region: Region) -> tuple[str, str]:
    return region.town or region.prefix, region.county
