"""Rate limits for each contributor and each network address.

The counters are database rows, so they apply across processes. A contributor's limits are a
fraction of an address's, so one player cannot exhaust a shared network's quota.
"""

import ipaddress
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple, Protocol

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac
from rest_framework.exceptions import Throttled

from collector.web.models import Usage

HOUR = 3600
DAY = 24 * HOUR
MB = 1024**2


class Client(Protocol):
    """A rate-limited contributor. `quota_factor` multiplies the per-contributor limits."""

    pk: Any

    @property
    def quota_factor(self) -> int: ...


@dataclass(frozen=True)
class Quota:
    resource: str
    period: int
    per_contributor: int | None
    per_address: int


QUOTAS = (
    Quota("contributors", HOUR, None, 400),
    Quota("listeners", HOUR, None, 600),
    Quota("draws", HOUR, 120, 3000),
    Quota("uploads", HOUR, 120, 3000),
    Quota("seconds", HOUR, 1500, 6 * HOUR),
    Quota("bytes", HOUR, 150 * MB, 1500 * MB),
    Quota("bytes", DAY, 500 * MB, 4000 * MB),
    Quota("archives", HOUR, 10, 200),
)


@transaction.atomic
def consume_quota(address: str, contributor: Client | None, **costs: int) -> None:
    """Add `costs` to the `address` and `contributor` counters atomically, or raise `Throttled`."""
    counters = {counter.key: counter for counter in _get_counters(address, contributor, costs)}
    if not counters:
        return
    # One statement, because all clients of the address block on these rows until commit.
    with connection.cursor() as cursor:
        cursor.execute(
            f"""INSERT INTO corpus_usage (key, used, expires_at)
            VALUES {", ".join(["(%s, %s, %s)"] * len(counters))}
            ON CONFLICT (key) DO UPDATE SET used = corpus_usage.used + excluded.used
            RETURNING key, used""",
            [
                value
                for counter in counters.values()
                for value in (counter.key, counter.cost, _adapt_timestamp(counter.end))
            ],
        )
        previous_usage = {
            counters[key]: used - counters[key].cost for key, used in cursor.fetchall()
        }
    if reset_times := [
        counter.end for counter, used in previous_usage.items() if used > counter.max_previous_usage
    ]:
        raise Throttled(wait=max(reset_times) - time.time())
    if not any(previous_usage.values()):
        transaction.on_commit(_delete_expired_counters)


def _adapt_timestamp(timestamp: int) -> str | None:
    return connection.ops.adapt_datetimefield_value(datetime.fromtimestamp(timestamp, UTC))


def _delete_expired_counters() -> None:
    Usage.objects.filter(expires_at__lt=timezone.now()).delete()


def check_quota(address: str, contributor: Client | None, **costs: int) -> None:
    """Raise `Throttled` if `costs` would exceed a quota, without taking a write lock."""
    for counter in _get_counters(address, contributor, costs):
        if Usage.objects.filter(key=counter.key, used__gt=counter.max_previous_usage).exists():
            raise Throttled(wait=counter.end - time.time())


class _Counter(NamedTuple):
    """One client's counter for one quota, in the period that ends at `end`."""

    key: str
    cost: int
    max_previous_usage: float
    end: int


def _get_counters(
    address: str, contributor: Client | None, costs: dict[str, int]
) -> Iterator[_Counter]:
    now = int(time.time())
    for quota in QUOTAS:
        cost = costs.get(quota.resource)
        if not cost:
            continue
        limits = {}
        if contributor and quota.per_contributor:
            limits[str(contributor.pk)] = quota.per_contributor * contributor.quota_factor
        limits[_get_network(address)] = quota.per_address
        end = now - now % quota.period + quota.period
        for client, limit in limits.items():
            name = f"{quota.resource} {quota.period} {end} {client}"
            key = salted_hmac(__name__, name, algorithm="sha256").hexdigest()
            yield _Counter(key, cost, limit * settings.THROTTLE_FACTOR - cost, end)


def _get_network(address: str) -> str:
    """Return `address`, or its /64 for IPv6, since one subscriber controls a whole /64."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))
