"""Chromium tests of the result page and the desk for free-speech and naming prompts."""

import pytest

from collector.corpus.models import Clip
from prompts.images import store_image
from prompts.models import Prompt
from tests.collector.game.players import Player
from tests.support.browser import find_axe_violations, sign_in
from tests.support.desk import give_verdict
from tests.support.prompt_kinds import create_png

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.heavy

PHONE = {"width": 390, "height": 800}


def test_desk_shows_correction_and_variant(live_server, open_page, campaign, reviewer):
    image = store_image(campaign, "bun.png", create_png((400, 300)))
    prompts = Prompt.objects.order_by("pk")
    for prompt, fields in zip(
        prompts,
        [
            {"kind": "name", "text": "What do you call this?", "pattern": "{bun|cob}"},
            {"kind": "own_words", "text": "The child is very tired."},
            {"kind": "answer", "text": "What did you have for breakfast?"},
        ],
        strict=True,
    ):
        prompts.filter(pk=prompt.pk).update(**fields)
    prompts.filter(kind="name").update(image=image, image_alt="A small round loaf")
    campaign.collects_dialect_reference = True
    campaign.save()
    player = Player()
    player.start_round()
    page = open_page(viewport=PHONE, reduced_motion="reduce")
    cookie = {"name": f"contributor-{campaign.pk}", "value": player.token, "url": live_server.url}
    page.context.add_cookies([cookie])
    turns = [("cob", "just the word"), ("the barn is tired", "own words"), ("forage", "Answer in")]
    for position, (transcript, hint) in enumerate(turns, 1):
        page.goto(f"{live_server.url}/c/test/")
        expect(page.locator("#hint")).to_contain_text(hint)
        expect(page.get_by_alt_text("A small round loaf")).to_have_count(int(position == 1))
        player.upload_clip(position)
        clip = Clip.objects.get(turn__position=position)
        clip.transcripts.create(panel_index=0, recogniser="model", text=transcript)
        give_verdict(clip, suggestion=transcript)
    Clip.objects.update(state="review", points=0)
    Clip.objects.filter(kind="name").update(variants="cob", points=25)

    page.goto(f"{live_server.url}/c/test/rounds/{player.id}/")
    expect(page.get_by_text("You are among the first")).to_be_visible()
    page.fill("#correction-3", "Porridge")
    page.locator("#clip-3").get_by_role("button", name="Save").click()
    expect(page.locator("#clip-3")).to_contain_text("Saved")
    assert find_axe_violations(page) == []

    sign_in(page, live_server.url, reviewer)
    page.goto(f"{live_server.url}/staff/desk/")
    for clip in Clip.objects.order_by("turn__position"):
        expect(page.locator("#desk")).to_have_attribute("data-clip", str(clip.pk))
        page.keyboard.press("ArrowUp")
        expect(page.locator("#heard")).to_have_text("✓ Heard")
        if clip.kind == "name":
            page.fill("#reference", "barm")
            page.keyboard.press("Alt+V")
            page.keyboard.press("Enter")
            expect(page.get_by_text("The variant is added")).to_be_visible()
        page.keyboard.press("Enter")
    expect(page.get_by_text("Is there personal information?")).to_be_visible()
    page.keyboard.press("Alt+Y")
    page.keyboard.press("Enter")
    expect(page.locator("#finished")).to_be_visible()
    assert set(Clip.objects.values_list("reference", "standard_text", "variants")) == {
        ("barm", "", "barm"),
        ("the barn is tired", "The child is very tired.", ""),
        ("Porridge", "Porridge", ""),
    }
