from importlib import import_module

import pytest
from django.apps import apps

from prompts.creation import install_packs
from prompts.models import Campaign
from prompts.regions import RegionIndex, set_dialect_areas

migration = import_module("prompts.migrations.0002_fine_pack_regions")


@pytest.fixture
def coarse_campaigns(db):
    """Return campaigns by slug as 0.1.0 installed them: only regions with a `population`."""
    install_packs()
    campaigns = Campaign.objects.in_bulk(field_name="slug")
    for campaign in campaigns.values():
        campaign.regions.filter(population=None).delete()
        index = RegionIndex(campaign)
        prefixes = campaign.regions.values_list("prefix", flat=True)
        set_dialect_areas(campaign, {prefix: index.get_dialect_area(prefix) for prefix in prefixes})
    return campaigns


def test_unmodified_regions_are_refined(coarse_campaigns):
    swedish, british = coarse_campaigns["sv"], coarse_campaigns["en"]
    assert (swedish.regions.count(), british.regions.count()) == (86, 124)
    migration.refine_regions(apps, None)
    assert RegionIndex(swedish).get_locality("984").town == "Pajala"
    assert RegionIndex(british).get_locality("SY23").dialect_area == "Wales"
    assert RegionIndex(british).get_locality("SY1").dialect_area == "West Midlands"


def test_modified_regions_are_preserved(coarse_campaigns):
    swedish, british = coarse_campaigns["sv"], coarse_campaigns["en"]
    swedish.regions.filter(prefix="98").update(town="Malmfälten")
    swedish.regions.create(prefix="925", town="Hemavan", latitude=65.8, longitude=15.1)
    british.regions.create(prefix="SW1", town="Westminster", latitude=51.5, longitude=-0.1)
    british.dialect_areas.filter(name="West Midlands").update(name="Mercia")
    migration.refine_regions(apps, None)
    towns = [RegionIndex(swedish).get_locality(prefix).town for prefix in ("984", "925", "924")]
    assert towns == ["Malmfälten", "Hemavan", "Sorsele"]
    assert RegionIndex(british).get_locality("SW1A").town == "Westminster"
    assert RegionIndex(british).get_locality("SY23").dialect_area == "Mercia"
