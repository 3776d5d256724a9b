"""Region import from a GeoNames postal file or a custom table."""

import io
import re
import tempfile
import urllib.request
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from unicodedata import normalize
from urllib.parse import urlsplit

from django.db import transaction

from collector.errors import InputError
from collector.tables import archives
from collector.tables.errors import Problem
from collector.tables.reading import MAX_BYTES, Row, Table, read_table
from prompts import place_import, postcodes
from prompts.models import Campaign, Region
from prompts.places import build_place_label
from prompts.regions import merge_regions, set_dialect_areas

GEONAMES = "https://download.geonames.org/export/zip/{country}.zip"
COLUMNS = ("prefix", "town", "county", "dialect_area", "population", "latitude", "longitude")

_GEONAMES_COLUMNS = (
    *("country code", "postal code", "town", "state", "state code", "county", "county code"),
    *("community", "community code", "latitude", "longitude", "accuracy"),
)
_ALIASES = {
    "prefix": ("outward", "postcode", "postal code", "code"),
    "town": ("place", "place name", "city", "municipality", "name"),
    "latitude": ("lat",),
    "longitude": ("lon", "long", "lng"),
}


@dataclass
class RegionImport:
    regions: list[Region] = field(default_factory=list)
    areas: dict[str, str] = field(default_factory=dict)  # prefix -> dialect area
    problems: list[Problem] = field(default_factory=list)
    encoding_notice: str = ""

    @property
    def summary(self) -> str:
        return f"{len(self.regions)} regions, {len(self.problems)} rows skipped"


def import_from_geonames(campaign: Campaign) -> RegionImport:
    if not campaign.country:
        raise InputError(
            f"The campaign {campaign.slug} has no country. Set one, or specify a file."
        )
    url = place_import.GAZETTEER_URL if campaign.uses_places else GEONAMES
    return import_from_url(campaign, url.format(country=campaign.country))


