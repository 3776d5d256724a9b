// DOM helpers shared by the game's pages: notices, link fields and dialogs.

import { formatError, getText } from "./config.js";

export const getById = (id) => document.getElementById(id);

/** Show `message` in the live `region`. An empty `message` clears it. */
export function showNotice(message = "", severity = "bad", region = getById("notice")) {
  region.className = message ? `notice ${severity}` : "";
  region.textContent = message;
}

/** Resolve after `milliseconds`, or earlier on an `online` event. */
export function sleepUntilOnline(milliseconds) {
  return new Promise((resolve) => {
    const finishWait = () => {
      clearTimeout(timer);
      removeEventListener("online", finishWait);
      resolve();
    };
    const timer = setTimeout(finishWait, milliseconds);
    addEventListener("online", finishWait);
  });
}

/** Wrap `callback` to ignore re-entrant events and to show its errors in `region`. */
export function guardHandler(callback, region) {
  let isBusy = false;
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    try {
      await callback(event);
    } catch (error) {
      showNotice(formatError(error), "bad", region);
      (region ?? getById("notice")).scrollIntoView({ block: "nearest" });
    } finally {
      isBusy = false;
    }
  };
}

/** Open a dialog whose form has method="dialog". Resolves to the value of the button pressed. */
export function showDialog(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }),
  );
}

/** Copy the URL in `box`. It stays selected in case clipboard access is denied. */
export async function copyLink(box) {
  const [field, button] = [box.querySelector("input"), box.querySelector("button")];
  box.hidden = false;
  field.select();
  try {
    await navigator.clipboard.writeText(field.value);
  } catch {
    if (!document.execCommand("copy")) return;
  }
  button.textContent = getText("site_copied");
  setTimeout(() => {
    button.textContent = getText("site_copy");
  }, 2500);
}

/** Share the URL in `box` with the Web Share API, falling back to the clipboard. */
export async function shareLink(box, title) {
  try {
    await navigator.share({ title, text: title, url: box.querySelector("input").value });
  } catch (error) {
    if (error.name !== "AbortError") await copyLink(box);
  }
}

/** Set the content of element `id` to the text for `key`. */
export function setText(id, key, values) {
  getById(id).textContent = getText(key, values);
}

/** Handle the events of `type` on element `id`, if it exists, with a guarded `callback`. */
export function addHandler(id, type, callback, region) {
  getById(id)?.addEventListener(type, guardHandler(callback, region));
}
