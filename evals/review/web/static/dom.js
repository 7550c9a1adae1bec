// Builds elements. Strings only ever become text nodes, so no item can become markup.

/** @typedef {Node | string | number | false | null | undefined} Child */

/**
 * @param {string} selector a tag and its classes, as in "p.hint"
 * @param {...(Child | Child[])} children
 * @returns {HTMLElement}
 */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const child of children.flat()) {
    if (child || child === 0) element.append(child instanceof Node ? child : String(child));
  }
  return element;
}

/**
 * A button. The keyboard presses the buttons on screen by their key, so keys
 * and clicks can never do different things.
 * @param {{text: Child | Child[], key?: string, style?: string, press: () => void}} options
 * @returns {HTMLElement}
 */
export function button({ text, key, style = "plain", press }) {
  const element = el(`button.${style}`, el("span", text), key && el("kbd", key === "Escape" ? "Esc" : key));
  element.setAttribute("type", "button");
  if (key) {
    element.dataset.key = key.toLowerCase();
    element.setAttribute("aria-keyshortcuts", key);
  }
  element.addEventListener("click", (event) => {
    // The second half of a double click would land on the next step's button.
    if (event.detail < 2) press();
  });
  return element;
}

/**
 * @param {number} done
 * @param {number} total
 */
export function meter(done, total) {
  return Object.assign(el("progress"), { max: Math.max(total, 1), value: done });
}

/**
 * @param {number} n
 * @param {string} noun
 */
export function count(n, noun) {
  return `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

let toastTimer = 0;

/** @param {string} message is shown for a few seconds; an empty one clears the last */
export function toast(message) {
  byId("toast").textContent = message;
  clearTimeout(toastTimer);
  if (message) toastTimer = setTimeout(toast, 3500, "");
}
