"""End-to-end test from landing page to benchmark, on `serve` with the default English panel."""

import csv
import json
import re

import jiwer
import pyarrow.parquet as pq
import soundfile
from playwright.sync_api import expect

from collector.speech.text.normalisation import normalise_text
from tests.browser.playing import play_round, wait_for_score
from tests.support.browser import PHONE
from tests.support.corpus import PROMPTS
from tests.support.services import wait_until
from tests.support.voice import synthesise_wav

# The fake microphone plays one file for every prompt, so the last two are misread.
SAID = PROMPTS[0]
SHOWN = [SAID, "We walked to the harbour after dinner.", "We walked to the shop after breakfast."]
ONE_PROMPT_PER_TIER = f"""
from prompts.models import Campaign
Campaign.objects.exclude(slug="en").update(is_open=False)
for tier, text in zip(Campaign.objects.get(slug="en").tiers.all(), {SHOWN!r}):
    tier.prompts.update(retired=True)
    tier.prompts.create(text=text)
"""


def run_main_job(site, open_page, tmp_path):
    site.run_python(ONE_PROMPT_PER_TIER)
    site.serve()

    phone = open_page(microphone=synthesise_wav(SAID), **PHONE)
    phone.goto(site.url)
    if "/c/en/" not in phone.url:
        phone.click("a[href^='/c/en/']")
    assert play_round(phone, soundfile.info(synthesise_wav(SAID)).duration) == SHOWN
    site.wait_for_models()
    assert wait_for_score(phone) > 0
    wait_until(lambda: site.query("SELECT count(*) FROM verification_verdict") == [(3,)])

    desk = open_page()
    desk.goto(site.get_first_maintainer_link())
    desk.fill("[name=username]", "maintainer")
    for field in ("password1", "password2"):
        desk.fill(f"[name={field}]", "a long enough phrase")
    desk.get_by_role("button", name="Create account").click()
    desk.wait_for_url(re.compile(r"/staff/(\?|$)"))
    desk.get_by_role("link", name="Desk", exact=True).click()
    # The correct reading may also be queued, as a spot check.
    while site.query("SELECT 1 FROM corpus_clip WHERE state = 'review'"):
        decided = site.query("SELECT count(*) FROM corpus_decision")
        expect(desk.locator("#heard.good")).to_be_visible()
        desk.fill("#reference", SAID)
        desk.keyboard.press("Enter")
        wait_until(lambda: site.query("SELECT count(*) FROM corpus_decision") != decided)  # noqa: B023

    site.run("release", "en", "1.0", "--out", tmp_path / "release")

    (clean,) = (tmp_path / "release").glob("**/en-clean/*.parquet")
    rows = pq.read_table(clean).to_pylist()
    assert sorted((row["prompt_level"], row["prompt"], row["text"]) for row in rows) == [
        (level, shown, SAID) for level, shown in enumerate(SHOWN, 1)
    ]

    model = "tiny=openai/whisper-tiny"
    site.run("benchmark", tmp_path / "release", "--model", model, "--out", tmp_path / "report")
    results = json.loads((tmp_path / "report/results.json").read_text())
    # A take can include the start of the microphone file's next loop.
    with (tmp_path / "report/predictions.csv").open() as file:
        predictions = [normalise_text(row["prediction"]) for row in csv.DictReader(file)]
    assert all("to the shop" in prediction for prediction in predictions)
    wer = results["models"]["tiny"]["sets"]["clean"]["all"]["wer"]["value"]
    assert abs(wer - jiwer.wer([normalise_text(SAID)] * 3, predictions)) < 1e-3
