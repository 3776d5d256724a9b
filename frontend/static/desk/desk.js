// The desk: play a clip, take one key, and have the next one playing before the save is done.

import { requestJson } from "../js/api.js";
import { createElement } from "../js/dom.js";
import { bindKeys } from "./keys.js";
import { KindControls } from "./kind_controls.js";
import { createItem, Queue } from "./queue.js";
import { Reference } from "./reference.js";
import { Transport } from "./transport.js";

const UNDO_DEPTH = 50;
const LONG_PROMPT_CHARACTERS = 160;
const POLL_MILLISECONDS = 10_000;

const root = document.querySelector("#desk");
const findElement = (selector) => root.querySelector(selector);
const filters = JSON.parse(document.querySelector("#desk-filters").textContent);

const queue = new Queue(
  root.dataset.api,
  filters,
  Number(root.dataset.reviewer),
  showConnectionError,
);
const reference = new Reference(root);
const kindControls = new KindControls(root, (text) => reference.replaceText(text));
const transport = new Transport(root, showStatus);
/** What can be undone, oldest first: { item, action, saved }. */
const undoStack = [];
let shownAt = 0;
/** The promise of the decision or skip that is being validated, or null. */
let pendingAction = null;
let pendingUndoCount = 0;
let decided = 0;

function showStatus(text, tone = "info") {
  findElement("#status").replaceChildren(
    text ? createElement("p", { class: `notice ${tone}` }, text) : "",
  );
}

function showConnectionError(error) {
  const signedOut = [401, 403].includes(error?.status);
  findElement("#signed-out").hidden = !signedOut;
  findElement("#offline").hidden = !error || signedOut;
  findElement("#offline-stored").hidden = !queue.outbox.isDurable;
  findElement("#offline-not-stored").hidden = queue.outbox.isDurable;
}

function renderItem() {
  const item = queue.current;
  findElement("#clip").hidden = !item;
  findElement("#loading").hidden = Boolean(item) || !queue.unsaved.size;
  findElement("#finished").hidden = Boolean(item) || queue.unsaved.size > 0;
  findElement("#undo").disabled = !undoStack.length;
  findElement("#decided").textContent = decided.toLocaleString("en");
  root.dataset.clip = item?.clip.id ?? "";
  root.classList.toggle("long-prompt", item?.clip.rows[0].text.length > LONG_PROMPT_CHARACTERS);
  transport.showItem(item);
  showStatus("");
  if (!item) return;
  const { clip } = item;
  shownAt = performance.now();
  kindControls.showClip(clip, item.fields);
  reference.showClip(clip, item.text, queue.getUrl(clip, "check"));
  findElement("#about").textContent = clip.about;
  findElement("#flag-open").disabled = !clip.can_flag;
  findElement("#remarks").replaceChildren(
    ...[item.refusal, ...clip.remarks.filter((text) => !item.refusal?.includes(text))]
      .filter(Boolean)
      .map((text) =>
        createElement("p", { class: text === item.refusal ? "notice bad" : "notice" }, text),
      ),
  );
}

/** Store the draft text and elapsed time on the current item. */
function saveDraft() {
  const item = queue.current;
  if (!item) return;
  item.text = reference.text;
  item.fields = kindControls.fields;
  item.seconds += (performance.now() - shownAt) / 1000;
}

async function refillQueue() {
  try {
    findElement("#waiting").textContent = (await queue.fillQueue()).toLocaleString("en");
  } catch (error) {
    showStatus(error.message, "bad");
    return;
  }
  if (!queue.current) {
    queue.advanceItem();
    renderItem();
  }
}

