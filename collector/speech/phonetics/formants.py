"""F1 and F2 at a vowel's midpoint.

As in Fast Track (Barreda 2021), Praat analyses each vowel with a range of formant ceilings and the
smoothest tracks are selected. A steady vowel is smooth at every ceiling, so the cost also includes
bandwidths, physical plausibility and consistency with the speaker's other vowels.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import parselmouth
import soxr

from collector.speech.audio.decoding import Audio
from collector.speech.phonetics.closed_phase import refine_formants
from collector.speech.phonetics.frames import Floats
from collector.speech.phonetics.harmonics import fit_formants

# From a long male vocal tract to a small child's.
CEILINGS = np.geomspace(4500, 8000, 9).round(-1)
POLE_COUNT = 11
WINDOW_SECONDS = 0.025
STEP_SECONDS = 0.008
# The tracks are evaluated this far to either side of the midpoint, excluding the transitions.
MAX_RADIUS_SECONDS = 0.05
# A pole this wide shapes the spectrum's slope and is no resonance.
MAX_BANDWIDTH = 900.0
# The bounds of F1, F2 and F3, and of twice F1 plus F2, as fractions of the ceiling.
MIN_RATIOS, MAX_RATIOS = np.array((0.03, 0.11, 0.4)), np.array((0.19, 0.52, 0.62))
MAX_FRONT_RATIO = 0.72
MIN_F4 = 3200.0  # Hz
# A result is unreliable if an analysis within COST_MARGIN differs by MAX_DEVIATION times F2, or
# if its inconsistency with the speaker's other vowels reaches MAX_SPEAKER_COST.
COST_MARGIN, MAX_DEVIATION, MAX_SPEAKER_COST = 0.3, 0.2, 0.5


@dataclass(frozen=True)
class VowelSegment:
    """A vowel's bounds in seconds and its F0 in Hz."""

    start: float
    end: float
    f0: float

    @property
    def midpoint(self) -> float:
        return (self.start + self.end) / 2


@dataclass(frozen=True)
class Formants:
    f1: float
    f2: float
    ceiling: float
    is_reliable: bool


def measure_formants(audio: Audio, segments: Sequence[VowelSegment]) -> list[Formants | None]:
    """Measure one speaker's `segments`; a result is None if no ceiling yields three formants."""
    if not segments:
        return []
    excerpts = [_extract_centre(audio, segment) for segment in segments]
    values = np.full((len(segments), len(CEILINGS), 3), np.nan)
    costs = np.full((len(segments), len(CEILINGS)), np.inf)
    for row, excerpt in enumerate(excerpts):
        for column, ceiling in enumerate(CEILINGS):
            frequencies, bandwidths = _track_formants(excerpt, ceiling)
            has_f3 = np.isfinite(frequencies[:, 2])
            if has_f3.mean() > 0.5:
                values[row, column] = _get_midpoint_median(frequencies[has_f3, :3])
                costs[row, column] = (
                    _compute_roughness_cost(frequencies[has_f3, :3])
                    + _compute_bandwidth_cost(bandwidths[has_f3, :3])
                    + _compute_f4_cost(frequencies[has_f3, 3])
                    + (1 - has_f3.mean())
                )
    costs += _compute_range_cost(values, CEILINGS)
    costs += _compute_disagreement_cost(values, costs)
    speaker_ceiling = _estimate_speaker_ceiling(
        costs, float(np.median([segment.f0 for segment in segments]))
    )
    speaker_costs = 5 * np.log(CEILINGS / speaker_ceiling) ** 2 + _compute_range_cost(
        values, np.array(1.1 * speaker_ceiling)
    )
    costs += speaker_costs

    results: list[Formants | None] = []
    for row, (segment, excerpt) in enumerate(zip(segments, excerpts, strict=True)):
        candidates, cost = values[row], costs[row]
        best = int(cost.argmin())
        if not np.isfinite(cost[best]):
            results.append(None)
            continue
        f1, f2 = _correct_harmonic_bias(excerpt, segment.f0, CEILINGS[best], candidates[best])
        alternatives = candidates[cost < cost[best] + COST_MARGIN, :2]
        is_reliable = (
            np.abs(alternatives - candidates[best, :2]).max() < MAX_DEVIATION * candidates[best, 1]
        )
        is_reliable &= speaker_costs[row, best] < MAX_SPEAKER_COST
        results.append(Formants(float(f1), float(f2), float(CEILINGS[best]), bool(is_reliable)))
    return results


def _correct_harmonic_bias(excerpt: Audio, f0: float, ceiling: float, initial: Floats) -> Floats:
    """Refine the `initial` F1 and F2 to remove the LPC bias towards the harmonics of `f0`."""
    fit = fit_formants(excerpt, f0, initial)
    samples, rate, pole_count = _resample_to_ceiling(excerpt, ceiling)
    return refine_formants(samples, rate, pole_count + 1, f0, fit.formants, strict=fit.is_exact)


