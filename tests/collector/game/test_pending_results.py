"""Leaderboard and share-link content while a clip's verification is pending."""

from collector.corpus.models import Clip
from collector.game import count_cache, leaderboard
from tests.collector.game.players import Player, decide_clip
from tests.support.corpus import PROMPTS

ONE_ERROR = "We walked to the ship after dinner."
TWO_ERRORS = "We worked to the ship after dinner."


def get_points(campaign, viewer=None):
    rows = leaderboard.get_leaderboard(campaign, viewer=viewer)
    return [(row.points, row.pending_points) for row in rows]


def test_unverified_points_are_pending_until_decided(campaign, client):
    player = Player().play_round(TWO_ERRORS, PROMPTS[1].replace("wall", "hall"))
    nickname = player.update_details(leaderboard=True).json()["nickname"]
    first, second, _ = player.get_clips()
    Clip.objects.filter(pk=first.pk).update(state="review")

    page = client.get("/c/test/top/").text
    assert nickname in page and "+39 pending" in page
    decide_clip(second)
    assert get_points(campaign) == [(10, 29)]
    decide_clip(first, "rejected")
    assert get_points(campaign) == [(10, 0)]


def test_pending_points_only_break_ties(campaign):
    players = [Player().play_round(text) for text in (ONE_ERROR, TWO_ERRORS, ONE_ERROR)]
    for player in players:
        player.update_details(leaderboard=True)
    decide_clip(players[2].get_clips()[0])

    assert get_points(campaign) == [(14, 0), (0, 29), (0, 14)]
    assert [row.rank for row in leaderboard.get_leaderboard(campaign)] == [1, 2, 3]


def test_viewer_row_bypasses_the_count_cache(campaign, monkeypatch, request):
    monkeypatch.setattr(count_cache, "MIN_CACHED_SIZE", 1)
    request.addfinalizer(count_cache.invalidate_counts)
    Player().play_round(ONE_ERROR).update_details(leaderboard=True)
    assert len(leaderboard.get_leaderboard(campaign)) == 1
    player = Player().play_round(TWO_ERRORS)
    player.update_details(leaderboard=True)

    assert get_points(campaign, player.get_clips()[0].contributor_id) == [(0, 29), (0, 14)]


def test_viewer_is_listed_while_clips_are_unscored(campaign, client, player):
    player.upload_clip(1)
    nickname = player.update_details(leaderboard=True).json()["nickname"]
    client.cookies[f"contributor-{campaign.pk}"] = player.token

    page = client.get("/c/test/top/").text
    assert nickname in page and ">The computer is listening…<" in page


def test_share_unverified_quotes_a_clip_until_it_is_rejected(campaign, client):
    player = Player().play_round(TWO_ERRORS)
    url, quote = player.get_result()["share_url"], '<span class="misheard">ship</span>'
    assert quote not in client.get(url).text
    assert (
        Player()
        .play_round()
        .send_request("patch", player.round, {"share_unverified": True})
        .status_code
        == 404
    )

    for is_shared in (True, False, True):
        response = player.send_request("patch", player.round, {"share_unverified": is_shared})
        assert response.json()["share_unverified"] is is_shared
        assert (quote in client.get(url).text) is is_shared
    decide_clip(player.get_clips()[0], "rejected")
    assert quote not in client.get(url).text
