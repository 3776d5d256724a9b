"""Add the packs' per-prefix regions to campaigns that have the per-area regions of 0.1.0."""

import csv
from pathlib import Path
from typing import Any

from django.db import migrations

from prompts.postcodes import get_enclosing_prefixes

PACK_SLUGS = {"SE": "sv", "GB": "en"}
PACKS_DIRECTORY = Path(__file__).parent.parent / "packs"


def refine_regions(apps: Any, schema_editor: Any) -> None:
    for campaign in apps.get_model("prompts", "Campaign").objects.filter(country__in=PACK_SLUGS):
        path = PACKS_DIRECTORY / PACK_SLUGS[campaign.country] / "regions.csv"
        with path.open(encoding="utf-8", newline="") as file:
            rows = {row["prefix"]: row for row in csv.DictReader(file)}
        new_rows = _select_new_rows(campaign, rows)
        region_model = apps.get_model("prompts", "Region")
        region_model.objects.bulk_create(
            (region_model(campaign=campaign, **_get_region_fields(row)) for row in new_rows),
            batch_size=500,
        )
        _extend_dialect_areas(campaign, rows, new_rows)


def _get_region_fields(row: dict[str, str]) -> dict[str, object]:
    names: dict[str, object] = {name: row[name] for name in ("prefix", "town", "county")}
    return names | {name: float(row[name]) for name in ("latitude", "longitude")}


def _select_new_rows(campaign: Any, rows: dict[str, dict[str, str]]) -> list[dict[str, str]]:
    """Select the rows whose prefix now resolves to an unmodified per-area region."""
    fields = ("prefix", "town", "county", "latitude", "longitude")
    stored = {region["prefix"]: region for region in campaign.regions.values(*fields)}
    new_rows = []
    for prefix, row in rows.items():
        match = next(
            (code for code in get_enclosing_prefixes(campaign.country, prefix) if code in stored),
            "",
        )
        # Only the per-area rows, which 0.1.0 installed, have a population.
        is_area = match != prefix and match in rows and rows[match]["population"]
        if is_area and stored[match] == _get_region_fields(rows[match]):
            new_rows.append(row)
    return new_rows


def _extend_dialect_areas(
    campaign: Any, rows: dict[str, dict[str, str]], new_rows: list[dict[str, str]]
) -> None:
    """Reassign districts across a national border, such as SY23, if the areas are unmodified."""
    areas = {area.name: area for area in campaign.dialect_areas.all()}
    stored = {prefix: name for name, area in areas.items() for prefix in area.prefixes}
    original = {prefix: row["dialect_area"] for prefix, row in rows.items() if row["population"]}
    if stored != original or campaign.prefix_length <= 2:
        return
    for row in new_rows:
        if area := areas.get(row["dialect_area"]):
            area.prefixes = sorted([*area.prefixes, row["prefix"]])
            area.save(update_fields=["prefixes"])


class Migration(migrations.Migration):
    dependencies = [("prompts", "0001_initial")]
    operations = [migrations.RunPython(refine_regions, migrations.RunPython.noop)]
