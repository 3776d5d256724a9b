"""Two web processes and a worker on PostgreSQL, Redis and S3, with an outage of each in turn."""

import pytest

from tests.services.ledger import FAULT_INJECTION_ENVIRONMENT, SMALL_CAMPAIGN, Ledger, make_take
from tests.support.services import find_free_ports, wait_until
from tests.support.site import Player, Site

pytestmark = pytest.mark.heavy


@pytest.fixture(scope="module")
def ledger(postgres, redis_server, s3_server):
    bucket = s3_server.create_bucket()
    scaled = {"REDIS_URL": redis_server.url, "MISHEARD_S3_BUCKET": bucket}

    def read_file(name):
        return s3_server.client().get_object(Bucket=bucket, Key=name)["Body"].read()

    with Site(
        **FAULT_INJECTION_ENVIRONMENT,
        **scaled,
        **postgres.create_database(),
        **s3_server.environment,
    ) as site:
        site.run_python(SMALL_CAMPAIGN)
        site.start("worker")
        site.serve()
        site.wait_for_models()
        yield Ledger(site, read_file)


def test_round_completes_across_separate_processes(ledger, redis_server):
    (other_port,) = find_free_ports()
    other = ledger.site.serve(other_port)
    player = ledger.upload()
    ledger.upload(player, position=2)
    player.url = player.url.replace(str(ledger.site.port), str(other_port))
    ledger.upload(player, position=3)
    wait_until(lambda: player.result()["finished"])
    assert "shop" in player.result()["clips"][0]["heard"]
    ledger.reconcile()
    ledger.site.kill(other)
    assert b"cmdstat_lpush" in redis_server.send_request("INFO commandstats")
    assert not (ledger.site.data / "files").exists()


def test_site_recovers_from_redis_flush(ledger, redis_server):
    with ledger.block_recogniser():
        for _ in range(4):
            ledger.upload()
        redis_server.send_request("FLUSHALL")
    ledger.reconcile()


def test_site_recovers_from_redis_outage(ledger, redis_server):
    redis_server.stop()
    try:
        ledger.upload()
        ledger.reconcile()
    finally:
        redis_server.start()


def test_site_recovers_from_database_restart_during_verification(ledger, postgres):
    player, audio = Player(ledger.site.url), make_take()
    with ledger.block_recogniser() as wait_until_blocked:
        ledger.upload()
        wait_until_blocked()
        postgres.stop()
    try:
        assert player.upload(1, audio).status_code == 503
        assert ledger.site.get_health() == {}
    finally:
        postgres.start()
    ledger.upload(player, audio)
    ledger.reconcile()


def test_site_recovers_from_s3_outage(ledger, s3_server):
    player, audio = Player(ledger.site.url), make_take()
    with ledger.block_recogniser() as wait_until_blocked:
        ledger.upload()
        wait_until_blocked()
        s3_server.stop()
    try:
        assert player.upload(1, audio).status_code == 503
        wait_until(
            lambda: "The bucket refused" in str(ledger.site.query("SELECT error FROM jobs_job"))
        )
    finally:
        s3_server.start()
    ledger.upload(player, audio)
    ledger.reconcile()


def test_clip_is_reclaimed_after_worker_host_failure(ledger):
    with ledger.block_recogniser() as wait_until_blocked:
        ledger.upload()
        wait_until_blocked()
        ledger.site.kill(ledger.site.processes[0], with_children=True)
    ledger.site.start("worker")
    ledger.reconcile()
