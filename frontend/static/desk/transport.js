// Playing the clip that is on the desk: the waveform and its controls.

import { scrollToNode } from "./scrolling.js";
import { Waveform } from "./waveform.js";

const SPEEDS = [0.5, 0.75, 1, 1.25, 1.5, 1.75, 2];

export class Transport {
  #item = null;
  #speed = SPEEDS.indexOf(1);
  #looping = false;
  #doubt = 0;

  constructor(root, showStatus) {
    this.showStatus = showStatus;
    this.findElement = (selector) => root.querySelector(selector);
    this.waveform = new Waveform(this.findElement("#waveform"), (span) => this.#playSpan(span));
    const actions = {
      "#toggle": () => this.#runWhenLoaded((player) => player.toggle()),
      "#replay": () => this.#playSpan(),
      "#whole": () => this.#playSpan({ start: 0, end: this.#item.clip.duration }),
      "#doubt": () => this.#playDoubt(),
      "#slower": () => this.#setPlayback(this.#speed - 1, this.#looping),
      "#faster": () => this.#setPlayback(this.#speed + 1, this.#looping),
      "#loop": () => {
        this.#setPlayback(this.#speed, !this.#looping);
        if (this.#looping && this.#item.player.audio.paused) this.#playSpan();
      },
    };
    for (const [selector, act] of Object.entries(actions)) {
      this.findElement(selector).addEventListener("click", () => {
        if (!this.#item) return;
        act();
        this.findElement("#reference").focus({ preventScroll: true });
      });
    }
    const listeners = {
      play: () => this.#trackPlayback(),
      pause: () => this.#renderState(),
      seeked: () => this.#renderState(),
    };
    this.listeners = Object.entries(listeners);
  }

  showItem(item) {
    const before = this.#item?.player;
    before?.stop();
    for (const listener of this.listeners) before?.audio.removeEventListener(...listener);
    this.#item = item;
    if (!item) return;
    for (const listener of this.listeners) item.player.audio.addEventListener(...listener);
    this.#doubt = 0;
    this.#setPlayback(this.#speed, this.#looping);
    // The sound starts before anything is drawn.
    this.#playSpan();
    this.waveform.showClip(item.clip);
    this.waveform.drawPeaks(item.player.peaks);
    this.findElement("#doubt").disabled = !item.clip.doubts.length;
    this.#renderState();
  }

  #setPlayback(speed, looping) {
    this.#speed = Math.max(0, Math.min(SPEEDS.length - 1, speed));
    this.#looping = looping;
    const { player } = this.#item;
    player.looping = looping;
    // Loading a source resets the rate to the default one.
    player.audio.defaultPlaybackRate = SPEEDS[this.#speed];
    player.audio.playbackRate = SPEEDS[this.#speed];
    this.findElement("#speed").textContent = `${SPEEDS[this.#speed]}×`;
    this.findElement("#loop").setAttribute("aria-pressed", looping);
  }

  #playSpan(span) {
    this.#runWhenLoaded((player) => player.play(span));
  }

  #playDoubt() {
    const { doubts } = this.#item.clip;
    this.#playSpan(doubts[this.#doubt++ % doubts.length]);
  }

  async #runWhenLoaded(act) {
    const item = this.#item;
    const { player } = item;
    if (!player.loaded) {
      if (!(await player.ready)) player.load();
      await player.ready;
      if (item !== this.#item) return;
      if (!player.loaded)
        return this.showStatus("The audio did not load. Press ↑ to try again.", "bad");
      this.waveform.drawPeaks(player.peaks);
    }
    try {
      await act(player);
      if (this.blocked) this.showStatus("");
      this.blocked = false;
    } catch (error) {
      if (error.name === "AbortError") return;
      this.blocked = error.name === "NotAllowedError";
      if (this.blocked) this.showStatus("Press ↑ to start listening.");
      else this.showStatus("This browser cannot play the clip.", "bad");
    }
  }

  #renderState() {
    const { audio, heard } = this.#item.player;
    this.waveform.movePlayhead(audio.currentTime);
    this.#scrollColumns(audio.currentTime);
    this.findElement("#toggle").dataset.playing = !audio.paused;
    const badge = this.findElement("#heard");
    const label = heard ? "✓ Heard" : "Not heard yet";
    if (badge.textContent !== label) badge.textContent = label;
    badge.classList.toggle("good", heard);
  }

  /** Keep the part of the aligned texts that is being played in view. */
  #scrollColumns(seconds) {
    const { words, duration } = this.#item.clip;
    const playedCount = words.filter((word) => word.end < seconds).length;
    const fraction = words.length ? playedCount / words.length : seconds / duration;
    const columns = this.findElement("#columns");
    const column = columns.children[Math.floor(fraction * columns.children.length)];
    if (column) scrollToNode(columns, column);
  }

  #trackPlayback() {
    cancelAnimationFrame(this.frame);
    if (!this.#item) return;
    this.#renderState();
    if (!this.#item.player.audio.paused)
      this.frame = requestAnimationFrame(() => this.#trackPlayback());
  }
}
