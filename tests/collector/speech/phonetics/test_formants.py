import numpy as np
import pytest

pytest.importorskip("pocketsphinx", reason="the accent extra is not installed")

from collector.speech.audio.decoding import Audio
from collector.speech.phonetics.frames import analyse_frames
from collector.speech.phonetics.phones import MeasurementError
from collector.speech.phonetics.utterances import UtteranceAnalyser
from tests.collector.speech.phonetics.synthesis import load_peterson_barney, synthesise_vowel

# Peterson and Barney's means.
VOICES = {
    "m": (100, [(270, 2290, 3010), (530, 1840, 2480), (730, 1090, 2440), (300, 870, 2240)]),
    "w": (210, [(310, 2790, 3310), (610, 2330, 2990), (850, 1220, 2810), (370, 950, 2670)]),
    "c": (290, [(370, 3200, 3730), (690, 2610, 3570), (1030, 1370, 3170), (430, 1170, 3260)]),
}


def measure_vowel(audio, word="hod"):
    (actual,) = UtteranceAnalyser().analyse(audio, analyse_frames(audio), word).vowels
    return actual


def compute_relative_errors(audio, formants, word="hod"):
    actual = measure_vowel(audio, word)
    return np.abs(np.divide((actual.f1, actual.f2), formants[:2]) - 1)


@pytest.mark.parametrize("source", ["glottal", "klatt", "impulses", "additive"])
@pytest.mark.parametrize("voice", VOICES)
def test_synthesised_vowels_are_within_five_percent(voice, source):
    f0, vowels = VOICES[voice]
    for formants in vowels:
        assert (
            compute_relative_errors(
                synthesise_vowel(f0, formants, voice, source=source), formants
            ).max()
            < 0.05
        )


@pytest.mark.parametrize("voice", VOICES)
def test_published_formants_are_recovered_under_reverberation(voice):
    rows = [row for row in load_peterson_barney() if row[0] == voice][::13][:23]
    actual = [
        compute_relative_errors(synthesise_vowel(f0, f, voice, source="room"), f, word)
        for _, word, f0, f in rows
    ]
    assert np.median(actual, axis=0).max() < 0.05
    assert np.max(actual) < 0.3  # no formant is misidentified


def test_formant_ceiling_is_higher_for_a_child():
    man, child = (
        measure_vowel(synthesise_vowel(VOICES[v][0], VOICES[v][1][1], v)).ceiling for v in "mc"
    )
    assert man < 5700 < 6000 < child


@pytest.mark.parametrize("rate", [8000, 44_100])
def test_formants_are_invariant_to_sample_rate(rate):
    formants = VOICES["m"][1][1]
    assert (
        compute_relative_errors(synthesise_vowel(120, formants).resample(rate), formants).max()
        < 0.05
    )


@pytest.mark.parametrize("silence", [0, 2])
def test_the_vowel_is_measured_at_its_midpoint_in_the_whole_recording(silence):
    actual = measure_vowel(synthesise_vowel(120, (500, 1500, 2500), seconds=0.2, silence=silence))
    assert actual.time == pytest.approx(silence + 0.1, abs=0.02)


@pytest.mark.parametrize(
    "samples", [np.zeros(8000), np.zeros(3), np.random.default_rng(0).normal(0, 0.1, 8000)]
)
def test_unvoiced_audio_raises_no_speech(samples):
    with pytest.raises(MeasurementError) as raised:
        analyse_frames(Audio(samples.astype(np.float32), 16_000))
    assert raised.value.code == "no_speech"
