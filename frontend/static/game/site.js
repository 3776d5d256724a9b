// Runs on every page of a campaign: link boxes and handing the device to a new speaker.

import { config, contributorUrl, getText } from "./config.js";
import { copyLink, getById, guardHandler, shareLink, showDialog, showNotice } from "./page.js";
import { callApi, closePage, endSession } from "./session.js";
import { deleteOrphanedTakes, TakeStore } from "./take_store.js";
import { uploadTake } from "./upload.js";
import { isPermanentError } from "./upload_queue.js";

for (const box of document.querySelectorAll(".link-box")) {
  box.querySelector("button").addEventListener("click", () => copyLink(box));
}

for (const button of document.querySelectorAll("[data-share]")) {
  button.addEventListener("click", () =>
    shareLink(getById(button.dataset.share), button.dataset.title),
  );
}

/** Upload the queued `takes`, stopping at the first transient error. */
async function uploadQueuedTakes(takes) {
  for (const take of takes.all.filter((take) => take.queued)) {
    const error = await uploadTake(take).catch((failure) => failure);
    if (error && !isPermanentError(error)) return;
    await takes.deleteTake(take);
  }
}

function confirmHandover(deletesTakes) {
  getById("speaker-unsent").hidden = !deletesTakes;
  return showDialog(getById("speaker-dialog"));
}

const handOver = guardHandler(async () => {
  const takes = await TakeStore.loadTakes(config.campaign);
  const hasQueuedTakes = () => takes.all.some((take) => take.queued);
  if (!(await confirmHandover(takes.all.some((take) => !take.queued)))) return;
  if (hasQueuedTakes()) {
    showNotice(getText("send_title"), "info");
    await uploadQueuedTakes(takes);
    showNotice();
  }
  if (hasQueuedTakes() && !(await confirmHandover(true))) return;
  await callApi("POST", `${contributorUrl}forget/`);
  endSession();
  await takes.deleteAll();
  closePage(config.home);
});

for (const button of document.querySelectorAll("[data-new-speaker]")) {
  button.addEventListener("click", handOver);
}

deleteOrphanedTakes();
