"""Each prompt kind from import through the game and the desk to maps and releases."""

from io import BytesIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from collector.corpus.decisions import append_decision
from collector.corpus.models import Clip
from prompts.models import Prompt
from prompts.packs import SLUGS, read_pack
from prompts.prompt_import import import_prompts, read_prompts
from prompts.region_import import import_regions
from review.releases.entries import iterate_entries
from review.releases.freezing import FreezeOptions, freeze_release
from tests.collector.game.players import Player
from tests.support.desk import give_verdict
from tests.support.prompt_kinds import create_png
from tests.support.voice import synthesise_wav

TABLE = b"""tier,kind,text,variants,image,alt
1,name,What do you call this?,bun|cob,Bun.png,A small round loaf
2,own words,The child is very tired.,,,
3,answer,What did you eat?,,,
"""
REGIONS = b"""prefix,latitude,longitude,town,dialect_area
LS1,53.8,-1.5,Leeds,North
NE1,55.0,-1.6,Newcastle,North
BN1,50.8,-0.1,Brighton,South
"""


@pytest.fixture
def name_prompt(campaign, as_maintainer):
    """Replace the campaign's prompts with TABLE, through the editor."""
    Prompt.objects.update(retired=True)
    metadata = PngInfo()
    metadata.add_text("Author", "Secret name")
    data = {
        "file": SimpleUploadedFile("prompts.csv", TABLE),
        "images": [SimpleUploadedFile("bun.png", create_png((1600, 800), pnginfo=metadata))],
    }
    preview_url = as_maintainer.post("/staff/campaigns/test/prompts/import/", data).url
    assert "A small round loaf" in as_maintainer.get(preview_url).text
    as_maintainer.post(preview_url, {"action": "add"})
    return Prompt.objects.get(kind="name")


@pytest.fixture
def player(name_prompt):
    """Return a `Player` whose `name`, `own_words` and `answer` clips are in state `review`."""
    player = Player()
    player.start_round()
    for position, transcript in enumerate(["bap", "the barn is jiggered", "I had forage"], 1):
        player.upload_clip(position)
        clip = Clip.objects.get(turn__position=position)
        clip.transcripts.create(panel_index=0, recogniser="model", text=transcript)
        give_verdict(clip, suggestion=transcript)
    Clip.objects.update(state="review", points=0)
    return player


def put_correction(player, position, text):
    return player.send_request("put", f"{player.round}clips/{position}/correction/", {"text": text})


def test_round_has_kinds_and_a_metadata_free_image(player, client):
    assert [prompt["kind"] for prompt in player.prompts] == ["name", "own_words", "answer"]
    assert player.prompts[0]["image_alt"] == "A small round loaf"
    content = client.get(player.prompts[0]["image"]).content
    assert Image.open(BytesIO(content)).size == (800, 400)
    assert b"Secret" not in content


def test_command_reads_relative_image_paths_and_reports_invalid_images(campaign, tmp_path, capsys):
    for name, content in {"a": create_png(), "b": create_png(colour="red"), "c": b"<svg/>"}.items():
        (tmp_path / f"{name}.png").write_bytes(content)
    rows = "".join(f"1,name,What is it?,x|y,{name}.png\n" for name in "abcda")
    (tmp_path / "prompts.csv").write_text(f"tier,kind,text,variants,image\n{rows}")
    call_command("import_prompts", tmp_path / "prompts.csv", campaign="test")
    output, errors = capsys.readouterr()
    assert output.strip() == "2 added, 3 skipped"
    assert "c.png is not a valid" in errors
    assert "d.png was not found" in errors


def test_correction_is_suggested_and_points_are_pending_until_decision(player, desk):
    assert put_correction(player, 1, "cob").json()["code"] == "not_correctable"
    assert put_correction(player, 2, "The child is exhausted").status_code == 204
    assert [clip["pending"] for clip in player.get_result()["clips"]] == [False, True, True]
    payload = desk.take()[1]
    assert payload["suggestion"] == "The child is exhausted"
    assert desk.decide(payload).status_code == 204
    score = player.get_result()["clips"][1]
    assert (score["pending"], score["points"]) == (False, 50)
    assert put_correction(player, 2, "Too late").status_code == 409


