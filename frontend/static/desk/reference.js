// The box that holds the reference, and the aligned texts that words can be taken from.

import { requestJson } from "../js/api.js";
import { createElement } from "../js/dom.js";

const CHECK_AFTER_MILLISECONDS = 150;

export class Reference {
  #checks = new Map();
  #timer = 0;
  #pendingWordEdits = Promise.resolve();

  constructor(root) {
    this.box = root.querySelector("#reference");
    this.sources = root.querySelector("#sources");
    this.columns = root.querySelector("#columns");
    this.warnings = root.querySelector("#warnings");
    this.box.addEventListener("input", () => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.checkText(), CHECK_AFTER_MILLISECONDS);
    });
  }

  get text() {
    return this.box.value.trim().replace(/\s+/g, " ");
  }

  /** Resolves once every word that was clicked is in the box. */
  get settled() {
    return this.#pendingWordEdits;
  }

  showClip(clip, text, checkUrl) {
    this.clip = clip;
    this.checkUrl = checkUrl;
    this.#checks = new Map([[clip.suggestion, Promise.resolve(clip.warnings)]]);
    this.box.lang = clip.language;
    this.columns.lang = clip.language;
    this.showRows();
    this.warnings.replaceChildren();
    this.replaceText(text);
  }

  showRows() {
    const { rows } = this.clip;
    this.sources.replaceChildren(
      ...rows.map((row, index) => this.#createSourceButton(row, index + 1)),
    );
    const columns = rows[0].cells.map((_, index) => this.#createColumn(rows, index));
    this.columns.replaceChildren(...columns.filter(Boolean));
  }

  #createSourceButton(row, number) {
    const attributes = {
      class: "quiet small",
      title: row.title,
      "data-key": number < 10 && `Alt+${number}`,
      onclick: () => this.replaceText(row.text),
    };
    return createElement(
      "button",
      attributes,
      number < 10 && createElement("kbd", {}, `Alt ${number}`),
      createElement("span", {}, row.title),
      createElement("span", { class: "visually-hidden", lang: this.clip.language }, row.text),
    );
  }

  #createColumn(rows, index) {
    if (!rows.some((row) => row.cells[index].text)) return null;
    const words = rows.map(({ kind, cells }) => {
      const { text, differs } = cells[index];
      const attributes = {
        class: `word ${kind}${differs ? " differs" : ""}`,
        onclick: () => this.#takeWord(index, text),
      };
      return createElement(
        "span",
        attributes,
        createElement("span", { class: differs && text && "misheard" }, text || "·"),
      );
    });
    return createElement("div", {}, words);
  }

  replaceText(text) {
    this.box.value = text;
    this.box.focus({ preventScroll: true });
    this.box.setSelectionRange(text.length, text.length);
    this.checkText();
  }

  #takeWord(column, word) {
    const { clip, checkUrl } = this;
    this.#pendingWordEdits = this.#pendingWordEdits.then(async () => {
      const { text } = this;
      const json = { reference: text, column, word };
      const reply = await requestJson("POST", checkUrl, { json }).catch(() => null);
      if (!reply || clip !== this.clip || text !== this.text) return;
      this.#checks.set(reply.reference, Promise.resolve(reply.warnings));
      this.replaceText(reply.reference);
    });
  }

  /** Show the warnings about the text, and resolve to them. */
  async checkText() {
    const { text, clip } = this;
    const checks = this.#checks;
    if (!checks.has(text)) {
      const signal = AbortSignal.timeout(3000);
      const asked = requestJson("POST", this.checkUrl, { json: { reference: text }, signal }).then(
        (reply) => reply.warnings,
        () => {
          // Warnings are optional, so a failed request must not block the decision.
          checks.delete(text);
          return [];
        },
      );
      checks.set(text, asked);
    }
    const warnings = await checks.get(text);
    if (clip === this.clip && text === this.text) {
      const lines = warnings.map((line) => createElement("p", { class: "notice warn" }, line));
      this.warnings.replaceChildren(...lines);
    }
    return warnings;
  }
}
