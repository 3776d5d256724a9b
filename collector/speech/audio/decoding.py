"""Audio decoding to mono samples, and FLAC encoding."""

import io
import math
import sys
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO, cast

import av
import numpy as np
import soundfile
import soxr
from more_itertools import peekable
from numpy.typing import NDArray

from collector.errors import InputError
from collector.segments import AudioSource, Segment

Samples = NDArray[np.float32]
Seconds = float
Blocks = Generator[tuple[Samples, int]]  # samples by channel, and their rate

SAMPLE_RATE = 16_000
MAX_SECONDS = 60
MAX_BYTES = 25 * 1024 * 1024
SAMPLE_RATE_RANGE = range(4_000, 192_001)
MAX_CHANNELS = 8
# FFmpeg also reads playlists and scripts that name other files, so it gets only these demuxers.
CONTAINERS = "wav,w64,flac,mp3,ogg,matroska,webm,mov,mp4,m4a,aac,aiff,caf,au,amr,asf,nistsphere"
RAW_STREAMS = ("mp3", "aac", "amr")
# A lossy frame depends on earlier ones, so decoding starts this long before a segment.
SEEK_PREROLL: Seconds = 1
SEGMENT_TOLERANCE: Seconds = 0.5  # for an end time that was rounded up
# Lossy encoders pad their last frame, so a recording of exactly the limit decodes to a little more.
ENCODER_PADDING: Seconds = 0.1
FULL_SCALE = 2**23


class AudioError(InputError):
    """Unusable audio. Codes: not_audio, no_speech, too_long, too_large, unreadable."""

    code = "not_audio"


@dataclass(frozen=True, eq=False)
class Audio:
    """Mono samples between -1 and 1."""

    samples: Samples
    rate: int

    @property
    def duration(self) -> Seconds:
        return len(self.samples) / self.rate

    def resample(self, rate: int) -> Audio:
        if rate == self.rate:
            return self
        return Audio(soxr.resample(self.samples, self.rate, rate), rate)

    def crop(self, start: Seconds, end: Seconds) -> Audio:
        first, last = (max(0, round(time * self.rate)) for time in (start, end))
        return Audio(self.samples[first:last], self.rate)


def create_no_speech_error() -> AudioError:
    return AudioError("We heard no speech in the recording.", "no_speech")


def decode_audio(source: AudioSource, *, max_seconds: float = MAX_SECONDS) -> Audio:
    """Decode `source` at its native rate. The format is detected from the content."""
    if isinstance(source, Segment):
        return _decode_segment(source, max_seconds)
    data = read_audio_bytes(source)
    if len(data) > MAX_BYTES:
        raise AudioError(f"The recording is larger than {MAX_BYTES >> 20} MB.", "too_large", 413)
    if not data:
        raise create_no_speech_error()
    audio = _decode_file(io.BytesIO(data), 0, math.inf, max_seconds)
    if not len(audio.samples):
        raise create_no_speech_error()
    return audio


def read_audio_bytes(source: AudioSource) -> bytes:
    """Read up to `MAX_BYTES` + 1 bytes of `source`, or encode it as FLAC if it is a segment."""
    if isinstance(source, bytes):
        return source
    if isinstance(source, Segment):
        return encode_flac(decode_audio(source))
    with _open_file(source) as file:
        return file.read(MAX_BYTES + 1)


