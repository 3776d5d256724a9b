const form = document.querySelector("#release-form");

document.querySelector("[data-cutoff]")?.addEventListener("click", ({ currentTarget }) => {
  form.elements.cutoff.value = currentTarget.dataset.cutoff;
  form.elements.cutoff.focus();
});

// Freezing a large campaign takes some seconds, and a second press would be refused.
const button = form.querySelector("button.primary");
form.addEventListener("submit", () => {
  button.disabled = true;
});
window.addEventListener("pageshow", () => {
  button.disabled = false;
});
