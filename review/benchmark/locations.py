"""Locations of published regions and postcode prefixes, for the regional analysis."""

from functools import cache

from collector.corpus.published_regions import locate_regions
from collector.corpus.region_hierarchy import RegionHierarchy
from prompts.models import Campaign
from review.benchmark.analysis.inputs import Location

LOCALITIES_NOTE = (
    "For staff only, do not publish: contributors are placed by their own postcode prefix, which "
    "may be finer than their published region. Positions: GeoNames, CC BY 4.0."
)
PUBLISHED_REGIONS_NOTE = (
    "Contributors are placed at the centre of the region that the release publishes for them. "
    "Positions: GeoNames, CC BY 4.0."
)


class RegionLocator:
    """Location lookup for a campaign. Counties are the areas if it has no dialect areas."""

    def __init__(self, campaign: Campaign) -> None:
        self.country = campaign.country
        self._campaign = campaign
        self._hierarchy = RegionHierarchy(campaign)
        self._region_index = self._hierarchy.region_index
        self.locate_prefix = cache(self._locate_prefix)
        dialects = list(campaign.dialect_areas.values_list("name", flat=True))
        self._by_county = not dialects
        counties = campaign.regions.exclude(county="").values_list("county", flat=True)
        self.areas = sorted(set(dialects or counties))

    def locate_published_regions(self) -> dict[str, Location]:
        """Return the location of each published label that has an area or a position."""
        return {
            label: Location(area, location.latitude, location.longitude)
            for label, location in locate_regions(self._campaign, self._hierarchy).items()
            if (area := location.county if self._by_county else location.dialect_area)
            or location.position
        }

    def _locate_prefix(self, prefix: str) -> Location | None:
        if not prefix:
            return None
        place = self._region_index.get_locality(prefix)
        if place is None:
            area = self._region_index.get_dialect_area(prefix)
            return Location(area) if area else None
        area = place.county if self._by_county else place.dialect_area
        return Location(area, place.latitude, place.longitude)
