import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from collector.corpus.models import Clip
from prompts.models import Campaign, Prompt
from review.campaigns.models import PendingImport
from review.campaigns.prompt_statistics import compute_prompt_statistics
from tests.support.corpus import PROMPTS


def get_listed_prompts(response):
    return [prompt.text for prompt in response.context["page"]]


def test_an_import_changes_nothing_until_its_preview_is_confirmed(send):
    content = f"text;tier\nFish & <chips;1\n{PROMPTS[0].upper()};1\nLost;9\nRoom 7;2\n"
    preview = send("import", file=SimpleUploadedFile("new.csv", content.encode("cp1252")))
    plan = preview.context["plan"]
    assert [[one.line for one in part] for part in (plan.new, plan.duplicates, plan.problems)] == [
        [2, 5],
        [3],
        [4],
    ]
    assert "Fish &amp; &lt;chips" in preview.text
    assert "1 prompt has digits" in preview.text
    assert Prompt.objects.count() == 3

    pending = PendingImport.objects.get().pk
    assert "2 added, 2 skipped" in send("preview", pending, action="add").text
    assert "finished or has expired" in send("preview", pending, action="add").text
    assert Prompt.objects.count() == 5


def test_typed_prompts_require_tier_and_can_be_cancelled(send):
    assert "gives no tiers" in send("import", pasted="One, two\nThree, four").text
    preview = send("import", pasted="One, two\nThree, four", level=3)
    assert [line.text for line in preview.context["plan"].new] == ["One, two", "Three, four"]
    send("preview", PendingImport.objects.get().pk, action="cancel")
    assert (Prompt.objects.count(), PendingImport.objects.count()) == (3, 0)


def test_difficulty_and_misreading_are_measured_on_real_readings(make_clip, campaign, visit):
    text, other = PROMPTS[1], "My brother parked the van."
    for state, reference, points in [
        ("clean", text, 10),
        ("clean", text.lower().rstrip("."), 20),
        ("clean", other, 30),
        ("raw", text, 40),
        ("review", None, 50),
        ("rejected", None, 0),
        ("pending", None, None),
    ]:
        clip = make_clip(text, state=state, reference=reference)
        Clip.objects.filter(pk=clip.pk).update(points=points)
    unread, read, _ = compute_prompt_statistics(campaign)
    assert (read.recordings, read.decided, read.misread) == (7, 4, 2)
    assert read.difficulty == pytest.approx(30)
    assert not read.often_misread  # two of four could be chance
    assert (unread.difficulty, unread.misread_rate) == (None, None)
    detail = visit("prompt", read.id)
    assert [count for _, count in detail.context["misreadings"]] == [1]
    assert '<mark class="misheard">van.</mark>' in detail.text

    for _ in range(4):
        make_clip(text, state="clean", reference=other)
    assert get_listed_prompts(visit("prompts", show="attention")) == [text]
    assert get_listed_prompts(visit("prompts", order="hardest"))[0] == text


def test_reports_and_flags_are_shown_until_dismissed(send, visit):
    prompt = Prompt.objects.get(text=PROMPTS[2])
    for source, reason in [("player", "spelling"), ("player", "spelling"), ("reviewer", "<Typo>")]:
        prompt.reports.create(source=source, reason=reason)
    listing = visit("prompts", show="attention").text
    assert "2 reports" in listing
    assert "1 flag" in listing
    detail = visit("prompt", prompt.pk).text
    assert "Spelling or grammar" in detail
    assert "&lt;Typo&gt;" in detail
    send("prompt", prompt.pk, action="dismiss")
    assert get_listed_prompts(visit("prompts", show="attention")) == []


def test_editing_a_prompt_keeps_clip_texts_and_resets_statistics(send, make_clip, campaign):
    clip = make_clip(state="raw")
    assert "already has" in send("prompt", clip.prompt_id, text=PROMPTS[1], level=1).text
    send("prompt", clip.prompt_id, text="We ran to the shop.", level=1)
    clip.refresh_from_db()
    assert (clip.prompt_text, clip.prompt.text) == (PROMPTS[0], "We ran to the shop.")
    assert compute_prompt_statistics(campaign)[0].recordings == 0


def test_selected_prompts_are_retired_restored_and_moved_within_campaign(send, visit):
    first = Prompt.objects.get(text=PROMPTS[0])
    assert (
        get_listed_prompts(send("change_prompts", action="retire", level=1, prompts=[first.pk]))
        == PROMPTS[1:]
    )
    send("change_prompts", action="restore", level=1, prompts=[first.pk])
    send("change_prompts", action="move", level=3, prompts=[first.pk])
    assert get_listed_prompts(visit("prompts", tier=3, search="SHOP")) == PROMPTS[:1]

    tier = Campaign.objects.create(slug="other").tiers.create(level=1)
    foreign = tier.prompts.create(text="Elsewhere")
    send("change_prompts", action="retire", level=1, prompts=[foreign.pk])
    assert not Prompt.objects.filter(retired=True).exists()
    assert visit("prompt", foreign.pk).status_code == 404


def test_prompt_list_query_count_is_constant(visit, campaign, make_clip):
    def count_queries():
        with CaptureQueriesContext(connection) as made:
            assert visit("prompts").status_code == 200
        return len(made)

    few = count_queries()
    for number in range(5):
        campaign.tiers.first().prompts.create(text=f"More {number}").reports.create(source="player")
        make_clip(f"More {number}", state="clean", reference="Less")
    assert count_queries() == few


def test_clips_awaiting_review_widen_the_misread_share_to_a_range(make_clip, visit):
    for state in ("clean", "review", "review", "review"):
        clip = make_clip(PROMPTS[1], state=state)
    for page in (visit("prompts"), visit("prompt", clip.prompt_id)):
        assert "0–75%" in page.text


def test_preview_shows_the_decoded_text_and_the_form_can_set_the_encoding(send):
    def upload(text, file_encoding, **fields):
        file = SimpleUploadedFile("new.csv", f"text,tier\n{text},1\n".encode(file_encoding))
        return send("import", file=file, **fields).text

    assert "read as Windows-1254: “Ağaçların altında" in upload("Ağaçların altında", "cp1254")
    assert "is ambiguous" in upload("naïve café", "cp1252")
    assert ">naïve café" in upload("naïve café", "cp1252", encoding="cp1252")
