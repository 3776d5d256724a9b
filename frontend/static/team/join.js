// The invitation's token is in the fragment, which browsers do not send.
const field = document.querySelector("input[name=token]");
field.value ||= location.hash.slice(1);

// A link pasted into this tab changes only the fragment, so the page is not loaded again.
addEventListener("hashchange", () => {
  field.value = location.hash.slice(1) || field.value;
  for (const error of field.form.querySelectorAll(".notice.bad")) error.remove();
});