/** Send the current clip's decision or skip, and go on without waiting for the reply. */
function submitAction(action, json, label) {
  saveDraft();
  const item = queue.current;
  const step = { item, action };
  const body = { ...json, version: item.clip.version, seconds: item.seconds };
  item.refusal = null;
  step.saved = queue.sendAction(item.clip, action, body).then(
    () => true,
    (error) => handleRefusal(step, error),
  );
  undoStack.push(step);
  if (undoStack.length > UNDO_DEPTH) undoStack.shift().item.player.dispose();
  if (action === "decision") decided += 1;
  findElement("#last").replaceChildren(
    `${label}: `,
    createElement(
      "a",
      { href: item.clip.page, target: "_blank", lang: item.clip.language },
      item.text,
    ),
  );
  queue.advanceItem();
  renderItem();
  step.saved.then((saved) => {
    if (saved && action === "decision") propagateCorrection(item);
    refillQueue();
  });
}

/** Refresh the rows of prefetched clips that have the same prompt as `corrected`. */
async function propagateCorrection(corrected) {
  const getPromptText = (clip) => clip.rows[0].text;
  const prompt = getPromptText(corrected.clip);
  if (corrected.text === prompt) return;
  for (const { clip } of [queue.current, ...queue.upcoming].filter(Boolean)) {
    if (getPromptText(clip) !== prompt || clip.overruling) continue;
    const json = { reference: "" };
    const reply = await requestJson("POST", queue.getUrl(clip, "check"), { json }).catch(
      () => clip,
    );
    clip.rows = reply.rows;
    if (clip === reference.clip) reference.showRows();
  }
}

/** Requeue the clip of a refused `step` with its draft text and the `error` message. */
async function handleRefusal(step, error) {
  const { item } = step;
  if (undoStack.includes(step)) undoStack.splice(undoStack.indexOf(step), 1);
  if (step.action === "decision") decided -= 1;
  findElement("#last").textContent = `Not saved: “${item.text}”. ${error.message}`;
  if (error.code === "withdrawn") return false;
  if (error.code === "stale") {
    const opened = await queue.openClip(item.clip.id).catch(() => null);
    if (!opened) return false;
    item.clip = opened;
  }
  requeueRefusedItem(item, error);
  return false;
}

function requeueRefusedItem(item, error) {
  const needsMaintainer = ["maintainer_required", "disputed"].includes(error.code);
  const advice = needsMaintainer
    ? "You can leave a note, and skip."
    : "Your text is kept: decide again, or skip.";
  item.refusal = `Not saved. ${error.message} ${advice}`;
  queue.putNext(item);
  if (queue.current)
    showStatus("Your last save was refused. That clip comes next, with your text.", "bad");
}

/** Send the requests that an earlier page stored and the server did not acknowledge. */
async function replayStoredRequests() {
  for (const request of queue.outbox.listRequests()) {
    try {
      await queue.sendRequest(request);
      findElement("#last").textContent = "Your unsent work from earlier is saved.";
    } catch (error) {
      findElement("#last").textContent = `Unsent work from earlier was not saved. ${error.message}`;
      if (request.action !== "decision") continue;
      const clip = await queue.openClip(request.clipId).catch(() => null);
      const draft = { text: request.json.reference, fields: request.json };
      if (clip) requeueRefusedItem({ ...createItem(clip), ...draft }, error);
    }
  }
}

async function decideClip({ outcome, reason = "" }, label) {
  const item = queue.current;
  await reference.settled;
  if (outcome !== "rejected") {
    if (!item.player.heard)
      return showStatus("Hear the speech to its end before you accept it.", "warn until-heard");
    const { text } = reference;
    if (!text) return showStatus("Write what was said first.", "warn");
    if (kindControls.problem) return showStatus(kindControls.problem, "warn");
    const warnings = await reference.checkText();
    if (text !== reference.text) return;
    if (warnings.length && item.warnedText !== text) {
      item.warnedText = text;
      return showStatus("Check the warning. The same key again saves the text as it is.", "warn");
    }
  }
  const { overruling } = item.clip;
  const json = { outcome, reason, overruling, reference: reference.text, heard: item.player.heard };
  submitAction("decision", { ...json, ...kindControls.fields }, label);
}

