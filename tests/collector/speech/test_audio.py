import io
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from collector.segments import Segment
from collector.speech.audio.decoding import (
    MAX_BYTES,
    SAMPLE_RATE,
    Audio,
    AudioError,
    decode_audio,
    encode_flac,
)
from collector.speech.audio.fingerprints import compute_fingerprint


def generate_tone(rate, seconds=1.0):
    return (0.5 * np.sin(2 * np.pi * 440 * np.arange(round(rate * seconds)) / rate)).astype("f")


def encode_with_soundfile(samples, rate, kind="WAV", subtype="PCM_16"):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=kind)
    return file.getvalue()


def encode_with_ffmpeg(samples, container, codec, rate=48_000, **metadata):
    file = io.BytesIO()
    with av.open(file, "w", container) as output:
        stream = output.add_stream(codec, rate=rate, layout="mono")
        stream.bit_rate = 64_000
        output.metadata.update(metadata)
        stream.metadata.update(metadata)
        frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
        frame.sample_rate = rate
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def get_peak_frequency(audio):
    return np.abs(np.fft.rfft(audio.samples)).argmax() / audio.duration


def get_error_code(data, **options):
    with pytest.raises(AudioError) as error:
        decode_audio(data, **options)
    return error.value.code


@pytest.mark.parametrize("rate", [8000, 16_000, 24_000, 44_100, 48_000])
def test_duration_and_frequency_are_preserved_at_any_sample_rate(rate):
    audio = decode_audio(
        encode_flac(decode_audio(encode_with_soundfile(generate_tone(rate), rate)))
    )
    assert audio.rate == rate
    for version in (audio, audio.resample(SAMPLE_RATE)):
        assert (version.duration, get_peak_frequency(version)) == (1, 440)


@pytest.mark.parametrize(
    ("container", "codec"),
    [("mp4", "aac"), ("adts", "aac"), ("webm", "libopus"), ("ogg", "libopus"), ("mp3", "mp3")],
)
def test_compressed_format_is_detected_from_content(container, codec):
    audio = decode_audio(encode_with_ffmpeg(generate_tone(48_000), container, codec))
    assert audio.duration == pytest.approx(1, abs=0.06)
    assert get_peak_frequency(audio) == pytest.approx(440, abs=2)


def test_browser_recordings_are_decoded(shared):
    assert decode_audio(shared / "odd-audio/chrome.webm").duration == pytest.approx(2.64)
    assert decode_audio(shared / "odd-audio/firefox.ogg").samples.ndim == 1


def test_channels_are_averaged():
    stereo = np.stack([generate_tone(SAMPLE_RATE), np.zeros(SAMPLE_RATE)], axis=1)
    assert np.abs(
        decode_audio(encode_with_soundfile(stereo, SAMPLE_RATE)).samples
    ).max() == pytest.approx(0.25, abs=0.01)


def test_empty_input_raises_no_speech():
    assert (
        get_error_code(b"")
        == get_error_code(encode_with_soundfile(np.zeros(0), SAMPLE_RATE))
        == "no_speech"
    )


@given(st.sampled_from([b"", b"RIFF", b"fLaC", b"OggS", b"ID3"]), st.binary(min_size=1))
def test_random_bytes_are_rejected(magic, rest):
    assert get_error_code(magic + rest) in ("not_audio", "no_speech")


def test_playlist_cannot_reference_other_files(tmp_path):
    (tmp_path / "private.wav").write_bytes(
        encode_with_soundfile(generate_tone(SAMPLE_RATE), SAMPLE_RATE)
    )
    assert (
        get_error_code(f"ffconcat version 1.0\nfile {tmp_path}/private.wav\n".encode())
        == "not_audio"
    )


def test_duration_size_and_rate_limits_are_enforced():
    assert decode_audio(encode_with_soundfile(np.zeros(60 * 8000), 8000)).duration == 60
    assert (
        get_error_code(encode_with_soundfile(np.zeros(600 * 8000, "i2"), 8000, "FLAC"))
        == "too_long"
    )
    assert (
        get_error_code(
            encode_with_soundfile(generate_tone(SAMPLE_RATE, 3), SAMPLE_RATE), max_seconds=2
        )
        == "too_long"
    )
    assert get_error_code(bytes(MAX_BYTES + 1)) == "too_large"
    assert get_error_code(encode_with_soundfile(generate_tone(1000), 1000)) == "not_audio"


def test_missing_file_error_includes_the_name(tmp_path):
    with pytest.raises(AudioError, match=r"gone\.wav"):
        decode_audio(tmp_path / "gone.wav")


def test_non_finite_samples_are_sanitised():
    samples = decode_audio(
        encode_with_soundfile(
            np.array([np.nan, np.inf, -7, 0.5] * 100), SAMPLE_RATE, subtype="FLOAT"
        )
    ).samples
    assert samples[:4].tolist() == [0, 1, -1, 0.5]


@given(arrays(np.int32, st.integers(16, 400)), st.sampled_from(["PCM_16", "PCM_24"]))
def test_master_is_lossless_and_keeps_the_fingerprint(numbers, subtype):
    upload = decode_audio(encode_with_soundfile(numbers, 44_100, subtype=subtype))
    master = encode_flac(upload)
    assert master == encode_flac(decode_audio(master))
    assert np.array_equal(decode_audio(master).samples, upload.samples)
    assert compute_fingerprint(decode_audio(master)) == compute_fingerprint(upload)


