// Searches the campaign's places in the browser, so that no query reaches the server's logs.

import { createElement } from "../js/dom.js";
import { config, formatError } from "./config.js";
import { getById, setText } from "./page.js";
import { callApi } from "./session.js";

const MAX_MATCH_COUNT = 6;

const getSearchKey = (name) =>
  name
    .toLowerCase()
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]|[\s.,()'’-]/g, "");

/** Return the labels that match `query`: whole town names, then prefixes, then substrings. */
function findMatches(places, query) {
  const key = getSearchKey(query);
  const getRank = (place) => (place.townKey === key ? 0 : place.key.startsWith(key) ? 1 : 2);
  const matches = key ? places.filter((place) => place.key.includes(key)) : [];
  matches.sort((first, second) => getRank(first) - getRank(second));
  return matches.slice(0, MAX_MATCH_COUNT).map((place) => place.label);
}

async function fetchPlaces() {
  const labels = await callApi("GET", `/api/v1/campaigns/${config.campaign}/places/`);
  return labels.map((label) => ({
    label,
    key: getSearchKey(label),
    townKey: getSearchKey(label.split(" (")[0]),
  }));
}

/** List the matching places under the input `field`. Choosing one submits its form. */
export function initPlaceSearch(field) {
  const list = getById("place-matches");
  let placesPromise;
  const selectPlace = (label) => {
    field.value = label;
    list.replaceChildren();
    getById("dialect").focus();
    field.form.requestSubmit();
  };
  const renderButton = (label) =>
    createElement(
      "button",
      { type: "button", dir: "auto", onclick: () => selectPlace(label) },
      label,
    );
  field.addEventListener("input", async () => {
    try {
      placesPromise ??= fetchPlaces();
      const labels = findMatches(await placesPromise, field.value);
      list.replaceChildren(...labels.map(renderButton));
      setText("place-hint", field.value && !labels.length ? "error_place" : "details_place_hint");
    } catch (error) {
      placesPromise = null;
      getById("place-hint").textContent = formatError(error);
    }
  });
}
