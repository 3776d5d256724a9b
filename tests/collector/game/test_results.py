import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from threading import Event

import pytest
from PIL import Image

from collector.corpus.models import Clip
from collector.game import count_cache, leaderboard, preview
from collector.verification.models import Panel
from tests.collector.game.players import Player, decide_clip, score_clips
from tests.support.corpus import PROMPTS
from tests.support.prompt_kinds import convert_to_stimuli
from tests.support.services import wait_until

ONE_ERROR = "We walked to the ship after dinner."
TWO_ERRORS = "We worked to the ship after dinner."


def test_result_updates_as_clips_are_uploaded_and_scored(campaign, player):
    assert (player.get_result()["finished"], player.get_result()["clips"]) == (False, [])
    for position in (1, 2, 3):
        player.upload_clip(position)
    waiting = player.get_result()
    assert [(clip["heard"], clip["points"]) for clip in waiting["clips"]] == [(None, None)] * 3
    assert not waiting["finished"] and not waiting["models_ready"] and waiting["rank"] is None

    Panel.objects.create(campaign=campaign, ready=True)
    score_clips(player.get_clips(), [ONE_ERROR])
    done = player.get_result()

    assert done["finished"] and done["models_ready"]
    assert [clip["points"] for clip in done["clips"]] == [14, 0, 0] and done["points"] == 14
    assert [word for word in done["clips"][0]["words"] if word["misheard"]] == [
        {"said": "shop", "heard": "ship", "misheard": True}
    ]


def test_queue_position_decreases_as_clips_are_scored(player):
    player.upload_clip(1)
    player.upload_clip(2)
    later = Player()
    later.start_round()
    later.upload_clip(1)
    assert later.get_result()["queue_place"] == 3

    score_clips(player.get_clips())
    assert (later.get_result()["queue_place"], player.get_result()["queue_place"]) == (1, None)


def test_failed_clip_does_not_block_the_round(player):
    for position in (1, 2, 3):
        player.upload_clip(position)
    score_clips(player.get_clips()[:2])
    Clip.objects.filter(points=None).update(state="review")

    result = player.get_result()
    assert result["finished"]
    assert [clip["failed"] for clip in result["clips"]] == [False, False, True]


def test_rank_counts_finished_rounds_and_ties_are_equal(player):
    player.upload_clip(1)
    score_clips(player.get_clips(), [TWO_ERRORS])
    players = [Player().play_round(text) for text in (ONE_ERROR, TWO_ERRORS, ONE_ERROR, PROMPTS[0])]

    assert [(p.get_result()["rank"], p.get_result()["rounds"]) for p in players] == [
        (2, 4),
        (1, 4),
        (2, 4),
        (4, 4),
    ]


def test_study_campaign_has_no_points_or_public_pages(campaign, client):
    convert_to_stimuli(campaign)
    campaign.save()
    player = Player()
    player.start_round()
    for position in (1, 2, 3):
        player.upload_clip(position)

    result = player.get_result()
    assert result["finished"] and result["share_url"] is None and result["rank"] is None
    assert {(clip["points"], clip["failed"]) for clip in result["clips"]} == {(None, False)}
    assert player.update_details(leaderboard=True).json()["nickname"] is None
    assert [client.get(f"/c/test/{page}").status_code for page in ("", "top/", "map/")] == [
        200,
        404,
        404,
    ]
    assert "/c/test/" not in client.get("/").text


def test_share_page_quotes_only_verified_clips_and_leaks_no_ids(campaign, client):
    player = Player().play_round(TWO_ERRORS, PROMPTS[1].replace("wall", "<hall>"))
    player.update_details(postcode="EH12 5AA", dialect="Edinbronian")
    link, (first, second, _) = player.get_result()["share_url"], player.get_clips()
    picture = f"{link.removesuffix('/')}.png"

    unverified, plain = client.get(link).text, client.get(picture).content
    assert f"I scored {player.get_result()['points']} " in unverified and picture in unverified
    assert "ship" not in unverified and "hall&gt;" not in unverified

    decide_clip(second)
    assert "&lt;hall&gt;" in client.get(link).text
    decide_clip(first)
    page = client.get(link).text
    assert '<span class="misheard">ship</span>' in page and "hall&gt;" not in page
    for secret in (player.id, player.token, first.pk, first.contributor_id, "EH12", "Edinbronian"):
        assert str(secret) not in page
    quoted = client.get(picture).content
    assert quoted != plain and Image.open(BytesIO(quoted)).size == (1200, 630)

    player.send_request("delete", player.me)
    assert client.get(link).status_code == client.get(picture).status_code == 404


