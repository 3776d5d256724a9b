"""wav2vec2 with a CTC head. It has no language model, so it transcribes disfluencies."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from collector.speech.audio.decoding import SAMPLE_RATE, Audio, Samples
from collector.speech.audio.excerpts import FRAME_SAMPLES, Excerpt
from collector.speech.recognisers.base import Recogniser
from collector.speech.recognisers.sessions import open_session
from collector.speech.recognisers.wav2vec2.forced_scoring import Alphabet, CtcScorer
from collector.speech.text.normalisation import Language

# The convolutions take this many frames at a time, so that their tensors stay in the cache.
CHUNK_FRAMES = 16


class Wav2Vec2(Recogniser):
    decoding = "greedy CTC, no language model"

    def __init__(self, name: str, revision: str, directory: Path) -> None:
        super().__init__(name, revision)
        settings = json.loads((directory / "ctc.json").read_text(encoding="utf-8"))
        self.vocabulary: list[str] = settings["vocabulary"]
        self.blank: int = settings["blank"]
        self._normalise: bool = settings["normalise"]
        self._window, self._stride = settings["window"]
        self._receptive_field: int = settings["receptive_field"]
        self._alphabet = Alphabet(self.vocabulary, self.blank)
        self._features = open_session(directory / "features.onnx")
        self._encoder = open_session(directory / "encoder.onnx")

    def compute_posteriors(self, audio: Audio) -> Samples:
        """Return the (frame, symbol) probabilities of `audio`, in `vocabulary` column order."""
        return np.exp(self.compute_log_posteriors(audio.resample(SAMPLE_RATE).samples))

    def compute_log_posteriors(self, samples: Samples) -> Samples:
        samples = np.pad(samples, (0, max(0, self._receptive_field - len(samples))))
        if self._normalise:
            samples = (samples - samples.mean()) / np.sqrt(samples.var() + np.float32(1e-7))
        windows = sliding_window_view(samples, self._window)[:: self._stride]
        mean = windows.mean(axis=0, dtype=np.float64).astype(np.float32)
        centred = windows - mean
        statistics = {"mean": mean, "covariance": centred.T @ centred / len(centred)}
        chunk_length = (CHUNK_FRAMES - 1) * FRAME_SAMPLES + self._receptive_field
        frames = [
            self._features.run(
                None, {"samples": samples[start : start + chunk_length], **statistics}
            )[0]
            for start in range(
                0, len(samples) - self._receptive_field + 1, CHUNK_FRAMES * FRAME_SAMPLES
            )
        ]
        scores: Samples = self._encoder.run(None, {"frames": np.concatenate(frames)})[0]
        return scores

    def create_scorer(
        self, excerpt: Excerpt, language: Language, drafts: Sequence[str] = ()
    ) -> CtcScorer:
        return CtcScorer(
            excerpt, language, self._alphabet, self.compute_log_posteriors(excerpt.samples)
        )

    def transcribe_standard(self, audio: Audio, language: Language) -> str:
        return self._alphabet.decode_greedy(
            self.compute_log_posteriors(audio.resample(SAMPLE_RATE).samples)
        )
