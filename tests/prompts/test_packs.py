import math
import re
from collections import Counter, defaultdict
from statistics import median

import pytest

from collector.errors import InputError
from collector.tables.reading import read_table
from prompts.consent import get_draft_text, publish_consent
from prompts.creation import install_packs
from prompts.models import Campaign, Prompt
from prompts.packs import SLUGS, find_pack, read_pack
from prompts.postcodes import parse_prefix
from prompts.prompt_import import read_prompts
from prompts.region_import import import_regions
from prompts.regions import RegionIndex


@pytest.fixture
def packs(db):
    install_packs()
    return Campaign.objects.in_bulk(SLUGS, field_name="slug")


def test_pack_is_read_without_a_database():
    assert len(find_pack("sv-SE").recognisers) >= 2
    assert ("i dag", "idag") in find_pack("SV").speech_language.spellings
    assert find_pack("de") is None


@pytest.mark.parametrize("slug", SLUGS)
def test_pack_prompts_have_no_digits_or_abbreviations(slug):
    table = read_prompts(read_pack(slug).directory / "prompts.tsv")
    assert min(Counter(row["tier"] for row in table)[tier] for tier in "123") >= 40
    for row in table:
        assert re.fullmatch(r"[A-ZÅÄÖ][A-Za-zÅÄÖåäöé,' ]+[.?]", row["text"])
        assert not re.search(r"[A-ZÅÄÖ]{2}", row["text"])


def test_install_packs_imports_all_rows_and_keeps_existing_campaigns(packs):
    for slug, campaign in packs.items():
        rows = len(read_prompts(read_pack(slug).directory / "prompts.tsv"))
        assert Prompt.objects.filter(tier__campaign=campaign).count() == rows
        assert campaign.is_open
        assert re.search(r"CC BY 4\.0.*post.*18", campaign.consent_text.text, re.DOTALL)
    Campaign.objects.filter(slug="sv").update(name="Knäck oss")
    Prompt.objects.all().delete()
    install_packs()
    assert Campaign.objects.get(slug="sv").name == "Knäck oss"
    assert not Prompt.objects.exists()


def test_consent_is_versioned_and_must_name_the_licence(packs):
    campaign = packs["en"]
    first = campaign.consent_text
    assert publish_consent(campaign, text=get_draft_text(first), licence="CC-BY-4.0") == first
    with pytest.raises(InputError, match="must name the licence"):
        publish_consent(campaign, text=first.text, licence="CC0-1.0")
    second = publish_consent(campaign, text=get_draft_text(first), licence="CC0-1.0")
    campaign.refresh_from_db()
    assert (second.version, campaign.licence) == (2, "CC0-1.0")
    assert "licence CC0 1.0." in second.text


def compute_distance_km(locality, row):
    north = locality.latitude - row.parse_number("lat")
    east = (locality.longitude - row.parse_number("lon")) * math.cos(
        math.radians(locality.latitude)
    )
    return 111 * math.hypot(north, east)


@pytest.mark.parametrize(
    ("slug", "file", "column", "expected_population"),
    [("sv", "se-prefixes.csv", "prefix", 10.5e6), ("en", "gb-outward-codes.csv", "outward", 67e6)],
)
def test_pack_locates_every_real_prefix(packs, shared, slug, file, column, expected_population):
    campaign, path = packs[slug], shared / "tables" / file
    index, distances, counties = RegionIndex(campaign), defaultdict(list), defaultdict(set)
    for row in read_table(path, required=[column, "lat", "lon", "county"]):
        locality = index.get_locality(parse_prefix(campaign, row[column]))
        assert locality.dialect_area
        distances[locality.code].append(compute_distance_km(locality, row))
        counties[locality.code].add(row["county"])
    assert median(distance for each in distances.values() for distance in each) < 20
    assert {code: median(each) for code, each in distances.items() if median(each) > 100} == {}
    distant_prefixes = {code for code, each in distances.items() if max(each) > 50}
    # The packs correct two GeoNames positions: Hässelby, and a government office in Belfast.
    assert distant_prefixes == {"165" if slug == "sv" else "BT58"}
    population = sum(region.population or 0 for region in campaign.regions.all())
    assert population == pytest.approx(expected_population, 0.03)
    if slug == "sv":  # the British table's counties are ceremonial, and GeoNames' are not
        assert all(index.get_locality(code).county in names for code, names in counties.items())

    result = import_regions(campaign, path)
    assert not result.problems
    assert len(result.regions) == sum(map(len, distances.values()))
