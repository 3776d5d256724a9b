import { createElement } from "../js/dom.js";

const REFRESH_MS = 2500;

if (document.querySelector("[data-waiting]")) {
  setInterval(() => {
    if (!document.activeElement.matches("input, select")) location.reload();
  }, REFRESH_MS);
}

for (const input of document.querySelectorAll("input[readonly]")) {
  input.addEventListener("focus", () => input.select());
}

document.querySelector("form[data-slow]")?.addEventListener("submit", ({ submitter }) => {
  if (!submitter.querySelector(".spinner"))
    submitter.append(createElement("span", { class: "spinner" }));
});
