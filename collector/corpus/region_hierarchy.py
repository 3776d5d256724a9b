"""The labels that can be published for a locality, and their coordinates.

Of the published-region modules, only this one treats a locality as a prefix or place. It reads the
campaign's region table and dialect areas, never a contributor.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from prompts.models import Campaign, Region
from prompts.postcodes import get_enclosing_prefixes
from prompts.regions import RegionIndex, merge_regions


@dataclass(frozen=True)
class RegionLocation:
    """A label's location. A county has an empty `town`; a dialect area also an empty `county`."""

    latitude: float | None = None
    longitude: float | None = None
    town: str = ""
    county: str = ""
    dialect_area: str = ""

    @property
    def position(self) -> tuple[float, float] | None:
        if self.latitude is None or self.longitude is None:
            return None
        return self.latitude, self.longitude


class RegionHierarchy:
    def __init__(self, campaign: Campaign) -> None:
        self.region_index = RegionIndex(campaign)
        self._campaign = campaign

    def get_chain(self, locality: str) -> list[str]:
        """Return the labels that contain `locality`, finest first.

        A shorter prefix or a county that lies mostly in another dialect area is omitted, so that
        a refinement never moves a contributor to the wrong area.
        """
        if not locality:
            return []
        area, place = (
            self.region_index.get_dialect_area(locality),
            self.region_index.get_locality(locality),
        )
        areas = {
            code: self.region_index.get_dialect_area(code) for code in self._get_codes(locality)
        }
        if place and place.county:
            areas[place.county] = self._county_areas.get(place.county, "")
        labels = [
            label
            for label in self.region_index.get_enclosing_labels(locality)
            if areas.get(label) == area
        ]
        return list(dict.fromkeys(filter(None, [*labels, area])))

    def is_within(self, label: str, locality: str) -> bool:
        """Return whether `label` is `locality` itself or a part of it."""
        return locality in self._get_codes(label)

    def locate_label(self, label: str) -> RegionLocation | None:
        """Return the location of `label`, or None if it is no known region or dialect area."""
        if rows := self._named_rows.get(label):
            centre, is_area = merge_regions(label, rows), label in self._area_names
            return RegionLocation(
                centre.latitude,
                centre.longitude,
                county="" if is_area else label,
                dialect_area=label if is_area else self._county_areas[label],
            )
        if label in self._area_names:
            return RegionLocation(dialect_area=label)
        if place := self.region_index.get_locality(label):
            return RegionLocation(
                place.latitude, place.longitude, place.town, place.county, place.dialect_area
            )
        area = self.region_index.get_dialect_area(label)
        return RegionLocation(dialect_area=area) if area else None

    def distribute_counts(self, label_counts: Mapping[str, int]) -> Counter[str]:
        """Convert `label_counts` to counts per prefix, in proportion to population."""
        prefix_counts: Counter[str] = Counter()
        for label, count in label_counts.items():
            rows = self._named_rows.get(label) or self._code_rows.get(label, [])
            weights = {row.prefix: row.population for row in rows if row.population}
            if not weights and all(row.population is None for row in self._rows):
                weights = {row.prefix: row.postcodes for row in rows if row.postcodes}
            if not weights:
                prefix_counts[label] += count
                continue
            # Rounding the cumulative share keeps the sum equal to `count`.
            total_weight, assigned_count = sum(weights.values()), 0
            for prefix, weight in zip(weights, accumulate(weights.values()), strict=True):
                share = round(count * weight / total_weight) - assigned_count
                prefix_counts[prefix] += share
                assigned_count += share
        return prefix_counts

    def _get_codes(self, prefix: str) -> list[str]:
        return get_enclosing_prefixes(self.region_index.country, prefix)

    @cached_property
    def _rows(self) -> list[Region]:
        return list(self._campaign.regions.order_by("prefix"))

    @cached_property
    def _area_names(self) -> set[str]:
        return set(self._campaign.dialect_areas.values_list("name", flat=True))

    @cached_property
    def _row_areas(self) -> dict[str, str]:
        return {row.prefix: self.region_index.get_dialect_area(row.prefix) for row in self._rows}

    @cached_property
    def _county_areas(self) -> dict[str, str]:
        """A mapping from each county to the most frequent dialect area of its regions."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for row in self._rows:
            counts[row.county][self._row_areas[row.prefix]] += 1
        return {county: areas.most_common(1)[0][0] for county, areas in counts.items()}

    @cached_property
    def _named_rows(self) -> dict[str, list[Region]]:
        """A mapping from each county or dialect area name to its `Region` rows."""
        rows = defaultdict(list)
        for row in self._rows:
            for name in {row.county, self._row_areas[row.prefix]} - {""}:
                rows[name].append(row)
        return dict(rows)

    @cached_property
    def _code_rows(self) -> dict[str, list[Region]]:
        """A mapping from each prefix to the `Region` rows that it contains."""
        rows = defaultdict(list)
        for row in self._rows:
            for code in self._get_codes(row.prefix):
                rows[code].append(row)
        return dict(rows)
