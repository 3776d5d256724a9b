"""Fault injection on one shared embedded-mode site, which each test must leave running."""

import os
import resource
import signal
import socket
from urllib.parse import urlsplit

import psutil
import pytest
import requests

from tests.services.ledger import (
    FAULT_INJECTION_ENVIRONMENT,
    SMALL_CAMPAIGN,
    Ledger,
    compute_sha256,
    make_take,
)
from tests.support.services import wait_until
from tests.support.site import Player, Site

pytestmark = pytest.mark.heavy


@pytest.fixture(scope="module")
def ledger():
    with Site(**FAULT_INJECTION_ENVIRONMENT) as site:
        site.run_python(SMALL_CAMPAIGN)
        site.serve()
        site.wait_for_models()
        yield Ledger(site)


def test_server_recovers_from_kill_during_upload_and_verification(ledger):
    site, audio = ledger.site, make_take(2)
    with (
        ledger.block_recogniser() as wait_until_blocked,
        socket.create_connection(("127.0.0.1", site.port)) as upload,
    ):
        player = ledger.upload()
        worker = psutil.Process(wait_until_blocked())
        head = (
            f"PUT {urlsplit(player.url).path}clips/2/ HTTP/1.1\r\nHost: localhost\r\n"
            f"Authorization: Bearer {player.round['token']}\r\nContent-Length: {len(audio)}\r\n\r\n"
        )
        upload.sendall(head.encode() + audio[: len(audio) // 2])
        site.kill(site.processes[-1])
        wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    site.serve()
    ledger.upload(player, audio, position=2)
    ledger.reconcile()


def test_clip_is_recovered_after_worker_is_killed(ledger):
    with ledger.block_recogniser() as wait_until_blocked:
        ledger.upload()
        os.kill(wait_until_blocked(), signal.SIGKILL)
    ledger.reconcile()


def test_a_worker_that_overruns_its_deadline_is_replaced(ledger):
    with ledger.block_recogniser() as wait_until_blocked:
        ledger.upload()
        stuck = wait_until_blocked()
        ledger.site.run_python(
            "from collector.jobs.models import Job, timezone\n"
            "Job.objects.filter(kind='score').update(deadline=timezone.now())"
        )
        wait_until(lambda: not psutil.pid_exists(stuck))
    ledger.reconcile()


def test_only_the_clip_that_crashes_its_worker_is_sent_to_review(ledger):
    poison = make_take(extra_seconds=12)
    player = ledger.upload(audio=poison)
    ledger.unverifiable.add(compute_sha256(poison))
    ledger.upload(player, position=2)
    ledger.upload(player, position=3)
    ledger.reconcile()
    assert ledger.site.query("SELECT kind, error FROM jobs_job WHERE state = 'failed'") == [
        ("score", "Its worker died.")
    ]
    assert player.result()["finished"]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_full_disk_acknowledges_no_upload(ledger):
    player, audio = Player(ledger.site.url), make_take()
    server = ledger.site.processes[-1].pid
    unlimited = resource.prlimit(server, resource.RLIMIT_FSIZE)
    resource.prlimit(server, resource.RLIMIT_FSIZE, (1000, unlimited[1]))
    refused = player.upload(1, audio)
    resource.prlimit(server, resource.RLIMIT_FSIZE, unlimited)
    assert (refused.status_code, refused.json()["code"]) == (503, "unavailable")
    ledger.upload(player, audio)
    ledger.reconcile()


def test_withdrawal_during_verification_retains_no_data(ledger):
    player, audio = Player(ledger.site.url), make_take()
    with ledger.block_recogniser() as wait_until_blocked:
        assert player.upload(1, audio).status_code == 202
        wait_until_blocked()
        ((name,),) = ledger.site.query(
            f"SELECT audio FROM corpus_clip WHERE upload_sha256 = '{compute_sha256(audio)}'"
        )
        assert player.session.delete(f"{ledger.site.url}/api/v1/campaigns/test/me/").ok
    wait_until(lambda: "no longer ours" in ledger.site.log)
    ledger.reconcile()
    assert not (ledger.site.data / "files" / name).parent.exists()


def test_oversized_upload_returns_specific_error_and_is_not_stored(ledger):
    player = Player(ledger.site.url)
    server = psutil.Process(ledger.site.processes[-1].pid)
    before = server.memory_info().rss
    reply = player.upload(1, (bytes(1024**2) for _ in range(200)))
    assert (reply.status_code, reply.json()["code"]) == (413, "too_large")
    assert server.memory_info().rss - before < 60 * 1024**2
    ledger.reconcile()


def test_second_server_on_the_data_directory_is_refused(ledger):
    refused = ledger.site.run("serve", "--port", "0", check=False)
    assert refused.returncode == 1
    assert refused.stderr.count("\n") == 1
    assert "Another server is using" in refused.stderr


def test_logs_contain_no_token_or_postcode(ledger):
    player = ledger.upload()
    player.session.patch(
        f"{ledger.site.url}/api/v1/campaigns/test/me/", json={"postcode": "EH1 1YZ"}
    )
    requests.get(f"{ledger.site.url}/no-such-page/", headers=player.session.headers)
    ledger.reconcile()
    assert player.round["token"] not in ledger.site.log
    assert "1YZ" not in ledger.site.log
