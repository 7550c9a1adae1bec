// One item on screen, and the steps of the vote on it.

import { button, byId, el, toast } from "./dom.js";
import { Highlighter } from "./highlighter.js";
import { renderItem } from "./item.js";
import * as panel from "./panel.js";

/**
 * @typedef {import("./api.js").Item} Item
 * @typedef {import("./api.js").Label} Label
 * @typedef {import("./api.js").View} View
 * @typedef {(route: "decide" | "finish" | "skip", fields?: object) => void} Send
 */

export class Desk {
  /** @type {Highlighter | undefined} */
  highlighter;

  #item;
  #send;
  #text;
  #panel = el("aside.card.panel");
  #readToEnd = false;

  /**
   * @param {Item} item
   * @param {Send} send
   */
  constructor(item, send) {
    const { column, text } = renderItem(item);
    this.#item = item;
    this.#send = send;
    this.#text = text;
    this.element = el("div.desk", column, this.#panel);
    this.key = item.key;
  }

  /**
   * Shows the step that the server says is next. The desk must be in the document.
   * @param {View["draft"]} draft
   */
  resume(draft) {
    if (!draft) return this.#ask();
    if (draft.label === "1") {
      this.highlighter = new Highlighter(this.#text, this.#item.text, draft.highlight ?? [], () => this.#finish(draft.label));
    }
    this.#finish(draft.label);
  }

  /** Notes whether the text's end has come into view, clear of the panel. */
  noteScroll() {
    const text = this.#text.getBoundingClientRect();
    const panelBox = this.#panel.getBoundingClientRect();
    const floor = panelBox.left < text.right ? Math.min(panelBox.top, innerHeight) : innerHeight;
    this.#readToEnd ||= text.bottom - parseFloat(getComputedStyle(this.#text).paddingBottom) <= floor + 1;
    this.#panel.classList.toggle("unread", !this.#readToEnd);
    this.#panel.querySelector(".agree")?.setAttribute("aria-disabled", String(!this.#readToEnd));
  }

  /**
   * @param {string} step
   * @param {import("./dom.js").Child[]} sections
   */
  #show(step, sections) {
    this.#panel.dataset.step = step;
    this.#panel.replaceChildren(...el("div", sections).children);
    this.noteScroll();
  }

  #ask() {
    const { suggested, queued, votes } = this.#item;
    const question = suggested
      ? panel.judging(suggested, { agree: () => this.#agree(suggested), disagree: () => this.#correct(suggested) })
      : panel.labelling(this.#item, (label) => this.#send("decide", { label }));
    const skip = (queued || votes) && el("footer", button({ text: "Skip for now", key: "S", style: "quiet", press: () => this.#send("skip") }));
    this.#show(suggested ? "judge" : "label", [panel.background(this.#item), ...question, skip]);
  }

  /** @param {Label} label */
  #agree(label) {
    this.noteScroll();
    if (this.#readToEnd) this.#send("decide", { label });
    else toast("Read to the end of the text before you agree.");
  }

  /** @param {Label} suggested */
  #correct(suggested) {
    this.#show("correct", panel.correcting(suggested, { choose: (label) => this.#explain(suggested, label), back: () => this.#ask() }));
  }

  /**
   * @param {Label} suggested
   * @param {Label} label
   */
  #explain(suggested, label) {
    const explain = (/** @type {string} */ reason) => (reason ? this.#send("decide", { label, reason }) : toast("Say why, in a word or two."));
    this.#show("explain", panel.explaining(label, { explain, back: () => this.#correct(suggested) }));
    byId("reason").focus({ preventScroll: true });
  }

  /** @param {Label} label */
  #finish(label) {
    this.#show("finish", panel.finishing(label, this.highlighter, (looksFake) => {
      if (this.highlighter?.parts.length === 0 && this.#item.text) toast("Mark the instruction first. A marks the whole text.");
      else this.#send("finish", { highlight: this.highlighter?.highlight, looks_fake: looksFake });
    }));
  }
}
