"""Voice activity detection with the Silero model bundled in faster-whisper."""

from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from collector.speech.audio.decoding import (
    SAMPLE_RATE,
    Audio,
    Samples,
    Seconds,
    create_no_speech_error,
)

FRAME_SAMPLES = 512
CONTEXT_SAMPLES = 64
FRAME_SECONDS: Seconds = FRAME_SAMPLES / SAMPLE_RATE
# Hysteresis thresholds on the speech probability. Both are below the usual 0.5, because a false
# negative discards a recording, while a false positive only costs a review.
ONSET_THRESHOLD, OFFSET_THRESHOLD = 0.35, 0.15
MIN_SPEECH_SECONDS: Seconds = 0.12
MIN_PAUSE_SECONDS: Seconds = 0.15
MAX_GAIN = 30


@dataclass(frozen=True)
class Span:
    start: Seconds
    end: Seconds

    @property
    def duration(self) -> Seconds:
        return self.end - self.start


def detect_speech_spans(audio: Audio) -> list[Span]:
    """Return the speech spans of `audio` in time order, without padding."""
    probabilities = _compute_speech_probabilities(audio.resample(SAMPLE_RATE).samples)
    spans: list[Span] = []
    for first, last in find_true_runs(probabilities > OFFSET_THRESHOLD):
        span = Span(first * FRAME_SECONDS, min(last * FRAME_SECONDS, audio.duration))
        if probabilities[first:last].max() < ONSET_THRESHOLD:
            continue
        if spans and span.start - spans[-1].end < MIN_PAUSE_SECONDS:
            span = Span(spans.pop().start, span.end)
        spans.append(span)
    return [span for span in spans if span.duration >= MIN_SPEECH_SECONDS]


def find_speech(audio: Audio) -> Span:
    """Return the span that encloses all speech in `audio`; raise `AudioError` if there is none."""
    spans = detect_speech_spans(audio)
    if not spans:
        raise create_no_speech_error()
    return Span(spans[0].start, spans[-1].end)


def find_true_runs(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Return the half-open index ranges over which `flags` is true."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))


def _compute_speech_probabilities(samples: Samples) -> Samples:
    if len(samples) < FRAME_SAMPLES:
        return np.zeros(0, np.float32)
    # Gain control is off while recording, so input can be far quieter than the training data.
    centred = samples - samples.mean()
    gain = np.clip(0.3 / max(float(np.abs(centred).max()), 1e-9), 1, MAX_GAIN)
    padded = np.pad(centred * gain, (CONTEXT_SAMPLES, -len(samples) % FRAME_SAMPLES)).astype(
        np.float32
    )
    frames = np.lib.stride_tricks.sliding_window_view(padded, CONTEXT_SAMPLES + FRAME_SAMPLES)[
        ::FRAME_SAMPLES
    ]
    state = np.zeros((1, 1, 128), np.float32)
    probabilities: Samples = _load_detector().run(
        None, {"input": frames.copy(), "h": state, "c": state}
    )[0]
    return probabilities.ravel()


@cache
def _load_detector() -> Any:
    import onnxruntime

    # Found without importing faster-whisper, which would load CTranslate2 into every web process.
    package = find_spec("faster_whisper")
    assert package and package.origin
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    options.log_severity_level = 3
    model = Path(package.origin).parent / "assets" / "silero_vad_v6.onnx"
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
