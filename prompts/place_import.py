"""Reading named places from a GeoNames gazetteer file or a custom table."""

from collections.abc import Iterator

from collector.errors import InputError
from collector.tables.reading import Row, Table
from prompts.models import Campaign, Region
from prompts.places import MAX_PLACE_COUNT

GAZETTEER_URL = "https://download.geonames.org/export/dump/{country}.zip"
GAZETTEER_COLUMNS = (
    *("geonameid", "town", "ascii name", "alternate names", "latitude", "longitude"),
    *("feature class", "feature code", "country code", "other country codes"),
    *("admin1 code", "admin2 code", "admin3 code", "admin4 code"),
    *("population", "elevation", "dem", "time zone", "modification date"),
)
# Sections of a town, and historical, abandoned or destroyed places.
EXCLUDED_FEATURES = {"PPLX", "PPLH", "PPLCH", "PPLQ", "PPLW"}


def iterate_place_rows(table: Table, country: str) -> Iterator[tuple[Row, str]]:
    """Yield each place row with its county, which in a gazetteer is the first-level division."""
    if tuple(table.header) != GAZETTEER_COLUMNS:
        yield from ((row, row["county"] or row["state"]) for row in table)
        return
    feature, country_code, division = map(
        GAZETTEER_COLUMNS.index, ("feature code", "country code", "admin1 code")
    )
    rows = [row for row in table if country in ("", row.values[country_code])]
    divisions = {
        (row.values[country_code], row.values[division]): row["town"]
        for row in rows
        if row.values[feature] == "ADM1"
    }
    for row in rows:
        if row.values[feature].startswith("PPL") and row.values[feature] not in EXCLUDED_FEATURES:
            yield row, divisions.get((row.values[country_code], row.values[division]), "")


def select_places(campaign: Campaign, table: Table, places: list[Region]) -> list[Region]:
    """Return the most populous of `places` per label; at most `MAX_PLACE_COUNT` for a gazetteer."""
    by_label: dict[str, Region] = {}
    for place in sorted(places, key=lambda place: -(place.population or 0)):
        by_label.setdefault(place.prefix, place)
    selected = list(by_label.values())
    if tuple(table.header) == GAZETTEER_COLUMNS:
        selected = selected[:MAX_PLACE_COUNT]
    labels = {
        *campaign.regions.values_list("prefix", flat=True),
        *(each.prefix for each in selected),
    }
    if len(labels) > MAX_PLACE_COUNT:
        raise InputError(
            f"With {table.name} the campaign would have {len(labels):,} places. "
            f"The limit is {MAX_PLACE_COUNT:,}.",
            "too_large",
        )
    return selected