def test_dialect_reference_needs_a_standard_text_and_undo_restores_it(player, desk, campaign):
    campaign.collects_dialect_reference = True
    campaign.save()
    payload = desk.take()[1]
    assert payload["suggestion"] == "the barn is jiggered"
    assert payload["standard_text"] == "The child is very tired."
    assert desk.decide(payload).json()["code"] == "no_standard_text"
    desk.decide(payload, standard_text="The child is tired.")
    clip = Clip.objects.get(pk=payload["id"])
    reopened = desk.open(clip)
    desk.decide(reopened, standard_text="Something else.")
    desk.undo(reopened)
    clip.refresh_from_db()
    assert clip.standard_text == "The child is tired."


def test_release_has_kind_standard_text_and_an_added_variant(player, desk, campaign, name_prompt):
    name, own_words, answer = desk.take()
    desk.decide(name)
    assert desk.act(name, "variant", text="bap").status_code == 204
    assert desk.act(answer, "variant", text="bap").json()["code"] == "fixed_variants"
    desk.decide(own_words)
    assert desk.decide(answer).json()["code"] == "privacy_check"
    desk.decide(answer, reference="I had porridge.", no_personal_information=True)
    rows = iterate_entries(freeze_release(campaign, "1.0", FreezeOptions()))
    assert {(row.kind, row.text, row.standard_text, row.variants) for row in rows} == {
        ("name", "bap", "", "bap"),
        ("own_words", "The child is very tired.", "The child is very tired.", ""),
        ("answer", "I had porridge.", "I had porridge.", ""),
    }


def test_public_map_and_result_show_only_counts_of_five(
    player, campaign, name_prompt, make_clip, make_contributor, client, as_maintainer
):
    import_regions(campaign, REGIONS, name="regions.csv")
    survey = [("LS1", "bun", 3), ("NE1", "bun", 2), ("BN1", "cob", 5), ("BN1", "bun", 1)]
    for prefix, variant, count in survey:
        for _ in range(count):
            contributor = make_contributor(prefix=prefix)
            make_clip(name_prompt.text, state="clean", reference=variant, contributor=contributor)
    response = client.get(f"/c/test/map/{name_prompt.pk}/")
    ((variable, svg),) = response.context["maps"]
    assert {r.name: r.counts for r in variable.regions} == {
        "North": {"bun": 5},
        "Brighton": {"cob": 5},
    }
    assert svg
    assert "Leeds" not in response.text
    staff_page = as_maintainer.get(f"/staff/campaigns/test/prompts/{name_prompt.pk}/")
    assert staff_page.context["variant_maps"][0]["rows"] == [("North", [5, 0]), ("South", [1, 5])]
    append_decision(Clip.objects.get(turn__position=1), outcome="clean", reference="A cob.")
    (match,) = player.get_result()["clips"][0]["variants"]
    assert (match["variant"], match["regions"]) == ("cob", ["Brighton"])


@pytest.mark.parametrize("slug", SLUGS)
def test_pack_has_valid_dialect_prompts_of_every_kind(campaign, slug):
    plan = import_prompts(campaign, read_prompts(read_pack(slug).dialect_prompts_path))
    assert plan.problems == plan.duplicates == []
    assert {row.spec.name for row in plan.new} == {"read", "own_words", "name", "answer"}


def test_downloaded_prompts_import_as_duplicates(campaign, name_prompt, as_maintainer):
    as_maintainer.post(
        as_maintainer.post("/staff/campaigns/test/prompts/import/", {"action": "pack"}).url,
        {"action": "add"},
    )
    table = as_maintainer.get("/staff/campaigns/test/prompts.csv").content
    assert b"{child|bairn|wean}" in table
    plan = import_prompts(campaign, read_prompts(table, name="prompts.csv"))
    assert (plan.new, plan.problems) == ([], [])


def test_trusted_manifest_imports_kind_and_standard_text(campaign, tmp_path):
    audio = synthesise_wav("We walked to the shop after dinner.")
    (tmp_path / "manifest.csv").write_text(
        f"file,text,kind,standard_text\n{audio},We gan yem,own_words,We go home\n"
    )
    call_command("import_clips", tmp_path / "manifest.csv", campaign="test", references=True)
    assert Clip.objects.values_list("kind", "reference", "standard_text").get() == (
        ("own_words", "We gan yem", "We go home")
    )
