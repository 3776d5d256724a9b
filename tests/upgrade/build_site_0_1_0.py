"""Build a site with release 0.1.0. Usage: build_site_0_1_0.py OUTPUT_DIRECTORY BUCKET

This script runs against the source tree of commit 1ef0291, including that commit's test helpers,
so every `collector`, `prompts`, `review` and `tests` name in it is a 0.1.0 name. Never rename them.

It writes `backup.zip`, and `manifest.json` with credentials, identifiers and HTTP responses.
"""

import hashlib
import json
import sys
from pathlib import Path
from unittest.mock import DEFAULT, patch

import django

django.setup()

from django.core.management import call_command  # noqa: E402
from django.db import transaction  # noqa: E402
from django.test import Client  # noqa: E402
from django.test.utils import setup_test_environment  # noqa: E402

from collector import database  # noqa: E402
from collector.corpus import decisions, storage, withdrawal  # noqa: E402
from collector.jobs.models import Job  # noqa: E402
from collector.jobs.queue import enqueue  # noqa: E402
from collector.jobs.running import run_next  # noqa: E402
from collector.listening.drt import conditions, machine  # noqa: E402
from collector.listening.models import Condition  # noqa: E402
from collector.verification import panels  # noqa: E402
from prompts.models import Campaign  # noqa: E402
from review.accents import surveys  # noqa: E402
from review.benchmark import lifecycle  # noqa: E402
from review.desk import bulk, reviewing, second_opinions  # noqa: E402
from review.releases import building, freezing, ordering, publishing  # noqa: E402
from tests.collector.game.players import Player, take  # noqa: E402
from tests.collector.listening import building as studies  # noqa: E402
from tests.support.corpus import PROMPTS, run_jobs  # noqa: E402
from tests.support.voice import speak  # noqa: E402
from tests.support.world import World  # noqa: E402

RECOGNISERS = ["openai/whisper-tiny", "openai/whisper-base"]
RELEASE_OPTIONS = freezing.Options(allow_undecided=True, publisher="Publisher")


def create_campaign(slug):
    campaign = Campaign.objects.create(
        slug=slug,
        name=f"Campaign {slug}",
        language="en",
        country="GB",
        prefix_length=4,
        is_open=True,
        recognisers=RECOGNISERS,
    )
    campaign.consent_texts.create(version=1, text="I agree.", licence=campaign.licence)
    for level, text in enumerate(PROMPTS, 1):
        campaign.tiers.create(level=level, name=f"Tier {level}").prompts.create(text=text)
    return campaign


def create_player(index, *, campaign="test"):
    """Upload one round through the API, and leave its clips in review with no queued job."""
    player = Player(campaign, address=f"192.0.2.{index}")
    player.start()
    for position in (1, 2, 3):
        assert player.upload(position, take(10 * index + position)).status_code == 202
    for clip in player.clips():
        Job.objects.filter(key=str(clip.pk)).delete()
        clip.transcripts.create(seat=0, recogniser=RECOGNISERS[0], text="We walk to the ship")
        clip.state, clip.points = "review", 40
        clip.save()
    details = {"postcode": "EH8 9AB", "age_band": "30-44", "gender": "female", "leaderboard": True}
    assert player.tell(dialect="Lallans å", **details).status_code == 200
    return player


def submit_review(reviewer, clip, outcome, reason="", *, reference=None, overruling=False):
    clip.refresh_from_db()
    answer = reviewing.Answer(
        clip.version,
        outcome,
        reference or clip.prompt_text,
        reason,
        heard=True,
        seconds=2.5,
        overruling=overruling,
    )
    reviewing.submit(reviewer, clip.pk, answer)


def create_decisions(world, clips):
    reviewer, maintainer = world.reviewer, world.maintainer
    submit_review(reviewer, clips[0], "clean", reference='Åh "så" we walked')
    submit_review(reviewer, clips[1], "raw", "restart")
    submit_review(reviewer, clips[2], "rejected", "personal_information")
    submit_review(reviewer, clips[3], "rejected", "no_speech")
    reviewing.undo(reviewer, clips[3].pk, 0)
    submit_review(reviewer, clips[4], "raw", "unclear")
    submit_review(maintainer, clips[4], "clean", overruling=True)
    with patch.object(second_opinions, "SHARE", 1):
        submit_review(reviewer, clips[5], "clean")
    submit_review(maintainer, clips[5], "rejected", "wrong_text")  # a dissenting second opinion
    reviewing.skip(reviewer, world.waiting_clip.pk)
    bulk.reject_all(clips[6].contributor, reviewer=maintainer)
    bulk.undo(clips[6].contributor.bulk_rejections.get(), reviewer=maintainer)


def upload_reading(player, position, *, job_count):
    """Upload the prompt at `position` as speech, and run the clip's first `job_count` jobs."""
    audio = speak(player.prompts[position - 1]["text"]).read_bytes()
    assert player.upload(position, audio).status_code == 202
    clip = player.clips()[-1]
    for _ in range(job_count):
        assert run_next(Job.objects.filter(key=str(clip.pk)))
    clip.refresh_from_db()
    return clip


def create_recognised_round(world):
    """Return a player whose first clip the panel has accepted."""
    panels.seat(world.campaign)
    player = Player(address="192.0.2.99")
    player.start()
    accepted = upload_reading(player, 1, job_count=2)
    assert accepted.decided_by == "panel"
    submit_review(world.reviewer, accepted, "clean")  # a spot check
    return player


def create_published_release(campaign, version):
    release = freezing.freeze(campaign, version, RELEASE_OPTIONS)
    building.request_build(release, "audiofolder")
    run_jobs("release_build")
    publishing.set_public(release, public=True)
    release.refresh_from_db()
    return release


