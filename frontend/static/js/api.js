// Calls to the site's own API, with the CSRF token that cookie-based callers need.

export class ApiError extends Error {
  /** `status` is 0, and `code` "offline", when no response arrived. `body` is the parsed response. */
  constructor(status, body) {
    super(body.detail ?? `HTTP ${status}`);
    this.status = status;
    this.code = body.code ?? "error";
    this.body = body;
  }
}

export function getCsrfToken() {
  // The cookie comes first: it stays current when the user signs in again in another tab.
  const cookie = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/);
  return cookie?.[1] ?? document.querySelector("[name=csrfmiddlewaretoken]")?.value ?? "";
}

/**
 * Resolve to the response's JSON (null when it has none), or reject with an ApiError.
 * `json` is sent as JSON; any other option (`body`, `signal`, `keepalive`) goes to fetch.
 */
export async function requestJson(method, url, { json, headers, ...options } = {}) {
  const request = {
    method,
    ...options,
    headers: { Accept: "application/json", "X-CSRFToken": getCsrfToken(), ...headers },
  };
  if (json !== undefined) {
    request.headers["Content-Type"] = "application/json";
    request.body = JSON.stringify(json);
  }
  let response;
  let body = null;
  try {
    response = await fetch(url, request);
    const text = await response.text();
    if (text && response.headers.get("Content-Type")?.includes("json")) body = JSON.parse(text);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new ApiError(0, { code: "offline", detail: "The server could not be reached." });
  }
  if (!response.ok) throw new ApiError(response.status, body ?? {});
  return body;
}
