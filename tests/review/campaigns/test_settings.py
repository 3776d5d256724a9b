import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from collector.jobs.models import Job
from collector.speech.decision.calibration import choose_threshold
from collector.verification.models import Panel
from prompts.consent import get_draft_text
from prompts.models import Campaign, Prompt
from prompts.regions import RegionIndex
from review.campaigns.readiness import build_checklist

SETTINGS = {"name": "Renamed", "colour": "#336699", "language": "en", "country": "GB"}
PANEL = {
    "recognisers": "openai/whisper-base\r\nopenai/whisper-tiny",
    "panel_size": 2,
    "rule": "evidence",
}


def create_campaign(client, **fields):
    data = {"name": "Ny", "slug": "Ny", "licence": "CC0-1.0", **fields}
    return client.post(reverse("campaigns:create"), data, follow=True)


def get_failed_checks(campaign):
    return [check.title for check in build_checklist(campaign) if not check.passed]


def test_new_language_campaign_is_closed_and_lists_missing_translations(as_maintainer):
    create_campaign(as_maintainer, language="Norwegian Bokmål", country="NO")
    campaign = Campaign.objects.get(slug="ny")
    assert (campaign.language, campaign.speech_language.code) == ("nb", "no")
    assert (campaign.is_open, campaign.prefix_length) == (False, 2)
    assert "CC0 1.0" in campaign.consent_text.text
    assert get_failed_checks(campaign) == ["Prompts", "Tiers", "Consent", "Texts", "Regions"]
    assert "taken" in create_campaign(as_maintainer, language="nb", slug="NY").text
    assert "code, such as de" in create_campaign(as_maintainer, language="Deutsch", slug="x").text


def test_a_second_swedish_campaign_needs_only_prompts(as_maintainer):
    create_campaign(as_maintainer, language="sv_se", country="SE")
    assert get_failed_checks(Campaign.objects.get(language="sv-SE")) == ["Prompts"]


def test_opening_requires_prompts_and_loads_the_panel(send, campaign):
    send("open", action="close")
    Prompt.objects.update(retired=True)
    assert "nothing to read" in send("open", action="open").text
    assert not campaign.is_open
    Prompt.objects.update(retired=False)
    send("open", action="open")
    assert campaign.is_open
    assert Job.objects.filter(kind="seat", key=str(campaign.pk)).exists()


def test_language_and_country_are_immutable_once_data_exists(send, campaign, make_clip):
    clip = make_clip()
    campaign.contributors.filter(pk=clip.contributor_id).update(prefix="EH1")
    send("settings", **SETTINGS | {"language": "de", "country": "DE"})
    assert (campaign.name, campaign.language, campaign.country) == ("Renamed", "en", "GB")
    assert send("settings", **SETTINGS | {"colour": "red;}"}).context["form"].errors


def test_changing_country_deletes_regions(send, campaign):
    campaign.regions.create(prefix="EH", latitude=56, longitude=-3)
    send("settings", **SETTINGS | {"country": "DK"})
    assert (campaign.regions.count(), campaign.prefix_length) == (0, 2)


def test_tiers_are_renamed_added_and_removed_only_when_empty(send, campaign):
    names = {"tier_1": "Easy", "tier_2": "Fair", "tier_3": "Hard"}
    send("tiers", **names, tier_4="Wild")
    assert [tier.name for tier in campaign.tiers.all()] == ["Easy", "Fair", "Hard", "Wild"]
    assert "Move its prompts" in send("tiers", **names | {"tier_1": ""}).text
    send("tiers", **names, tier_4="")
    assert campaign.tiers.count() == 3


def test_consent_is_versioned_and_must_name_the_licence(send, campaign):
    assert "must name the licence" in send("consent", licence="CC0-1.0", text="Yes.").text
    send("consent", licence="CC0-1.0", text="Yes, under {licence}.")
    versions = campaign.consent_texts.order_by("version").values_list("text", "licence")
    assert list(versions) == [("I agree.", "CC-BY-4.0"), ("Yes, under CC0 1.0.", "CC0-1.0")]


def test_a_words_campaign_keeps_its_own_terms_and_has_no_panel(send, visit, campaign):
    Campaign.objects.update(default_kind="word")
    campaign.consent_texts.update(licence="Listening tests only")
    send("consent", licence="CC0-1.0", text="Nur für Hörtests.")
    assert (campaign.consent_text.version, campaign.licence) == (2, "Listening tests only")
    assert visit("panel").status_code == 404
    assert "words_title" in visit("texts").text