def test_fingerprint_ignores_zero_padding():
    samples = generate_tone(SAMPLE_RATE)
    assert compute_fingerprint(Audio(np.pad(samples, 999), SAMPLE_RATE)) == compute_fingerprint(
        Audio(samples, SAMPLE_RATE)
    )
    assert compute_fingerprint(Audio(samples[:-9], SAMPLE_RATE)) != compute_fingerprint(
        Audio(samples, SAMPLE_RATE)
    )


def test_flac_with_a_false_frame_header_is_decoded_completely():
    """The fixture is valid FLAC (generated noise) that FFmpeg splits at a false frame header."""
    assert len(decode_audio(Path(__file__).with_name("false_header.flac")).samples) == 4000


@pytest.mark.parametrize(
    ("container", "codec"), [("wav", "pcm_s16le"), ("webm", "libopus"), ("mp4", "aac")]
)
def test_non_utf8_metadata_does_not_prevent_decoding(container, codec):
    data = encode_with_ffmpeg(generate_tone(48_000), container, codec, title="Raksmorgas")
    assert b"Raksmorgas" in data
    audio = decode_audio(data.replace(b"Raksmorgas", "Räksmörgås".encode("latin-1")))
    assert get_peak_frequency(audio) == pytest.approx(440, abs=2)


@pytest.mark.parametrize("kind", ["WAV", "FLAC"])
@pytest.mark.parametrize("gain", [-1, -0.8])
def test_channels_of_opposite_polarity_do_not_cancel(kind, gain):
    stereo = generate_tone(SAMPLE_RATE)[:, None] * [1, gain]
    audio = decode_audio(encode_with_soundfile(stereo, SAMPLE_RATE, kind))
    assert np.abs(audio.samples).max() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(("container", "codec"), [("mp3", "mp3"), ("adts", "aac")])
@pytest.mark.parametrize("trailer", [bytes(5000), b"APETAGEX" + bytes(200), b"TAG" + b"x" * 125])
def test_padding_and_tags_after_a_raw_stream_are_skipped(container, codec, trailer):
    data = encode_with_ffmpeg(generate_tone(48_000), container, codec)
    assert decode_audio(data + trailer).duration == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize(
    ("container", "codec", "second_rate"),
    [("mp3", "mp3", 48_000), ("mp3", "mp3", 32_000), ("ogg", "libopus", 48_000)],
)
def test_concatenated_files_are_decoded_whole(container, codec, second_rate):
    parts = (
        encode_with_ffmpeg(generate_tone(rate), container, codec, rate)
        for rate in (48_000, second_rate)
    )
    audio = decode_audio(b"".join(parts))
    assert audio.duration == pytest.approx(2, abs=0.15)
    assert get_peak_frequency(audio.crop(1.2, 1.9)) == pytest.approx(440, abs=2)


def test_wma_is_decoded():
    audio = decode_audio(encode_with_ffmpeg(generate_tone(48_000), "asf", "wmav2"))
    assert get_peak_frequency(audio) == pytest.approx(440, abs=2)


@pytest.mark.parametrize(
    ("magic", "speech_frame", "comfort_noise_frame"),
    [
        (b"#!AMR\n", b"\x3c" + bytes(range(31)), b"\x44" + bytes(5)),
        (b"#!AMR-WB\n", b"\x14" + bytes(range(32)), b"\x4c" + bytes(5)),
    ],
    ids=["narrowband", "wideband"],
)
def test_amr_with_discontinuous_transmission_keeps_its_duration(
    magic, speech_frame, comfort_noise_frame
):
    pause = comfort_noise_frame + b"\x7c" * 29
    audio = decode_audio(magic + speech_frame * 10 + pause + speech_frame * 10)
    assert audio.duration == pytest.approx(50 * 0.02)


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        *[("wav", "pcm_s16le"), ("flac", "flac"), ("mp3", "mp3")],
        *[("ogg", "libopus"), ("webm", "libopus"), ("mp4", "aac")],
    ],
)
def test_segment_equals_the_same_range_of_the_whole_file(container, codec, tmp_path):
    chirp = 0.5 * np.sin(100 * (np.arange(6 * 48_000) / 48_000) ** 2, dtype="f")
    path = tmp_path / "session"
    path.write_bytes(encode_with_ffmpeg(chirp, container, codec))
    whole = decode_audio(path)
    for start, end in [(0, 0.5), (0.75, 2), (3.3, 5.1)]:
        segment = decode_audio(Segment(path, start, end), max_seconds=2)
        assert segment.duration == pytest.approx(end - start)
        # WebM's timestamps have a resolution of one millisecond.
        tolerance = 0.5 if container == "webm" else 0.05
        assert np.abs(segment.samples - whole.crop(start, end).samples).max() < tolerance
    assert decode_audio(Segment(path, 5, np.inf)).duration == pytest.approx(1, abs=0.06)
    for start, end in [(5, 7), (2000, 2001)]:
        assert get_error_code(Segment(path, start, end)) == "unreadable"
    assert get_error_code(Segment(path, 1, 4), max_seconds=2) == "too_long"
