// The private page: play, download and withdraw the contributor's clips.
//
// A private link carries its token after the #, which browsers never send. It authenticates
// only this page's requests, and does not change the device's contributor.

import { ApiError } from "../js/api.js";
import { createElement } from "../js/dom.js";
import { config, contributorUrl, formatError, getText } from "./config.js";
import { initDetailsForm } from "./details.js";
import { addHandler, getById, guardHandler, setText, showDialog, showNotice } from "./page.js";
import { callApi, endSession, getSessionHeaders, handleApiError } from "./session.js";
import { deleteOrphanedTakes } from "./take_store.js";

const token = encodeURIComponent(location.hash.slice(1));
const headers = token ? { Authorization: `Bearer ${token}` } : {};
const isDeviceContributor = !token || getById("private-link").value.endsWith(`#${token}`);
const dateFormat = new Intl.DateTimeFormat(config.language, { dateStyle: "medium" });

async function fetchFile(url) {
  const response = await fetch(url, { headers: { ...getSessionHeaders(), ...headers } }).catch(
    () => {
      throw new ApiError(0, { code: "offline" });
    },
  );
  if (!response.ok)
    return handleApiError(new ApiError(response.status, await response.json().catch(() => ({}))));
  return URL.createObjectURL(await response.blob());
}

async function downloadFile(url, name) {
  createElement("a", { href: await fetchFile(url), download: name }).click();
}

/** After a lost reply, the retry gets `goneStatus` because the first request has succeeded. */
async function deleteResource(url, goneStatus) {
  await callApi("DELETE", url, { headers }).catch((error) => {
    if (error.status !== goneStatus) throw error;
  });
}

function pauseOtherPlayers({ target }) {
  for (const player of getById("clips").querySelectorAll("audio")) {
    if (player !== target) player.pause();
  }
}

function confirmErasure(warning) {
  setText("erase-warning", warning);
  return showDialog(getById("erase-dialog"));
}

function showEmptyState(message) {
  getById("contributor-data").hidden = true;
  getById("empty-state").hidden = false;
  setText("empty-state-text", message);
}

function renderClipRow(clip) {
  const url = `${contributorUrl}clips/${clip.id}/`;
  const label = `clip-${clip.id}`;
  const createButton = (key, style, callback) =>
    createElement(
      "button",
      { type: "button", class: style, "aria-describedby": label, onclick: guardHandler(callback) },
      getText(key),
    );
  const player = createElement("audio", { controls: true, hidden: true, "aria-labelledby": label });
  const playClip = async () => {
    if (!player.src) player.src = await fetchFile(`${url}audio/`);
    player.hidden = false;
    player.currentTime = 0;
    // If autoplay is blocked, the native controls are now visible.
    player.play().catch(() => {});
  };
  const withdrawClip = async () => {
    if (!(await confirmErasure("mine_withdraw_warning"))) return;
    await deleteResource(url, 404);
    await deleteOrphanedTakes();
    item.remove();
    getById("no-clips").hidden = getById("clips").children.length > 0;
    showNotice(getText("mine_clip_erased"), "good");
    getById("heading").focus();
  };
  const item = createElement(
    "li",
    { class: "card comparison stack" },
    createElement("p", { class: "eyebrow" }, dateFormat.format(new Date(clip.recorded_at))),
    createElement("p", { class: "prompt-text", id: label, dir: "auto" }, clip.text),
    clip.points !== null &&
      createElement("span", { class: "badge clip-points", dir: "ltr" }, `+${clip.points}`),
    player,
    createElement(
      "div",
      { class: "actions" },
      createButton("read_listen", "small", playClip),
      createButton("mine_download", "small", () => downloadFile(`${url}audio/`, `${clip.id}.flac`)),
      createButton("mine_withdraw", "small danger", withdrawClip),
    ),
  );
  return item;
}

async function withdrawAll() {
  if (!(await confirmErasure("mine_withdraw_all_warning"))) return;
  await deleteResource(contributorUrl, 401);
  if (isDeviceContributor) {
    endSession();
    getById("new-speaker").hidden = true;
  }
  await deleteOrphanedTakes();
  getById("clips").replaceChildren();
  showEmptyState("mine_erased");
  getById("empty-state").focus();
}

if (token) {
  getById("my-recordings").hash = token;
  // It would show the private link of the device's contributor as if it were this one's.
  getById("new-speaker").hidden ||= !isDeviceContributor;
  getById("other-speaker").hidden = isDeviceContributor || !getById("private-link").value;
}
addEventListener("hashchange", () => location.reload());
getById("clips").addEventListener("play", pauseOtherPlayers, { capture: true });
addHandler("withdraw-all", "click", withdrawAll);
addHandler("download-all", "click", () =>
  downloadFile(`${contributorUrl}archive/`, `${config.campaign}.zip`),
);

try {
  const [contributor, clips] = await Promise.all(
    [contributorUrl, `${contributorUrl}clips/`].map((url) => callApi("GET", url, { headers })),
  );
  getById("clips").append(...clips.map(renderClipRow));
  getById("no-clips").hidden = clips.length > 0;
  getById("private-link-field").value = token ? location.href : getById("private-link").value;
  initDetailsForm(contributor, headers);
  getById("contributor-data").hidden = false;
} catch (error) {
  if ([401, 404].includes(error.status)) showEmptyState("mine_unknown");
  else showNotice(formatError(error));
} finally {
  getById("loading").hidden = true;
}
