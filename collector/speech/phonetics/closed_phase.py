"""Closed-phase linear prediction: formants from the part of each period with a closed glottis.

Ordinary linear prediction is biased towards the nearest harmonic, by up to F0 / 2 for the F1 of a
high voice. Just after glottal closure there is no excitation to cause that bias.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import find_peaks

from collector.speech.phonetics.frames import Floats

WINDOW_SECONDS = 0.04
# Candidate closed phases, in periods after glottal closure. The true interval is unknown, so an
# estimate is used only if the candidates agree.
CLOSED_PHASES = ((0.08, 0.34), (0.12, 0.38), (0.16, 0.44))
PREEMPHASES = (0.0, 0.97)
MAX_SPREAD, STRICT_MAX_SPREAD = 0.02, 0.008


def refine_formants(
    samples: Floats, rate: float, order: int, f0: float, initial: Floats, *, strict: bool
) -> Floats:
    """Refine the `initial` formants at the centre of `samples`, or return them on failure.

    It fails with reverberation, noise or breathy voice, which have no excitation-free interval.
    `strict` requires a smaller spread of the estimates, for initial values that are reliable.
    """
    half, period = round(WINDOW_SECONDS * rate / 2), rate / f0
    samples = samples[max(len(samples) // 2 - half, 0) : len(samples) // 2 + half]
    lagged = [
        sliding_window_view(samples[1:] - emphasis * samples[:-1], order + 1)[:, ::-1]
        for emphasis in PREEMPHASES
    ]
    phase = _compute_glottal_phase(lagged[-1], period)
    if not _is_decaying(lagged[-1][:, 0], phase):
        return initial
    estimates = np.array(
        [
            _find_nearest_resonances(
                _fit_predictor(rows[(phase >= start) & (phase < end)]), rate, initial
            )
            for rows in lagged
            for start, end in CLOSED_PHASES
        ]
    )
    median = np.median(estimates, axis=0)
    spread = np.median(np.abs(estimates / median - 1), axis=0)
    is_consistent = spread < (STRICT_MAX_SPREAD if strict else MAX_SPREAD)
    refined = np.where(is_consistent & (np.abs(median - initial) < f0), median, initial)
    return refined if refined[0] < refined[1] else initial


def _compute_glottal_phase(rows: Floats, period: float) -> Floats:
    """Return the time since the last prediction error peak for each of `rows`, in periods."""
    error = (rows @ _fit_predictor(rows)) ** 2
    error = np.convolve(error, np.hanning(5), "same")
    closures, _ = find_peaks(error, height=0.1 * error.max(), distance=0.75 * period)
    latest = np.full(len(rows), -np.inf)
    latest[closures] = closures
    return np.asarray((np.arange(len(rows)) - np.maximum.accumulate(latest)) / period)


def _is_decaying(samples: Floats, phase: Floats) -> bool:
    """Return whether the energy of `samples` decays within each glottal period.

    Vocoders and reverberation can prevent the decay.
    """
    early, late = samples[(phase > 0.1) & (phase < 0.45)], samples[(phase > 0.55) & (phase < 0.9)]
    return bool(early @ early * len(late) > 1.25 * (late @ late) * len(early))


def _fit_predictor(rows: Floats) -> Floats:
    """Fit LPC coefficients to the lagged `rows` by iteratively reweighted least squares."""
    weights = np.ones(len(rows))
    for _ in range(3):
        products = (rows.T * weights) @ rows
        ridge = (1e-9 * products[0, 0] + 1e-30) * np.eye(len(products) - 1)
        predictor = np.append(1.0, -np.linalg.solve(products[1:, 1:] + ridge, products[1:, 0]))
        error = (rows @ predictor) ** 2
        weights = 1 / (error + 0.3 * error.sum() / max(len(error), 1) + 1e-30)
    return predictor


def _find_nearest_resonances(predictor: Floats, rate: float, initial: Floats) -> Floats:
    """Return the resonance nearest to each `initial` formant, or `rate` if there is none."""
    poles = np.roots(predictor)
    poles = poles[poles.imag > 0]
    bandwidths = -np.log(np.abs(poles)) * rate / np.pi
    is_resonance = (bandwidths > 10) & (bandwidths < 500)  # in Hz
    frequencies = np.append(np.angle(poles[is_resonance]) * rate / (2 * np.pi), rate)
    return np.asarray(frequencies[np.abs(frequencies[:, None] - initial).argmin(axis=0)])