def test_only_a_change_of_recognisers_resets_the_panel(send, visit, campaign):
    Panel.objects.create(
        campaign=campaign, recognisers=["a", "b"], refused={"c": "Gated."}, notice="Tightened."
    )
    assert all(words in visit("panel").text for words in ("Gated.", "Tightened.", "Exact"))
    send("panel", **PANEL | {"rule": "exact", "spellings": "grey = gray\n\nall right, alright"})
    assert campaign.spellings == [["grey", "gray"], ["all right", "alright"]]
    assert (campaign.rule, Panel.objects.count()) == ("exact", 1)
    assert "Line 2: give at least two" in send("panel", **PANEL, spellings="a = b\nlonely").text

    send("panel", **PANEL | {"recognisers": "https://huggingface.co/openai/whisper-small/"})
    assert campaign.recognisers == ["openai/whisper-small"]
    assert not Panel.objects.exists()
    assert Job.objects.filter(kind="seat").exists()


def test_the_panel_page_shows_the_trade_off_of_its_calibration(visit, campaign):
    trials = [{"correct": [margin], "real": [3.4] * 100} for margin in (0.0, 1.5, 5.0, None)]
    calibration = choose_threshold(trials)
    Panel.objects.create(campaign=campaign, calibration=calibration.to_json())
    page = visit("panel")
    assert dict(page.context["curve"])[calibration.threshold] == [50, 0, None, None]
    assert dict(page.context["curve"])[5] == [75, 100, None, None]
    assert page.text.count("Chosen") == 1


def test_shorter_prefix_length_truncates_stored_prefixes_after_confirmation(
    send, campaign, make_contributor
):
    make_contributor(prefix="EH12")
    assert "Tick this to go on" in send("regions", prefix_length=2).text
    assert (campaign.prefix_length, campaign.contributors.get().prefix) == (4, "EH12")
    send("regions", prefix_length=2, shorten="on")
    assert (campaign.prefix_length, campaign.contributors.get().prefix) == (2, "EH")


@pytest.mark.parametrize(
    ("areas", "cause"),
    [
        ("Ost: 01\nWest: 01", "01 is in both"),
        ("Ost 01", "Line 1: give a name"),
        ("Ost: 1-19", "prefixes of one length"),
        ("Ost: Dresden", "not the beginning of a postcode"),
        ("Ost: 01067", "longer than what is kept"),
    ],
)
def test_invalid_dialect_area_error_names_the_cause(send, campaign, areas, cause):
    Campaign.objects.update(country="DE")
    assert cause in send("regions", prefix_length=3, areas=areas).text


def test_regions_and_areas_round_trip_through_download_and_upload(send, visit, campaign):
    Campaign.objects.update(country="DE")
    send("regions", prefix_length=3, areas="Ost: 01–04, 06\nLausitz: 029")
    assert [RegionIndex(campaign).get_dialect_area(code) for code in ("031", "029", "051")] == [
        "Ost",
        "Lausitz",
        "",
    ]
    table = b"prefix,town,lat,lon\n01,=Dresden,51.05,13.74\n02,Bautzen,north,14\n"
    sent = send("regions", action="upload", file=SimpleUploadedFile("r.csv", table))
    assert "Left out line 3" in sent.text
    downloaded = visit("download_regions").content
    assert b"'=Dresden" in downloaded
    campaign.regions.all().delete()
    send("regions", action="upload", file=SimpleUploadedFile("r.csv", downloaded))
    assert RegionIndex(campaign).get_locality("011").town == "=Dresden"
    assert RegionIndex(campaign).get_dialect_area("029") == "Lausitz"


GERMAN_CONSENT = "Ihre Aufnahmen werden unter der Lizenz {licence} veröffentlicht. "


@pytest.mark.parametrize(
    ("edit_text", "is_translated"),
    [
        (lambda english: f"{english}\nFragen? Schreiben Sie uns.", False),
        (lambda english: english.upper().replace("{LICENCE}", "{licence}"), False),
        (lambda english: GERMAN_CONSENT * 10 + english.splitlines()[-1], False),
        (lambda english: GERMAN_CONSENT, True),
        (lambda english: GERMAN_CONSENT * 10 + english, True),
    ],
    ids=["added line", "letter case", "partial", "translated", "bilingual"],
)
def test_consent_is_untranslated_while_english_passages_remain(
    as_maintainer, edit_text, is_translated
):
    create_campaign(as_maintainer, language="de", country="DE")
    campaign = Campaign.objects.get(slug="ny")
    form = {"licence": "CC0-1.0", "text": edit_text(get_draft_text(campaign.consent_text))}
    as_maintainer.post(reverse("campaigns:consent", args=["ny"]), form)
    assert campaign.consent_texts.count() == 2
    assert ("Consent" not in get_failed_checks(Campaign.objects.get(slug="ny"))) == is_translated
