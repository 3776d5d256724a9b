document.querySelector("[data-tick-all]")?.addEventListener("change", ({ target }) => {
  for (const box of target.form.querySelectorAll("[name=prompts]")) box.checked = target.checked;
});

// Warn before navigation discards unsaved edits.
const form = document.querySelector("[data-keep-edits]");
const confirmUnload = (event) => event.preventDefault();
form?.addEventListener("input", ({ target }) => {
  if (target.name) window.addEventListener("beforeunload", confirmUnload);
});
form?.addEventListener("submit", () => window.removeEventListener("beforeunload", confirmUnload));
