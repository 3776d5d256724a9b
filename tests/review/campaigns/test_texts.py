import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from collector.tables.reading import read_table
from collector.tables.writing import encode_csv
from prompts.models import Campaign


@pytest.fixture(autouse=True)
def in_german(campaign):
    Campaign.objects.update(language="de")


def test_a_translated_text_is_no_longer_missing(send, visit, campaign):
    before = visit("texts").context["missing"]
    assert send("texts", site_play=" Spielen ").context["missing"] == before - 1
    assert campaign.texts == {"site_play": "Spielen"}
    send("texts", **{"site_play": "", "initial-site_play": "Spielen"})
    assert campaign.texts == {}


def test_concurrent_text_edits_are_merged(send, campaign):
    send("texts", site_play="Spielen", site_map="")
    send("texts", site_play="", site_map="Karte")  # from a page loaded before the first was saved
    assert campaign.texts == {"site_play": "Spielen", "site_map": "Karte"}


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("Platz {rank}", "Keep {total}"), ("{rank} von {total} {name}", "no value for {name}")],
)
def test_placeholder_mismatch_is_rejected_and_other_edits_are_preserved(
    send, campaign, typed, cause
):
    page = send("texts", result_rank=typed, site_play="Spielen").text
    assert cause in page
    assert "Spielen</textarea>" in page
    assert campaign.texts == {}


def test_texts_round_trip_through_csv(send, visit, campaign):
    send("texts", site_map="Karte")
    table = read_table(visit("download_texts").content, required=["key", "default", "text"])
    filled = {"site_play": "- Spielen", "result_rank": "Platz"}
    rows = [[row["key"], filled.get(row["key"], "")] for row in table] + [["gone", "Weg"]]
    upload = SimpleUploadedFile("de.csv", encode_csv(["Key", "Text"], rows))
    page = send("texts", action="upload", file=upload).text
    assert campaign.texts == {"site_map": "Karte", "site_play": "- Spielen"}
    assert "result_rank: Keep {rank} and {total}" in page
    assert f"line {len(rows) + 1}: There is no text “gone”" in page
