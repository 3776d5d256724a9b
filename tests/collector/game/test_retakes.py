"""Optional retakes of clips that a verification safeguard has flagged."""

from datetime import timedelta
from io import BytesIO

import numpy as np
import pytest
import soundfile
from django.db.models import F

from collector.corpus import storage
from collector.corpus.models import Clip
from collector.verification.panels import activate_panel
from tests.collector.game.players import Player, decide_clip, encode_wav, make_take
from tests.support.corpus import PROMPTS, run_jobs
from tests.support.voice import synthesise_wav

RETAKE = "?retake=true"


@pytest.fixture
def flagged_player(campaign):
    """Return a `Player` with a finished round whose first clip has `retake_code` "repeat"."""
    player = Player().play_round()
    Clip.objects.filter(pk=player.get_clips()[0].pk).update(retake_code="repeat")
    return player


def get_offers(player):
    return [clip["retake"] for clip in player.get_result()["clips"]]


def test_retake_replaces_the_clip_once(flagged_player, django_capture_on_commit_callbacks):
    player = flagged_player
    assert get_offers(player) == ["repeat", None, None] and player.get_result()["finished"]
    original = player.get_clips()[0]
    assert player.upload_clip(1, make_take(7)).json()["code"] == "already_sent"
    assert player.upload_clip(2, make_take(7), RETAKE).json()["code"] == "already_sent"
    assert player.upload_clip(1, encode_wav(np.zeros(16000)), RETAKE).json()["code"] == "no_speech"
    assert player.get_clips()[0] == original

    with django_capture_on_commit_callbacks(execute=True):
        assert player.upload_clip(1, make_take(7), RETAKE).status_code == 202

    retake = player.get_clips()[0]
    assert retake != original and retake.prompt_text == PROMPTS[0]
    assert Clip.objects.count() == len(list(storage.store.list_files("clips/"))) == 3
    Clip.objects.filter(pk=retake.pk).update(retake_code="clipping", points=0)
    retake.transcripts.create(panel_index=0, recogniser="fake", text=PROMPTS[0])
    assert get_offers(player) == [None] * 3
    # Delayed retries of either upload change nothing, and a third take is rejected.
    statuses = [player.upload_clip(1, make_take(n), RETAKE).status_code for n in (1, 7, 8)]
    assert statuses == [202, 202, 409] and player.get_clips()[0] == retake


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda clips: clips.update(recorded_at=F("recorded_at") - timedelta(hours=2)), 202),
        (lambda clips: decide_clip(clips.get()), 202),
        (lambda clips: decide_clip(clips.get(), "rejected"), 409),
        (lambda clips: clips.update(released=True), 409),
    ],
    ids=["expired", "accepted", "rejected", "released"],
)
def test_upload_status_after_the_offer_has_ended(flagged_player, change, status):
    change(Clip.objects.exclude(retake_code=""))

    assert get_offers(flagged_player) == [None] * 3
    assert flagged_player.upload_clip(1, make_take(7), RETAKE).status_code == status


def test_retake_page_requires_the_owner(campaign, client, flagged_player):
    url = f"/c/test/?retake={flagged_player.prompts[0]['id']}"
    for player, expected in [(flagged_player, 1), (Player().play_round(), None)]:
        client.cookies[f"contributor-{campaign.pk}"] = player.token
        assert client.get(url).context["config"]["retakePosition"] == expected


@pytest.mark.heavy
def test_score_job_offers_a_retake_for_signal_faults_but_not_for_word_errors(campaign, player):
    activate_panel(campaign)
    samples, rate = soundfile.read(BytesIO(synthesise_wav(PROMPTS[0]).read_bytes()))
    player.upload_clip(1, encode_wav(np.clip(samples * 20, -1, 1), rate))
    player.upload_clip(2, synthesise_wav(PROMPTS[1].replace("car", "bus")).read_bytes())

    run_jobs("score")

    result = player.get_result()
    assert get_offers(player) == ["clipping", None]
    assert result["verifying"] and result["clips"][1]["points"] > 0
