// The controls that depend on a clip's prompt kind: question, variants, standard text and privacy.

import { createElement } from "../js/dom.js";

export class KindControls {
  #clip = null;

  /** `onSelect` receives the reference of a clicked variant. */
  constructor(root, onSelect) {
    this.findElement = (selector) => root.querySelector(selector);
    this.onSelect = onSelect;
    this.standardText = this.findElement("#standard-text");
    this.privacyCheck = this.findElement("#privacy-check");
  }

  /** The decision's fields, which are also the draft to restore. */
  get fields() {
    return {
      standard_text: this.standardText.value.trim(),
      no_personal_information: this.privacyCheck.checked,
    };
  }

  /** A message about what is missing before the clip can be accepted, or "". */
  get problem() {
    if (this.#clip.standard_text !== null && !this.fields.standard_text)
      return "Write the standard text first.";
    if (this.#clip.needs_privacy_check && !this.privacyCheck.checked)
      return "Is there personal information? Alt Y says that there is none, and Alt P rejects.";
    return "";
  }

  showClip(clip, draft = {}) {
    this.#clip = clip;
    const question = this.findElement("#question");
    question.hidden = !clip.question && !clip.image;
    question.replaceChildren(
      clip.image ? createElement("img", { src: clip.image.url, alt: clip.image.alt }) : "",
      createElement("span", { lang: clip.language, dir: "auto" }, clip.question),
    );
    this.findElement("#reference-label").textContent = clip.reference_label;
    this.findElement("#standard-field").hidden = clip.standard_text === null;
    this.standardText.lang = clip.language;
    this.standardText.value = draft.standard_text ?? clip.standard_text ?? "";
    this.findElement("#privacy-field").hidden = !clip.needs_privacy_check;
    this.privacyCheck.disabled = !clip.needs_privacy_check;
    this.privacyCheck.checked = draft.no_personal_information ?? false;
    this.findElement("#variant-open").hidden = !clip.can_add_variant;
    this.findElement("#variant-open").disabled = !clip.can_add_variant;
    this.findElement("#variant-field").hidden = !clip.variants.length;
    const createButton = ({ name, reference }) =>
      createElement(
        "button",
        { class: "small", lang: clip.language, onclick: () => this.onSelect(reference) },
        name,
      );
    this.findElement("#variants").replaceChildren(...clip.variants.map(createButton));
  }
}
