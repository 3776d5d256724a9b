// The controller of the play page: consent, prompts and uploads.

import { ApiError } from "../js/api.js";
import { createElement } from "../js/dom.js";
import { config, formatError, getText } from "./config.js";
import {
  addHandler,
  getById,
  guardHandler,
  setText,
  showDialog,
  showNotice,
  sleepUntilOnline,
} from "./page.js";
import { getUnsupportedReason, preloadWorklet } from "./recorder.js";
import { RecordingControls, showMicrophoneError } from "./recording_controls.js";
import { callApi, closePage, isClosed, rebindSession } from "./session.js";
import { deleteOrphanedTakes, TakeStore } from "./take_store.js";
import { UploadQueue } from "./upload_queue.js";

const DOUBLE_TAP_MS = 500;
const SWAP_TIMEOUT_MS = 15000;
const SWAP_RETRY_MS = 2000;

// Without a round to resume, a queued take may be a withdrawn contributor's and must not be uploaded.
if (!config.round) await deleteOrphanedTakes();
const takes = await TakeStore.loadTakes(config.campaign);
const uploadErrors = new Map();
let round = config.round;
let currentPrompt = null;
let tapTimer;
const retakePrompt = round?.prompts.find((prompt) => prompt.position === config.retakePosition);
if (retakePrompt) retakePrompt.sent = false;

const findTake = (prompt) => takes.findTake(round.id, prompt.position);
const isRead = (prompt) => prompt.sent || findTake(prompt)?.queued;
const hasUnstoredTakes = () => !takes.isPersistent && takes.all.length > 0;
const getPromptUrl = (prompt) => `/api/v1/rounds/${round.id}/prompts/${prompt.position}/`;

const controls = new RecordingControls(async (recording) => {
  const take = {
    ...recording,
    campaign: config.campaign,
    round: round.id,
    position: currentPrompt.position,
    prompt: currentPrompt.id,
    isRetake: currentPrompt === retakePrompt,
  };
  if (!isClosed) await takes.saveTake(take);
  return take;
});

const uploadQueue = new UploadQueue(takes, {
  onProgress: showUploadProgress,
  onRetry(error) {
    const message = getText(takes.isPersistent ? "send_waiting" : "send_not_kept");
    const cause = [403, 429].includes(error.status) ? `${formatError(error)} ` : "";
    showNotice(cause + message, "warn", getById("upload-status"));
  },
  async onResponse(take, error, deletion) {
    showNotice("", "", getById("upload-status"));
    if (take.round !== round?.id) return;
    if (error) uploadErrors.set(take.position, error);
    else round.prompts.find((prompt) => prompt.position === take.position).sent = true;
    await deletion;
    // The round was withdrawn, or changed in another window: reload its state from the server.
    if ([401, 403, 404, 410].includes(error?.status)) return location.reload();
    if (error?.code === "prompt_changed") await refreshPrompt(take.position);
    // A rejected take is shown after the current prompt, so that no recording is interrupted.
    if (!currentPrompt) advanceRound();
  },
});

/** Update the prompt at `position` in place, so that `currentPrompt` stays in `round.prompts`. */
async function refreshPrompt(position) {
  const latest = await callApi("GET", `/api/v1/rounds/${round.id}/`).catch(() => round);
  const findPrompt = ({ prompts }) => prompts.find((prompt) => prompt.position === position);
  Object.assign(findPrompt(round), findPrompt(latest));
}

function showScreen(screen) {
  for (const id of ["welcome", "reading", "sending"]) getById(id).hidden = id !== screen;
  document.body.classList.toggle("playing", screen !== "welcome");
}

/** `fraction` is that of the upload in progress; the bar covers the whole round. */
function showUploadProgress(fraction) {
  if (!round) return;
  const sentCount = round.prompts.filter((prompt) => prompt.sent).length;
  getById("send-progress").setAttribute("value", (sentCount + fraction) / round.prompts.length);
}

/** The second tap of a double tap would hit the control that has replaced the first one's. */
function suppressTaps() {
  const { classList } = getById("reading");
  classList.add("taps-suppressed");
  clearTimeout(tapTimer);
  tapTimer = setTimeout(() => classList.remove("taps-suppressed"), DOUBLE_TAP_MS);
}

function showPrompt(prompt) {
  currentPrompt = prompt;
  suppressTaps();
  preloadWorklet();
  showScreen("reading");
  setText("progress", "read_progress", {
    position: round.prompts.indexOf(prompt) + 1,
    total: round.prompts.length,
  });
  getById("steps").replaceChildren(
    ...round.prompts.map((step) =>
      createElement("i", { class: step === prompt ? "current" : isRead(step) && "done" }),
    ),
  );
  getById("tier").textContent = config.scored ? prompt.tier_name : "";
  getById("prompt").textContent = prompt.text;
  getById("hint").textContent = getText(config.hintKeys[prompt.kind]);
  getById("prompt-image").hidden = !prompt.image;
  const imageAttributes = { class: "prompt-image", src: prompt.image, alt: prompt.image_alt };
  getById("prompt-image").replaceChildren(
    prompt.image ? createElement("img", imageAttributes) : "",
  );
  const draft = findTake(prompt);
  controls.loadTake(draft?.prompt === prompt.id ? draft : null);
  const uploadError = uploadErrors.get(prompt.position);
  showNotice(uploadError && formatError(uploadError));
  uploadErrors.delete(prompt.position);
  const retakeCode = round.clips?.find((clip) => clip.position === prompt.position)?.retake;
  if (retakeCode) setText("hint", `retake_${retakeCode}`);
  scrollTo(0, 0);
  getById("prompt").focus({ preventScroll: true });
}

