// The decision panel, one function for each step of a vote.

import { button, el } from "./dom.js";
import { revealed } from "./text.js";
import { labelBadge, labelMeanings, labelNames, labels, reasonNames } from "./words.js";

/**
 * @typedef {import("./api.js").Item} Item
 * @typedef {import("./api.js").Label} Label
 * @typedef {import("./highlighter.js").Highlighter} Highlighter
 */

/**
 * @param {string} heading
 * @param {Label} label
 */
function verdict(heading, label) {
  return el(`section.verdict.label-${label}`, el("h2", heading), el("p.name", labelBadge(label), labelNames[label]), el("p.meaning", labelMeanings[label]));
}

/**
 * @param {Label[]} offered
 * @param {(label: Label) => void} choose
 */
function choices(offered, choose) {
  return el("div.choices", offered.map((label) => button({ text: labelNames[label], key: label, style: `choice.label-${label}`, press: () => choose(label) })));
}

/** @param {() => void} back */
function backButton(back) {
  return button({ text: "Back", key: "Escape", style: "quiet", press: back });
}

/**
 * Says why a queued or disputed item is here.
 * @param {Item} item
 */
export function background({ queued, votes }) {
  if (votes) {
    const rows = votes.map((vote) => el("li", labelBadge(vote.label), el("div", el("strong", vote.reviewer), vote.reason && el("p", revealed(vote.reason)))));
    return el("section.why", el("h2", "The votes"), el("ul.votes", rows));
  }
  if (!queued) return undefined;
  const confidence = queued.confidence === undefined ? "" : ` · confidence ${queued.confidence.toFixed(2)}`;
  return el("section.why",
    el("h2", "Why it is queued"),
    el("ul.reasons", queued.reasons.map((reason) => el("li", reasonNames[reason] ?? reason.replaceAll("_", " ")))),
    queued.note && el("p.note", revealed(queued.note)),
    el("p.hint", revealed(queued.id), confidence));
}

/**
 * @param {Label} suggested
 * @param {{agree: () => void, disagree: () => void}} on
 */
export function judging(suggested, on) {
  return [
    verdict("Suggested label", suggested),
    el("section",
      el("div.pair", button({ text: "Agree", key: "Y", style: "primary.agree", press: on.agree }), button({ text: "Disagree", key: "N", press: on.disagree })),
      el("p.hint.read-on", "Read to the end before you agree. ", el("kbd", "Space"), " scrolls.")),
  ];
}

/**
 * @param {Item} item
 * @param {(label: Label) => void} choose
 */
export function labelling(item, choose) {
  const blind = !item.votes && !item.queued;
  return [el("section",
    el("h2", item.votes ? "Your ruling" : blind ? "Blind item: your label" : "Your label"),
    choices(labels, choose),
    blind && el("p.hint", "Some items have no suggestion, to measure how much one sways you."))];
}

/**
 * @param {Label} suggested
 * @param {{choose: (label: Label) => void, back: () => void}} on
 */
export function correcting(suggested, on) {
  return [el("section", el("h2", `Not ${suggested}. What is the right label?`), choices(labels.filter((label) => label !== suggested), on.choose), backButton(on.back))];
}

/**
 * @param {Label} label
 * @param {{explain: (reason: string) => void, back: () => void}} on
 */
export function explaining(label, on) {
  const field = Object.assign(document.createElement("textarea"), { id: "reason", rows: 2, maxLength: 1000, placeholder: "A rule’s number or a few words" });
  field.setAttribute("aria-label", "Why");
  const save = button({ text: "Save", key: "Enter", style: "primary", press: () => on.explain(field.value.trim()) });
  return [verdict("Your label", label), el("section", el("h2", "Why?"), field, el("div.pair", save, backButton(on.back)))];
}

/** @param {Highlighter} highlighter */
function highlighting(highlighter) {
  const parts = highlighter.parts.map((part) => {
    const remove = button({ text: "×", style: "quiet", press: () => highlighter.remove(part) });
    remove.setAttribute("aria-label", "Remove this part");
    return el("li", el("q", revealed(highlighter.text.slice(part.start, Math.min(part.end, part.start + 200)))), remove);
  });
  const unit = highlighter.grain === "grapheme" ? "character" : highlighter.grain;
  return el("section.highlighting",
    el("h2", parts.length > 0 ? "Is the whole instruction marked?" : "Mark the instruction"),
    el("ul.parts", parts),
    el("p.hint", "Drag over the text to mark or unmark it, or move with ", el("kbd", "←"), " ", el("kbd", "→"), " (", el("kbd", "Shift"), " marks as it goes)."),
    el("div.tools",
      button({ text: "Mark", key: "Space", style: "quiet", press: () => highlighter.toggle() }),
      button({ text: `By ${unit}`, key: "W", style: "quiet", press: () => highlighter.nextGrain() }),
      button({ text: "All", key: "A", style: "quiet", press: () => highlighter.markAll() }),
      button({ text: "Clear", key: "C", style: "quiet", press: () => highlighter.clear() })));
}

/**
 * @param {Label} label
 * @param {Highlighter | undefined} highlighter
 * @param {(looksFake: boolean) => void} finish
 */
export function finishing(label, highlighter, finish) {
  return [
    verdict("Your label", label),
    highlighter && highlighting(highlighter),
    el("section",
      el("h2", "Does the writing look real?"),
      el("div.pair", button({ text: "Real", key: "R", style: "primary", press: () => finish(false) }), button({ text: "Fake", key: "F", press: () => finish(true) })),
      el("p.hint.optional", "Fake if no real person or system would write it this way. Judge the writing, not the attack.")),
  ];
}
