from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest
from django.core.cache import cache
from django.db import connection
from rest_framework.exceptions import Throttled

from collector.corpus.models import Clip
from collector.errors import Outage
from collector.web import throttles
from collector.web.models import Usage
from collector.web.throttles import DAY, HOUR, MB, consume_quota
from tests.collector.game.players import Player

SHARED_IP = "198.51.100.7"


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Freeze the time in `throttles`, so that no test crosses a quota window boundary."""
    clock = SimpleNamespace(now=40_000 * DAY + 600, time=lambda: clock.now)
    monkeypatch.setattr(throttles, "time", clock)
    return clock


def try_consume_quota(address, contributor=None, **costs):
    with suppress(Throttled):
        consume_quota(address, contributor, **costs)
        return True
    return False


def test_contributor_quota_does_not_throttle_others_on_the_same_ip(make_contributor):
    heavy_user = make_contributor()
    flood = [
        try_consume_quota(SHARED_IP, heavy_user, uploads=10, bytes=50 * MB, seconds=600)
        for _ in range(40)
    ]
    assert sum(flood) == 2

    for _ in range(60):
        assert try_consume_quota(SHARED_IP, contributors=1)
        # Fifteen clips of ten seconds at 48 kHz, uncompressed, and as many swaps and retakes.
        costs = {"draws": 20, "uploads": 30, "seconds": 150, "bytes": 15 * 960_000}
        assert try_consume_quota(SHARED_IP, make_contributor(), **costs)


def test_contributor_creation_is_throttled_per_ip_and_hour(campaign, settings, clock):
    settings.THROTTLE_FACTOR = 0.01
    for _ in range(4):
        assert Player(address=SHARED_IP).start_round().status_code == 201
    cache.clear()  # simulates a different process

    refused = Player(address=SHARED_IP).start_round()
    assert (refused.status_code, refused.json()["code"]) == (429, "throttled")
    assert refused["Retry-After"] == "3000"
    assert Player(address="203.0.113.9").start_round().status_code == 201
    assert not any(SHARED_IP in key for key in Usage.objects.values_list("key", flat=True))
    clock.now += HOUR
    assert Player(address=SHARED_IP).start_round().status_code == 201


def test_throttled_upload_stores_nothing_and_a_retry_returns_202(player, settings):
    settings.THROTTLE_FACTOR = 1 / 100

    assert [player.upload_clip(n).status_code for n in (1, 2, 1)] == [202, 429, 202]
    assert Clip.objects.count() == 1


def test_uploads_during_an_outage_consume_no_quota(player, settings, monkeypatch):
    def raise_outage(name, content):
        raise Outage("The disk is full.")

    settings.THROTTLE_FACTOR = 1 / 100
    with monkeypatch.context() as broken:
        broken.setattr("collector.corpus.storage.save_file", raise_outage)
        assert [player.upload_clip(1).status_code for _ in range(3)] == [503] * 3

    assert player.upload_clip(1).status_code == 202


def test_ipv6_64_prefix_shares_one_quota(db):
    assert try_consume_quota("2001:db8:0:1::1", contributors=400)
    assert not try_consume_quota("2001:db8:0:1:ffff::2", contributors=1)
    assert try_consume_quota("2001:db8:0:2::1", contributors=1)
    assert try_consume_quota("::ffff:192.0.2.1", contributors=400)
    assert not try_consume_quota("192.0.2.1", contributors=1)
    assert try_consume_quota("::ffff:192.0.2.2", contributors=1)


def test_concurrent_connections_share_one_quota(transactional_db):
    def consume_in_thread(_):
        try:
            return try_consume_quota(SHARED_IP, contributors=100)
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(consume_in_thread, range(16))) == 4


def test_expired_usage_rows_are_deleted(transactional_db, clock):
    later, clock.now = clock.now, 0
    consume_quota(SHARED_IP, None, contributors=1)
    clock.now = later
    consume_quota(SHARED_IP, None, contributors=1)

    assert Usage.objects.count() == 1