def enqueue_jobs(world, bucket):
    """Queue the batch and urgent jobs. Return the id of the clip withdrawn for `reissue`."""
    retracted_clip, *other_clips = create_player(20, campaign=create_campaign("other").slug).clips()
    for clip in (retracted_clip, *other_clips):
        decisions.decide(clip, outcome="clean", reference=clip.prompt_text, source="import")
    create_published_release(retracted_clip.campaign, "1.0")
    withdrawal.withdraw_clips(retracted_clip.campaign.clips.filter(pk=retracted_clip.pk))

    small_campaign = create_campaign("small")
    clip = create_player(21, campaign="small").clips()[0]
    decisions.decide(clip, outcome="clean", reference=PROMPTS[0], source="import")
    small_release = create_published_release(small_campaign, "1.0")
    Campaign.objects.exclude(slug="test").update(is_open=False)
    lifecycle.start(small_release, RECOGNISERS[:1], {})
    surveys.start(small_release)
    publishing.publish(small_release.builds.get(), f"s3://{bucket}/copy")
    building.request_build(small_release, "commonvoice")
    ordering.order(small_campaign, "2.0", RELEASE_OPTIONS, "audiofolder", masters=False)

    machine.ask(world.draft_study, RECOGNISERS[0])
    unprepared_study = world._rhyme_test(pairs=1)
    conditions.add(Condition(study=unprepared_study, name="Narrowband", codec="pcmu"))
    storage.save("unreferenced/file.flac", b"audio")
    with transaction.atomic():
        enqueue("erase", "interrupted", {"names": ["unreferenced/file.flac"]})
        enqueue("seat", world.campaign.pk)
        enqueue("calibrate", world.campaign.pk)
    return retracted_clip.pk


def fetch_body(path, token=None):
    response = Client().get(path, headers={"Authorization": f"Bearer {token}"} if token else {})
    assert response.status_code == 200, (path, response.status_code)
    return response.getvalue()


def record_responses(world, players):
    """Return the requests that must still succeed, with the JSON or the digest of each body."""
    build_path, benchmark_path = world.build.folder_url, f"/benchmarks/{world.benchmark.pk}/"
    results = json.loads(fetch_body(f"{benchmark_path}results.json"))
    downloads = [(f"{build_path}.tar", None), (f"{build_path}/SHA256SUMS", None)]
    downloads.append((f"{benchmark_path}clips/{results['worst_clips'][0]['id']}.flac", None))
    json_requests = []
    pages = [world.release.public_url, f"{build_path}/README.md", f"{build_path}/croissant.json"]
    pages += [benchmark_path, f"{benchmark_path}report.html", f"{benchmark_path}results.json"]
    pages += ["/datasets/", "/benchmarks/", f"/listen/{world.study.link}/"]
    pages += [f"/c/test/{page}" for page in ("", "me/", "map/", "top/")]
    pages.append(f"/c/test/s/{world.round.share_id}/")
    for player in players:
        json_requests += [(player.me, player.token), (f"{player.me}clips/", player.token)]
        downloads += [(f"{player.me}clips/{c.pk}/audio/", player.token) for c in player.clips()]
    sitting_path = f"/api/v1/studies/{world.study.link}/sitting/"
    json_requests.append((sitting_path, world.listener_tokens["owner"]))
    for path in pages:
        fetch_body(path)
    return {
        "pages": pages,
        "json_responses": [
            (path, token, json.loads(fetch_body(path, token))) for path, token in json_requests
        ],
        "downloads": [
            (path, token, hashlib.sha256(fetch_body(path, token)).hexdigest())
            for path, token in downloads
        ],
        "staff_pages": [
            "/staff/",
            f"/staff/releases/{world.release.pk}/",
            f"/staff/benchmarks/{world.benchmark.pk}/",
            f"/staff/accents/{world.release.pk}/",
            *(f"/staff/clips/{clip.pk}/" for player in players for clip in player.clips()),
            *(f"/staff/studies/{s.pk}/results/" for s in (world.study, world.accent_study)),
        ],
    }


def build_site(output_directory, bucket):
    assert django.VERSION[:2] == (5, 2), django.VERSION
    setup_test_environment()
    database.set_up(with_packs=False)
    second_opinions.SHARE = 0
    # These three steps run below, once the campaign has all of its clips.
    with patch.multiple(
        World, _make_release=DEFAULT, _make_benchmark=DEFAULT, _make_charts=DEFAULT
    ):
        world = World(create_campaign("test"))
    players = [create_player(index) for index in range(1, 6)]
    clips = [clip for player in players for clip in player.clips()]
    create_decisions(world, clips)
    for clip in clips[8:]:
        submit_review(world.reviewer, clip, "clean")
    submit_review(world.reviewer, clips[6], "clean")
    queued_player = create_recognised_round(world)
    world._make_release(None)
    world._make_benchmark(None)
    world._make_charts()
    studies.sit(world.study)
    removed_clip_id = enqueue_jobs(world, bucket)
    # Last, because a release or benchmark job runs any `score` or `verify` job that is due.
    upload_reading(queued_player, 2, job_count=1)
    upload_reading(queued_player, 3, job_count=0)

    manifest = record_responses(world, players) | {
        "maintainer": {"username": world.maintainer.username, "password": "pw"},
        "queued_round": (queued_player.round, queued_player.token),
        "removed_clip_id": str(removed_clip_id),
        "job_kinds": sorted(set(Job.objects.values_list("kind", flat=True))),
    }
    (output_directory / "manifest.json").write_text(json.dumps(manifest))
    call_command("backup", output_directory / "backup.zip")


if __name__ == "__main__":
    build_site(Path(sys.argv[1]), sys.argv[2])
