// Binds a page to the contributor that it was rendered for.
//
// All tabs share one cookie, so every request carries the device key of its page, and the server
// refuses it once the cookie belongs to another contributor. The page is then replaced by a notice.

import { requestJson } from "../js/api.js";
import { config, contributorUrl } from "./config.js";

const channel = window.BroadcastChannel && new BroadcastChannel(`session-${config.campaign}`);
const NEVER_SETTLED = new Promise(() => {});

let deviceKey = config.deviceKey;
let isBound = Boolean(config.isBound);
/** True once the page is being replaced because the device's contributor has changed. */
export let isClosed = false;

export const getSessionHeaders = () => ({ "X-Device-Key": deviceKey });

/** Hide the page, and replace it and its history entry with `url`. */
export function closePage(url = `${config.home}?speaker-changed`) {
  if (isClosed) return;
  isClosed = true;
  document.body.hidden = true;
  history.replaceState(null, "", url);
  location.reload();
}

/** Throw `error`, or close the page and never settle if it reports a changed contributor. */
export function handleApiError(error) {
  if (error.code !== "speaker_changed") throw error;
  closePage();
  return NEVER_SETTLED;
}

/** Like `requestJson`, for the contributor that the page was rendered for. */
export function callApi(method, url, { headers, ...options } = {}) {
  if (isClosed) return NEVER_SETTLED;
  return requestJson(method, url, {
    ...options,
    headers: { ...getSessionHeaders(), ...headers },
  }).catch(handleApiError);
}

/** Adopt the key of the contributor that this page has created, and notify the other tabs. */
export function rebindSession(newDeviceKey) {
  deviceKey = newDeviceKey;
  channel?.postMessage(null);
}

/** After a withdrawal or handover by this page: stop revalidating, and notify the other tabs. */
export function endSession() {
  isBound = false;
  history.replaceState(null, "", location.pathname);
  channel?.postMessage(null);
}

/** Close the page if its key is stale. Resolves to false if the server could not be asked. */
function revalidateSession() {
  return callApi("GET", contributorUrl).then(
    () => true,
    (error) => error.status === 401,
  );
}

// Back reloads an entry with today's cookie and with its URL, which can hold a private link's token.
function checkHistoryEntry() {
  const entryKey = history.state?.deviceKey;
  if (entryKey && entryKey !== deviceKey) closePage();
  else if (config.isHistoryBound && isBound && !isClosed) history.replaceState({ deviceKey }, "");
}

checkHistoryEntry();
addEventListener("popstate", checkHistoryEntry);
channel?.addEventListener("message", () => isBound && revalidateSession());
document.addEventListener(
  "visibilitychange",
  () => isBound && !document.hidden && revalidateSession(),
);
// The back-forward cache paints a page before its scripts can ask whose it is.
addEventListener("pagehide", (event) => {
  if (event.persisted && isBound) document.body.hidden = true;
});
addEventListener("pageshow", async (event) => {
  if (!event.persisted || !isBound) return;
  if (await revalidateSession()) document.body.hidden = isClosed;
  else location.reload();
});
