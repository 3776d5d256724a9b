"""Detection of clipping and of speech truncated at either end of a recording."""

from typing import NamedTuple

import numpy as np

from collector.speech.audio.decoding import Audio, Seconds
from collector.speech.audio.excerpts import FRAME_SECONDS, Excerpt
from collector.speech.audio.voice_activity import Span

# Unclipped speech has few samples near its peak. Relative to the peak rather than full scale,
# clipping is detected even if the level was lowered afterwards.
NEAR_PEAK, CLIPPED_FRACTION = 0.97, 0.005
EDGE_FRAMES = 3
EDGE_SECONDS: Seconds = 0.3
# Speech that is still within this many decibels of its full level at an end was cut there.
CUT_OFF_DROP = 12


class SignalFault(NamedTuple):
    code: str
    detail: str
    start: Seconds
    end: Seconds


def detect_signal_faults(audio: Audio, excerpts: list[Excerpt]) -> list[SignalFault]:
    faults = []
    speech = Span(excerpts[0].extent.start, excerpts[-1].extent.end)
    amplitudes = np.abs(audio.crop(speech.start, speech.end).samples)
    peak_indices = np.flatnonzero(amplitudes >= NEAR_PEAK * amplitudes.max())
    if len(peak_indices) > CLIPPED_FRACTION * len(amplitudes):
        start, end = (
            round(speech.start + float(index) / audio.rate, 2) for index in peak_indices[[0, -1]]
        )
        faults.append(
            SignalFault("clipping", "The recording is overloaded and distorts.", start, end)
        )
    if speech.start == 0 and _is_edge_loud(excerpts[0], slice(EDGE_FRAMES)):
        faults.append(
            SignalFault("cut_off", "The recording starts in the middle of speech.", 0, EDGE_SECONDS)
        )
    # The last frame is partly padding.
    if speech.end > audio.duration - FRAME_SECONDS and _is_edge_loud(
        excerpts[-1], slice(-EDGE_FRAMES - 1, -1)
    ):
        end = round(audio.duration, 2)
        faults.append(
            SignalFault(
                "cut_off",
                "The recording ends in the middle of speech.",
                max(0, end - EDGE_SECONDS),
                end,
            )
        )
    return faults


def _is_edge_loud(excerpt: Excerpt, edge: slice) -> bool:
    """Return whether the `edge` frames are voiced and loud; the median level ignores clicks."""
    speech_level = np.percentile(excerpt.levels, 95)
    return bool(
        excerpt.voiced[edge].any() and np.median(excerpt.levels[edge]) > speech_level - CUT_OFF_DROP
    )