def test_preview_draws_every_script_that_has_a_font():
    def render_image(title):
        return preview.render_invitation_image(
            name="Name", colour="#ffff00", language="ja", title=title
        )

    assert render_image(chr(0x10FFFC)) == render_image("")
    titles = ["", "Förstår den?", "Привет", "שלום", "x" * 300]
    if "Noto Sans CJK" in subprocess.getoutput("fc-list : family"):
        # Two texts of one length would be identical if both were drawn as missing-glyph boxes.
        titles += ["方言です", "東京から", "사투리", "नमन", "कमल", "தமிழ்"]
    assert len({render_image(title) for title in titles}) == len(titles)


def test_leaderboard_is_opt_in_and_uses_the_best_verified_round(campaign, client):
    unlisted, joined = Player().play_round(TWO_ERRORS), Player().play_round(ONE_ERROR)
    name = joined.update_details(leaderboard=True).json()["nickname"]
    decide_clip(unlisted.get_clips()[0])
    assert [(s.nickname, s.points) for s in leaderboard.get_leaderboard(campaign)] == [(name, 0)]

    decide_clip(joined.get_clips()[0])
    decide_clip(joined.play_round(ONE_ERROR).get_clips()[0])
    unclear = joined.play_round(TWO_ERRORS).get_clips()[0]
    decide_clip(unclear, "raw")
    assert [(s.nickname, s.points) for s in leaderboard.get_leaderboard(campaign)] == [(name, 14)]
    decide_clip(unclear)
    assert [s.points for s in leaderboard.get_leaderboard(campaign)] == [29]
    assert name in client.get("/c/test/top/").text

    joined.update_details(leaderboard=False)
    assert name not in client.get("/c/test/top/").text


def test_viewer_row_is_included_beyond_max_rows(campaign, monkeypatch):
    monkeypatch.setattr(leaderboard, "MAX_ROWS", 1)
    for text in (TWO_ERRORS, ONE_ERROR, PROMPTS[0]):
        player = Player().play_round(text)
        player.update_details(leaderboard=True)
        decide_clip(clip := player.get_clips()[0])

    assert [s.rank for s in leaderboard.get_leaderboard(campaign, viewer=clip.contributor_id)] == [
        1,
        3,
    ]


@pytest.mark.parametrize(
    ("size", "counted"), [(count_cache.MIN_CACHED_SIZE - 1, 2), (count_cache.MIN_CACHED_SIZE, 1)]
)
def test_counts_are_cached_only_from_min_cached_size(size, counted):
    calls = []
    for _ in range(2):
        assert count_cache.get_cached_counts(
            "test", lambda: calls.append(1) or Counter(a=size)
        ) == {"a": size}
    count_cache.invalidate_counts()

    assert len(calls) == counted


def test_concurrent_cache_misses_compute_once():
    calls = []

    def count_rows():
        calls.append(time.sleep(0.05))
        return Counter(a=count_cache.MIN_CACHED_SIZE)

    with ThreadPoolExecutor(8) as pool:
        found = list(
            pool.map(lambda _: count_cache.get_cached_counts("concurrent", count_rows), range(8))
        )
    count_cache.invalidate_counts()

    assert len(calls) == 1 and found == [{"a": count_cache.MIN_CACHED_SIZE}] * 8


def test_expired_counts_are_served_during_a_refresh(monkeypatch):
    monkeypatch.setattr(count_cache, "MIN_TTL_SECONDS", 0)
    old, new, counted = (
        Counter(old=count_cache.MIN_CACHED_SIZE),
        Counter(new=count_cache.MIN_CACHED_SIZE),
        Event(),
    )
    count_cache.get_cached_counts("slow", lambda: old)
    time.sleep(0.01)

    def count_slowly():
        counted.wait(30)
        return new

    assert [count_cache.get_cached_counts("slow", count_slowly) for _ in range(3)] == [old] * 3
    counted.set()
    wait_until(
        lambda: count_cache.get_cached_counts("slow", count_slowly) == new,
        description="the recount",
    )
    count_cache.invalidate_counts()
