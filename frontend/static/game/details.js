// The optional form about the speaker, and the choice to appear on the leaderboard.

import { getChangedAnswers, markAnswersSaved, showAnswers } from "./answers.js";
import { config, contributorUrl, getText } from "./config.js";
import { addHandler, getById, guardHandler, setText, showNotice } from "./page.js";
import { initPlaceSearch } from "./place_search.js";
import { callApi, isClosed } from "./session.js";

const form = getById("details");
const localityField = form.elements.place ?? form.elements.postcode;
const leaderboardCheckbox = getById("leaderboard-opt-in");
const encodeFields = (fields) => JSON.stringify(fields, Object.keys(fields).sort());

/** Fill the form from `contributor` and save changes, authenticated by `headers` if given. */
export function initDetailsForm(contributor, headers = {}) {
  const saveDetails = async (json) => {
    contributor = await callApi("PATCH", contributorUrl, { json, headers });
    renderSavedDetails();
  };
  const renderSavedDetails = () => {
    getById("saved-locality").hidden = !contributor.region;
    const region = [...new Set([contributor.region, contributor.place])]
      .filter(Boolean)
      .join(" · ");
    setText("saved-locality-name", "details_kept", { region });
    if (!leaderboardCheckbox) return;
    leaderboardCheckbox.checked = Boolean(contributor.nickname);
    getById("nickname").textContent = contributor.nickname
      ? getText("board_joined", contributor)
      : "";
  };
  for (const name of ["dialect", "age_band", "gender"])
    form.elements[name].value = contributor[name];
  showAnswers(contributor.answers);
  renderSavedDetails();

  const serializeForm = () => encodeFields(Object.fromEntries(new FormData(form)));
  let savedForm = serializeForm();
  const isEdited = () => serializeForm() !== savedForm || Object.keys(getChangedAnswers()).length;
  const hasUnsavedChanges = () => !isClosed && !form.closest("[hidden]") && isEdited();

  const noticeRegion = getById("details-notice");
  const submitForm = async () => {
    const { [localityField.name]: locality, ...json } = Object.fromEntries(new FormData(form));
    const changes = { ...json, answers: getChangedAnswers() };
    showNotice("", "", noticeRegion);
    localityField.removeAttribute("aria-invalid");
    try {
      // The field is empty on a later visit, which must not erase the stored locality.
      if (locality.trim()) changes[localityField.name] = locality;
      await saveDetails(changes);
    } catch (error) {
      if (error.code === localityField.name) localityField.setAttribute("aria-invalid", "true");
      throw error;
    }
    if (localityField.value === locality) localityField.value = "";
    getById("place-matches")?.replaceChildren();
    markAnswersSaved(changes.answers);
    savedForm = encodeFields({ ...json, [localityField.name]: "" });
    showNotice(getText("details_saved"), "good", noticeRegion);
  };
  form.addEventListener("submit", guardHandler(submitForm, noticeRegion));
  const saveThenNavigate = guardHandler(async ({ url }) => {
    await submitForm();
    if (url) location.assign(url);
  }, noticeRegion);
  // The share sheet needs the tap's user activation, so only links wait for the save.
  document.addEventListener("click", (event) => {
    const control = event.target.closest("a[href], [data-share], [data-new-speaker]");
    if (!control || event.defaultPrevented || !hasUnsavedChanges()) return;
    const url = event.ctrlKey || event.metaKey || event.shiftKey ? null : control.href;
    if (url) event.preventDefault();
    saveThenNavigate({ url });
  });
  addEventListener("beforeunload", (event) => {
    if (hasUnsavedChanges()) event.preventDefault();
  });
  addHandler(
    "clear-locality",
    "click",
    () => saveDetails({ [localityField.name]: "" }),
    noticeRegion,
  );
  const saveOptIn = () => saveDetails({ leaderboard: leaderboardCheckbox.checked });
  addHandler(
    "leaderboard-opt-in",
    "change",
    () => saveOptIn().finally(renderSavedDetails),
    noticeRegion,
  );
}

if (localityField.name === "place") initPlaceSearch(localityField);
if (config.contributor) initDetailsForm(config.contributor);
