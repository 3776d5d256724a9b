// Takes that the server has not acknowledged, kept in IndexedDB so that a reload loses none.
// A take is {campaign, round, position, prompt, wav, capture, queued, isRetake}.

import { requestJson } from "../js/api.js";

const TIMEOUT_MS = 10000;

// Takes that IndexedDB refused, by `getTakeKey`. Every instance in the page lists them.
const unstoredTakes = new Map();
const getTakeKey = (take) => `${take.round}/${take.position}`;
// After one timeout no operation is waited for, or each tap would block for as long again.
let hasTimedOut = false;

const promisifyRequest = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

async function runTransaction(mode, callback) {
  const openRequest = indexedDB.open("misheard", 1);
  openRequest.onupgradeneeded = () =>
    openRequest.result.createObjectStore("takes", { keyPath: ["round", "position"] });
  const database = await promisifyRequest(openRequest);
  try {
    const transaction = database.transaction("takes", mode);
    const request = callback(transaction.objectStore("takes"));
    await new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => reject(transaction.error);
    });
    return request.result;
  } finally {
    database.close();
  }
}

const isSamePosition = (one, other) => one.round === other.round && one.position === other.position;

export class TakeStore {
  all = [];
  /** False after an IndexedDB failure: takes are then held in memory only. */
  isPersistent = true;

  /** Load the takes of `campaign`, or of every campaign if it is omitted. */
  static async loadTakes(campaign) {
    const takes = new TakeStore();
    const stored = await takes.#tryTransaction("readonly", (store) => store.getAll());
    takes.all = [
      ...(stored ?? []).filter((take) => !unstoredTakes.has(getTakeKey(take))),
      ...unstoredTakes.values(),
    ].filter((take) => !campaign || take.campaign === campaign);
    return takes;
  }

  findTake(round, position) {
    return this.all.find((take) => isSamePosition(take, { round, position }));
  }

  async saveTake(take) {
    this.all = [...this.all.filter((other) => !isSamePosition(take, other)), take];
    unstoredTakes.set(getTakeKey(take), take);
    const isStored = await this.#tryTransaction("readwrite", (store) => store.put(take));
    if (isStored) unstoredTakes.delete(getTakeKey(take));
  }

  async deleteTake(take) {
    this.all = this.all.filter((other) => !isSamePosition(take, other));
    unstoredTakes.delete(getTakeKey(take));
    await this.#tryTransaction("readwrite", (store) => store.delete([take.round, take.position]));
  }

  async deleteAll() {
    for (const take of this.all) await this.deleteTake(take);
  }

  async #tryTransaction(mode, callback) {
    let timer;
    try {
      // Some browsers never settle an open request, which must not block the page.
      const timeout = new Promise((_, reject) => {
        const onTimeout = () => {
          hasTimedOut = true;
          reject();
        };
        timer = setTimeout(onTimeout, hasTimedOut ? 0 : TIMEOUT_MS);
      });
      return await Promise.race([runTransaction(mode, callback), timeout]);
    } catch {
      this.isPersistent = false;
      return null;
    } finally {
      clearTimeout(timer);
    }
  }
}

/**
 * Delete the stored takes that the server will never accept from this browser: their contributor
 * has withdrawn or handed the device over, or their position was uploaded or withdrawn.
 */
export async function deleteOrphanedTakes() {
  const takes = await TakeStore.loadTakes();
  for (const roundId of new Set(takes.all.map((take) => take.round))) {
    const signal = AbortSignal.timeout?.(TIMEOUT_MS);
    const round = await requestJson("GET", `/api/v1/rounds/${roundId}/`, { signal }).catch(
      (error) => (["not_authenticated", "not_found"].includes(error.code) ? { prompts: [] } : null),
    );
    if (!round) continue;
    for (const take of takes.all.filter((take) => take.round === roundId)) {
      const prompt = round.prompts.find((prompt) => prompt.position === take.position);
      const isOffered = round.clips?.some((clip) => clip.position === take.position && clip.retake);
      const isPendingRetake = take.isRetake && (take.queued || isOffered);
      if (!prompt || (prompt.sent && !isPendingRetake)) await takes.deleteTake(take);
    }
  }
}
