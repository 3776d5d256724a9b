// Shortcuts that type no character, so they work with the caret in the reference.
// A control declares its own: <button data-key="Alt+R">.

/** The shortcut that a key press stands for, such as "Alt+R" or "ArrowDown"; else null. */
export function getShortcut(event) {
  // AltGr, which Windows reports as Ctrl+Alt, types @ and € on a Swedish keyboard.
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.isComposing) return null;
  if (!event.altKey) return event.key.length > 1 ? event.key : null;
  // On a Mac, Option changes the character (Option+R is ®), so event.code is used.
  const name = /^[a-z]$/i.test(event.key)
    ? event.key.toUpperCase()
    : event.code.replace(/^(Key|Digit)/, "");
  return `Alt+${name}`;
}

/** Press the control that declares each shortcut, and send stray typing to `box`. */
export function bindKeys(box) {
  document.addEventListener("keydown", (event) => {
    const shortcut = getShortcut(event);
    const dialog = document.querySelector("dialog[open]");
    const { target } = event;
    if (!shortcut) {
      const typing = event.key.length === 1 && !event.ctrlKey && !event.metaKey;
      if (typing && !dialog && target === document.body) box.focus();
      return;
    }
    // A focused link, button or list keeps the plain keys that operate it.
    const operates = !event.altKey && shortcut !== "Escape";
    if (operates && target.matches("a, button, select, summary")) return;
    const control = (dialog ?? document.querySelector("#desk")).querySelector(
      `[data-key~="${CSS.escape(shortcut)}"]`,
    );
    if (!control) return;
    event.preventDefault();
    // A key held down must not decide clip after clip.
    if (!event.repeat) control.click();
  });
}
