import gc
import weakref
from types import SimpleNamespace

import pytest

from collector.speech import recognisers
from collector.speech.recognisers import cache

MEGABYTE = 2**20


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(cache, "time", clock)
    monkeypatch.setenv("MISHEARD_MODEL_CACHE_MB", "2")
    return clock


def add_models(models, names):
    for name in names:
        models.add((name, None), SimpleNamespace(revision="1"), MEGABYTE)


def get_cached_names(models):
    return "".join(name for name in "abcd" if models.get((name, None)))


def test_the_least_recently_used_model_is_evicted(clock):
    models = cache.RecogniserCache()
    add_models(models, "ab")
    clock.now = 1
    models.get(("a", None))
    clock.now = 100
    add_models(models, "c")
    assert get_cached_names(models) == "ac"


def test_models_in_use_may_exceed_the_limit_until_they_are_idle(clock):
    models = cache.RecogniserCache()
    add_models(models, "abc")
    assert get_cached_names(models) == "abc"
    clock.now = 100
    add_models(models, "d")
    assert get_cached_names(models) == "cd"


def test_two_keys_of_one_model_count_once(clock):
    models = cache.RecogniserCache()
    add_models(models, "a")
    models.add(("a", "main"), models.get(("a", "1")), MEGABYTE)
    clock.now = 100
    add_models(models, "b")
    assert models.get(("a", "main")) is models.get(("a", None)) is not None


@pytest.mark.heavy
def test_an_evicted_real_model_is_freed(clock, monkeypatch):
    monkeypatch.setattr(recognisers, "_cache", cache.RecogniserCache())
    evicted = weakref.ref(recognisers.load_recogniser("openai/whisper-tiny"))
    assert evicted() is not None
    clock.now = 100
    recognisers.load_recogniser("openai/whisper-base")
    gc.collect()
    assert evicted() is None
