"""A loopback mock of the Hugging Face hub's download API, serving minimal wav2vec2 checkpoints."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from safetensors.numpy import save

from collector.speech.recognisers.cache import RecogniserCache

HIDDEN_SIZE = 32


def build_checkpoint(seed):
    """Return {filename: content} for a wav2vec2 model with random weights and no encoder layers."""
    generator = np.random.default_rng(seed)
    shapes = {
        "wav2vec2.feature_extractor.conv_layers.0.conv": (HIDDEN_SIZE, 1, 400),
        "wav2vec2.feature_extractor.conv_layers.0.layer_norm": (HIDDEN_SIZE,),
        "wav2vec2.feature_projection.layer_norm": (HIDDEN_SIZE,),
        "wav2vec2.feature_projection.projection": (HIDDEN_SIZE, HIDDEN_SIZE),
        "wav2vec2.encoder.layer_norm": (HIDDEN_SIZE,),
        "lm_head": (4, HIDDEN_SIZE),
    }
    positions = "wav2vec2.encoder.pos_conv_embed.conv"
    tensors = {
        **{f"{name}.weight": shape for name, shape in shapes.items()},
        **{f"{name}.bias": shape[:1] for name, shape in shapes.items()},
        f"{positions}.weight_g": (1, 1, 3),
        f"{positions}.weight_v": (HIDDEN_SIZE, HIDDEN_SIZE, 3),
        f"{positions}.bias": (HIDDEN_SIZE,),
    }
    config = {
        "model_type": "wav2vec2",
        "conv_kernel": [400],
        "conv_stride": [320],
        "feat_extract_norm": "layer",
        "num_hidden_layers": 0,
        "num_conv_pos_embedding_groups": 1,
        "vocab_size": 4,
    }
    weights = {name: generator.standard_normal(shape, "f") for name, shape in tensors.items()}
    return {
        "config.json": json.dumps(config).encode(),
        "vocab.json": json.dumps({"<pad>": 0, "|": 1, "a": 2, "b": 3}).encode(),
        "model.safetensors": save(weights),
    }


class ModelHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), DownloadHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.commits = {}  # commit hash -> {filename: content}
        self.heads = {}  # repository -> commit hash of its main branch
        self.error_status = None  # if set, the status of every response

    def push_commit(self, repository, files):
        commit = hashlib.sha256(f"{self.url} {len(self.commits)}".encode()).hexdigest()[:40]
        self.commits[commit], self.heads[repository] = files, commit
        return commit


class DownloadHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        repository, _, suffix = self.path[1:].partition("/resolve/")
        revision, _, filename = suffix.partition("/")
        commit = self.server.heads.get(repository) if revision == "main" else revision
        content = self.server.commits.get(commit, {}).get(filename)
        self.send_response(self.server.error_status or (404 if content is None else 200))
        if content is None or self.server.error_status:
            content = b""
        else:
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def do_GET(self):
        self.do_HEAD()

    def log_message(self, *args):
        pass


@contextmanager
def serve_model_hub(monkeypatch, directory):
    """Point this process and its children at a new mock hub, with empty caches in `directory`."""
    from huggingface_hub import constants

    with ModelHub() as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        # Offline mode would also block the loopback endpoint.
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(directory / "hub"))
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(directory / "token"))
        monkeypatch.setattr("collector.speech.recognisers._cache", RecogniserCache())
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HOME", str(directory))
        monkeypatch.setenv("MISHEARD_MODELS_DIR", str(directory / "models"))
        monkeypatch.delenv("HF_TOKEN", raising=False)
        try:
            yield hub
        finally:
            hub.shutdown()
