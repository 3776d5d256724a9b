"""Encoding and decoding with a telephone codec. Output is 16 kHz, aligned with the input."""

from dataclasses import dataclass
from typing import Any

import av
import numpy as np

from collector.speech.audio.decoding import SAMPLE_RATE, Audio, Samples
from review.studies.sound.levels import limit_peak


@dataclass(frozen=True)
class Codec:
    library_name: str
    rate: int
    delay_seconds: float


CODECS = {
    "pcmu": Codec("pcm_mulaw", 8_000, 0),
    "g722": Codec("g722", 16_000, 22 / 16_000),
    "opus": Codec("libopus", 16_000, 0.0065),
}


def apply_codec(samples: Samples, name: str, kbps: int | None = None) -> Samples:
    codec = CODECS[name]
    # Trailing silence flushes the codec's delay.
    sent = Audio(np.pad(samples, (0, SAMPLE_RATE // 25)), SAMPLE_RATE).resample(codec.rate).samples
    received, rate = _decode_packets(_encode_packets(sent, codec, kbps), codec)
    aligned = received[round(codec.delay_seconds * rate) :]
    return limit_peak(Audio(aligned, rate).resample(SAMPLE_RATE).samples[: len(samples)])


def _encode_packets(samples: Samples, codec: Codec, kbps: int | None) -> list[Any]:
    encoder = _create_context(codec, "w")
    if kbps:
        encoder.bit_rate = kbps * 1000
        # With VBR, bits saved on silence would raise the word's bitrate.
        encoder.options = {"application": "voip", "vbr": "off"}
    pcm = np.clip(np.round(samples * 32768), -32768, 32767).astype(np.int16)
    frame = av.AudioFrame.from_ndarray(pcm[np.newaxis], format="s16", layout="mono")
    frame.sample_rate = codec.rate
    # Payloads only: packet side data would make the decoder trim samples.
    return [av.Packet(bytes(packet)) for packet in encoder.encode(frame) + encoder.encode(None)]


def _decode_packets(packets: list[Any], codec: Codec) -> tuple[Samples, int]:
    decoder = _create_context(codec, "r")
    frames = [frame for packet in packets for frame in decoder.decode(packet)]
    pcm = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    return (pcm / 32768).astype(np.float32), frames[0].sample_rate


def _create_context(codec: Codec, mode: Any) -> Any:
    context: Any = av.CodecContext.create(codec.library_name, mode)
    context.sample_rate = codec.rate
    context.layout = "mono"
    context.format = "s16"
    return context
