// Keeps the page in step with the server, which alone knows where a reviewer is.

import { call, offline, Refusal } from "./api.js";
import { Desk } from "./desk.js";
import { byId, el, toast } from "./dom.js";
import { renderBar, renderNotice, renderRest } from "./frame.js";
import { buttonFor, keyOf, toggleGuide } from "./keys.js";
import { showOverview } from "./overview.js";

/** @typedef {import("./api.js").View} View */

/** @type {View | undefined} */
let view;
/** @type {Desk | undefined} */
let desk;
/** The route of the move that is being saved, if any. */
let saving = "";
/** A key pressed while a label was being saved, so that a quick Y R loses nothing. */
let typedAhead = "";
/** Numbers requests, so that a slow answer never replaces a newer one. */
let requests = 0;

const askedTab = () => location.hash.slice(1);

/** @param {View} shown */
const tabOf = (shown) => (shown.owner && shown.track !== askedTab() ? "overview" : shown.track);

/** @param {View} next */
function show(next) {
  const previous = view;
  const tab = tabOf(next);
  view = next;
  byId("bar").replaceChildren(renderBar(next, tab, { undo: () => send("undo"), guide: toggleGuide }));
  if (tab === "overview") {
    desk = undefined;
    return showOverview(byId("stage"), refresh).catch(report);
  }
  if (!next.item) {
    desk = undefined;
    return byId("stage").replaceChildren(renderRest(next));
  }
  const sameItem = desk?.key === next.item.key && previous?.track === next.track;
  if (sameItem && previous?.turn === next.turn) return;
  if (!desk || !sameItem || previous?.draft) {
    desk = new Desk(next.item, send);
    byId("stage").replaceChildren(...el("div", renderNotice(next), desk.element).children);
    if (!sameItem) scrollTo(0, 0);
  }
  desk.resume(next.draft);
}

/** @param {unknown} error */
function report(error) {
  if (!(error instanceof Refusal)) throw error;
  toast(error.message);
}

async function refresh() {
  if (saving) return;
  const number = ++requests;
  const result = await call(`view?track=${encodeURIComponent(askedTab())}`).catch(report);
  if (result && number === requests) show(/** @type {View} */ (result.answer));
}

/**
 * Sends a move, and moves on only when the server has saved it.
 * @param {string} route
 * @param {object} [fields]
 */
async function send(route, fields) {
  if (saving || !view) return;
  const tab = askedTab();
  requests++;
  saving = route;
  toast("");
  const result = await call(route, { track: view.track, turn: view.turn, item: view.item?.key, ...fields }).catch(report);
  const key = typedAhead;
  saving = typedAhead = "";
  if (tab !== askedTab()) return refresh();
  if (!result) return;
  show(/** @type {View} */ (result.answer));
  if (result.stale) toast("You had moved on in another tab. This one has caught up.");
  else if (key) buttonFor(key)?.click();
}

addEventListener("keydown", (event) => {
  const key = keyOf(event);
  if (!key) return;
  if (desk?.highlighter && (key === "arrowleft" || key === "arrowright")) {
    event.preventDefault();
    return desk.highlighter.move(key === "arrowright" ? 1 : -1, event.shiftKey);
  }
  if (saving === "decide" && (key === "r" || key === "f")) typedAhead = key;
  const target = buttonFor(key);
  if (!target) return;
  event.preventDefault();
  if (!event.repeat) target.click();
});

// A finger's selection is adjusted after it lifts, so it waits for the Mark button.
addEventListener("pointerup", (event) => event.pointerType === "mouse" && desk?.highlighter?.takeSelection());
addEventListener("scroll", () => desk?.noteScroll(), { passive: true });
addEventListener("resize", () => desk?.noteScroll());
addEventListener("focus", refresh);
addEventListener("hashchange", () => {
  scrollTo(0, 0);
  refresh();
});
// With no item on screen, others' work can change what there is to show.
setInterval(() => desk || offline || document.hidden || refresh(), 3000);
refresh();