def _open_file(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise AudioError(f"Cannot read {path.name}: {error.strerror}.", "unreadable") from None


def _decode_segment(segment: Segment, max_seconds: float) -> Audio:
    """Decode only the time range of `segment`, so that the file's duration is not limited."""
    with _open_file(segment.path) as file:
        audio = _decode_file(file, segment.start, segment.end, max_seconds)
    is_truncated = segment.start + audio.duration + SEGMENT_TOLERANCE < segment.end < math.inf
    if is_truncated or not len(audio.samples):
        raise AudioError(
            f"The segment from {segment.start:g} s extends past the end of {segment.path.name}. "
            "Times must be in seconds.",
            "unreadable",
        )
    return audio


def _decode_file(file: BinaryIO, start: Seconds, end: Seconds, max_seconds: float) -> Audio:
    header = file.read(26)
    file.seek(0)
    # FFmpeg fails on valid FLAC whose data resembles a frame header. libsndfile needs the header's
    # sample count, which streaming encoders omit.
    is_sized_flac = header.startswith(b"fLaC") and any(header[22:])
    blocks = (_read_flac_blocks if is_sized_flac else _read_ffmpeg_blocks)(file, start)
    try:
        with closing(blocks):
            return _mix_to_mono(blocks, end - start, max_seconds)
    except av.FFmpegError, soundfile.SoundFileError:
        raise AudioError(
            "The file is not audio, or is damaged. WAV, FLAC, MP3, Ogg, WebM and MP4 are read."
        ) from None


def _read_flac_blocks(file: BinaryIO, start: Seconds) -> Blocks:
    with soundfile.SoundFile(file) as flac:
        flac.seek(min(round(start * flac.samplerate), flac.frames))
        for block in flac.blocks(2**16, dtype="float32", always_2d=True):
            yield block.T, flac.samplerate


def _read_ffmpeg_blocks(file: BinaryIO, start: Seconds) -> Blocks:
    # By default FFmpeg probes many PCM packets for embedded codecs, which is slow.
    options = {"format_whitelist": CONTAINERS, "max_probe_packets": "1"}
    with av.open(file, mode="r", options=options) as container:
        if not container.streams.audio:
            raise AudioError("The file contains no audio.")
        frames = _decode_frames(container)
        skip_seconds = start
        if start > SEEK_PREROLL and (first := next(frames, None)) and first.time is not None:
            container.seek(round((first.time + start - SEEK_PREROLL) * av.time_base))
            frames = peekable(_decode_frames(container))
            skip_seconds -= frames.peek(first).time - first.time
        # A concatenated file can change its format, and a resampler accepts only one.
        for _, group in groupby(frames, lambda f: (f.sample_rate, f.layout.name, f.format.name)):
            to_float = av.AudioResampler(format="fltp")
            for frame in chain.from_iterable(map(to_float.resample, group)):
                skip_count = min(frame.samples, max(0, round(skip_seconds * frame.sample_rate)))
                skip_seconds -= skip_count / frame.sample_rate
                yield frame.to_ndarray()[:, skip_count:], frame.sample_rate


def _decode_frames(container: av.container.InputContainer) -> Iterator[av.AudioFrame]:
    """Yield `container`'s audio frames, skipping a raw stream's tag and padding packets."""
    invalid_count = 0
    for index, packet in enumerate(container.demux(audio=0)):
        try:
            yield from cast("list[av.AudioFrame]", packet.decode())
        except av.InvalidDataError:
            invalid_count += 1
            if container.format.name not in RAW_STREAMS or invalid_count > 2 + index // 10:
                raise


def _mix_to_mono(blocks: Blocks, duration: Seconds, max_seconds: float) -> Audio:
    """Average the channels of the first `duration` of `blocks`, at the first block's rate."""
    parts: list[tuple[int, Samples]] = []
    seconds, channel_count = 0.0, 1
    for block, rate in blocks:
        if rate not in SAMPLE_RATE_RANGE or len(block) > MAX_CHANNELS:
            raise AudioError(f"Audio of {len(block)} channels at {rate} Hz is not supported.")
        remaining_count = round(min((duration - seconds) * rate, sys.maxsize))
        if remaining_count <= 0:
            break
        block = block[:, :remaining_count]
        seconds += block.shape[1] / rate
        if seconds > max_seconds + ENCODER_PADDING:
            raise AudioError(f"The recording is longer than {max_seconds:g} seconds.", "too_long")
        channel_count = max(channel_count, len(block))
        parts.append((rate, np.stack([block.mean(axis=0), block[0]])))
    if not seconds:
        return Audio(np.zeros(0, np.float32), SAMPLE_RATE)
    sections = []
    for rate, group in groupby(parts, itemgetter(0)):
        mix, first = np.nan_to_num(np.hstack([part for _, part in group])).clip(-1, 1)
        # Channels of opposite polarity cancel: the mix is then below the first channel's share.
        is_cancelled = 2 * channel_count**2 * (mix @ mix) < first @ first
        section = Audio(first if is_cancelled else mix, rate)
        sections.append(section.resample(parts[0][0]).samples)
    return Audio(np.concatenate(sections, dtype=np.float32), parts[0][0])


def quantise_samples(audio: Audio) -> NDArray[np.int32]:
    """Return `audio` as the 24-bit integer samples that the FLAC master stores."""
    scaled = np.rint(audio.samples * FULL_SCALE)
    return scaled.clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int32)


def encode_flac(audio: Audio) -> bytes:
    """Encode `audio` as 16-bit FLAC if that is lossless, otherwise as 24-bit FLAC."""
    samples = quantise_samples(audio)
    subtype = "PCM_24" if (samples & 0xFF).any() else "PCM_16"
    file = io.BytesIO()
    soundfile.write(file, samples << 8, audio.rate, subtype, format="FLAC")
    return file.getvalue()
