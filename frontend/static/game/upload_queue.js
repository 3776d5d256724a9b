// Uploads queued takes in the background and retries transient errors.

import { sleepUntilOnline } from "./page.js";
import { uploadTake } from "./upload.js";

const MAX_RETRY_DELAY_MS = 20000;

// The server will never store the take after one of these errors. All others are transient.
export const isPermanentError = (error) =>
  [400, 401, 404, 409, 410, 413].includes(error.status) ||
  ["closed", "barred"].includes(error.code);

export class UploadQueue {
  #isRunning = false;

  /**
   * `onResponse(take, error)` is called with each final response, `onRetry(error)` before a retry,
   * and `onProgress(fraction)` during an upload.
   */
  constructor(takes, { onResponse, onRetry, onProgress }) {
    Object.assign(this, { takes, onResponse, onRetry, onProgress });
  }

  get queuedTakes() {
    return this.takes.all.filter((take) => take.queued);
  }

  async enqueueTake(take) {
    await this.takes.saveTake({ ...take, queued: true });
    this.drainQueue();
  }

  async drainQueue() {
    if (this.#isRunning) return;
    this.#isRunning = true;
    let failureCount = 0;
    while (this.queuedTakes.length) {
      const [take] = this.queuedTakes;
      const error = await uploadTake(take, this.onProgress).then(
        () => null,
        (failure) => failure,
      );
      if (error && !isPermanentError(error)) {
        this.onRetry(error);
        // Jitter prevents clients on one network from retrying simultaneously.
        await sleepUntilOnline(
          Math.min(MAX_RETRY_DELAY_MS, 1000 * 2 ** failureCount++) * (0.5 + Math.random() / 2),
        );
        continue;
      }
      failureCount = 0;
      const deletion = this.takes.deleteTake(take);
      this.onResponse(take, error?.code === "already_sent" ? null : error, deletion);
      await deletion;
    }
    this.#isRunning = false;
  }
}
