"""Inference on the ONNX graphs of a converted Parakeet model."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from collector.speech.audio.decoding import Samples
from collector.speech.recognisers.parakeet.conversion import GRAPH_NAMES, SUBSAMPLING_FACTOR
from collector.speech.recognisers.parakeet.features import compute_features
from collector.speech.recognisers.sessions import open_session

# In feature frames. Unchunked, the first convolution's output takes 200 MB per minute of audio.
SUBSAMPLING_CHUNK_SIZE = 32 * SUBSAMPLING_FACTOR


class Prediction(NamedTuple):
    """The prediction network's output and LSTM state after a sequence of tokens."""

    output: Samples
    state: Samples


class Network:
    def __init__(self, directory: Path) -> None:
        config = json.loads((directory / "config.json").read_text(encoding="utf-8"))
        self.blank_token: int = config["blank_token_id"]
        self.durations: list[int] = config["durations"]
        self.max_tokens_per_frame: int = config["max_symbols_per_step"]
        self._mel_bin_count: int = config["encoder_config"]["num_mel_bins"]
        self._subsampling, self._encoder, self._predictor, self._joint = (
            open_session(directory / f"{name}.onnx") for name in GRAPH_NAMES
        )
        state_shape = (2 * config["num_decoder_layers"], config["decoder_hidden_size"])
        self.initial_prediction = self.predict_step(
            self.blank_token, np.zeros(state_shape, np.float32)
        )

    def encode_samples(self, samples: Samples) -> Samples:
        """Return the (frame, channel) encoding of 16 kHz `samples`, with one frame per 80 ms."""
        embeddings = self._subsample_features(compute_features(samples, self._mel_bin_count))
        inputs = {"embeddings": embeddings, "positions": _encode_positions(*embeddings.shape)}
        frames: Samples = self._encoder.run(None, inputs)[0]
        return frames

    def predict_step(self, token: int, state: Samples) -> Prediction:
        inputs = {"token": np.array([token], np.int64), "state": state}
        return Prediction(*self._predictor.run(None, inputs))

    def compute_joint(self, frames: Samples, prediction: Prediction) -> tuple[Samples, Samples]:
        """Return token and duration log-probabilities for each of `frames`, given `prediction`."""
        inputs = {"frames": frames, "prediction": prediction.output}
        token_scores, duration_scores = self._joint.run(None, inputs)
        return token_scores, duration_scores

    def _subsample_features(self, features: Samples) -> Samples:
        chunks = []
        for start in range(0, len(features), SUBSAMPLING_CHUNK_SIZE):
            # An output frame's receptive field extends less than one output frame to the left.
            overlap = min(start, SUBSAMPLING_FACTOR)
            chunk = features[start - overlap : start + SUBSAMPLING_CHUNK_SIZE]
            (embeddings,) = self._subsampling.run(None, {"features": chunk})
            chunks.append(embeddings[overlap // SUBSAMPLING_FACTOR :])
        return np.concatenate(chunks)


def _encode_positions(frame_count: int, width: int) -> Samples:
    """Return interleaved sines and cosines for the offsets `frame_count - 1` to `-frame_count`."""
    offsets = np.arange(frame_count - 1, -frame_count - 1, -1)
    angles = np.outer(offsets, 10_000 ** (-np.arange(0, width, 2) / width)).astype(np.float32)
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(len(offsets), width)
