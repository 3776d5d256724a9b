// The reviewer's claimed and prefetched clips, and the requests that save their decisions.

import { requestJson } from "../js/api.js";
import { createRandomId, Outbox } from "./outbox.js";
import { Player } from "./player.js";

const PREFETCH_COUNT = 2;
const RETRY_MILLISECONDS = 2000;
const RELEASE_KEY = "misheard.desk.release";

/** Return a queue item: the `clip` payload, its player and the draft text. */
export function createItem(clip) {
  return { clip, player: new Player(clip), text: clip.suggestion, seconds: 0 };
}

// Signed out, throttled, offline or a server fault: the same request can succeed later.
const isRetryable = (error) => [0, 401, 403, 429].includes(error.status) || error.status >= 500;

export class Queue {
  current = null;
  upcoming = [];
  /** The requests that the server has yet to acknowledge. */
  unsaved = new Set();
  #caller;
  #filling = Promise.resolve();
  #sending = Promise.resolve();

  /** `onConnectionError` gets the error while a request is being retried, and null once it got through. */
  constructor(root, filters, reviewerId, onConnectionError) {
    this.#caller = { reviewer: reviewerId, session: createRandomId() };
    this.outbox = new Outbox(reviewerId);
    this.root = root;
    this.filters = filters;
    this.onConnectionError = onConnectionError;
  }

  getUrl(clip, action) {
    return `${this.root}clips/${clip.id}/${action}/`;
  }

  #getHeldIds() {
    return [this.current, ...this.upcoming].filter(Boolean).map((item) => item.clip.id);
  }

  /** Return the ids of the clips that are held or that have an unacknowledged request. */
  #getClaimedIds() {
    return [...Array.from(this.unsaved, (request) => request.clipId), ...this.#getHeldIds()];
  }

  async #retryRequest(request) {
    for (;;) {
      try {
        const reply = await request();
        this.onConnectionError(null);
        return reply;
      } catch (error) {
        if (!isRetryable(error)) throw error;
        this.onConnectionError(error);
        await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
      }
    }
  }

  /** Renew the claims, and claim enough clips to stay ahead. Resolves to the number waiting. */
  fillQueue() {
    const filled = this.#filling.then(async () => {
      let held;
      const reply = await this.#retryRequest(() => {
        held = this.#getHeldIds();
        const count = Math.max(0, PREFETCH_COUNT + 1 - held.length);
        const json = { ...this.filters, ...this.#caller, holding: this.#getClaimedIds(), count };
        return requestJson("POST", `${this.root}claims/`, { json });
      });
      // After a long pause, the clips that were loaded ahead may have gone to a colleague.
      // A clip that an undo returned during the request is not among them.
      const isLost = ({ clip, refusal }) =>
        held.includes(clip.id) && reply.lost.includes(clip.id) && !refusal && !clip.overruling;
      for (const item of this.upcoming.filter(isLost)) item.player.dispose();
      this.upcoming = this.upcoming.filter((item) => !isLost(item));
      const claimedIds = new Set(this.#getClaimedIds());
      this.upcoming.push(...reply.clips.filter((clip) => !claimedIds.has(clip.id)).map(createItem));
      return reply.waiting;
    });
    this.#filling = filled.catch(() => {});
    return filled;
  }

  advanceItem() {
    this.current = this.upcoming.shift() ?? null;
  }

  /** Make `item` the next clip. */
  putNext(item) {
    this.upcoming = [item, ...this.upcoming.filter((other) => other.clip.id !== item.clip.id)];
  }

  /** Store the request, and send it in order in the background, with retries. */
  sendAction(clip, action, json) {
    return this.sendRequest(this.outbox.addRequest(clip.id, action, json));
  }

  /** Send a request of the outbox. The server applies each `request_id` at most once. */
  sendRequest(request) {
    const url = this.getUrl({ id: request.clipId }, request.action);
    const json = { ...request.json, ...this.#caller, request_id: request.id };
    this.unsaved.add(request);
    const sent = this.#sending
      .then(() => this.#retryRequest(() => requestJson("POST", url, { json })))
      .finally(() => {
        this.unsaved.delete(request);
        this.outbox.removeRequest(request);
      });
    this.#sending = sent.catch(() => {});
    return sent;
  }

  /** Fetch a clip by its id, after the pending requests. This changes nothing, so is not stored. */
  openClip(clipId) {
    return this.sendRequest({ id: "", clipId, action: "open", json: {} });
  }

  /** Release the claims when the page closes, without waiting for their expiry. */
  releaseClaims() {
    const json = { ...this.#caller, holding: this.#getClaimedIds() };
    // Claims on clips with unacknowledged requests stay, since those requests are sent later.
    const body = { ...json, holding: this.#getHeldIds() };
    requestJson("POST", `${this.root}claims/release/`, { json: body, keepalive: true }).catch(
      () => {},
    );
    try {
      sessionStorage.setItem(RELEASE_KEY, JSON.stringify(json));
    } catch {
      // Storage is refused: the next page in this tab may start at a later clip.
    }
  }

  /** Repeat the release by this tab's previous page, which may be lost or still in flight. */
  async releasePreviousClaims() {
    try {
      const json = JSON.parse(sessionStorage.getItem(RELEASE_KEY));
      sessionStorage.removeItem(RELEASE_KEY);
      if (json) await requestJson("POST", `${this.root}claims/release/`, { json });
    } catch {
      // The claims expire by themselves.
    }
  }
}
