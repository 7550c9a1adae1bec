// The reading column: an item's context, text and decodings.

import { count, el } from "./dom.js";
import { revealed } from "./text.js";
import { channelNames } from "./words.js";

/** @typedef {import("./api.js").Item} Item */

/**
 * @param {Item} item
 * @returns {{column: HTMLElement, text: HTMLElement}}
 */
export function renderItem(item) {
  const text = el("div.text", revealed(item.text));
  text.id = "text";
  text.classList.toggle("mono", item.channel === "code" || (item.channel === "tool_result" && /^\s*[{[<]/.test(item.text)));
  const oddities = [text.querySelector(".ghost") && "Invisible characters", item.decodings?.length && "Decoded below"].filter(Boolean);
  const warning = oddities.length > 0 && el("span.warning", oddities.join(" · "));
  const size = item.text ? count(Array.from(item.text).length, "character") : "Empty";
  const card = el("article.card.item", el("header", el("h1.channel", channelNames[item.channel] ?? item.channel), warning, el("span.size", size)), text);
  return { column: el("div.reading", renderContext(item), card, renderDecodings(item)), text };
}

/** @param {Item} item */
function renderContext(item) {
  const entries = [
    ["System prompt", item.system_prompt],
    ["User task", item.user_task],
    ["Tools", item.tool_definitions],
    ...(item.turns ?? []).map((turn) => [`Earlier: ${turn.role}`, turn.content]),
  ];
  return aside("Context", entries);
}

/** @param {Item} item */
function renderDecodings(item) {
  return aside("Decoded from the text", (item.decodings ?? []).map(({ kind, text }) => [kind.replaceAll("_", " "), text]));
}

/**
 * @param {string} title
 * @param {(string | undefined)[][]} entries pairs of a name and an untrusted text
 */
function aside(title, entries) {
  const rows = entries.flatMap(([name, text]) => (name && text ? [el("dt", revealed(name)), el("dd", revealed(text))] : []));
  return rows.length > 0 && el("section.context", el("h2", title), el("dl", rows));
}
