import json
from io import BytesIO
from uuid import uuid4
from zipfile import ZipFile

import pytest
from django.forms import model_to_dict

from collector.corpus import storage
from collector.corpus.models import Clip, Contributor, Removal, Transcript
from collector.game.models import Nickname, Round, Turn
from tests.collector.game.players import Player, make_take


def test_contributor_cannot_access_another_contributors_data(campaign, client):
    owner, other, stranger = Player().play_round(), Player().play_round(), Player()
    clip = owner.get_clips()[0].pk
    calls = [
        ("get", owner.round, ""),
        ("put", f"{owner.round}clips/1/", make_take(1)),
        ("post", f"{owner.round}prompts/1/swap/", ""),
        ("post", f"{owner.round}prompts/1/report/", {"reason": "other"}),
        ("get", f"{owner.me}clips/{clip}/audio/", ""),
        ("delete", f"{owner.me}clips/{clip}/", ""),
    ]
    for caller, status in [(other, 404), (stranger, 401)]:
        assert [caller.send_request(*call).status_code for call in calls] == [status] * len(calls)
        missing = caller.send_request("get", f"/api/v1/rounds/{uuid4()}/")
        assert caller.send_request("get", owner.round).json() == missing.json()
    assert str(clip) not in other.send_request("get", f"{other.me}clips/").text
    client.cookies[f"contributor-{campaign.pk}"] = other.token
    assert client.get(f"/c/test/rounds/{owner.id}/").status_code == 404
    assert client.get(f"/c/test/rounds/{other.id}/").status_code == 200
    assert Clip.objects.count() == 6


def test_contributor_can_stream_and_export_own_clips(campaign):
    player = Player().play_round("We walked to the ship.")
    player.update_details(postcode="eh1 1yz")
    clip = player.get_clips()[0]
    master = storage.read_file(str(clip.audio))

    part = player.send_request(
        "get", f"{player.me}clips/{clip.pk}/audio/", Range="bytes=0-1", Accept="audio/*"
    )
    assert (part.status_code, part.getvalue()) == (206, master[:2])
    archive = ZipFile(BytesIO(player.send_request("get", f"{player.me}archive/").getvalue()))
    details = json.loads(archive.read("details.json"))
    assert details["region"] == "EH1" and details["consents"][0]["text"] == "I agree."
    assert details["clips"][0]["heard"] == {"stand-in": "We walked to the ship."}
    assert archive.read(details["clips"][0]["file"]) == master and len(archive.namelist()) == 4


def test_upload_retry_does_not_recreate_a_withdrawn_clip(campaign):
    player = Player().play_round("We walked to the ship after dinner.")
    clip = player.get_clips()[0]

    assert player.send_request("delete", f"{player.me}clips/{clip.pk}/").status_code == 204
    assert player.upload_clip(1).status_code == 404
    assert [each["position"] for each in player.get_result()["clips"]] == [2, 3]
    assert (player.get_result()["finished"], player.get_result()["points"]) == (True, 0)


def test_withdrawal_retains_only_removal_rows(campaign, django_capture_on_commit_callbacks):
    player = Player().play_round()
    player.update_details(leaderboard=True, postcode="EH1 1YZ")

    with django_capture_on_commit_callbacks(execute=True):
        assert player.send_request("delete", player.me).status_code == 204

    kept = [m for m in (Contributor, Clip, Transcript, Round, Turn, Nickname) if m.objects.exists()]
    assert kept == [] and list(storage.store.list_files("clips/")) == []
    assert Removal.objects.count() == 3
    assert player.send_request("get", player.round).status_code == 401


@pytest.mark.parametrize(
    ("country", "typed", "prefix"),
    [("SE", "114 55", "114"), ("SE", "SE-11455", "114"), ("GB", "eh1 1yz", "EH1")],
)
def test_details_store_only_the_postcode_prefix_and_leave_points_unchanged(
    campaign, country, typed, prefix
):
    campaign.country, campaign.prefix_length = country, 3
    campaign.save()
    player = Player().play_round("We walked to the ship after dinner.")
    before = player.get_result()

    response = player.update_details(
        postcode=typed, age_band="75+", gender="other", dialect="  Broad \n Scots "
    )

    assert response.json()["region"] == prefix
    stored = model_to_dict(Contributor.objects.get(), ["prefix", "age_band", "gender", "dialect"])
    assert stored == {
        "prefix": prefix,
        "age_band": "75+",
        "gender": "other",
        "dialect": "Broad Scots",
    }
    assert player.get_result() == before
    assert player.update_details(dialect="").json()["region"] == prefix
    assert player.update_details(postcode="").json()["region"] == ""


def test_invalid_postcode_is_not_stored_or_echoed(player):
    response = player.update_details(postcode="12345-678", dialect="Scouse")

    assert (response.status_code, response.json()["code"]) == (400, "postcode")
    assert "12345" not in response.text
    assert Contributor.objects.get().dialect == ""
