// An AudioWorklet that downmixes the input to mono and posts it to the page in blocks.

const BLOCK_FRAMES = 1024;

class CaptureProcessor extends AudioWorkletProcessor {
  block = new Float32Array(BLOCK_FRAMES);
  frameIndex = 0;
  isActive = true;

  constructor() {
    super();
    this.port.onmessage = () => {
      this.isActive = false;
    };
  }

  process([channels]) {
    // There are no channels until the device delivers samples.
    const frames = channels[0]?.length ?? 0;
    for (let frame = 0; frame < frames; frame++) {
      let sum = 0;
      for (const channel of channels) sum += channel[frame];
      this.block[this.frameIndex++] = sum / channels.length;
      if (this.frameIndex === BLOCK_FRAMES) {
        this.port.postMessage(this.block, [this.block.buffer]);
        this.block = new Float32Array(BLOCK_FRAMES);
        this.frameIndex = 0;
      }
    }
    return this.isActive;
  }
}

registerProcessor("capture", CaptureProcessor);
