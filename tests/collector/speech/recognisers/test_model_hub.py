"""Downloading models through the real hub client, from a loopback mock."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from collector.speech.audio.decoding import SAMPLE_RATE, Audio
from collector.speech.recognisers import (
    HubUnreachableError,
    UnusableModelError,
    load_recogniser,
    model_selection,
    unload_recogniser,
)
from collector.speech.text.normalisation import Language
from tests.support.model_hub import build_checkpoint, serve_model_hub

MODEL = "owner/model"
NOISE = Audio(np.random.default_rng(0).standard_normal(SAMPLE_RATE, "f"), SAMPLE_RATE)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with serve_model_hub(monkeypatch, tmp_path) as hub:
        yield hub


def test_a_very_large_etag_timeout_in_the_environment_does_not_break_downloads(hub, monkeypatch):
    commit = hub.push_commit(MODEL, build_checkpoint(0))
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "1500000000")
    script = (
        "from collector.speech.recognisers.checkpoints import Checkpoint;"
        f"print(Checkpoint({MODEL!r}, print).revision)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == commit


def test_rejected_token_raises_instead_of_skipping_the_model(hub, monkeypatch):
    hub.push_commit(MODEL, build_checkpoint(0))
    hub.error_status = 401
    # Without a token, 401 is the hub's response for a missing or private repository.
    with pytest.raises(UnusableModelError, match="does not give its config"):
        load_recogniser(MODEL)
    monkeypatch.setenv("HF_TOKEN", "expired-token")
    with pytest.raises(HubUnreachableError, match="HF_TOKEN") as raised:
        model_selection.load_panel([MODEL], Language("en"))
    assert "expired-token" not in str(raised.value)
    hub.error_status = None
    assert model_selection.load_panel([MODEL], Language("en")).names == [MODEL]


def test_a_pinned_revision_is_loaded_whichever_commit_was_cached_first(hub):
    old_commit = hub.push_commit(MODEL, build_checkpoint(0))
    new_commit = hub.push_commit(MODEL, build_checkpoint(1))
    default, pinned = load_recogniser(MODEL), load_recogniser(MODEL, revision=old_commit)
    assert (default.revision, pinned.revision, pinned.name) == (new_commit, old_commit, MODEL)
    assert not np.allclose(default.compute_posteriors(NOISE), pinned.compute_posteriors(NOISE))
    assert load_recogniser(MODEL, revision=new_commit) is default

    unload_recogniser(MODEL)
    hub.error_status = 403
    assert load_recogniser(MODEL, revision=old_commit).revision == old_commit
    assert load_recogniser(MODEL, revision=new_commit) is load_recogniser(MODEL)


def test_download_ignores_a_concurrent_commit(hub):
    commit = hub.push_commit(MODEL, build_checkpoint(0))

    def push_invalid_commit(message):
        hub.push_commit(MODEL, build_checkpoint(0) | {"model.safetensors": b"invalid"})

    assert load_recogniser(MODEL, progress=push_invalid_commit).revision == commit


def test_a_pinned_directory_model_keeps_its_weights_when_the_files_change(hub, tmp_path):
    directory = tmp_path / "checkpoint"
    directory.mkdir()
    revisions = []
    for seed in (0, 1):
        for filename, content in build_checkpoint(seed).items():
            (directory / filename).write_bytes(content)
        revisions.append(load_recogniser(str(directory)).revision)
        unload_recogniser(str(directory))
    assert revisions[0] != revisions[1]
    assert load_recogniser(str(directory), revision=revisions[0]).revision == revisions[0]


def test_hub_conversion_is_used_only_for_the_pickle_it_was_converted_from(hub, monkeypatch):
    pull_requests = []
    monkeypatch.setattr("huggingface_hub.get_repo_discussions", lambda *_, **__: pull_requests)

    def push_pickle(seed, **extra_files):
        files = build_checkpoint(seed) | {"pytorch_model.bin": f"pickle {seed}".encode()}
        del files["model.safetensors"]
        return hub.push_commit(MODEL, files | extra_files)

    def open_pull_request(seed, commit):
        files = hub.commits[commit] | build_checkpoint(seed)
        pull_requests.append(SimpleNamespace(git_reference=hub.push_commit("pull/request", files)))

    def compute_posteriors(name, revision=None):
        return load_recogniser(name, revision=revision).compute_posteriors(NOISE)

    for seed in (0, 1):
        hub.push_commit(f"reference/seed{seed}", build_checkpoint(seed))
    old_commit = push_pickle(0)
    open_pull_request(0, old_commit)
    new_commit = push_pickle(1)
    with pytest.raises(UnusableModelError, match="no safetensors weights"):
        load_recogniser(MODEL)

    open_pull_request(1, new_commit)
    push_pickle(1, README=b"A commit that does not change the weights.")
    assert np.array_equal(compute_posteriors(MODEL), compute_posteriors("reference/seed1"))
    pinned = compute_posteriors(MODEL, old_commit)
    assert np.array_equal(pinned, compute_posteriors("reference/seed0"))
