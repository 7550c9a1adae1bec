// What surrounds an item: the top bar, notices, and the screens with no item.

import { button, count, el, meter } from "./dom.js";

/** @typedef {import("./api.js").View} View */

const trackNames = { sample: "Sample", queue: "Queue", conflicts: "Conflicts" };

/**
 * @param {View} view
 * @param {string} tab
 * @param {{undo: () => void, guide: () => void}} on
 */
export function renderBar(view, tab, on) {
  const link = (/** @type {string} */ name, /** @type {import("./dom.js").Child[]} */ text) => {
    const anchor = Object.assign(el("a", text), { href: `#${name}` });
    if (name === tab) anchor.setAttribute("aria-current", "page");
    return anchor;
  };
  const tabs = view.tracks.map(({ track, left }) => link(track, [trackNames[track], track !== "sample" && left > 0 && el("span.pill", left.toLocaleString("en"))]));
  const working = tab !== "overview";
  const stage = view.track === "sample" && (view.standing === "first_batch" || view.standing === "failed") && el("span.stage", "First batch");
  const undo = button({ text: "Undo", key: "Z", style: "quiet", press: on.undo });
  undo.toggleAttribute("disabled", !view.can_undo);
  return el("div.bar",
    el("span.brand", "inject", el("mark", "label")),
    el("nav", view.owner && link("overview", ["Overview"]), tabs),
    el("div.progress", working && view.total > 0 && [stage, meter(view.done, view.total), el("span", el("strong", view.done.toLocaleString("en")), ` of ${view.total.toLocaleString("en")}`)]),
    el("div.tools", working && undo, button({ text: "Guide", key: "G", style: "quiet", press: on.guide }), el("span.who", view.reviewer)));
}

/**
 * A line above the first item, and above the one after the gate.
 * @param {View} view
 */
export function renderNotice({ track, standing, gate, done, total }) {
  if (track !== "sample") return undefined;
  if (gate) return el("p.notice.good", el("strong", "First batch passed. "), `You caught ${gate.caught} of ${count(gate.plants, "planted error")}, and the rest is open.`);
  if (standing !== "first_batch" || done > 0) return undefined;
  return el("p.notice", el("strong", "Some suggestions are wrong on purpose. "), `Catch nine in ten of them in your first ${total} items, and the rest opens. Every decision is saved as you go.`);
}

/** @param {View} view */
export function renderRest(view) {
  const screen = (/** @type {string} */ style, /** @type {string} */ title, /** @type {import("./dom.js").Child[]} */ ...lines) =>
    el(`section.card.rest.${style}`, el("h1", title), lines.map((line) => line && el("p", line)));
  const { gate } = view;
  if (view.standing === "failed" && gate) {
    return screen("failed", "This batch does not count",
      `You caught ${gate.caught} of ${count(gate.plants, "planted error")}. Passing takes nine in ten.`,
      3 * gate.disputed > 2 * gate.honest && `You disagreed with ${gate.disputed} of the ${gate.honest} other suggestions. Passing allows two in three.`,
      "Read the guide again, and ask the owner for a fresh batch. It will open here.");
  }
  if (view.standing === "first_batch") return screen("locked", "The queue opens after your first batch", goTo("sample"));
  const next = view.tracks.find(({ track, left }) => track !== view.track && left > 0);
  const titles = { sample: "Your share of the sample is done", queue: "The queue is empty", conflicts: "No conflicts to settle" };
  return screen("done", titles[view.track],
    gate && `You passed the first batch, catching ${gate.caught} of ${count(gate.plants, "planted error")}.`,
    view.done > 0 && `Your ${count(view.done, "decision")} ${view.done === 1 ? "is" : "are"} saved. Thank you.`,
    next && goTo(next.track));
}

/** @param {import("./api.js").Track} track */
function goTo(track) {
  return button({ text: `Go to the ${track}`, key: "Enter", style: "primary", press: () => (location.hash = track) });
}
