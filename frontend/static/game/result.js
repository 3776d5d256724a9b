// The result page: polls for scores, then animates the transcripts and the total.

import { createElement } from "../js/dom.js";
import { createCorrectionForm, showVariants } from "./clip_feedback.js";
import { config, formatError, getText } from "./config.js";
import { addHandler, getById, setText, showNotice, sleepUntilOnline } from "./page.js";
import { callApi } from "./session.js";

const WORD_MS = 90;
const COUNT_MS = 500;
const VERDICT_POLL_DELAYS_MS = [2000, 5000, 15000];
const HIGH_POINTS_PER_CLIP = 30;

// Animations are skipped on a revisit and under `prefers-reduced-motion`.
let isAnimationSkipped =
  matchMedia("(prefers-reduced-motion: reduce)").matches ||
  performance.getEntriesByType("navigation")[0]?.type !== "navigate";
for (const event of ["click", "keydown", "touchmove", "wheel"]) {
  addEventListener(event, () => {
    isAnimationSkipped = true;
  });
}
const waitForAnimation = (milliseconds) =>
  isAnimationSkipped ? null : new Promise((resolve) => setTimeout(resolve, milliseconds));

let total = 0;
async function animateTotal(points) {
  const from = total;
  total = points;
  for (let step = 1; step <= 14 && points !== from; step++) {
    getById("total").textContent = Math.round(from + ((points - from) * step) / 14);
    await waitForAnimation(COUNT_MS / 14);
  }
}

function renderTranscriptWord({ heard, misheard }) {
  if (!misheard) return createElement("span", { class: "word" }, heard);
  const label = createElement(
    "span",
    { class: "visually-hidden" },
    ` (${getText("result_misheard")})`,
  );
  if (!heard) return createElement("span", { class: "word deletion", "aria-hidden": "true" });
  return createElement("span", { class: "word misheard" }, heard, label);
}

async function revealClip(clip) {
  const card = getById(`clip-${clip.position}`);
  const [said, heard, points] = [".prompt-text", ".transcript", ".clip-points"].map((name) =>
    card.querySelector(name),
  );
  const promptWords = clip.words.map((word) => word.said && createElement("span", {}, word.said));
  if (clip.scripted && promptWords.length)
    said.replaceChildren(...promptWords.filter(Boolean).flatMap((word) => [word, " "]));
  heard.replaceChildren();
  if (!isAnimationSkipped) card.scrollIntoView({ block: "nearest", behavior: "smooth" });
  if (!clip.heard)
    heard.append(createElement("span", { class: "muted" }, getText("result_heard_nothing")));
  for (const [index, word] of (clip.heard ? clip.words : []).entries()) {
    heard.append(renderTranscriptWord(word), " ");
    if (word.misheard && word.said) promptWords[index].className = "mismatch";
    await waitForAnimation(word.misheard ? 3 * WORD_MS : WORD_MS);
  }
  points.textContent = clip.pending ? getText("result_pending") : `+${clip.points}`;
  points.classList.toggle("accent", clip.points > 0);
  points.hidden = false;
  const isOffPrompt = clip.scripted && !clip.points && clip.words.some((word) => word.misheard);
  const note = clip.failed ? "result_not_scored" : isOffPrompt && "result_other_text";
  if (note) card.append(createElement("p", { class: "help" }, getText(note)));
  if (clip.pending) {
    const pendingNote = createElement("p", { class: "help" }, getText("result_pending_note"));
    card.append(pendingNote, createCorrectionForm(clip));
  }
}

/** Show or hide the retake offer on the card of `clip`. */
function renderRetakeOffer(round, clip) {
  const offer = getById(`clip-${clip.position}`).querySelector(".retake-offer");
  offer.hidden = !clip.retake;
  if (!clip.retake) return;
  const { id } = round.prompts.find((prompt) => prompt.position === clip.position);
  offer.querySelector(".retake-reason").textContent = getText(`retake_${clip.retake}`);
  offer.querySelector("a").href = `${config.home}?retake=${id}`;
}

