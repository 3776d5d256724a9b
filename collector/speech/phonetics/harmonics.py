"""Formant estimation for steady vowels by fitting resonances to harmonic amplitudes.

This is analysis by synthesis. It samples the spectrum at the harmonics only, so it has no bias
towards them, and it ignores phase, so it also works on vocoded speech without a closed phase.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import leastsq

from collector.speech.audio.decoding import Audio
from collector.speech.phonetics.frames import Floats

WINDOW_PERIODS = 8
BINS_PER_HARMONIC = 32
# In a steady vowel, this fraction of the harmonics are this far above the valleys between them.
# In running speech they rarely are, and the levels are too noisy to fit.
MIN_PROMINENCE_DB, MIN_PROMINENT_FRACTION = 30, 0.8
MIN_HARMONICS = 9
BANDWIDTHS = np.array((80, 100, 140, 200))
# In dB: the penalty for deviating by a factor of e from the initial centre or bandwidth.
CENTRE_COST, BANDWIDTH_COST = 1.0, 0.8
# In dB RMS. Above this, resonances and a spectral slope do not model the vowel.
MAX_RESIDUAL = 0.6
CLOSE_RESIDUAL, EXACT_RESIDUAL = 0.15, 0.07
MIN_F1 = 200


@dataclass(frozen=True)
class FormantFit:
    formants: Floats
    residual: float

    @property
    def is_exact(self) -> bool:
        return self.residual < EXACT_RESIDUAL


def fit_formants(excerpt: Audio, f0: float, initial: Floats) -> FormantFit:
    """Fit F1 and F2, starting from the `initial` F1 to F3; return those if no fit is close."""
    fallback = FormantFit(initial[:2], np.inf)
    frequencies, levels, is_prominent = _measure_harmonics(excerpt, f0)

    def find_best_fit(*guesses: tuple[float, ...]) -> FormantFit:
        band = frequencies < max(1.2 * guesses[0][2], (MIN_HARMONICS + 3.5) * f0)
        used = band & is_prominent
        if used.sum() < max(MIN_HARMONICS, MIN_PROMINENT_FRACTION * band.sum()):
            return fallback
        fits = (
            _fit_resonances(frequencies[used], levels[used], np.array(guess)) for guess in guesses
        )
        return min(fits, key=lambda fit: fit.residual)

    # LPC may have estimated F1 on the wrong side of a harmonic, or missed it.
    f1, f2, f3 = initial
    f4 = max(f3 + 700, 3500)
    fit = find_best_fit(*((max(f1 - step * f0, MIN_F1), f2, f3, f4) for step in (0, 0.5, 1)))
    if MAX_RESIDUAL < fit.residual < np.inf:
        renumbered = find_best_fit(*((ratio * f1, f1, f2, f3) for ratio in (0.4, 0.65)))
        # The peak of a glottal pulse's spectrum also fits as a low formant, though not closely.
        if renumbered.residual < CLOSE_RESIDUAL:
            fit = renumbered
    return fit if fit.residual < MAX_RESIDUAL else fallback


def _measure_harmonics(excerpt: Audio, f0: float) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """Return the frequencies, dB levels and prominence mask of `excerpt`'s harmonics of `f0`."""
    half, middle = round(WINDOW_PERIODS / 2 * excerpt.rate / f0), len(excerpt.samples) // 2
    samples = excerpt.samples[max(middle - half, 0) : middle + half].astype(np.float64)
    fft_size = round(BINS_PER_HARMONIC * excerpt.rate / f0)
    power = np.abs(np.fft.rfft(samples * np.blackman(len(samples)), fft_size)) ** 2 + 1e-20
    harmonic_count = int(0.45 * excerpt.rate / f0) - 1
    bins = BINS_PER_HARMONIC // 2 + np.arange(harmonic_count * BINS_PER_HARMONIC).reshape(
        harmonic_count, BINS_PER_HARMONIC
    )
    bands = power[bins]
    total = bands.sum(axis=1)
    valleys = (bands[:, :2].sum(axis=1) + bands[:, -2:].sum(axis=1)) / 4
    is_prominent = bands.max(axis=1) > 10 ** (MIN_PROMINENCE_DB / 10) * valleys
    return (
        (bands * bins).sum(axis=1) / total * excerpt.rate / fft_size,
        10 * np.log10(total),
        is_prominent,
    )


def _fit_resonances(frequencies: Floats, levels: Floats, guess: Floats) -> FormantFit:
    """Fit four resonances, initialised at `guess`, to the harmonic `levels` by least squares."""
    # The source's slope and the formants above the band are smooth, so they are projected out.
    relative = frequencies / frequencies[-1]
    smooth_basis, _ = np.linalg.qr(np.column_stack([relative**0, np.log(relative), relative**2]))
    start = np.log(np.append(guess, BANDWIDTHS))
    costs = np.repeat((CENTRE_COST, BANDWIDTH_COST), len(guess))

    def compute_residuals(offsets: Floats) -> Floats:
        centres, widths = np.exp(start + offsets.clip(-5, 5)).reshape(2, -1, 1)
        damping = (widths / 2) ** 2
        attenuation = ((frequencies - centres) ** 2 + damping) * (
            (frequencies + centres) ** 2 + damping
        )
        source = levels + 10 * np.log10(attenuation).sum(axis=0)
        return np.append(source - smooth_basis @ (smooth_basis.T @ source), costs * offsets)

    offsets, *_ = leastsq(compute_residuals, np.zeros(len(start)), ftol=1e-3, full_output=True)
    centres = np.sort(guess * np.exp(offsets[: len(guess)].clip(-5, 5)))
    residual = np.sqrt((compute_residuals(offsets) ** 2).sum() / len(relative))
    # Below the first harmonic, a resonance is only a slope.
    is_valid = centres[0] > max(MIN_F1, 0.9 * frequencies[0])
    return FormantFit(centres[:2], float(residual if is_valid else max(residual, MAX_RESIDUAL)))
