"""Recogniser input: a recording's speech with long silences removed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from collector.speech.audio.decoding import SAMPLE_RATE, Audio, Samples, Seconds
from collector.speech.audio.voice_activity import Span, detect_speech_spans

# Whisper and wav2vec2 both output one frame per 20 ms.
FRAME_SAMPLES = 320
FRAME_SECONDS: Seconds = FRAME_SAMPLES / SAMPLE_RATE
MARGIN: Seconds = 0.3
# Whisper's input window is 30 s, and it needs trailing silence to emit the end token.
MAX_EXCERPT_SECONDS: Seconds = 28
# Longer audio is split into short parts, since attention's cost is quadratic.
SPLIT_SECONDS: Seconds = 10


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Frame-aligned 16 kHz samples. `frames` has each frame's index in the original recording."""

    samples: Samples
    frames: NDArray[np.int64]
    # Per frame, whether the voice detector found speech there.
    voiced: NDArray[np.bool_]

    @classmethod
    def from_audio(cls, audio: Audio) -> Excerpt:
        """Return the first `MAX_EXCERPT_SECONDS` of `audio`, without removing silence."""
        samples = audio.resample(SAMPLE_RATE).crop(0, MAX_EXCERPT_SECONDS).samples
        frame_count = max(1, -(-len(samples) // FRAME_SAMPLES))
        padded = np.pad(samples, (0, frame_count * FRAME_SAMPLES - len(samples)))
        return cls(padded, np.arange(frame_count), np.ones(frame_count, bool))

    def get_span(self, first: int, last: int) -> Span:
        """Return the time span, in the original recording, of the frames `first` to `last`."""
        start, end = self.frames[np.clip([first, max(first, last - 1)], 0, len(self.frames) - 1)]
        return Span(
            round(float(start * FRAME_SECONDS), 2), round(float((end + 1) * FRAME_SECONDS), 2)
        )

    @property
    def extent(self) -> Span:
        return self.get_span(0, len(self.frames))

    @cached_property
    def levels(self) -> Samples:
        """Frame levels in dB, after pre-emphasis that boosts fricatives and attenuates rumble."""
        emphasised = self.samples - 0.9 * np.roll(self.samples, 1)
        levels: Samples = 10 * np.log10(
            np.square(emphasised).reshape(-1, FRAME_SAMPLES).mean(axis=1) + 1e-12
        )
        return levels

    @cached_property
    def presence(self) -> Samples:
        """Speech weight per frame: 1 at full level, 0 from 30 dB below it and outside speech."""
        attenuation = (
            np.percentile(self.levels[self.voiced] if self.voiced.any() else self.levels, 95)
            - self.levels
        )
        presence: Samples = ((30 - attenuation) / 12).clip(0, 1).astype(np.float32) * self.voiced
        return presence


def extract_excerpts(audio: Audio) -> list[Excerpt]:
    """Return `audio`'s speech as ordered excerpts of up to `MAX_EXCERPT_SECONDS`; [] if none."""
    audio = audio.resample(SAMPLE_RATE)
    rows = np.pad(audio.samples, (0, -len(audio.samples) % FRAME_SAMPLES)).reshape(
        -1, FRAME_SAMPLES
    )
    times = (np.arange(len(rows)) + 0.5) * FRAME_SECONDS
    voiced, included = np.zeros((2, len(rows)), bool)
    for span in detect_speech_spans(audio):
        voiced |= (times >= span.start) & (times < span.end)
        included |= (times >= span.start - MARGIN) & (times < span.end + MARGIN)

    def build_excerpt(frames: NDArray[np.int64]) -> Excerpt:
        return Excerpt(rows[frames].ravel(), frames, voiced[frames])

    excerpts: list[Excerpt] = []
    remaining = np.flatnonzero(included)
    while len(remaining):
        split_index = _find_split_index(
            build_excerpt(remaining), 1.3 * SPLIT_SECONDS if excerpts else MAX_EXCERPT_SECONDS
        )
        excerpts.append(build_excerpt(remaining[:split_index]))
        remaining = remaining[split_index:]
    return excerpts


def _find_split_index(excerpt: Excerpt, max_seconds: Seconds) -> int:
    """Return the frame index of the quietest pause near an even division of `excerpt`."""
    frame_count = len(excerpt.frames)
    if frame_count * FRAME_SECONDS <= max_seconds:
        return frame_count
    part_length = frame_count // max(2, round(frame_count * FRAME_SECONDS / SPLIT_SECONDS))
    first, last = part_length * 3 // 4, part_length * 5 // 4
    activity = np.convolve(excerpt.levels + 30 * excerpt.voiced, np.hanning(15), "same")
    return first + int(activity[first:last].argmin())
