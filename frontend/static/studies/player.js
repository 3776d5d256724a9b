import { createElement } from "../js/dom.js";
import * as sound from "./sound.js";

/** A button that plays one sound, and counts its complete playbacks. */
export class Player {
  #playing = false;

  constructor(buffer, { texts, name, caption, replay, played, onStart, onEnded }) {
    Object.assign(this, { buffer, texts, caption, replay, onStart, onEnded });
    this.plays = played ? 1 : 0;
    this.status = createElement("span");
    this.button = createElement(
      "button",
      { type: "button", class: "player", onclick: () => this.play() },
      name && createElement("strong", {}, name),
      this.status,
    );
    this.#render();
  }

  get #isExhausted() {
    return this.plays > 0 && !this.replay;
  }

  async play() {
    if (this.#playing || this.#isExhausted) return;
    this.#playing = true;
    this.#render();
    // A suspended context plays nothing, so the sound starts only once it has resumed.
    sound.unlockAudio().then(() => this.onStart?.());
    const completed = await sound.playSound(this.buffer);
    this.#playing = false;
    if (completed) this.plays += 1;
    this.#render();
    if (completed) this.onEnded();
  }

  #render() {
    const { texts } = this;
    const state = this.#playing ? "playing" : this.plays ? "played" : "play";
    this.button.dataset.state = state;
    this.button.setAttribute("aria-disabled", this.#isExhausted);
    this.status.textContent = state === "play" ? (this.caption ?? texts.play) : texts[state];
  }
}
