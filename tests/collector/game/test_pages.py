import html
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from collector.game.coverage import get_coverage
from collector.game.texts import ENGLISH_TEXTS
from collector.verification.models import Panel
from collector.web.texts import find_placeholders
from prompts.models import Campaign
from tests.collector.game.players import Player, decide_clip
from tests.support.corpus import PROMPTS


def add_regions(campaign):
    for prefix, town, latitude, longitude, population in [
        ("EH", "Edinburgh", 55.95, -3.19, 900_000),
        ("B", "Birmingham", 52.48, -1.9, 2_000_000),
        ("ZE", "Lerwick", 60.15, -1.15, 20_000),
    ]:
        campaign.regions.create(
            prefix=prefix, town=town, latitude=latitude, longitude=longitude, population=population
        )


def create_participant(postcode):
    player = Player().play_round("We walked to the ship after dinner.")
    player.update_details(postcode=postcode, leaderboard=True)
    decide_clip(player.get_clips()[0])
    return player


def list_page_urls(campaign, client, player):
    client.cookies[f"contributor-{campaign.pk}"] = player.token
    pages = ["", f"rounds/{player.id}/", "me/", "map/", "top/", "no/such/page/", "s/unknown/"]
    return [*(f"/c/test/{page}" for page in pages), player.get_result()["share_url"]]


def test_landing_page_sorts_open_campaigns_by_request_language(campaign, client):
    assert client.get("/").url == "/c/test/"
    Campaign.objects.create(slug="sv", name="Svensk", language="sv", is_open=True)
    Campaign.objects.create(slug="shut", name="Shut", language="en")

    swedish = client.get("/", headers={"Accept-Language": "sv-SE,sv;q=0.9"}).text
    assert '<html lang="sv"' in swedish and "Förstår en dator" in swedish
    assert re.findall('href="/c/(.+?)/"', swedish) == ["sv", "test"]
    assert ENGLISH_TEXTS["welcome_title"] in client.get("/", headers={"Accept-Language": "fr"}).text


def test_play_page_shows_notice_until_models_are_ready(campaign, client):
    notice = f">{ENGLISH_TEXTS['welcome_not_ready']}<"
    assert notice in client.get("/c/test/").text
    Panel.objects.create(campaign=campaign, ready=True)
    assert notice not in client.get("/c/test/").text


def test_closed_campaign_has_no_start_button(campaign, client):
    campaign.is_open = False
    campaign.save()
    page = client.get("/c/test/").text

    assert f">{ENGLISH_TEXTS['welcome_closed']}<" in page and 'id="start"' not in page


def test_coverage_counts_contributors_with_clips_and_lists_gaps(campaign, client):
    add_regions(campaign)
    for postcode in ("EH1 1YZ", "EH1 2AB", "EH12 5AA", "EH2 1AA", "EH3 1AA", ""):
        create_participant(postcode)
    silent = Player()
    silent.start_round()
    silent.update_details(postcode="B1 1AA")

    coverage = get_coverage(campaign)
    assert (coverage.contributor_count, coverage.mapped_count, coverage.unmapped_count) == (6, 5, 1)
    assert [(region.label, region.contributor_count) for region in coverage.regions] == [("EH", 5)]
    assert [gap.locality.town for gap in coverage.gaps] == ["Birmingham", "Lerwick"]
    assert "<title>Edinburgh (EH): 5</title>" in client.get("/c/test/map/").text


def test_pages_have_no_hard_coded_text(campaign, client):
    campaign.language, campaign.name = "he", "<i>§</i>"
    campaign.texts = {
        key: " ".join(["<i>§</i>", *(f"{{{name}}}" for name in find_placeholders(text))])
        for key, text in ENGLISH_TEXTS.items()
    }
    campaign.save()
    add_regions(campaign)
    data = "I agree CC BY Natural Earth GeoNames Edinburgh Birmingham Lerwick EH i ship"
    allowed = set(re.findall("[A-Za-z]+", " ".join([data, *PROMPTS])))

    for url in list_page_urls(campaign, client, create_participant("EH1 1YZ")):
        page = client.get(url).text
        assert '<html lang="he" dir="rtl">' in page and "<i>" not in page
        labels = re.findall(
            r'(?:aria-label|title|alt|placeholder|description" content)="(.*?)"', page
        )
        shown = re.sub(r"(?s)<script.*?</script>|<.*?>", " ", page)
        assert set(re.findall("[A-Za-z]+", html.unescape(" ".join([shown, *labels])))) <= allowed


def test_token_appears_only_on_private_pages_and_no_page_is_cached(campaign, client):
    player = create_participant("")
    responses = [client.get(url) for url in list_page_urls(campaign, client, player)]

    assert [f"/me/#{player.token}" in response.text for response in responses] == [True] * 3 + [
        False
    ] * 5
    assert all("no-store" in response["Cache-Control"] for response in responses)


def test_query_count_is_independent_of_campaign_size(campaign, client):
    add_regions(campaign)
    player = create_participant("EH1 1YZ")
    urls = [*list_page_urls(campaign, client, player), player.round, f"{player.me}clips/"]

    def count_queries():
        with CaptureQueriesContext(connection) as queries:
            for url in urls:
                client.get(url)
        return len(queries)

    baseline_count = count_queries()
    for postcode in ("B1 1AA", "ZE1 0AA"):
        create_participant(postcode)
    player.play_round()
    assert count_queries() == baseline_count


@pytest.mark.parametrize(
    ("colour", "rule"), [("#12ab9F", ":root { --brand: #12ab9F; }"), ("red;}*{", "")]
)
def test_theme_css_accepts_only_hex_colours(campaign, client, colour, rule):
    campaign.colour = colour
    campaign.save()

    assert client.get("/c/test/theme.css").text == rule
