"""Each prompt kind through the jobs and `verify`, on the two smallest real recognisers."""

import json

import pytest
from django.core.management import call_command

from collector.corpus.models import Clip
from collector.verification import panels
from collector.verification.submission import submit_clip
from tests.support.corpus import PROMPTS, run_jobs
from tests.support.voice import synthesise_wav

pytestmark = pytest.mark.heavy

PATTERN = "We walked to the {market|shop} after dinner."
UNLISTED_PATTERN = "We walked to the {market|harbour} after dinner."


def test_jobs_accept_a_listed_variant_and_never_free_speech(campaign, make_clip):
    panels.activate_panel(campaign)
    fields_by_text = {
        "We walked to the market after dinner.": {"pattern": PATTERN},
        "What did you do?": {"kind": "answer"},
    }
    for text, fields in fields_by_text.items():
        clip = make_clip(text, state="pending")
        Clip.objects.filter(pk=clip.pk).update(**fields)
        submit_clip(clip)
    run_jobs("score", "verify")
    reading, answer = Clip.objects.order_by("recorded_at")
    assert (reading.state, reading.reference, reading.variants) == ("clean", PROMPTS[0], "shop")
    assert (reading.points, answer.points, answer.state) == (0, 0, "review")
    assert "shop" in answer.verdict.suggestion


def test_verify_reports_variants_and_invalid_prompts(tmp_path):
    audio = synthesise_wav(PROMPTS[0])
    rows = [f"{PATTERN},", f"{UNLISTED_PATTERN},", "What is it?,name"]
    manifest, output = tmp_path / "manifest.csv", tmp_path / "out.jsonl"
    manifest.write_text("file,text,kind\n" + "".join(f"{audio},{row}\n" for row in rows))
    options = ["--model=openai/whisper-base", "--model=openai/whisper-tiny", "--first-pass-only"]
    call_command("verify", manifest, *options, language="en", out=output)
    lines = map(json.loads, output.read_text().splitlines())
    assert [(line["verdict"], line["variants"]) for line in lines] == [
        ("accepted", ["shop"]),
        ("review", [None]),
        ("unusable", []),
    ]
