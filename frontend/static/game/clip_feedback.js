// The parts of a result card that depend on the prompt kind: the correction form and the variants.

import { createElement } from "../js/dom.js";
import { config, getText } from "./config.js";
import { guardHandler, showNotice } from "./page.js";
import { callApi } from "./session.js";

/** Return a form that saves the player's correction of the transcript of `clip`. */
export function createCorrectionForm(clip) {
  const id = `correction-${clip.position}`;
  const attributes = { id, rows: 2, dir: "auto", maxlength: config.maxCorrectionLength };
  const field = createElement("textarea", attributes, clip.correction || clip.heard || "");
  const notice = createElement("p", { role: "status" });
  const saveCorrection = async () => {
    const url = `/api/v1/rounds/${config.round.id}/clips/${clip.position}/correction/`;
    await callApi("PUT", url, { json: { text: field.value } });
    showNotice(getText("details_saved"), "good", notice);
  };
  return createElement(
    "form",
    { class: "stack correction", onsubmit: guardHandler(saveCorrection, notice) },
    createElement("label", { for: id }, getText("result_correct")),
    field,
    createElement("button", {}, getText("details_save")),
    notice,
  );
}

/** Show in `card` who else says each variant of `clip`. Idempotent. */
export function showVariants(card, clip) {
  const createNote = ({ variant, regions, map_url }) => {
    const places = regions.join(", ");
    return createElement(
      "p",
      { class: "notice info" },
      createElement("strong", { dir: "auto", translate: "no" }, variant),
      createElement("br"),
      places ? getText("variant_match", { places }) : getText("variant_first"),
      " ",
      createElement("a", { href: map_url }, getText("variant_map")),
    );
  };
  const container = card.querySelector(".variants");
  if (!container.hasChildNodes()) container.append(...clip.variants.map(createNote));
}