function advanceRound(preferredPrompt) {
  currentPrompt = null;
  const next = [preferredPrompt, ...round.prompts].find((prompt) => prompt && !isRead(prompt));
  if (next) return showPrompt(next);
  controls.loadTake(null);
  if (!uploadQueue.queuedTakes.length) return location.assign(`${config.home}rounds/${round.id}/`);
  showScreen("sending");
  setText("send-hint", takes.isPersistent ? "send_safe" : "send_keep_open");
  getById("sending").focus();
}

async function startRound() {
  const json = { campaign: config.campaign, consent: true, consent_version: config.consentVersion };
  const gender = new FormData(getById("consent")).get("gender");
  try {
    round = await callApi("POST", "/api/v1/rounds/", { json: gender ? { ...json, gender } : json });
  } catch (error) {
    if (error.code !== "stale_consent") throw error;
    return location.replace(`${config.home}?changed`);
  }
  rebindSession(round.device_key);
  getById("private-link").value = `${location.origin}${config.home}me/#${round.token}`;
  getById("new-speaker").hidden = false;
  advanceRound();
}

/** Retry until the server responds, because only its response identifies the current prompt. */
async function requestSwap(prompt) {
  if (!navigator.onLine) throw new ApiError(0, { code: "offline" });
  for (;;) {
    try {
      return await callApi("POST", `${getPromptUrl(prompt)}swap/?prompt=${prompt.id}`, {
        signal: AbortSignal.timeout?.(SWAP_TIMEOUT_MS),
      });
    } catch (error) {
      if (error.status && error.status <= 500) throw error;
      showNotice(getText("swap_waiting"), "warn");
      await sleepUntilOnline(SWAP_RETRY_MS);
    }
  }
}

async function swapPrompt() {
  const prompt = currentPrompt;
  if (controls.take && !(await showDialog(getById("swap-dialog")))) return;
  // A take that began during the request would be of a text that is being replaced.
  getById("reading").inert = true;
  try {
    const newPrompt = await requestSwap(prompt);
    if (findTake(prompt)) await takes.deleteTake(findTake(prompt));
    Object.assign(prompt, newPrompt);
  } finally {
    getById("reading").inert = false;
  }
  advanceRound(prompt);
}

async function reportPrompt() {
  const prompt = currentPrompt;
  const reason = await showDialog(getById("report-dialog"));
  if (!reason) return;
  await callApi("POST", `${getPromptUrl(prompt)}report/?prompt=${prompt.id}`, {
    json: { reason },
  });
  // The report is stored even if the swap fails or recording has started.
  if (prompt === currentPrompt && !controls.isRecording) await swapPrompt().catch(() => {});
  showNotice(getText("report_thanks"), "good");
}

async function sendTake() {
  await uploadQueue.enqueueTake(controls.take);
  advanceRound();
}

async function cancelRetake() {
  const draft = findTake(retakePrompt);
  if (draft) await takes.deleteTake(draft);
  retakePrompt.sent = true;
  advanceRound();
}

const handleStart = guardHandler(startRound);
getById("consent").addEventListener("submit", handleStart);
addHandler("swap-prompt", "click", swapPrompt);
addHandler("report", "click", reportPrompt);
addHandler("send", "click", sendTake);
addHandler("cancel-retake", "click", cancelRetake);
addEventListener("beforeunload", (event) => {
  if (hasUnstoredTakes() && !isClosed) event.preventDefault();
});
// A page restored from the back-forward cache could show a finished round.
addEventListener("pageshow", (event) => {
  if (event.persisted && !hasUnstoredTakes()) location.reload();
});

const query = new URLSearchParams(location.search);
// "Play again" carries the device key of the result page that it was pressed on.
if (query.has("again") && location.hash !== `#${config.deviceKey}`) closePage();
else if (query.has("again") || query.has("changed")) history.replaceState(null, "", config.home);
if (query.has("changed")) showNotice(getText("error_stale_consent"), "warn");
for (const take of takes.all) {
  const isStale =
    take.round !== round?.id || round.prompts.some((p) => p.position === take.position && p.sent);
  if (isStale && !take.queued) await takes.deleteTake(take);
}
if (!isClosed) uploadQueue.drainQueue();
if (getById("start")) getById("start").disabled = false;
if (round) advanceRound();
else if (query.has("again") && config.consented && getById("start")) handleStart();
showMicrophoneError(getById("start") || round ? getUnsupportedReason() : null);