def _extract_centre(audio: Audio, segment: VowelSegment) -> Audio:
    """Return the centre of `segment` plus Praat's window, zero-padded at the clip's edges."""
    radius = (
        float(np.clip(0.3 * (segment.end - segment.start), STEP_SECONDS, MAX_RADIUS_SECONDS))
        + WINDOW_SECONDS
        + 0.001
    )
    half, centre = round(radius * audio.rate), round(segment.midpoint * audio.rate)
    samples = audio.samples[max(centre - half, 0) : centre + half]
    left_padding = max(half - centre, 0)
    return Audio(
        np.pad(samples, (left_padding, 2 * half - left_padding - len(samples))), audio.rate
    )


def _resample_to_ceiling(excerpt: Audio, ceiling: float) -> tuple[Floats, float, int]:
    """Return the samples band-limited to `ceiling`, their rate, and the matching pole count."""
    rate = min(2 * float(ceiling), excerpt.rate)
    samples = soxr.resample(excerpt.samples.astype(np.float64), excerpt.rate, rate)
    return samples, rate, round(POLE_COUNT * rate / (2 * ceiling))


def _track_formants(excerpt: Audio, ceiling: float) -> tuple[Floats, Floats]:
    """Return `excerpt`'s (frame, formant) frequencies and bandwidths, ascending; NaN if absent."""
    samples, rate, pole_count = _resample_to_ceiling(excerpt, ceiling)
    track = parselmouth.Sound(samples, rate).to_formant_burg(
        STEP_SECONDS, pole_count / 2, rate / 2, WINDOW_SECONDS
    )
    peaks = np.array(
        [
            [
                (track.get_value_at_time(n, t), track.get_bandwidth_at_time(n, t))
                for n in range(1, 6)
            ]
            for t in track.xs()
        ]
    )
    peaks[(peaks[..., 1] > MAX_BANDWIDTH) | (peaks[..., 0] < 150)] = np.nan
    peaks = np.take_along_axis(peaks, peaks[..., :1].argsort(axis=1), axis=1)
    return peaks[..., 0], peaks[..., 1]


def _get_midpoint_median(frequencies: Floats) -> Floats:
    frame_count = len(frequencies)
    return np.asarray(
        np.median(frequencies[max(frame_count // 2 - 1, 0) : (frame_count + 3) // 2], axis=0)
    )


def _compute_roughness_cost(frequencies: Floats) -> float:
    """Return Fast Track's smoothness cost of log `frequencies`, so F3 does not dominate F1."""
    frame_count = len(frequencies)
    terms = np.arange(min(3, (frame_count + 1) // 2))
    cosines = np.cos(np.pi * np.outer(np.arange(frame_count) + 0.5, terms) / frame_count)
    tracks = np.log(frequencies)
    smooth = cosines @ (cosines.T @ tracks / (cosines**2).sum(axis=0)[:, None])
    return float(4 * np.abs(tracks - smooth).mean(axis=0) @ (1, 1, 0.5))


def _compute_bandwidth_cost(bandwidths: Floats) -> float:
    """Penalise wide `bandwidths`, which indicate a spurious formant or two merged formants."""
    excess = np.maximum(np.median(bandwidths, axis=0) / (150, 200, 300), 1)
    return float(np.log(excess) @ (0.3, 0.3, 0.1))


def _compute_f4_cost(f4: Floats) -> float:
    """Penalise a low `f4`, which is really F3 above a nasal or spurious formant."""
    return float(3 * np.log(np.fmax(MIN_F4 / f4, 1)).mean())


def _compute_range_cost(values: Floats, ceilings: Floats) -> Floats:
    """Penalise formant `values` outside the range of a vocal tract with the given `ceilings`."""
    ratios = values / ceilings[..., None]
    outside = np.abs(np.log(ratios / np.clip(ratios, MIN_RATIOS, MAX_RATIOS))) @ (2, 2, 1)
    # The tongue cannot be fully open and fully front at once.
    beyond_front = np.log(np.maximum((2 * ratios[..., 0] + ratios[..., 1]) / MAX_FRONT_RATIO, 1))
    return np.asarray(np.nan_to_num(outside + 4 * beyond_front))


def _compute_disagreement_cost(values: Floats, costs: Floats) -> Floats:
    """Return the distance of each of `values` from the low-cost analyses at other ceilings."""
    logs = np.log(np.nan_to_num(values[..., :2], nan=1.0))
    distances = np.minimum(np.abs(logs[:, :, None] - logs[:, None]).sum(axis=-1), 0.5)
    weights = np.exp(-4 * np.minimum(costs, 10))
    return np.asarray(
        (distances * weights[:, None]).sum(axis=-1) / weights.sum(axis=1, keepdims=True)
    )


def _estimate_speaker_ceiling(costs: Floats, f0: float) -> float:
    """Return the ceiling with the lowest total cost, with a prior derived from `f0`."""
    expected_ceiling = np.interp(f0, (110, 210, 300), (5000, 5900, 6800))
    prior = 3 * np.sqrt(len(costs)) * np.log(CEILINGS / expected_ceiling) ** 2
    return float(CEILINGS[(np.minimum(costs, 2).sum(axis=0) + prior).argmin()])
