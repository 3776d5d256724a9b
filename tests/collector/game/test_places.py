"""Named places as localities: import, selection, and publication in batches."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from collector.corpus.models import Contributor
from collector.errors import InputError
from collector.game.coverage import get_coverage
from prompts.region_import import import_regions
from prompts.regions import RegionIndex
from tests.collector.game.players import Player
from tests.support.localities import PLACES_TABLE

SETTINGS = {"name": "Test", "colour": "#112233", "language": "en", "country": "GB"}


@pytest.fixture
def place_campaign(campaign):
    campaign.country, campaign.uses_places = "CH", True
    campaign.save()
    import_regions(campaign, PLACES_TABLE, name="places.csv")
    return campaign


def build_gazetteer_row(name, feature, admin_code, population=0):
    cells = ["1", name, name, "", "47.1", "8.2", *feature.split("."), "CH", "", admin_code]
    return "\t".join(
        [*cells, "", "", "", str(population), "", "400", "Europe/Zurich", "2024-01-01"]
    )


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Thun (Bern)", "Thun (Bern)"),
        (" ZURICH ", "Zürich (Zürich)"),
        ("buchs st gallen", "Buchs (St. Gallen)"),
    ],
)
def test_place_is_matched_regardless_of_case_and_diacritics(place_campaign, value, expected):
    player = Player()
    player.start_round()

    assert player.update_details(place=value).json()["region"] == expected
    for unmatched in ("Buchs", "Atlantis", "3600"):
        assert player.update_details(place=unmatched).json()["code"] == "place"
    assert Contributor.objects.get().prefix == expected
    assert player.update_details(place="").json()["region"] == ""


def test_places_are_published_in_batches_of_five(place_campaign, make_contributor, make_clip):
    def add_contributors(label, count):
        for _ in range(count):
            make_clip(contributor=make_contributor(prefix=label))
        return {
            region.name: region.contributor_count for region in get_coverage(place_campaign).regions
        }

    assert add_contributors("Thun (Bern)", 3) == {}
    assert add_contributors("Bern (Bern)", 2) == {"Bern": 5}
    assert add_contributors("Zürich (Zürich)", 5) == {"Bern": 5, "Zürich (Zürich)": 5}
    assert all(region.location.position for region in get_coverage(place_campaign).regions)


def test_gazetteer_import_selects_populated_places_with_their_division(campaign, client):
    campaign.country, campaign.uses_places = "CH", True
    campaign.save()
    rows = [
        ("Kanton Luzern", "A.ADM1", "LU"),
        ("Pilatus", "T.MT", "LU"),
        ("Altstadt", "P.PPLX", "LU"),
        ("Sursee", "P.PPL", "LU", 10),
        ("Sursee", "P.PPL", "LU", 9000),
        ('"Neu" Dorf', "P.PPL", "LU"),
        ("Luzern", "P.PPLA", "LU", 80000),
    ]
    import_regions(
        campaign, "\n".join(build_gazetteer_row(*row) for row in rows).encode(), name="CH.txt"
    )

    labels = client.get("/api/v1/campaigns/test/places/").json()
    assert labels[:2] == ["Luzern (Kanton Luzern)", "Sursee (Kanton Luzern)"] and len(labels) == 3
    assert campaign.regions.get(town="Sursee").population == 9000


def test_import_rejects_more_than_max_place_count(place_campaign, monkeypatch):
    monkeypatch.setattr("prompts.place_import.MAX_PLACE_COUNT", 5)
    with pytest.raises(InputError, match="6 places"):
        import_regions(place_campaign, b"place,lat,lon\nChur,46.8,9.5", name="more.csv")
    assert place_campaign.regions.count() == 5


def test_maintainer_switches_to_places_and_groups_them(campaign, as_maintainer, make_contributor):
    def post_form(page, **data):
        response = as_maintainer.post(f"/staff/campaigns/test/{page}/", data, follow=True)
        campaign.refresh_from_db()
        return response

    campaign.regions.create(prefix="EH", latitude=56, longitude=-3)
    post_form("settings", **SETTINGS, uses_places="on")
    assert campaign.uses_places and not campaign.regions.exists()
    post_form("regions", action="upload", file=SimpleUploadedFile("p.csv", PLACES_TABLE))
    assert (
        "Atlantis"
        in post_form("regions", areas="West: Atlantis").context["form"].errors["areas"][0]
    )
    page = post_form("regions", areas="West: Bern\nOst: zurich; Buchs (St. Gallen)").text

    assert "West: Bern (Bern); Thun (Bern)" in page
    areas = map(
        RegionIndex(campaign).get_dialect_area, ["Thun (Bern)", "Zürich (Zürich)", "Buchs (Aargau)"]
    )
    assert list(areas) == ["West", "Ost", ""]
    make_contributor(prefix="Thun (Bern)")
    post_form("settings", **SETTINGS)
    assert campaign.uses_places and campaign.regions.count() == 5