/** The request is queued at once, so each key press reverts one step and survives a reload. */
async function undoAction() {
  await pendingAction;
  const step = undoStack.pop();
  if (!step) return;
  const { item } = step;
  const { version, overruling } = item.clip;
  const action = step.action === "skip" ? "unskip" : "undo";
  pendingUndoCount += 1;
  const [saved, undone] = await Promise.allSettled([
    step.saved,
    queue.sendAction(item.clip, action, { version, overruling }),
  ]);
  pendingUndoCount -= 1;
  if (!saved.value) return;
  if (undone.reason) return showStatus(`That cannot be undone. ${undone.reason.message}`, "bad");
  item.clip = undone.value ?? item.clip;
  if (step.action === "decision") decided -= 1;
  saveDraft();
  if (queue.current) queue.putNext(queue.current);
  queue.putNext(item);
  queue.advanceItem();
  renderItem();
  findElement("#last").textContent = "Undone. Here is the clip again.";
}

/** Wrap `action` so that it is ignored while another is pending, as it would hit the wrong clip. */
function wrapExclusive(action) {
  return async (event) => {
    if (pendingAction || pendingUndoCount) return;
    pendingAction = Promise.resolve(action(event.currentTarget));
    try {
      await pendingAction;
    } finally {
      pendingAction = null;
    }
  };
}

function bindDecisions() {
  for (const button of root.querySelectorAll("[data-outcome]")) {
    const act = () => queue.current && decideClip(button.dataset, button.title);
    button.addEventListener("click", wrapExclusive(act));
  }
  const skip = () => queue.current && submitAction("skip", {}, "Skipped");
  findElement("#skip").addEventListener("click", wrapExclusive(skip));
  findElement("#undo").addEventListener("click", undoAction);
  findElement("#reset").addEventListener("click", () => {
    if (queue.current) reference.replaceText(queue.current.clip.suggestion);
  });
}

function bindDialogs() {
  for (const button of root.querySelectorAll("[data-opens]")) {
    const dialog = document.getElementById(button.dataset.opens);
    button.addEventListener("click", () => {
      // Esc closes the dialog without a submit event, which leaves the cancelled text in it.
      dialog.querySelector("form").reset();
      if (dialog.id === "variant") dialog.querySelector("input").value = reference.text;
      if (queue.current || !dialog.dataset.action) dialog.showModal();
    });
    dialog.addEventListener("close", () => reference.box.focus());
  }
  for (const dialog of document.querySelectorAll("dialog[data-action]")) {
    const form = dialog.querySelector("form");
    form.addEventListener("submit", async (event) => {
      if (event.submitter?.value === "cancel") return;
      const json = { text: form.elements.text.value };
      try {
        await queue.sendAction(queue.current.clip, dialog.dataset.action, json);
        showStatus(dialog.dataset.done, "good");
      } catch (error) {
        showStatus(`Not saved. ${error.message}`, "bad");
      }
    });
  }
}

async function startDesk() {
  bindKeys(reference.box);
  bindDecisions();
  bindDialogs();
  findElement("#filters").addEventListener("change", (event) => event.currentTarget.submit());
  addEventListener("pagehide", () => queue.releaseClaims());
  addEventListener("pageshow", (event) => event.persisted && location.reload());
  addEventListener("beforeunload", (event) => {
    if (queue.unsaved.size && !queue.outbox.isDurable) event.preventDefault();
  });
  await queue.releasePreviousClaims();
  await replayStoredRequests();
  if (root.dataset.open) {
    try {
      queue.putNext(createItem(await queue.openClip(root.dataset.open)));
    } catch (error) {
      findElement("#last").textContent = error.message;
    }
  }
  await refillQueue();
  setInterval(() => {
    if (!queue.current && !queue.unsaved.size && !document.hidden) refillQueue();
  }, POLL_MILLISECONDS);
}

startDesk();
