"""Loading speech recognisers by name, for panels and benchmarks, through one cache."""

import threading
from collections import defaultdict
from collections.abc import Collection

from collector.speech.recognisers.base import (
    HubUnreachableError,
    ProgressCallback,
    Recogniser,
    UnusableModelError,
)
from collector.speech.recognisers.cache import RecogniserCache
from collector.speech.recognisers.registry import find_external_backend, import_object

__all__ = [
    "HubUnreachableError",
    "ProgressCallback",
    "Recogniser",
    "UnusableModelError",
    "is_loaded",
    "is_loading",
    "load_recogniser",
    "unload_recogniser",
]

_cache = RecogniserCache()
_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


def load_recogniser(
    name: str,
    *,
    progress: ProgressCallback | None = None,
    revision: str | None = None,
    allow_external: bool = False,
) -> Recogniser:
    """Return the cached recogniser for `name`: a hub id, `id@revision` or a directory.

    `revision` pins the model to an earlier value of `Recogniser.revision`. `allow_external` also
    accepts the names of external back ends, which must not receive unreleased audio.
    """
    external_backend = find_external_backend(name)
    if external_backend and not allow_external:
        raise UnusableModelError(f"{name} can only be used in a benchmark.")
    # A loaded revision must not wait for the lock while another revision is downloading.
    if recogniser := _cache.get((name, revision)):
        return recogniser
    with _locks[name]:
        if recogniser := _cache.get((name, revision)):
            return recogniser
        from collector.speech.recognisers import store

        progress = progress or (lambda message: None)
        if external_backend:
            recogniser = import_object(external_backend.class_path)(name, progress)
        else:
            directory = store.prepare_model(name, progress, revision)
            recogniser = _cache.get((name, store.read_revision(directory)))
        recogniser = recogniser or store.open_recogniser(name, progress, revision)
        _cache.add((name, revision), recogniser, recogniser.size_bytes)
        return recogniser


def is_loaded(name: str, revision: str | None) -> bool:
    return _cache.get((name, revision)) is not None


def is_loading(name: str) -> bool:
    """Return whether another thread is downloading or opening a revision of `name`."""
    return _locks[name].locked()


def unload_recogniser(name: str, *, keep_revisions: Collection[str | None] = ()) -> None:
    """Remove all revisions of `name` except `keep_revisions` from the cache."""
    _cache.discard(name, set(keep_revisions))