def import_from_url(campaign: Campaign, url: str, encoding: str = "") -> RegionImport:
    try:
        with urllib.request.urlopen(url, timeout=30) as response:
            data: bytes = response.read(MAX_BYTES + 1)
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(
            f"Cannot fetch {url} ({error}). Download it and specify the file."
        ) from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{url} is larger than {MAX_BYTES // 2**20} MB.", "too_large")
    return import_regions(campaign, data, name=Path(urlsplit(url).path).name, encoding=encoding)


def import_regions(
    campaign: Campaign, source: Path | bytes, *, name: str = "", encoding: str = ""
) -> RegionImport:
    """Upsert the regions of `campaign` from `source`.

    Locations are resolved on display, so the changes also apply to existing clips.
    """
    name = name or (source.name if isinstance(source, Path) else "The table")
    read = _read_zipped_table if name.lower().endswith(".zip") else _read_region_table
    table = read(campaign, source, name, encoding)
    result = (_parse_places if campaign.uses_places else _parse_regions)(campaign, table)
    if not result.regions:
        cause = f" The first problem is on {result.problems[0]}" if result.problems else ""
        raise InputError(f"{name} has no regions in {campaign.country or 'it'}.{cause}")
    with transaction.atomic():
        Campaign.objects.select_for_update().get(pk=campaign.pk)
        existing = {region.prefix: region for region in campaign.regions.all()}
        for region in result.regions:
            region.campaign = campaign
            if old := existing.get(region.prefix):  # empty cells keep the stored value
                region.town, region.county = region.town or old.town, region.county or old.county
                if region.population is None:
                    region.population = old.population
        Region.objects.bulk_create(
            result.regions,
            batch_size=1000,
            update_conflicts=True,
            unique_fields=["campaign", "prefix"],
            update_fields=["town", "county", "latitude", "longitude", "population", "postcodes"],
        )
        if result.areas:
            areas = campaign.dialect_areas.all()
            before = {prefix: area.name for area in areas for prefix in area.prefixes}
            set_dialect_areas(campaign, before | result.areas)
    return result


def _read_zipped_table(campaign: Campaign, source: Path | bytes, name: str, encoding: str) -> Table:
    archive = source if isinstance(source, Path) else io.BytesIO(source)
    with tempfile.TemporaryDirectory() as directory:
        files = archives.extract_archive(archive, Path(directory), name=name, max_bytes=MAX_BYTES)
        tables = [file for file in files if file.stem.lower() != "readme"]
        return _read_region_table(campaign, archives.find_table(tables, name=name), "", encoding)


def _read_region_table(campaign: Campaign, source: Path | bytes, name: str, encoding: str) -> Table:
    required = ("town" if campaign.uses_places else "prefix", "latitude", "longitude")
    return read_table(
        source,
        name=name,
        required=required,
        optional=[*(column for column in COLUMNS if column not in required), "state"],
        aliases=_ALIASES,
        headerless=place_import.GAZETTEER_COLUMNS if campaign.uses_places else _GEONAMES_COLUMNS,
        lenient=True,
        encoding=encoding,
    )


def _parse_regions(campaign: Campaign, table: Table) -> RegionImport:
    country = campaign.country
    result = RegionImport(problems=list(table.problems), encoding_notice=table.encoding_notice)
    is_geonames = tuple(table.header) == _GEONAMES_COLUMNS
    parts: dict[str, list[Region]] = {}
    lengths = set()
    for row in table:
        if is_geonames and country and row.values[0].upper() != country:
            continue
        try:
            code = _strip_geonames_affixes(country, row["prefix"]) if is_geonames else row["prefix"]
            code = postcodes.parse_region_prefix(country, code)
            part = _parse_region(row, country)
        except InputError as error:
            result.problems.append(
                Problem(row.line, error.detail.removeprefix(f"line {row.line}: "))
            )
            continue
        lengths.add(len(code))
        prefix = postcodes.truncate_prefix(campaign, code)
        parts.setdefault(prefix, []).append(part)
        if row["dialect_area"]:
            result.areas[prefix] = row["dialect_area"]
    has_zeros = any(prefix.startswith("0") for prefix in parts)
    if country in postcodes.LEADING_ZEROS and len(lengths) > 1 and not has_zeros:
        raise InputError(
            f"{table.name} seems to have lost its leading zeros: some prefixes are shorter than "
            "others, and none begins with 0. Format that column as text and type them again."
        )
    result.regions = [merge_regions(prefix, regions) for prefix, regions in parts.items()]
    result.problems.sort()
    return result


def _parse_places(campaign: Campaign, table: Table) -> RegionImport:
    result = RegionImport(problems=list(table.problems), encoding_notice=table.encoding_notice)
    places = []
    for row, county in place_import.iterate_place_rows(table, campaign.country):
        try:
            place = _parse_region(row, campaign.country)
            place.prefix, place.county = build_place_label(place.town, county), county
        except InputError as error:
            result.problems.append(Problem(row.line, error.detail))
            continue
        places.append(place)
        if row["dialect_area"]:
            result.areas[place.prefix] = row["dialect_area"]
    result.regions = place_import.select_places(campaign, table, places)
    result.problems.sort()
    return result


def _strip_geonames_affixes(country: str, code: str) -> str:
    """Return the digits of a GeoNames `code` such as "L-1111" or "75021 CEDEX 01"."""
    digits = re.search(r"\d[\d -]*", code) if country in postcodes.DIGITS else None
    return digits[0] if digits else code


def _parse_region(row: Row, country: str) -> Region:
    latitude, longitude = _parse_degrees(row, "latitude", 90), _parse_degrees(row, "longitude", 180)
    population = None
    if row["population"]:
        # A population is an integer, so a comma or point before three digits groups thousands.
        digits = re.sub(r"[\s,.'](?=\d{3}\b)|[.,]0$", "", normalize("NFKC", row["population"]))
        if not re.fullmatch(r"\d{1,9}", digits):
            raise InputError(f"population “{row['population']}” is not an integer.")
        population = int(digits)
    # GeoNames' first level is the county or state, except in Britain, where it is the nation.
    county = row["county"] if country == "GB" else row["state"] or row["county"]
    if max(len(row["town"]), len(county), len(row["dialect_area"])) > 180:
        raise InputError("the town, county or dialect_area is longer than 180 characters.")
    return Region(
        town=" ".join(row["town"].split()),
        county=county,
        latitude=latitude,
        longitude=longitude,
        population=population,
    )


def _parse_degrees(row: Row, column: str, limit: int) -> float:
    try:
        degrees = float(normalize("NFKC", row[column]).replace(",", ".").replace("−", "-"))
    except ValueError:
        raise InputError(f"{column} “{row[column]}” is not a number of degrees.") from None
    if not abs(degrees) <= limit:
        raise InputError(f"{column} {row[column]} is outside the range ±{limit}.")
    return degrees
