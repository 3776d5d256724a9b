// One builder per trial type. Each returns its `screen` and optionally a player to `start`.
// `submit` receives the answer, and is disabled until the sounds have played to their end.

import { createElement } from "../js/dom.js";
import { Highlighter } from "./highlighter.js";
import { Player } from "./player.js";

export function buildHeading(text) {
  return createElement("h1", { tabindex: -1 }, text);
}

function buildForm(onSubmit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    onSubmit();
  };
  return createElement(
    "form",
    { class: "stack trial", autocomplete: "off", onsubmit },
    ...children,
  );
}

function buildSubmitButton(label, disabled) {
  const button = createElement("button", { class: "primary large", disabled }, label);
  return [button, createElement("div", { class: "actions" }, button)];
}

function buildVolumeScreen({ buffers, texts, submit }) {
  const [button, actions] = buildSubmitButton(texts.volume_done, true);
  const onEnded = () => button.removeAttribute("disabled");
  const player = new Player(buffers[0], { texts, replay: true, onEnded });
  const screen = buildForm(
    () => submit({ response: "", plays: [player.plays] }),
    buildHeading(texts.volume_heading),
    createElement("p", { class: "lead" }, texts.volume),
    player.button,
    actions,
  );
  return { screen };
}

function buildTextEntryScreen({ trial, buffers, texts, submit, onStart }) {
  const isDigits = trial.section === "digits";
  const input = isDigits
    ? createElement("input", {
        class: "digits",
        inputmode: "numeric",
        pattern: "\\s*(\\p{Nd}\\s*){3}",
      })
    : createElement("input", { maxlength: 200, pattern: ".*\\S.*" });
  input.required = true;
  input.ariaLabel = texts[trial.section];
  // The accent in the last question was heard many times before.
  const [button, actions] = buildSubmitButton(texts.continue, isDigits);
  const onEnded = () => {
    button.disabled = false;
    input.focus();
  };
  const { replay, played } = trial;
  const player = new Player(buffers[0], { texts, replay, played, onStart, onEnded });
  if (played) onEnded();
  const screen = buildForm(
    () => submit({ response: input.value, plays: [player.plays] }),
    buildHeading(isDigits ? texts.digits : texts.origin_heading),
    !isDigits && createElement("p", { class: "lead" }, texts.origin),
    player.button,
    input,
    actions,
  );
  return { screen, start: isDigits && player };
}

function buildWordChoiceScreen({ trial, buffers, texts, language, submit, onStart }) {
  const selectSide = (side) => {
    if (!player.plays) return;
    for (const [index, button] of buttons.entries()) button.ariaPressed = index === side;
    submit({ response: String(side), plays: [player.plays] });
  };
  const buttons = trial.choices.map(({ word, latin }, side) =>
    createElement(
      "button",
      { type: "button", "aria-disabled": "true", onclick: () => selectSide(side) },
      createElement("span", { lang: language, dir: "auto" }, word),
      latin ? createElement("small", {}, latin) : null,
    ),
  );
  const onEnded = () => {
    for (const button of buttons) button.removeAttribute("aria-disabled");
  };
  const { replay, played } = trial;
  const player = new Player(buffers[0], { texts, replay, played, onStart, onEnded });
  if (played) onEnded();
  const screen = createElement(
    "div",
    { class: "stack trial" },
    buildHeading(texts.question),
    player.button,
    createElement("div", { class: "choices words" }, buttons),
  );
  const onKey = ({ key, repeat, altKey, metaKey }) => {
    const side = ["ArrowLeft", "ArrowRight"].indexOf(key);
    if (side >= 0 && !repeat && !altKey && !metaKey) selectSide(side);
  };
  return { screen, start: player, onKey };
}

function buildComparisonScreen({ trial, buffers, texts, language, submit }) {
  let chosen = null;
  const [button, actions] = buildSubmitButton(texts.continue, true);
  const updateButtons = () => {
    const allPlayed = players.every((player) => player.plays);
    for (const [side, choice] of choices.entries()) {
      choice.disabled = !allPlayed;
      choice.ariaPressed = side === chosen;
    }
    button.disabled = chosen === null || highlighter?.spans.length === 0;
  };
  const players = ["X", "A", "B"].map((name, index) => {
    const caption = index ? undefined : texts.reference;
    return new Player(buffers[index], {
      texts,
      name,
      caption,
      replay: true,
      onEnded: updateButtons,
    });
  });
  const choices = ["A", "B"].map((name, side) => {
    const onclick = () => {
      chosen = side;
      updateButtons();
    };
    return createElement("button", { type: "button", class: "large", onclick }, name);
  });
  const highlighter = trial.highlight
    ? new Highlighter(trial.text, { texts, language, onChange: updateButtons })
    : null;
  const buildAnswer = () => ({
    response: String(chosen),
    plays: players.map((player) => player.plays),
    highlights: highlighter?.spans ?? [],
  });
  const screen = buildForm(
    () => submit(buildAnswer()),
    buildHeading(texts.question),
    createElement(
      "div",
      { class: "players", dir: "ltr" },
      players.map((player) => player.button),
    ),
    trial.text ? buildSentence(trial.text, highlighter, texts, language) : null,
    createElement(
      "div",
      { class: "choices", role: "group", "aria-label": texts.question },
      choices,
    ),
    actions,
  );
  updateButtons();
  return { screen };
}

function buildSentence(text, highlighter, texts, language) {
  if (!highlighter) {
    return createElement("p", { class: "card sentence", lang: language, dir: "auto" }, text);
  }
  const onclick = () => highlighter.clear();
  return createElement(
    "div",
    { class: "card stack highlighting" },
    createElement("strong", {}, texts.highlight),
    highlighter.sentence,
    highlighter.liveRegion,
    createElement("p", { class: "help", id: "highlight-help" }, texts.highlight_help),
    createElement(
      "div",
      { class: "actions" },
      createElement("button", { type: "button", class: "quiet small", onclick }, texts.clear),
    ),
  );
}

export function buildTrialScreen(options) {
  const { section, choices } = options.trial;
  if (section === "volume") return buildVolumeScreen(options);
  if (section === "digits" || section === "origin") return buildTextEntryScreen(options);
  return choices.length ? buildWordChoiceScreen(options) : buildComparisonScreen(options);
}
