"""A stale-while-revalidate cache for campaign-wide counts."""

import time
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from threading import Lock, Thread
from typing import Any

from django.db import connection

MIN_CACHED_SIZE = 2000
MIN_TTL_SECONDS = 30
# The maximum fraction of wall time spent on refreshing one entry.
MAX_DUTY_CYCLE = 0.02


@dataclass
class _CacheEntry:
    lock: Lock = field(default_factory=Lock)
    counts: Counter[Any] | None = None
    expires_at: float = 0


_entries: dict[str, _CacheEntry] = {}


def get_cached_counts[Key: Hashable](
    key: str,
    count: Callable[[], Counter[Key]],
    size: Callable[[Counter[Key]], int] = Counter.total,
) -> Counter[Key]:
    """Return `count()`, cached under `key` once its `size` reaches `MIN_CACHED_SIZE`.

    An expired entry is refreshed in a thread. The result is shared, so callers must not mutate it.
    """
    entry = _entries.setdefault(key, _CacheEntry())

    def refresh_entry() -> Counter[Key]:
        started_at = time.monotonic()
        counts = count()
        now = time.monotonic()
        entry.expires_at = now + max(MIN_TTL_SECONDS, (now - started_at) / MAX_DUTY_CYCLE)
        entry.counts = counts if size(counts) >= MIN_CACHED_SIZE else None
        return counts

    def refresh_in_background() -> None:
        try:
            refresh_entry()
        finally:
            entry.lock.release()
            connection.close()

    cached = entry.counts
    if cached is None:
        # Concurrent requests on a cold cache share one computation.
        with entry.lock:
            return entry.counts or refresh_entry()
    if time.monotonic() > entry.expires_at and entry.lock.acquire(blocking=False):
        Thread(target=refresh_in_background, daemon=True).start()
    return cached


def invalidate_counts() -> None:
    """Clear every cache entry."""
    _entries.clear()
