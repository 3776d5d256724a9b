// One clip's audio: loaded ahead of time, played by span, and aware of what has been heard.

const BARS = 320;
// A long clip's waveform scrolls, so it needs more bars than fit in one screen.
const MAX_SAMPLES_PER_BAR = 480;
// The speech span has margins, and a reviewer reacts to the last word before it has died away.
const UNPLAYED_TOLERANCE_SECONDS = 0.35;

function computePeaks(samples) {
  const size = Math.min(MAX_SAMPLES_PER_BAR, Math.max(1, Math.ceil(samples.length / BARS)));
  const peaks = new Float32Array(Math.ceil(samples.length / size));
  for (let index = 0; index < samples.length; index++) {
    const bar = Math.floor(index / size);
    peaks[bar] = Math.max(peaks[bar], Math.abs(samples[index]));
  }
  // A floor keeps a silent take looking silent.
  const loudest = Math.max(...peaks, 0.02);
  return peaks.map((peak) => peak / loudest);
}

export class Player {
  peaks = [];
  loaded = false;
  looping = false;
  #span = null;
  #timer = 0;
  #disposed = false;

  constructor(clip) {
    this.clip = clip;
    // An audio element, unlike Web Audio, changes speed without changing pitch.
    this.audio = new Audio();
    this.audio.preload = "auto";
    this.audio.preservesPitch = true;
    for (const name of ["playing", "ratechange", "ended"]) {
      this.audio.addEventListener(name, () => this.#scheduleStop());
    }
    this.load();
  }

  /** Fetch the audio. `ready` then resolves to whether it can be played. */
  load() {
    this.ready = this.#fetchAudio().then(
      () => true,
      () => false,
    );
  }

  async #fetchAudio() {
    const response = await fetch(this.clip.audio);
    if (!response.ok || response.redirected) throw new Error(`HTTP ${response.status}`);
    const blob = await response.blob();
    const decoder = new OfflineAudioContext(1, 1, 16000);
    const decoded = await decoder.decodeAudioData(await blob.arrayBuffer());
    if (this.#disposed) throw new Error("No longer needed");
    this.peaks = computePeaks(decoded.getChannelData(0));
    // Chromium counts a seek that was asked for before the metadata came as audio played.
    await new Promise((resolve, reject) => {
      this.audio.onloadedmetadata = resolve;
      this.audio.onerror = reject;
      this.audio.src = URL.createObjectURL(blob);
    });
    this.audio.currentTime = this.clip.speech.start;
    this.loaded = true;
  }

  /** Play a span, by default the speech. Rejects when the browser wants a key press first. */
  async play(span = this.clip.speech) {
    this.#span = span;
    if (Math.abs(this.audio.currentTime - span.start) > 0.01) {
      this.audio.currentTime = span.start;
    }
    await this.audio.play();
    this.#scheduleStop();
  }

  /** Pause, carry on, or start again once the span is over. */
  async toggle() {
    if (!this.audio.paused) this.audio.pause();
    else if (this.#getRemainingSeconds() > 0.02) await this.audio.play();
    else await this.play();
  }

  #getRemainingSeconds() {
    if (!this.#span || this.audio.ended) return 0;
    return this.#span.end - this.audio.currentTime;
  }

  // "timeupdate" comes only four times a second, which would overrun a short word.
  #scheduleStop() {
    clearTimeout(this.#timer);
    if (!this.#span || (this.audio.paused && !this.audio.ended)) return;
    const left = this.#getRemainingSeconds();
    if (left > 0.01) {
      this.#timer = setTimeout(() => this.#scheduleStop(), (left * 1000) / this.audio.playbackRate);
    } else if (this.looping) {
      this.play(this.#span).catch(() => this.stop());
    } else {
      this.audio.pause();
    }
  }

  /** Whether all the speech has been played, in any order. Jumping to the end does not count. */
  get heard() {
    const { start, end } = this.clip.speech;
    const { played } = this.audio;
    let seconds = 0;
    for (let index = 0; index < played.length; index++) {
      seconds += Math.max(
        0,
        Math.min(end, played.end(index)) - Math.max(start, played.start(index)),
      );
    }
    return (
      seconds > 0 &&
      seconds >= Math.max(end - start - UNPLAYED_TOLERANCE_SECONDS, (end - start) * 0.7)
    );
  }

  stop() {
    clearTimeout(this.#timer);
    this.#span = null;
    this.audio.pause();
  }

  dispose() {
    this.#disposed = true;
    this.stop();
    URL.revokeObjectURL(this.audio.src);
    this.audio.removeAttribute("src");
    this.audio.load();
  }
}
