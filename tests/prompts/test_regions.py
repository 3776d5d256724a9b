import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from django.core.management import CommandError, call_command

from collector.errors import InputError
from prompts.region_import import import_regions
from prompts.regions import RegionIndex

COARSE = b"""prefix;town;county;dialect area;population;lat;lon
01;Dresden;Sachsen;Ost;1.000.000;51,05;13,74
10;Berlin;Berlin;Ost;1 500 000;52,52;13,40
12;Berlin;Berlin;Ost;1,500,000;52,45;13,45
25;Husum;Schleswig-Holstein;Nord;500000;54,48;9,05
11;Postfach;Berlin;;0;52,52;13,40
"""
GEONAMES = "".join(
    f"{country}\t{code}\t{town}\tSachsen\tSN\t\t00\tKreis\t14612\t{latitude}\t13.5\t4\n"
    for country, code, town, latitude in [
        ("DE", "01067", "Dresden", 51.06),
        ("DE", "01662", "Meißen", 51.16),
        ("DE", "01665", "Meißen", 51.17),
        ("DE", "01689", "Weinböhla", 51.18),
        ("DE", "01999", "Nirgends", ""),
        ("AT", "1010", "Wien", 48.2),
    ]
)


@pytest.fixture
def server(tmp_path):
    with zipfile.ZipFile(tmp_path / "DE.zip", "w") as archive:
        archive.writestr("readme.txt", "About these files")
        archive.writestr("DE.txt", GEONAMES)
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}"
        http.shutdown()


def test_downloaded_postal_file_adds_longer_prefixes(german, server, monkeypatch, capsys):
    import_regions(german, COARSE)
    assert RegionIndex(german).get_locality("016").town == "Dresden"

    monkeypatch.setattr("prompts.region_import.GEONAMES", server + "/{country}.zip")
    call_command("import_regions", "--campaign", "de")
    printed = capsys.readouterr()
    assert printed.out == "2 regions, 1 rows skipped\n"
    assert "line 5: latitude" in printed.err

    index = RegionIndex(german)
    fine = index.get_locality("016")
    assert (fine.code, fine.town, fine.county) == ("016", "Meißen", "Sachsen")
    assert (fine.latitude, fine.dialect_area) == (51.17, "Ost")
    assert index.get_locality("017").code == "01"
    assert index.get_locality("999") is None
    assert index.get_enclosing_labels("016") == ["016", "01", "Sachsen", "Ost"]
    assert index.get_enclosing_labels("") == []


def test_failed_download_reports_the_http_status(german, server):
    with pytest.raises(CommandError, match=r"Cannot fetch .*404"):
        call_command("import_regions", f"{server}/XX.zip", "--campaign", "de")


def test_reimport_keeps_values_of_missing_columns(german):
    import_regions(german, COARSE)
    import_regions(german, b"prefix,latitude,longitude\n01,51,14\n")
    locality = RegionIndex(german).get_locality("01")
    assert (locality.longitude, locality.town, locality.population) == (14, "Dresden", 1_000_000)
    assert german.regions.count() == 5


def test_wrong_country_and_missing_leading_zeros_are_rejected(german):
    with pytest.raises(InputError, match="no regions in DE"):
        import_regions(german, GEONAMES.replace("DE\t", "AT\t").encode(), name="AT.txt")
    with pytest.raises(InputError, match="lost its leading zeros"):
        import_regions(german, COARSE.replace(b"\n01;", b"\n1;"))
    assert not german.regions.exists()


def test_coverage_gaps_are_relative_to_population(german):
    import_regions(german, COARSE)

    def get_gaps(counts):
        return [
            (gap.locality.town, gap.contributor_count)
            for gap in RegionIndex(german).find_coverage_gaps(counts)
        ]

    assert get_gaps({}) == [("Berlin", 0), ("Dresden", 0), ("Husum", 0)]
    # Berlin has the most contributors, and still fewer than its share.
    assert get_gaps({"101": 3, "122": 2, "254": 4, "999": 50}) == [("Dresden", 0), ("Berlin", 5)]
    assert get_gaps({"101": 6, "010": 2, "254": 1}) == []


def test_subregion_population_is_subtracted_from_its_parent(german):
    finer = b"016;Riesa;Sachsen;ost;1000000;51,3;13,3\n"
    import_regions(german, COARSE + finer)
    index = RegionIndex(german)
    assert [gap.locality.town for gap in index.find_coverage_gaps({"016": 5})] == [
        "Berlin",
        "Husum",
    ]
    assert index.get_dialect_area("016") == "Ost"


def test_postal_file_locates_short_prefixes_and_estimates_population(german):
    import_regions(german, GEONAMES.encode(), name="DE.txt")
    index = RegionIndex(german)
    assert index.get_locality("01").town == "Meißen"
    assert [gap.locality.town for gap in index.find_coverage_gaps({})] == ["Meißen", "Dresden"]


def test_geonames_town_named_like_a_column_is_not_a_header(german):
    import_regions(german, GEONAMES.replace("Dresden", "City").encode(), name="DE.txt")
    assert RegionIndex(german).get_locality("010").town == "City"


def test_encoding_option_overrides_detection(german, tmp_path):
    (tmp_path / "a.csv").write_bytes("prefix;town;lat;lon\n016;Meißen;51;13".encode("cp850"))
    call_command("import_regions", str(tmp_path / "a.csv"), campaign="de", encoding="cp850")
    assert german.regions.get().town == "Meißen"


def test_float_prefix_and_full_width_digits_are_parsed(german):
    import_regions(german, "prefix,lat,lon,population\n254.0,５４．５,9,２３，０００".encode())
    assert german.regions.values_list("prefix", "latitude", "population").get() == (
        "254",
        54.5,
        23000,
    )