function renderVerdict(round, clip) {
  renderRetakeOffer(round, clip);
  showVariants(getById(`clip-${clip.position}`), clip);
}

/** The other recognisers finish after the score, and can find a fault that the first missed. */
async function pollVerdicts(round) {
  for (const delay of VERDICT_POLL_DELAYS_MS) {
    if (!round.verifying) return;
    await sleepUntilOnline(delay);
    round = await callApi("GET", `/api/v1/rounds/${round.id}/`).catch(() => round);
    for (const clip of round.clips) renderVerdict(round, clip);
  }
}

function showQueueStatus(round) {
  // Queue status is omitted while the score is expected within seconds.
  if (round.models_ready && round.queue_place <= round.clips.length && performance.now() < 6000)
    return;
  const lines = [
    !round.models_ready && getText("result_not_ready"),
    round.queue_place && getText("result_queue", { place: round.queue_place }),
    getText("result_come_back"),
  ].filter(Boolean);
  // A screen reader repeats whatever is written here, changed or not.
  if (getById("queue-status").textContent === lines.join("")) return;
  getById("queue-status").replaceChildren(...lines.map((line) => createElement("span", {}, line)));
}

function showFinalScore(round) {
  const isPending = round.clips.some((clip) => clip.pending);
  const level = !round.points
    ? "none"
    : round.points < HIGH_POINTS_PER_CLIP * round.clips.length
      ? "some"
      : "many";
  const rank = round.rank ? getText("result_rank", { rank: round.rank, total: round.rounds }) : "";
  getById("queue-status").replaceChildren();
  setText("verdict", isPending ? "result_pending_title" : `result_${level}`);
  getById("rank").textContent = rank;
  getById("rank").hidden = !rank;
  getById("announce").textContent = `${round.points} ${getText("result_points")}. ${rank}`;
  getById("share").dataset.title = getText("share_title", { points: round.points });
  getById("share").hidden = getById("share-note").hidden = false;
  getById("share-option").hidden = !round.points;
  getById("score").dataset.state = round.points ? "won" : "even";
}

async function pollResult() {
  const revealed = new Set();
  let round = config.round;
  for (let pollCount = 0; ; pollCount++) {
    for (const clip of round.clips) {
      if (clip.points === null || revealed.has(clip.position)) continue;
      revealed.add(clip.position);
      await revealClip(clip);
      renderVerdict(round, clip);
      await animateTotal(total + clip.points);
    }
    if (round.finished) {
      if (!isAnimationSkipped) scrollTo({ top: 0, behavior: "smooth" });
      await waitForAnimation(300);
      await animateTotal(round.points);
      showFinalScore(round);
      for (const clip of round.clips) renderVerdict(round, clip);
      return pollVerdicts(round);
    }
    showQueueStatus(round);
    // The poll interval grows with `pollCount` and the queue position, to limit server load.
    await sleepUntilOnline(Math.min(10000, 300 + 50 * pollCount + 100 * (round.queue_place ?? 0)));
    try {
      round = await callApi("GET", `/api/v1/rounds/${round.id}/`);
      showNotice();
    } catch (error) {
      if ([401, 404].includes(error.status)) return location.reload();
      showNotice(formatError(error), "warn");
    }
  }
}

const shareCheckbox = getById("share-unverified");
let isUnverifiedShared = config.round.share_unverified;
shareCheckbox.checked = isUnverifiedShared;
addHandler("share-unverified", "change", async () => {
  try {
    // The box can be toggled again during a request.
    while (isUnverifiedShared !== shareCheckbox.checked) {
      const json = { share_unverified: shareCheckbox.checked };
      await callApi("PATCH", `/api/v1/rounds/${config.round.id}/`, { json });
      isUnverifiedShared = json.share_unverified;
    }
  } finally {
    shareCheckbox.checked = isUnverifiedShared;
  }
});

pollResult();
