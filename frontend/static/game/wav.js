export const HEADER_BYTES = 44;

/** Encode float `blocks` as mono 16-bit WAV. Samples from a 16-bit device round-trip exactly. */
export function encodeWav(blocks, rate) {
  const bytes = 2 * blocks.reduce((frames, block) => frames + block.length, 0);
  const view = new DataView(new ArrayBuffer(HEADER_BYTES + bytes));
  const writeAscii = (offset, text) =>
    new Uint8Array(view.buffer).set(new TextEncoder().encode(text), offset);
  writeAscii(0, "RIFF");
  view.setUint32(4, HEADER_BYTES - 8 + bytes, true);
  writeAscii(8, "WAVEfmt ");
  view.setUint32(16, 16, true); // size of the format chunk
  view.setUint16(20, 1, true); // PCM
  view.setUint16(22, 1, true); // channels
  view.setUint32(24, rate, true);
  view.setUint32(28, rate * 2, true); // bytes per second
  view.setUint16(32, 2, true); // bytes per frame
  view.setUint16(34, 16, true); // bits per sample
  writeAscii(36, "data");
  view.setUint32(40, bytes, true);
  let offset = HEADER_BYTES;
  for (const block of blocks) {
    for (const sample of block) {
      view.setInt16(offset, Math.max(-32768, Math.min(32767, Math.round(sample * 32768))), true);
      offset += 2;
    }
  }
  return view.buffer;
}
