// The form fields for the campaign's own questions.

const fields = [...document.querySelectorAll("[data-question]")];
const savedValues = new Map();

export function showAnswers(answers) {
  for (const field of fields) {
    const key = field.dataset.question;
    const value = Object.hasOwn(answers, key) ? answers[key] : "";
    // A maintainer may have removed the choice that was stored.
    if (field.options && ![...field.options].some((option) => option.value === value))
      field.add(new Option(value));
    field.value = value;
    savedValues.set(key, value);
  }
}

/** Return the answers that differ from the saved ones, by question key. */
export function getChangedAnswers() {
  const entries = fields.map((field) => [field.dataset.question, field.value]);
  return Object.fromEntries(entries.filter(([key, value]) => value !== savedValues.get(key)));
}

export function markAnswersSaved(answers) {
  for (const [key, value] of Object.entries(answers)) savedValues.set(key, value);
}
