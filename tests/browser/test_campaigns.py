"""Campaign editor tests in Chromium, including a German campaign created only through the UI."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from collector.corpus.models import Transcript
from collector.tables.reading import read_table
from collector.tables.writing import encode_csv
from collector.web.texts import find_placeholders
from tests.browser import playing
from tests.support.browser import PHONE, find_axe_violations, sign_in
from tests.support.corpus import PROMPTS, run_jobs
from tests.support.voice import synthesise_wav

pytestmark = pytest.mark.heavy

NAME = "Verhört"
TIERS = ["Alltag", "Zungenbrecher"]
SENTENCES = ["Wir gehen am Samstag auf den Markt.", "Zwölf Zwerge zwicken zwei Ziegen."]
CONSENT = (
    "Deine Stimme und der Anfang deiner Postleitzahl werden unter {licence} veröffentlicht. "
    "Du bist volljährig."
)
REGIONS = """Prefix;Town;County;Dialect area;Population;Lat;Lon
01;Dresden;Sachsen;Obersächsisch;1.400.000;51,05;13,74
80;München;Bayern;Bairisch;800.000;48,14;11,58
"""
# Names, which no language translates.
NAMES = "CC BY Natural Earth GeoNames"

# Every text of the page, also those that are hidden for now or only read aloud.
ALL_TEXT = """() => {
  const copy = document.documentElement.cloneNode(true);
  for (const code of copy.querySelectorAll("script, noscript")) code.remove();
  const texts = [], walker = document.createTreeWalker(copy, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) texts.push(walker.currentNode.data);
  for (const name of ["alt", "aria-label", "aria-valuetext", "placeholder", "title"])
    for (const node of copy.querySelectorAll(`[${name}]`)) texts.push(node.getAttribute(name));
  for (const meta of copy.querySelectorAll("[property$=title], [property$=description]"))
    texts.push(meta.content);
  return texts.join(" ");
}"""


def extract_words(*texts):
    return set(re.findall(r"[^\W\d]+", re.sub(r"\{\w+\}", "", " ".join(texts)).casefold()))


def open_tab(page, name):
    page.get_by_label("Campaign", exact=True).get_by_role("link", name=name, exact=True).click()


def click_button(page, button, reply):
    page.get_by_role("button", name=button, exact=True).click()
    expect(page.locator("main")).to_contain_text(reply)


def upload_file(page, name, content):
    file = {"name": name, "mimeType": "text/csv", "buffer": content}
    page.locator("[name=file]").set_input_files(file)


def translate_table(download):
    """Return German text by key for the table `download`, with dummy text where none matches."""
    table = read_table(Path(__file__).with_name("german_texts.tsv"), required=["key", "text"])
    known = {row["key"]: row["text"] for row in table}
    texts = {}
    for row in read_table(download, required=["key", "default"]):
        needed = find_placeholders(row["default"])
        text = known.get(row["key"], "")
        if not text or find_placeholders(text) != needed:
            text = " ".join(["Übersetzung", *(f"{{{name}}}" for name in needed)])
        texts[row["key"]] = text if extract_words(row["default"]) else ""
    return texts


def make_german_campaign(page):
    """Create and open a German campaign from the campaign list on `page`; return its texts."""
    page.get_by_role("link", name="New campaign").click()
    page.get_by_label("Name", exact=True).fill(NAME)
    page.get_by_label("Short name").fill("de")
    page.get_by_label("Language").fill("German")
    page.get_by_label("Country").select_option(label="Germany")
    click_button(page, "Create", "still in English")

    open_tab(page, "Tiers")
    for level, name in enumerate([*TIERS, ""], start=1):
        page.get_by_label(f"Tier {level}").fill(name)
    click_button(page, "Save", "The tiers are saved.")

    open_tab(page, "Prompts")
    page.get_by_role("link", name="Add prompts").click()
    rows = "".join(f"{text};{tier}\r\n" for text, tier in zip(SENTENCES, TIERS, strict=True))
    upload_file(page, "Sätze.csv", f"Meine Sätze\r\n\r\nText;Tier\r\n{rows}{rows}".encode("cp1252"))
    page.locator("[name=encoding]").select_option("cp1252")  # too short a sample to detect
    click_button(page, "Preview", SENTENCES[1])
    assert find_axe_violations(page) == []
    click_button(page, "Add 2 prompts", "2 added, 2 skipped")

    open_tab(page, "Consent")
    page.get_by_label("Consent text").fill(CONSENT)
    click_button(page, "Publish a new version", "Version 2 is now in force.")

    open_tab(page, "Texts")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the table").click()
    texts = translate_table(download.value.path())
    last = texts.pop("site_play")
    upload_file(page, "Texte.csv", encode_csv(["key", "text"], texts.items()))
    click_button(page, "Upload", "texts is still in English")
    page.get_by_label("Show only what is still in English").check()
    page.locator("textarea:visible").fill(last)
    click_button(page, "Save", "1 changed.")

    open_tab(page, "Regions")
    upload_file(page, "Orte.csv", REGIONS.encode())
    click_button(page, "Upload", "2 regions")

    open_tab(page, "Panel")
    page.get_by_label("Recognisers, best first").fill("openai/whisper-tiny")
    page.locator("[name=panel_size]").fill("1")
    click_button(page, "Save", "A new panel is being loaded.")

    open_tab(page, "Overview")
    expect(page.locator(".checklist")).not_to_contain_text("To do")
    click_button(page, "Open the campaign", "The campaign is open.")
    return [*texts.values(), last]


def test_a_german_campaign_made_in_the_browser_shows_no_english(live_server, open_page, maintainer):
    editor = open_page()
    sign_in(editor, live_server.url, maintainer)
    editor.goto(f"{live_server.url}/staff/campaigns/")
    texts = make_german_campaign(editor)
    address = editor.get_by_role("link", name="/c/de/").inner_text()
    run_jobs("seat")

    german = extract_words(
        NAME, CONSENT, NAMES, *TIERS, *SENTENCES, *texts, REGIONS.partition("\n")[2]
    )
    page = open_page(microphone=synthesise_wav(SENTENCES[0]), locale="en-GB", **PHONE)

    def check_page():
        heard = extract_words(*Transcript.objects.values_list("text", flat=True))
        assert extract_words(page.evaluate(ALL_TEXT)) - german - heard == set()
        assert page.get_attribute("html", "lang") == "de"

    page.goto(address)
    check_page()
    playing.start_round(page)
    for sentence, seconds in zip(SENTENCES, (2.5, 1.5), strict=True):
        expect(page.locator("#prompt")).to_have_text(sentence)
        playing.record_take(page, seconds)
        check_page()
        playing.send_take(page)
    page.wait_for_url(re.compile("/rounds/"))
    check_page()
    run_jobs("score", "verify")
    playing.wait_for_score(page)
    assert Transcript.objects.count() == 2

    for postcode, reply in (("Dresden", "kennen wir nicht"), ("D-01067", "Gespeichert: 010")):
        page.get_by_label("Postleitzahl des Ortes").fill(postcode)
        page.get_by_role("button", name="Speichern").click()
        expect(page.locator("main")).to_contain_text(reply)
        check_page()

    for link, shown in [
        (page.locator("#share-box input").input_value(), "Schafft deine Mundart mehr?"),
        (f"{address}map/", "München"),
        (f"{address}top/", "Bestenliste"),
        (f"{address}me/", SENTENCES[0]),
        (f"{address}nirgends/", "Hier ist nichts"),
    ]:
        page.goto(link)
        expect(page.locator("main")).to_contain_text(shown)
        check_page()


def test_every_page_of_the_editor_fits_a_phone_without_axe_violations(
    live_server, open_page, maintainer, make_clip
):
    clip = make_clip(state="clean", reference="We walked to the store after dinner.")
    clip.prompt.reports.create(source="player", reason="spelling")
    clip.campaign.regions.create(prefix="EH", town="Edinburgh", latitude=55.95, longitude=-3.2)
    page = open_page(**PHONE)
    sign_in(page, live_server.url, maintainer)
    tabs = [
        "",
        "settings/",
        "tiers/",
        "consent/",
        "texts/",
        "panel/",
        "regions/",
        "prompts/import/",
    ]
    tabs += [f"prompts/{clip.prompt_id}/", "prompts/"]
    for path in ["", "new/", *(f"test/{tab}" for tab in tabs)]:
        assert page.goto(f"{live_server.url}/staff/campaigns/{path}").ok
        assert (path, find_axe_violations(page)) == (path, [])
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]

    page.get_by_label("Tick all").check()
    page.get_by_label(PROMPTS[1]).uncheck()
    click_button(page, "Retire", "2 retired.")
    expect(page.locator("tbody a")).to_have_text([PROMPTS[1]])
