// Requests that the server has not acknowledged, stored so that they outlive the page.

/** Return 128 random bits as hex. crypto.randomUUID is missing on a site served over HTTP. */
export function createRandomId() {
  const words = crypto.getRandomValues(new Uint32Array(4));
  return Array.from(words, (word) => word.toString(16).padStart(8, "0")).join("");
}

/** One localStorage item per request, so that two tabs never overwrite each other's. */
export class Outbox {
  /** False once the browser has refused to store a request. */
  isDurable = true;
  #prefix;
  #lastCreatedAt = 0;

  constructor(reviewerId) {
    this.#prefix = `misheard.desk.outbox.${reviewerId}.`;
  }

  /** Store a request, and return it with its `id`. */
  addRequest(clipId, action, json) {
    this.#lastCreatedAt = Math.max(Date.now(), this.#lastCreatedAt + 1);
    const request = { id: createRandomId(), createdAt: this.#lastCreatedAt, clipId, action, json };
    try {
      localStorage.setItem(this.#prefix + request.id, JSON.stringify(request));
    } catch {
      this.isDurable = false;
    }
    return request;
  }

  removeRequest(request) {
    try {
      localStorage.removeItem(this.#prefix + request.id);
    } catch {
      // Storage is refused, so the request was never stored.
    }
  }

  /** Return this reviewer's stored requests, oldest first. */
  listRequests() {
    try {
      return Object.entries(localStorage)
        .filter(([key]) => key.startsWith(this.#prefix))
        .map(([, value]) => JSON.parse(value))
        .toSorted((first, second) => first.createdAt - second.createdAt);
    } catch {
      return [];
    }
  }
}
