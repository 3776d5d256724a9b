import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from collector.speech.audio.decoding import SAMPLE_RATE, AudioError, decode_audio
from review.studies.sound import codecs, levels, noise
from review.studies.sound.triplets import build_triplet
from tests.collector.studies.factories import make_tone

HALF_SECOND = SAMPLE_RATE // 2
FLAT = [1.0] * 257


def compute_band_level(samples, low, high):
    power = np.abs(np.fft.rfft(samples * np.hanning(len(samples)))) ** 2
    hertz = np.fft.rfftfreq(len(samples), 1 / SAMPLE_RATE)
    return 10 * np.log10(power[(hertz >= low) & (hertz < high)].mean())


@given(st.floats(0.003, 0.9), st.floats(0.15, 0.9), st.floats(0, 1.5))
def test_word_is_padded_with_500_ms_silence_and_level_normalised(level, seconds, silence):
    prepared = levels.prepare_word(make_tone(level=level, seconds=seconds, silence=silence))
    word = prepared[HALF_SECOND:-HALF_SECOND]
    assert not prepared[:HALF_SECOND].any()
    assert not prepared[-HALF_SECOND:].any()
    assert levels.compute_rms_db(word) == pytest.approx(-26, abs=0.01)
    assert len(word) / SAMPLE_RATE == pytest.approx(seconds + 0.04, abs=0.03)


def test_cut_word_keeps_fricative_and_burst_and_removes_click():
    rng = np.random.default_rng(0)
    gap = np.zeros(SAMPLE_RATE)
    fricative, burst = 0.006 * rng.standard_normal((2, 1600))
    word = [fricative, make_tone(seconds=0.3, level=0.3, silence=0), np.zeros(1600), burst]
    recording = np.concatenate([gap, np.full(40, 0.9), gap, *word, gap])
    rumble = make_tone(50, len(recording) / SAMPLE_RATE, 0.004, silence=0)
    cut = levels.cut_word((recording + rumble).astype(np.float32))
    assert len(cut) / SAMPLE_RATE == pytest.approx(0.6 + 0.04, abs=0.025)
    assert abs(cut[0]) == abs(cut[-1]) == 0


def test_silent_audio_is_rejected():
    with pytest.raises(AudioError, match="no speech"):
        levels.prepare_word(np.zeros(SAMPLE_RATE, np.float32))


def test_level_matching_ignores_pauses():
    quiet, loud = make_tone(level=0.01, seconds=1, silence=3), make_tone(level=0.5, seconds=1)
    peaks = [np.abs(levels.match_level(one, SAMPLE_RATE)).max() for one in (quiet, loud)]
    assert peaks == pytest.approx([2**0.5 * 10 ** (-26 / 20)] * 2, rel=0.01)


@pytest.mark.parametrize("snr", [-10, 0, 12.5])
def test_snr_is_measured_over_active_speech(snr):
    clean = levels.prepare_word(make_tone(seconds=0.5))
    added = noise.add_noise(clean, FLAT, snr, seed=1) - clean
    word = slice(HALF_SECOND + 320, -HALF_SECOND - 320)
    assert levels.compute_rms_db(clean[word]) - levels.compute_rms_db(added[word]) == pytest.approx(
        snr, abs=0.2
    )
    assert levels.compute_rms_db(added[400:HALF_SECOND]) == pytest.approx(-26 - snr, abs=1)


def test_loudest_noise_does_not_clip():
    clean = levels.prepare_word(make_tone())
    assert np.abs(noise.add_noise(clean, FLAT, -20, seed=1)).max() < 1


def test_noise_has_the_spectrum_of_the_speech(shared):
    speech = decode_audio(shared / "en-vctk/clips/p225_003.wav").resample(SAMPLE_RATE).samples
    shaped = noise.generate_shaped_noise(
        noise.compute_long_term_spectrum([speech]), 10 * SAMPLE_RATE, seed=0
    )
    windows = np.pad(speech, 4 * SAMPLE_RATE)  # so that the window weights the speech uniformly
    offsets = [
        compute_band_level(shaped, low, 2 * low) - compute_band_level(windows, low, 2 * low)
        for low in (250, 500, 1000, 2000, 4000)
    ]
    assert np.ptp(offsets) < 3


@pytest.mark.parametrize(("name", "kbps"), [("pcmu", None), ("g722", None), ("opus", 32)])
def test_codec_changes_the_sound_but_not_its_length_or_timing(name, kbps):
    sent = levels.pad_with_silence(
        0.1 * noise.generate_shaped_noise([1] * 4 + [0] * 8, 4000, seed=0)
    )
    received = codecs.apply_codec(sent, name, kbps)
    assert len(received) == len(sent)
    assert abs(np.correlate(received, sent[200:-200]).argmax() - 200) <= 1
    assert -45 < levels.compute_rms_db(received - sent) - levels.compute_rms_db(sent) < -3


def test_pcmu_removes_6_khz_and_g722_preserves_it():
    sent = make_tone(6000) + make_tone(1000)
    narrow, wide = (codecs.apply_codec(sent, name) for name in ("pcmu", "g722"))
    assert compute_band_level(narrow, 5900, 6100) < compute_band_level(sent, 5900, 6100) - 50
    assert compute_band_level(wide, 5900, 6100) == pytest.approx(
        compute_band_level(sent, 5900, 6100), abs=1.5
    )


def test_opus_uses_its_bitrate():
    sent = levels.pad_with_silence(0.05 * noise.generate_shaped_noise(FLAT, 8000, seed=0))
    low, high = (codecs.apply_codec(sent, "opus", kbps) for kbps in (6, 48))
    assert compute_band_level(low, 5000, 7000) < compute_band_level(high, 5000, 7000) - 20


def test_triplet_preserves_digit_order():
    heard = build_triplet(
        [make_tone(400), make_tone(900, level=0.01), make_tone(1500)], FLAT, snr=20, seed=0
    )
    thirds = np.array_split(heard[HALF_SECOND:-HALF_SECOND], 3)
    peaks = [np.abs(np.fft.rfft(part, SAMPLE_RATE)).argmax() for part in thirds]
    assert peaks == pytest.approx([400, 900, 1500], abs=5)
