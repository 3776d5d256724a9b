"""Padding FLAC files to a given size without changing their samples."""

from collector.speech.audio.decoding import SAMPLE_RATE

STREAM_INFO_END = 42  # the signature, and the block that must come first
LAST_BLOCK, PADDING = 0x80, 1
MAX_BLOCK_BYTES = 2**24 - 1
HEADER_BYTES = 1024


def compute_uncompressed_size(seconds: float) -> int:
    """Return an upper bound on the bytes of a 16 kHz, 16-bit FLAC of `seconds`."""
    return HEADER_BYTES + 2 * round(seconds * SAMPLE_RATE)


def pad_flac(flac: bytes, size: int) -> bytes:
    """Pad `flac` to `size` bytes plus a 4-byte header, by inserting a PADDING block."""
    length = min(max(size - len(flac), 0), MAX_BLOCK_BYTES)
    head = bytearray(flac[:STREAM_INFO_END])
    last = head[4] & LAST_BLOCK
    head[4] ^= last
    block = bytes([last | PADDING]) + length.to_bytes(3, "big") + bytes(length)
    return bytes(head) + block + flac[STREAM_INFO_END:]
