import numpy as np
import pytest
from scipy.signal import lfilter

from collector.speech.audio.decoding import SAMPLE_RATE, Audio, AudioError, decode_audio
from collector.speech.audio.excerpts import FRAME_SAMPLES, MAX_EXCERPT_SECONDS, extract_excerpts
from collector.speech.audio.signal_faults import detect_signal_faults
from collector.speech.audio.voice_activity import find_speech
from tests.support.voice import synthesise_wav

TIME = np.arange(3 * SAMPLE_RATE) / SAMPLE_RATE
NOISE = np.random.default_rng(0).normal(size=len(TIME))
NOT_SPEECH = {
    "zeros": 0 * TIME,
    "one sample": np.ones(1),
    "click": 0.9 * (TIME == 1) + 1e-4 * NOISE,
    "fan": 0.005 * lfilter([1], [1, -0.97], NOISE) + 0.02 * np.sin(2 * np.pi * 100 * TIME),
    "hiss": 0.1 * NOISE,
}


def concatenate_audio(*parts):
    return Audio(np.concatenate(parts).astype(np.float32), SAMPLE_RATE)


def get_fault_codes(audio):
    return [fault.code for fault in detect_signal_faults(audio, extract_excerpts(audio))]


@pytest.fixture(scope="module")
def speech():
    return decode_audio(
        synthesise_wav("The ferry leaves the harbour at seven every morning.")
    ).resample(SAMPLE_RATE)


@pytest.mark.parametrize("kind", NOT_SPEECH)
def test_non_speech_is_rejected(kind):
    with pytest.raises(AudioError, match="We heard no speech"):
        find_speech(concatenate_audio(NOT_SPEECH[kind]))


def test_silent_recording_has_no_excerpts(shared):
    assert extract_excerpts(decode_audio(shared / "odd-audio/room-silence.wav")) == []


@pytest.mark.parametrize("gain", [1, 0.003])
def test_speech_is_detected_at_low_gain(speech, gain):
    span = find_speech(
        concatenate_audio(np.zeros(2 * SAMPLE_RATE), gain * speech.samples, np.zeros(SAMPLE_RATE))
    )
    assert span.start == pytest.approx(2.5, abs=0.2)
    assert span.end == pytest.approx(2 + speech.duration - 0.5, abs=0.35)


def test_long_silences_are_removed_and_timestamps_preserved(speech):
    audio = concatenate_audio(
        speech.samples, np.zeros(20 * SAMPLE_RATE), speech.samples, np.zeros(9 * SAMPLE_RATE)
    )
    (excerpt,) = extract_excerpts(audio)
    assert len(excerpt.samples) < 2 * len(speech.samples)
    assert excerpt.extent.end == pytest.approx(2 * speech.duration + 20, abs=0.5)


def test_long_speech_is_split_at_pauses_without_loss(speech):
    audio = concatenate_audio(*[speech.samples] * int(60 // speech.duration))
    parts = extract_excerpts(audio)
    assert len(parts) > 1
    assert all(len(part.samples) <= MAX_EXCERPT_SECONDS * SAMPLE_RATE for part in parts)
    assert all(np.abs(part.samples[:FRAME_SAMPLES]).max() < 0.01 for part in parts)
    energy = sum(np.square(part.samples).sum() for part in parts)
    assert energy == pytest.approx(np.square(audio.samples).sum(), rel=1e-4)


def test_clipping_and_truncation_are_detected(speech):
    loudest = np.abs(speech.samples).argmax() / SAMPLE_RATE
    assert get_fault_codes(speech) == []
    assert get_fault_codes(concatenate_audio((8 * speech.samples).clip(-1, 1) / 2)) == ["clipping"]
    assert get_fault_codes(
        concatenate_audio(np.zeros(SAMPLE_RATE), speech.crop(0, loudest + 0.03).samples)
    ) == ["cut_off"]
    assert get_fault_codes(speech.crop(loudest - 0.03, 9)) == ["cut_off"]
