from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from io import BytesIO
from threading import Barrier

import av
import numpy as np
import pytest
import soundfile
from django.db import connection
from django.db.models import F

from collector.corpus import storage
from collector.corpus.models import Clip
from collector.game import uploads
from collector.game.models import Round
from collector.jobs.models import Job
from collector.speech.audio.decoding import MAX_BYTES
from prompts.models import Prompt
from tests.collector.game.players import Player, encode_wav, make_take
from tests.support.corpus import PROMPTS


def list_stored_files():
    return list(storage.store.list_files("clips/"))


def test_upload_is_stored_losslessly_with_capture_settings(player):
    response = player.upload_clip(2, query="?echoCancellation=false&autoGainControl=true&other=1")

    assert response.status_code == 202
    clip = Clip.objects.get()
    assert (clip.prompt_text, clip.tier) == (PROMPTS[1], 2)
    assert clip.capture == {"echoCancellation": False, "autoGainControl": True}
    sent, stored = (
        soundfile.read(BytesIO(f)) for f in (make_take(2), storage.read_file(str(clip.audio)))
    )
    assert sent[1] == stored[1] and np.array_equal(sent[0], stored[0])
    assert Job.objects.get().key == str(clip.pk)


def test_duplicate_upload_is_idempotent_and_different_audio_returns_409(player):
    assert [player.upload_clip(1).status_code for _ in range(2)] == [202, 202]
    other = player.upload_clip(1, make_take(9))

    assert (other.status_code, other.json()["code"]) == (409, "already_sent")
    assert (Clip.objects.count(), Job.objects.count(), len(list_stored_files())) == (1, 1, 1)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("numbers", "statuses"), [((1, 1), [202, 202]), ((1, 2), [202, 409])])
def test_concurrent_uploads_store_one_clip(player, monkeypatch, numbers, statuses):
    barrier, decode_upload = Barrier(2), uploads.decode_upload
    monkeypatch.setattr(
        uploads, "decode_upload", lambda data: (decode_upload(data), barrier.wait(60))[0]
    )

    def upload_in_thread(audio):
        client = Player()
        client.token, client.round = player.token, player.round
        try:
            return client.upload_clip(1, audio).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        assert (
            sorted(pool.map(upload_in_thread, [make_take(number) for number in numbers]))
            == statuses
        )
    assert (Clip.objects.count(), Job.objects.count(), len(list_stored_files())) == (1, 1, 1)


INVALID_UPLOADS = {
    "no bytes": (lambda: b"", 400, "no_speech"),
    "a header": (lambda: encode_wav([]), 400, "no_speech"),
    "zeros": (lambda: encode_wav(np.zeros(32000)), 400, "no_speech"),
    "a click": (lambda: encode_wav(np.eye(1, 32000, 9000)[0] * 0.9), 400, "no_speech"),
    "a fan": (
        lambda: encode_wav(np.random.default_rng(1).normal(0, 0.02, 32000)),
        400,
        "no_speech",
    ),
    "text": (lambda: b"<html>not audio</html>" * 50, 400, "not_audio"),
    "too long": (lambda: encode_wav(np.zeros(62 * 8000), 8000), 400, "too_long"),
    "too large": (lambda: make_take() + bytes(MAX_BYTES), 413, "too_large"),
}


@pytest.mark.parametrize("name", INVALID_UPLOADS)
def test_invalid_audio_returns_its_error_code_and_allows_another_upload(player, name):
    make, status, code = INVALID_UPLOADS[name]
    response = player.upload_clip(1, make())

    assert (response.status_code, response.json()["code"]) == (status, code)
    assert response.json()["detail"]
    assert not Clip.objects.exists() and not list_stored_files()
    assert player.upload_clip(1).status_code == 202


def test_audio_format_is_detected_regardless_of_content_type(player, shared):
    (webm,) = (shared / "odd-audio").rglob("*.webm")
    response = player.send_request(
        "put", f"{player.round}clips/1/", webm.read_bytes(), "application/json"
    )

    assert response.status_code == 202
    assert Clip.objects.get().duration > 1


def test_mp4_with_trailing_moov_atom_is_decoded(player):
    samples, rate = soundfile.read(BytesIO(make_take()), dtype="float32")
    frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
    frame.sample_rate, file = rate, BytesIO()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("aac", rate=rate, layout="mono")
        container.mux([*stream.encode(frame), *stream.encode(None)])
    mp4 = file.getvalue()
    assert mp4.index(b"mdat") < mp4.index(b"moov")

    assert (
        player.send_request("put", f"{player.round}clips/1/", mp4, "audio/webm").status_code == 202
    )
    assert Clip.objects.get().duration == pytest.approx(2, abs=0.15)


@pytest.mark.parametrize("position", [0, 4, 10**30])
def test_position_out_of_range_returns_404(player, position):
    assert player.upload_clip(position, make_take()).status_code == 404


def test_clip_stores_the_shown_prompt_text(player):
    Prompt.objects.filter(text=PROMPTS[0]).update(text="Edited meanwhile.")
    Prompt.objects.filter(text=PROMPTS[1]).delete()

    assert [player.upload_clip(position).status_code for position in (1, 2)] == [202, 202]
    assert [clip.prompt_text for clip in player.get_clips()] == PROMPTS[:2]


def test_uploads_are_accepted_during_the_closing_grace_period(campaign, player):
    campaign.is_open = False
    campaign.save()
    assert player.upload_clip(1).status_code == 202

    Round.objects.update(started_at=F("started_at") - timedelta(hours=25))
    assert player.upload_clip(2).json()["code"] == "closed"
