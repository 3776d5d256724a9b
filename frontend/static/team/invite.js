// A double click would create two invitations, and only the second link would be shown.
const button = document.querySelector("#invite button");
button.form.addEventListener("submit", () => {
  button.disabled = true;
});
addEventListener("pageshow", () => {
  button.disabled = false;
});
