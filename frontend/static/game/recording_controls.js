// The controls under a prompt: record, stop, listen back, record again.

import { config, formatError } from "./config.js";
import { LevelMeter } from "./level_meter.js";
import { getById, setText, showNotice } from "./page.js";
import { MicrophoneError, recordTake } from "./recorder.js";

const QUIET_PEAK = 0.01;
const STATUS_TEXT_KEYS = {
  ready: "read_ready",
  opening: "read_opening",
  recording: "read_speak",
  recorded: "read_recorded",
};

/** Show the microphone error for `reason`, or hide it if `reason` is null. */
export function showMicrophoneError(reason) {
  getById("microphone-error").hidden = !reason;
  if (!reason) return;
  setText("microphone-error-reason", `microphone_${reason}`);
  getById("microphone-error").focus();
}

export class RecordingControls {
  state = "ready";
  #stopController;
  #meter = new LevelMeter(getById("meter"));
  #player = new Audio();

  /** `onTake` receives each new recording, and is awaited before Send is offered. */
  constructor(onTake) {
    this.onTake = onTake;
    getById("record").addEventListener("click", () =>
      this.state === "recording" ? this.#stopController.abort() : this.#startRecording(),
    );
    getById("retake").addEventListener("click", () => this.#startRecording());
    getById("listen").addEventListener("click", () =>
      this.#player.paused ? this.#player.play() : this.#player.pause(),
    );
    for (const event of ["play", "pause", "emptied"]) {
      this.#player.addEventListener(event, () => {
        setText("listen", this.#player.paused ? "read_listen" : "read_pause");
      });
    }
    // Hiding the page stops the recording and retains its samples.
    document.addEventListener(
      "visibilitychange",
      () => document.hidden && this.state === "recording" && this.#stopController.abort(),
    );
  }

  get isRecording() {
    return this.state === "opening" || this.state === "recording";
  }

  /** Reset the controls for a prompt, with its existing `take` if any. */
  loadTake(take) {
    this.take = take;
    this.#player.pause();
    URL.revokeObjectURL(this.#player.src);
    if (take) this.#player.src = URL.createObjectURL(new Blob([take.wav], { type: "audio/wav" }));
    else this.#meter.resetLevels();
    this.#setState(take ? "recorded" : "ready");
  }

  async #startRecording() {
    if (this.isRecording) return;
    showNotice();
    showMicrophoneError(null);
    this.#player.pause();
    this.#meter.resetLevels();
    this.#stopController = new AbortController();
    this.#setState("opening");
    getById("record").focus();
    try {
      const { peak, isAtLimit, isInterrupted, ...recording } = await recordTake({
        stop: this.#stopController.signal,
        maxSeconds: config.limits.seconds,
        maxBytes: config.limits.bytes,
        onStart: () => {
          this.#setState("recording");
          if (document.hidden) this.#stopController.abort();
        },
        onLevel: (level) => this.#meter.addPeak(level),
      });
      this.loadTake(await this.onTake(recording));
      if (isInterrupted) setText("status", "read_interrupted");
      else if (isAtLimit || peak < QUIET_PEAK)
        setText("status", isAtLimit ? "read_limit" : "read_silent");
      getById("send").focus();
    } catch (error) {
      this.loadTake(this.take);
      if (error instanceof MicrophoneError) showMicrophoneError(error.reason);
      else showNotice(formatError(error));
    }
  }

  #setState(state) {
    this.state = state;
    getById("reading").dataset.state = state;
    setText("status", STATUS_TEXT_KEYS[state]);
    setText("record-label", state === "recording" ? "read_stop" : "read_record");
    getById("record").hidden = state === "recorded";
    getById("review").hidden = state !== "recorded";
    getById("swap-prompt").disabled = getById("report").disabled = this.isRecording;
  }
}
