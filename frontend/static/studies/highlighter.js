import { createElement } from "../js/dom.js";

function splitGraphemes(text) {
  if (!Intl.Segmenter) return [...text];
  return Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment);
}

/** A text whose letters can be marked by mouse, finger or keyboard. */
export class Highlighter {
  #marked = new Set();
  #caret = 0;
  #drag = null;

  constructor(text, { texts, language, onChange }) {
    Object.assign(this, { texts, onChange });
    this.letters = splitGraphemes(text);
    this.cells = this.letters.map((letter) => createElement("span", {}, letter));
    this.liveRegion = createElement("p", { class: "visually-hidden", "aria-live": "polite" });
    this.sentence = createElement(
      "p",
      {
        class: "sentence",
        lang: language,
        dir: "auto",
        tabindex: 0,
        role: "application",
        "aria-label": `${texts.highlight} ${text}`,
        "aria-describedby": "highlight-help",
        onpointerdown: (event) => this.#startDrag(event),
        onpointermove: (event) => this.#updateDrag(event),
        onpointerup: () => this.#endDrag(),
        // The finger was scrolling the page.
        onpointercancel: () => this.#endDrag(this.#drag?.before),
        onkeydown: (event) => this.#handleKey(event),
      },
      this.cells,
    );
    this.#render();
  }

  /** The marked letters as [start, end) in code points, which is how the server counts. */
  get spans() {
    let offset = 0;
    return this.letters.flatMap((letter, index) => {
      const start = offset;
      offset += [...letter].length;
      return this.#marked.has(index) && letter.trim() ? [[start, offset]] : [];
    });
  }

  clear() {
    this.#setMarked(new Set());
  }

  #findNearestIndex({ clientX, clientY }) {
    // The nearest letter, since a fingertip is wider than one and lands between lines.
    const distances = this.cells.map((cell) => {
      const box = cell.getBoundingClientRect();
      const across = Math.max(box.left - clientX, clientX - box.right, 0);
      return across + 100 * Math.max(box.top - clientY, clientY - box.bottom, 0);
    });
    return distances.indexOf(Math.min(...distances));
  }

  #startDrag(event) {
    if (event.button !== 0) return;
    const from = this.#findNearestIndex(event);
    this.#drag = { from, before: this.#marked, marking: !this.#marked.has(from) };
    this.sentence.setPointerCapture(event.pointerId);
    this.#updateDrag(event);
  }

  #updateDrag(event) {
    if (!this.#drag) return;
    const { from, before, marking } = this.#drag;
    this.#caret = this.#findNearestIndex(event);
    this.#markRange(before, from, this.#caret, marking);
  }

  #endDrag(restored = this.#marked) {
    this.#drag = null;
    this.#setMarked(restored);
  }

  #handleKey(event) {
    const forward = getComputedStyle(this.sentence).direction === "rtl" ? -1 : 1;
    const from = this.#caret;
    const last = this.letters.length - 1;
    const nextWord = this.letters.indexOf(" ", from) + 1 || last;
    const previousWord = this.letters.lastIndexOf(" ", Math.max(from - 2, 0)) + 1;
    const to = {
      ArrowRight: from + forward,
      ArrowLeft: from - forward,
      ArrowDown: nextWord,
      ArrowUp: previousWord,
      Home: 0,
      End: last,
    }[event.key];
    if (event.key === " ") {
      this.#markRange(this.#marked, from, from, !this.#marked.has(from));
    } else if (to !== undefined) {
      this.#caret = Math.min(Math.max(to, 0), last);
      if (event.shiftKey) this.#markRange(this.#marked, from, this.#caret, true);
      else this.#render();
    } else return;
    event.preventDefault();
    const state = this.#marked.has(this.#caret) ? this.texts.highlighted : "";
    this.liveRegion.textContent = `${this.letters[this.#caret]} ${state}`;
  }

  #markRange(before, from, to, marking) {
    const marked = new Set(before);
    for (let index = Math.min(from, to); index <= Math.max(from, to); index++) {
      if (marking) marked.add(index);
      else marked.delete(index);
    }
    this.#setMarked(marked);
  }

  #setMarked(marked) {
    this.#marked = marked;
    this.#render();
    this.onChange();
  }

  #render() {
    this.cells.forEach((cell, index) => {
      cell.classList.toggle("marked", this.#marked.has(index) && !!this.letters[index].trim());
      cell.classList.toggle("caret", index === this.#caret);
    });
  }
}
