// Keeps the parts marked data-live up to date for as long as the page has one marked data-working.

const POLL_MS = 1500;
const parts = [...document.querySelectorAll("[data-live]")];

// Only what the server changed is replaced, so that typing and focus elsewhere stay.
const renderedTexts = new Map(parts.map((part) => [part, part.textContent]));

/** Copy changed parts from `page`, and return whether polling can stop. */
function updateParts(page) {
  let isFinished = !page.querySelector("[data-working]");
  for (const part of parts) {
    const latestPart = page.getElementById(part.id);
    if (!latestPart) {
      location.assign(location.href.split("#")[0]);
      return true;
    }
    if (latestPart.textContent === renderedTexts.get(part)) continue;
    if (part.querySelector(":focus-visible")) {
      isFinished = false;
      continue;
    }
    renderedTexts.set(part, latestPart.textContent);
    part.replaceChildren(...latestPart.childNodes);
  }
  return isFinished;
}

async function pollPage() {
  // Errors are ignored, because the server may be restarting.
  const text = await fetch(location.href)
    .then((response) => response.ok && response.text())
    .catch(() => null);
  if (text && updateParts(new DOMParser().parseFromString(text, "text/html"))) return;
  setTimeout(pollPage, POLL_MS);
}

if (document.querySelector("[data-working]")) setTimeout(pollPage, POLL_MS);
