// The owner's view: progress, live agreement, reviewers and missed plants.

import { call } from "./api.js";
import { button, count, el, meter, toast } from "./dom.js";
import { revealed } from "./text.js";
import { channelNames, labelBadge } from "./words.js";

/**
 * @typedef {{value: number | null, lo: number, hi: number, n: number}} Estimate
 * @typedef {{name: string, estimate: Estimate, share: boolean}} Figure
 * @typedef {{done: number, total: number}} Tally
 * @typedef {object} Person
 * @property {string} name
 * @property {string} path
 * @property {import("./api.js").Standing} standing
 * @property {Tally} progress
 * @property {import("./api.js").Score} score
 * @property {number} queue_votes
 * @property {number} median_seconds
 * @property {number} total_seconds
 */

/**
 * @typedef {object} Overview
 * @property {{topic: string, text: string}[]} facts
 * @property {Tally} sample
 * @property {Tally} queue
 * @property {number} conflicts
 * @property {Figure[] | null} agreement
 * @property {Person[]} reviewers
 * @property {{item: import("./api.js").Item, label: import("./api.js").Label}[] | null} misses
 */

/** @typedef {(route: string, body: object) => void} Act */

const standingNames = { ungated: "No gate", first_batch: "First batch", passed: "Passed", failed: "Failed" };

let lastShown = "";

/**
 * @param {HTMLElement} stage
 * @param {() => void} refresh
 */
export async function showOverview(stage, refresh) {
  const tab = location.hash;
  const overview = /** @type {Overview} */ ((await call("overview")).answer);
  const [text, onScreen] = [JSON.stringify(overview), stage.querySelector(".overview")];
  const typing = document.activeElement instanceof HTMLInputElement;
  if (tab !== location.hash || (onScreen && (text === lastShown || typing))) return;
  lastShown = text;

  /** @type {Act} */
  const act = (route, body) => call(route, body).then(refresh, (/** @type {Error} */ refusal) => toast(refusal.message));
  const { sample, queue, conflicts, agreement, reviewers, misses, facts } = overview;
  stage.replaceChildren(el("div.overview",
    el("div.tiles",
      sample.total > 0 && tile("Sample", sample, "items checked"),
      tile("Queue", queue, "rows decided", "queue"),
      el("section.card.tile", el("h2", "Conflicts"), el("p.figure", conflicts, el("small", " to settle")), conflicts > 0 && link("conflicts", "Settle them"))),
    section("Reviewers", "Each link is a secret: whoever has it votes under that name.", reviewerTable(reviewers, act), invitation(act)),
    agreement && section("Agreement so far", "Weighted to the corpus, with 95% intervals. Seeing a suggestion inflates agreement, so trust the blind figure.", el("div.forest", agreement.map(forestRow))),
    misses && section("Missed plants", "If the label that was taken for sure is wrong, withdraw the plant and the gate is scored again.", el("ul.misses", misses.map((miss) => missRow(miss, act)))),
    section("This review", "", el("dl.facts", facts.flatMap((fact) => [el("dt", fact.topic), el("dd", fact.text)])))));
}

/**
 * @param {string} title
 * @param {string} hint
 * @param {...import("./dom.js").Child} content
 */
function section(title, hint, ...content) {
  return el("section.card", el("h2", title), hint && el("p.hint", hint), content);
}

/**
 * @param {string} tab
 * @param {string} text
 */
function link(tab, text) {
  return Object.assign(el("a", `${text} →`), { href: `#${tab}` });
}

/**
 * @param {string} title
 * @param {Tally} tally
 * @param {string} what
 * @param {string} [tab]
 */
function tile(title, { done, total }, what, tab) {
  return el("section.card.tile", el("h2", title), el("p.figure", done.toLocaleString("en"), el("small", ` of ${total.toLocaleString("en")} ${what}`)),
    meter(done, total), tab && done < total && link(tab, "Work on it"));
}

