// The input level meter: a scrolling row of peak levels.

import { createElement } from "../js/dom.js";

const BAR_COUNT = 32;
const STEP_MS = 60;
const FLOOR_DB = -55;

export class LevelMeter {
  #levels = Array(BAR_COUNT).fill(0);
  #peak = 0;
  #renderedAt = 0;

  constructor(node) {
    this.node = node;
    node.append(...this.#levels.map(() => createElement("i")));
  }

  addPeak(peak) {
    this.#peak = Math.max(this.#peak, peak);
    if (performance.now() - this.#renderedAt < STEP_MS) return;
    this.#levels = [
      ...this.#levels.slice(1),
      Math.max(0, 1 - (20 * Math.log10(this.#peak)) / FLOOR_DB),
    ];
    this.#renderBars();
  }

  resetLevels() {
    this.#levels.fill(0);
    this.#renderBars();
  }

  #renderBars() {
    this.#peak = 0;
    this.#renderedAt = performance.now();
    this.node.setAttribute("aria-valuenow", Math.min(100, Math.round(100 * this.#levels.at(-1))));
    for (const [index, level] of this.#levels.entries()) {
      this.node.children[index].style.setProperty("--level", Math.min(1, level) ** 2);
    }
  }
}
