// Uploads one take. It uses XMLHttpRequest because fetch does not report upload progress.

import { ApiError, getCsrfToken } from "../js/api.js";
import { getSessionHeaders, handleApiError } from "./session.js";

// A stalled connection may never raise an error, so the timeout assumes this minimum throughput.
const MIN_BYTES_PER_MS = 8;
const BASE_TIMEOUT_MS = 30000;

/** Resolve once `take` is stored, or reject with an ApiError. `onProgress` gets 0 to 1. */
export function uploadTake(take, onProgress) {
  const query = new URLSearchParams({ prompt: take.prompt, ...take.capture });
  if (take.isRetake) query.set("retake", true);
  const headers = {
    Accept: "application/json",
    "Content-Type": "audio/wav",
    "X-CSRFToken": getCsrfToken(),
    ...getSessionHeaders(),
  };
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("PUT", `/api/v1/rounds/${take.round}/clips/${take.position}/?${query}`);
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    request.responseType = "json";
    request.timeout = BASE_TIMEOUT_MS + Math.round(take.wav.byteLength / MIN_BYTES_PER_MS);
    request.upload.onprogress = ({ loaded }) => onProgress?.(loaded / take.wav.byteLength);
    request.onloadend = () => {
      const { status, response } = request;
      if (status === 202) resolve();
      else reject(new ApiError(status, status ? (response ?? {}) : { code: "offline" }));
    };
    request.send(take.wav);
  }).catch(handleApiError);
}
