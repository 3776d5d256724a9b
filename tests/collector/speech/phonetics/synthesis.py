"""Vowels with known formants, and degraded copies of real recordings."""

import csv
import io

import av
import numpy as np
import soundfile
import soxr
from parselmouth.praat import call
from scipy.signal import lfilter

from collector.speech.audio.decoding import Audio, decode_audio

RATE = 16_000
WORDS = {
    "iy": "heed", "ih": "hid", "eh": "head", "ae": "had", "ah": "hud",
    "aa": "hod", "ao": "hawed", "uh": "hood", "uw": "who'd", "er": "heard",
}  # fmt: skip
# The distance between the higher formants of men, women and children.
SPACING = {"m": 1000, "w": 1150, "c": 1300}


def load_peterson_barney():
    """Return Peterson and Barney's (1952) 1,520 measurements of 76 speakers, from Praat."""
    listing = call(call("Create formant table (Peterson & Barney 1952)"), "List", False)
    return [
        (row["Type"], WORDS[row["Vowel"]], float(row["F0"]), [float(row[f"F{n}"]) for n in "123"])
        for row in csv.DictReader(io.StringIO(listing), delimiter="\t")
    ]


def synthesise_vowel(f0, formants, voice="m", *, source="glottal", seconds=0.3, silence=0.1):
    """Synthesise a vowel from the excitation `source`.

    `klatt` is Praat's synthesiser, `room` adds reverberation and noise to `glottal`, `impulses` has
    a flat spectrum, and `additive` is a sum of in-phase sines.
    """
    f4 = max(3.5 * SPACING[voice], formants[2] + 500)
    if source == "klatt":
        f1, f2, f3 = formants
        settings = (seconds, f0, f1, 60, f2, 90, f3, 120, f4, 0.1, SPACING[voice])
        sound = call(call("Create KlattGrid from vowel", "vowel", *settings), "To Sound")
        samples = soxr.resample(sound.values[0], sound.sampling_frequency, RATE)
    else:
        steady = source in ("impulses", "additive")
        samples = np.eye(1, RATE)[0] if steady else _generate_glottal_pulses(f0, seconds)
        higher = [f4 + n * SPACING[voice] for n in range(3)]
        for centre, width in zip([*formants, *higher], (80, 100, 150, 200, 250, 300), strict=True):
            radius = np.exp(-np.pi * width / RATE)
            poles = [1, -2 * radius * np.cos(2 * np.pi * centre / RATE), radius**2]
            samples = lfilter([sum(poles)], poles, samples)
        if steady:
            samples = _sum_harmonics(
                np.fft.rfft(samples), f0, seconds, additive=source == "additive"
            )
    if source == "room":
        random = np.random.default_rng(round(f0 + formants[0]))
        echo = random.normal(size=3000) * np.exp(-np.arange(3000) / 600)
        echo = np.concatenate([[1], np.zeros(30), 0.3 * echo / np.linalg.norm(echo)])
        samples = np.convolve(samples, echo)[: len(samples)]
        samples += random.normal(0, samples.std() / 100, len(samples))
    samples = np.pad(0.5 * samples / np.abs(samples).max(), round(silence * RATE))
    return Audio((np.rint(samples * 32767) / 32767).astype(np.float32), RATE)


def _generate_glottal_pulses(f0, seconds):
    """Return the derivative of Rosenberg's glottal flow, with F0 falling slightly around `f0`."""
    fine = 3 * RATE
    phase = np.cumsum(f0 * np.linspace(1.04, 0.96, round(seconds * fine))) / fine % 1
    opening, closing = (1 - np.cos(np.pi * phase / 0.42)) / 2, np.cos(np.pi * (phase - 0.42) / 0.36)
    flow = np.select([phase < 0.42, phase < 0.6], [opening, closing])
    return np.diff(soxr.resample(flow, fine, RATE), prepend=0)


def _sum_harmonics(response, f0, seconds, *, additive):
    """Sum the harmonics of `f0`, weighted by the frequency `response` sampled at 1 Hz."""
    hertz = np.arange(f0, 0.48 * RATE, f0)
    gains = response[np.rint(hertz).astype(int)]
    if additive:
        gains = -1j * np.abs(gains) / hertz
    return (gains @ np.exp(2j * np.pi * np.outer(hertz, np.arange(0, seconds, 1 / RATE)))).real


def degrade_audio(audio):
    """Encode `audio` as 32 kbit/s Opus, attenuated by 12 dB and padded with silence."""
    samples = np.pad(audio.resample(48_000).samples / 4, (33_333, 52_000))
    file = io.BytesIO()
    with av.open(file, "w", "ogg") as container:
        stream = container.add_stream("libopus", 48_000, layout="mono", bit_rate=32_000)
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate = 48_000
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return decode_audio(file.getvalue())


def save_audio(path, audio):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, audio.samples, audio.rate)
    return path
