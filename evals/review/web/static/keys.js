// The keyboard. A key presses the button that shows it.

import { byId } from "./dom.js";

const guide = /** @type {HTMLDialogElement} */ (byId("guide"));

export function toggleGuide() {
  if (guide.open) guide.close();
  else guide.showModal();
}

/**
 * Names a key press as buttons do, or returns nothing if it is not the page's to handle.
 * @param {KeyboardEvent} event
 */
export function keyOf(event) {
  if (event.altKey || event.isComposing) return undefined;
  const key = keyName(event);
  if (event.target instanceof Element && event.target.matches("textarea, input")) {
    return key === "escape" || (key === "enter" && !event.shiftKey) ? key : undefined;
  }
  if (guide.open) return key === "g" && !event.ctrlKey && !event.metaKey ? key : undefined;
  if (event.ctrlKey || event.metaKey) return key === "z" && !event.shiftKey ? key : undefined;
  const pressesFocus = (key === "enter" || key === "space") && event.target instanceof Element && event.target.matches("button, a");
  return pressesFocus ? undefined : key;
}

/** @param {KeyboardEvent} event */
function keyName({ key, code }) {
  if (key === " ") return "space";
  if (key === "?") return "g";
  // On a layout with no Latin letters, go by the key's place.
  const foreign = key.length === 1 && key > "~" && /^(Key|Digit)/.test(code);
  return (foreign ? code.slice(-1) : key).toLowerCase();
}

/** @param {string} key */
export function buttonFor(key) {
  return /** @type {HTMLElement | null} */ (document.querySelector(`button[data-key="${CSS.escape(key)}"]`));
}
