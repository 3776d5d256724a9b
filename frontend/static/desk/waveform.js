// The waveform, with the words on it and the doubtful spans marked.

import { createElement } from "../js/dom.js";
import { scrollToNode } from "./scrolling.js";

// A waveform that would be denser than this scrolls, so that its labels stay legible.
const MIN_PIXELS_PER_WORD = 44;
const LABEL_GAP_PIXELS = 4;

export class Waveform {
  #duration = 1;

  /** `onPlay` gets the span that a click on a word, or on the wave, asks for. */
  constructor(root, onPlay) {
    this.root = root;
    this.onPlay = onPlay;
    this.wave = root.querySelector("svg");
    this.marks = root.querySelector(".marks");
    this.words = root.querySelector(".words");
    this.head = root.querySelector(".playhead");
    new ResizeObserver(() => this.#hideOverlappingLabels()).observe(root);
    this.wave.addEventListener("click", (event) => {
      const { left, width } = this.wave.getBoundingClientRect();
      onPlay({ start: ((event.clientX - left) / width) * this.#duration, end: this.#duration });
    });
  }

  #positionNode(node, { start, end }) {
    node.style.left = `${(100 * start) / this.#duration}%`;
    node.style.width = `${(100 * (end - start)) / this.#duration}%`;
    return node;
  }

  showClip(clip) {
    this.#duration = clip.duration;
    const createMark = (kind, span) =>
      this.#positionNode(createElement("span", { class: kind }), span);
    this.marks.replaceChildren(
      createMark("silence", { start: 0, end: clip.speech.start }),
      createMark("silence", { start: clip.speech.end, end: clip.duration }),
      ...clip.doubts.map((span) => createMark("doubt", span)),
    );
    this.words.lang = clip.language;
    this.words.replaceChildren(
      ...clip.words.map((word) => {
        const attributes = { class: word.doubtful && "doubtful", onclick: () => this.onPlay(word) };
        return this.#positionNode(
          createElement("span", attributes, createElement("span", {}, word.text)),
          word,
        );
      }),
    );
    this.root.style.minWidth = `${clip.words.length * MIN_PIXELS_PER_WORD}px`;
    this.#hideOverlappingLabels();
  }

  /** In fast speech, labels on one line can still collide. Doubtful words take precedence. */
  #hideOverlappingLabels() {
    const labels = Array.from(this.words.children, (word) => ({
      style: word.firstChild.style,
      box: word.firstChild.getBoundingClientRect(),
      isDoubtful: word.classList.contains("doubtful"),
    }));
    const visibleBoxes = [];
    for (const { style, box } of labels.toSorted((a, b) => b.isDoubtful - a.isDoubtful)) {
      const overlaps = visibleBoxes.some(
        ({ top, left, right }) =>
          top === box.top &&
          left < box.right + LABEL_GAP_PIXELS &&
          box.left < right + LABEL_GAP_PIXELS,
      );
      style.visibility = overlaps ? "hidden" : "";
      if (!overlaps) visibleBoxes.push(box);
    }
  }

  drawPeaks(peaks) {
    const bars = Array.from(peaks, (peak, index) => {
      const height = Math.max(0.6, 46 * peak ** 0.7);
      return `M${index + 0.5} ${(50 - height).toFixed(1)}v${(2 * height).toFixed(1)}`;
    });
    this.wave.setAttribute("viewBox", `0 0 ${peaks.length || 1} 100`);
    this.wave.querySelector("path").setAttribute("d", bars.join(""));
  }

  movePlayhead(seconds) {
    this.head.style.left = `${Math.min(100, (100 * seconds) / this.#duration)}%`;
    scrollToNode(this.root.parentElement, this.head);
  }
}
