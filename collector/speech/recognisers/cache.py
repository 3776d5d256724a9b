"""A per-process LRU cache of loaded recognisers."""

import os
import time
from dataclasses import dataclass
from threading import Lock

from collector.speech.recognisers.base import Recogniser

DEFAULT_LIMIT_MB = 3072
# Evicting a model that is in use frees nothing, and a panel larger than the limit would be
# reloaded for every clip.
MIN_IDLE_SECONDS = 60

type CacheKey = tuple[str, str | None]  # name and requested revision


@dataclass
class _Entry:
    recogniser: Recogniser
    size_bytes: int
    keys: set[CacheKey]
    used_at: float


class RecogniserCache:
    """A thread-safe LRU cache in which keys that resolve to the same revision share one entry."""

    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._lock = Lock()

    def get(self, key: CacheKey) -> Recogniser | None:
        with self._lock:
            for entry in self._entries:
                if key in entry.keys:
                    entry.used_at = time.monotonic()
                    return entry.recogniser
        return None

    def add(self, key: CacheKey, recogniser: Recogniser, size_bytes: int) -> None:
        """Store `recogniser` under `key` and under its own revision, and evict idle entries."""
        keys = {key, (key[0], recogniser.revision)}
        with self._lock:
            for entry in self._entries:
                if entry.recogniser is recogniser:
                    entry.keys |= keys
                    return
            self._entries.append(_Entry(recogniser, size_bytes, keys, time.monotonic()))
            self._evict_idle_entries()

    def discard(self, name: str, keep_revisions: set[str | None]) -> None:
        kept_keys = {(name, revision) for revision in keep_revisions}
        with self._lock:
            self._entries = [
                entry
                for entry in self._entries
                if entry.keys & kept_keys or all(key[0] != name for key in entry.keys)
            ]

    def _evict_idle_entries(self) -> None:
        limit_bytes = int(os.environ.get("MISHEARD_MODEL_CACHE_MB") or DEFAULT_LIMIT_MB) * 2**20
        self._entries.sort(key=lambda entry: entry.used_at)
        while (
            sum(entry.size_bytes for entry in self._entries) > limit_bytes
            and time.monotonic() - self._entries[0].used_at > MIN_IDLE_SECONDS
        ):
            del self._entries[0]
