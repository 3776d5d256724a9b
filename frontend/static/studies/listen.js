// Renders a listener's session. The server holds all state and selects the current trial.

import { requestJson } from "../js/api.js";
import { createElement } from "../js/dom.js";
import * as sound from "./sound.js";
import { buildHeading, buildTrialScreen } from "./trials.js";

const setup = JSON.parse(document.getElementById("setup").textContent);
const { texts, language } = setup;
const screen = document.getElementById("screen");
const errorRegion = document.getElementById("error");
const progress = document.getElementById("progress");

let introducedSection = null;
let isSending = false;
let onKey = null;
document.addEventListener("keydown", (event) => onKey?.(event));

function replaceScreen(content, keys = null) {
  sound.stopSound();
  onKey = keys;
  errorRegion.replaceChildren();
  screen.replaceChildren(content);
  scrollTo(0, 0);
  screen.querySelector("h1")?.focus({ preventScroll: true });
}

function showError(message, retry) {
  const button = retry && createElement("button", { class: "small", onclick: retry }, texts.retry);
  errorRegion.replaceChildren(createElement("p", { class: "notice bad" }, message, button));
  errorRegion.scrollIntoView({ block: "nearest" });
}

/** Send a request and render the returned state. Requests are idempotent, so retries are safe. */
async function sendRequest(method, url, json) {
  if (isSending) return;
  isSending = true;
  try {
    showState(await requestJson(method, url, { json }));
  } catch (error) {
    if (["out_of_turn", "stale_consent"].includes(error.code)) location.reload();
    else if (error.code === "moved") showMoved();
    else if (!error.status || error.status >= 500) {
      showError(texts.offline, () => sendRequest(method, url, json));
    } else showError(error.message);
  } finally {
    isSending = false;
  }
}

function showMoved() {
  progress.hidden = true;
  const message = createElement("p", { class: "lead" }, texts.moved);
  replaceScreen(
    createElement("div", { class: "stack trial" }, buildHeading(texts.heading), message),
  );
}

function showForm(id, onSubmit) {
  const form = document.getElementById(id).content.firstElementChild.cloneNode(true);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    onSubmit(Object.fromEntries(new FormData(form)));
  });
  replaceScreen(form);
}

function showIntroduction(state) {
  const { section } = state.trials[0];
  const onclick = async () => {
    await Promise.race([sound.unlockAudio(), new Promise((resolve) => setTimeout(resolve, 500))]);
    introducedSection = section;
    showState(state);
  };
  replaceScreen(
    createElement(
      "div",
      { class: "stack trial" },
      buildHeading(texts[`${section}_heading`]),
      createElement("p", { class: "lead" }, texts[`${section}_instructions`]),
      createElement(
        "div",
        { class: "actions" },
        createElement("button", { class: "primary large", onclick }, texts.continue),
      ),
    ),
  );
}

async function showTrial(trial) {
  const loadingMessage = createElement(
    "p",
    { class: "trial muted", role: "status" },
    texts.loading,
  );
  const loadingTimer = setTimeout(() => replaceScreen(loadingMessage), 150);
  screen.inert = true;
  onKey = null;
  let buffers;
  try {
    buffers = await Promise.all(trial.sounds.map(sound.loadSound));
  } catch (error) {
    if (error.code === "moved") return showMoved();
    screen.replaceChildren();
    const message = error.name === "EncodingError" ? texts.no_sound : texts.offline;
    showError(message, () => sendRequest("GET", setup.session));
    return;
  } finally {
    clearTimeout(loadingTimer);
    screen.inert = false;
  }
  const url = `${setup.session}trials/${trial.position}/`;
  const submit = (answer) => sendRequest("PUT", url, answer);
  // A failed report must not interrupt the sound. Sending the answer shows any lasting error.
  const reportPlayback = () => requestJson("PATCH", url, { keepalive: true }).catch(() => {});
  const onStart = trial.replay ? null : reportPlayback;
  const view = buildTrialScreen({ trial, buffers, texts, language, submit, onStart });
  view.screen.dataset.position = trial.position;
  replaceScreen(view.screen, view.onKey);
  if (view.start && sound.isUnlocked()) view.start.play();
}

function showEnd({ stage, code, return_url }) {
  const link = createElement(
    "a",
    { class: "button primary large", href: return_url },
    texts.return,
  );
  replaceScreen(
    createElement(
      "div",
      { class: "stack trial" },
      buildHeading(texts.finished_heading),
      createElement("p", { class: "lead" }, texts[stage]),
      createElement(
        "div",
        { class: "card" },
        createElement("p", { class: "eyebrow" }, texts.code),
        createElement("p", { class: "code" }, code),
      ),
      return_url ? createElement("div", { class: "actions" }, link) : null,
    ),
  );
}

function showState(state) {
  progress.hidden = state?.stage !== "trials";
  if (!state) {
    showForm("consent", () => sendRequest("POST", setup.start, { consent: true, ...setup.entry }));
  } else if (state.stage === "questionnaire") {
    showForm("questionnaire", (answers) =>
      sendRequest("PUT", `${setup.session}questionnaire/`, answers),
    );
  } else if (state.stage === "trials") {
    Object.assign(progress, { max: state.total, value: state.done });
    sound.preloadSounds(state.trials.flatMap((trial) => trial.sounds));
    const [trial] = state.trials;
    const hasInstructions = `${trial.section}_instructions` in texts;
    if (hasInstructions && trial.section !== introducedSection) showIntroduction(state);
    else showTrial(trial);
  } else showEnd(state);
}

showState(setup.state);