/** @param {Figure} figure */
function forestRow({ name, share, estimate: { value, lo, hi, n } }) {
  if (value === null) return el("div", el("span", name), el("span.axis"), el("small", "too few votes"));
  const place = (/** @type {number} */ x) => `${100 * Math.max(0, x)}%`;
  const written = (/** @type {number} */ x) => (share ? `${(100 * x).toFixed(1)}%` : x.toFixed(2));
  const [interval, point] = [el("span.interval"), el("span.point")];
  Object.assign(interval.style, { left: place(lo), right: place(1 - Math.max(0, hi)) });
  point.style.left = place(value);
  return el("div", el("span", name), el("span.axis", interval, point), el("span", el("strong", written(value)), el("small", ` ${written(lo)} to ${written(hi)}, n = ${n}`)));
}

/** @param {number} seconds */
function duration(seconds) {
  if (seconds < 90) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/**
 * @param {Person[]} reviewers
 * @param {Act} act
 */
function reviewerTable(reviewers, act) {
  const share = (/** @type {number} */ part, /** @type {number} */ whole) => (whole > 0 ? `${part} of ${whole}` : "–");
  const rows = reviewers.map(({ name, path, standing, progress, score, ...person }) => {
    const fresh = standing === "failed" && button({ text: "Grant a fresh batch", style: "small.grant", press: () => act("grant", { reviewer: name }) });
    return el("tr",
      el("th", Object.assign(el("a", name), { href: path, target: "_blank" })),
      el("td", el(`span.standing.${standing}`, standingNames[standing])),
      el("td", share(progress.done, progress.total)),
      el("td", share(score.caught, score.plants)),
      el("td", share(score.disputed, score.honest)),
      el("td", person.queue_votes || "–"),
      el("td", person.total_seconds > 0 ? [duration(person.median_seconds), el("small", ` · ${duration(person.total_seconds)} in all`)] : "–"),
      el("td.actions", fresh, button({ text: "Copy link", style: "small", press: () => copyLink(name, path) })));
  });
  const headings = ["Name", "Gate", "Sample", "Plants caught", "Others disputed", "Queue", "Time an item", ""];
  return el("div.scrolls", el("table", el("thead", el("tr", headings.map((heading) => el("th", heading)))), el("tbody", rows)));
}

/**
 * @param {string} name
 * @param {string} path
 */
async function copyLink(name, path) {
  const url = new URL(path, location.href).href;
  try {
    await navigator.clipboard.writeText(url);
    toast(`Copied the link of ${name}.`);
  } catch {
    // Browsers offer no clipboard over plain HTTP to another machine.
    prompt(`The link of ${name}`, url);
  }
}

/** @param {Act} act */
function invitation(act) {
  const field = Object.assign(document.createElement("input"), { placeholder: "Another reviewer’s name", maxLength: 40 });
  field.setAttribute("aria-label", field.placeholder);
  const add = () => {
    field.blur();
    if (field.value.trim()) act("invite", { reviewer: field.value });
  };
  field.addEventListener("keydown", (event) => event.key === "Enter" && add());
  return el("div.invite", field, button({ text: "Add", style: "small", press: add }));
}

/**
 * @param {NonNullable<Overview["misses"]>[number]} miss
 * @param {Act} act
 */
function missRow({ item, label }, act) {
  const votes = item.votes ?? [];
  const question = "Withdraw this plant for good? It will count for and against nobody.";
  const withdraw = button({ text: "Withdraw", style: "small", press: () => confirm(question) && act("withdraw", { item: item.key }) });
  return el("li",
    labelBadge(label),
    el("div", el("p.quoted", revealed(item.text)), el("p.hint", `${channelNames[item.channel]} · shown as ${item.suggested} · missed ${count(votes.length, "time")}: ${votes.map((vote) => `${vote.reviewer} said ${vote.label}`).join(", ")}`)),
    withdraw);
}
