// Edits an item's highlight, by mouse or keyboard.

import { el } from "./dom.js";
import { covers, joined, segments, trimmed, without } from "./stretches.js";
import { fromCodePoints, leavesOf, toCodePoints } from "./text.js";

/** @typedef {import("./api.js").Stretch} Stretch */

const grains = /** @type {const} */ (["sentence", "word", "grapheme"]);

export class Highlighter {
  /** @type {Stretch[]} */
  parts;
  /** @type {(typeof grains)[number]} the unit by which the cursor moves */
  grain = "sentence";

  /** @type {Stretch | undefined} */
  #cursor;
  /** @type {Stretch[] | undefined} the text cut by the grain, once needed */
  #units;
  /** @type {import("./text.js").Leaf[]} */
  #leaves = [];
  #element;
  #changed;

  /**
   * @param {HTMLElement} element shows the text
   * @param {string} text
   * @param {Stretch[]} highlight in code points
   * @param {() => void} changed
   */
  constructor(element, text, highlight, changed) {
    this.text = text;
    this.parts = highlight.map((part) => fromCodePoints(text, part)).filter((part) => part.start < part.end);
    this.#element = element;
    this.#changed = changed;
    element.classList.add("marking");
    this.#paint();
    element.querySelector("mark")?.scrollIntoView({ block: "nearest" });
  }

  /** The parts in code points, as the server counts. */
  get highlight() {
    return this.parts.map((part) => toCodePoints(this.text, part));
  }

  /** @param {Stretch} part */
  remove(part) {
    this.#set(without(this.parts, part));
  }

  clear() {
    this.#set([]);
  }

  markAll() {
    this.#set([{ start: 0, end: this.text.length }]);
  }

  /** Marks the selection or else the cursor's unit, or unmarks it if it is marked. */
  toggle() {
    if (this.takeSelection()) return;
    if (!this.#cursor) this.move(1, false);
    else this.#flip(this.#cursor);
  }

  /** Flips whatever of the text is selected, and reports whether anything was. */
  takeSelection() {
    const selection = getSelection();
    if (!selection || selection.isCollapsed) return false;
    const range = selection.getRangeAt(0);
    const touched = this.#leaves.filter((leaf) => range.intersectsNode(leaf.node));
    const [first, last] = [touched[0], touched.at(-1)];
    if (!first || !last) return false;
    const start = first.node instanceof Text && range.startContainer === first.node ? first.start + range.startOffset : first.start;
    const end = last.node instanceof Text && range.endContainer === last.node ? last.start + range.endOffset : last.end;
    selection.removeAllRanges();
    this.#flip(trimmed({ start, end }, this.text));
    return true;
  }

  /**
   * @param {1 | -1} direction
   * @param {boolean} marking marks the units that the cursor leaves and reaches
   */
  move(direction, marking) {
    const units = (this.#units ??= segments(this.text, this.grain));
    const from = this.#cursor;
    if (from) {
      const next = direction > 0 ? units.find((unit) => unit.start >= from.end) : units.findLast((unit) => unit.end <= from.start);
      this.#cursor = next ?? from;
    } else {
      const marked = this.parts[0]?.start ?? 0;
      this.#cursor = direction > 0 ? units.find((unit) => unit.end > marked) : units.at(-1);
    }
    const passed = marking ? [from, this.#cursor].filter((unit) => unit !== undefined) : [];
    this.#set(passed.reduce((parts, unit) => joined(parts, unit, this.text), this.parts));
    this.#element.querySelector(".cursor")?.scrollIntoView({ block: "nearest" });
  }

  /** Goes from sentences to words to characters, and round again. */
  nextGrain() {
    this.grain = grains[(grains.indexOf(this.grain) + 1) % grains.length];
    this.#units = segments(this.text, this.grain);
    const place = this.#cursor?.start ?? this.parts[0]?.start ?? 0;
    this.#cursor = this.#units.find((unit) => unit.end > place);
    this.#set(this.parts);
  }

  /** @param {Stretch} stretch */
  #flip(stretch) {
    if (stretch.start >= stretch.end) return;
    const parts = covers(this.parts, stretch) ? without(this.parts, stretch) : joined(this.parts, stretch, this.text);
    this.#set(parts.map((part) => trimmed(part, this.text)).filter((part) => part.start < part.end));
  }

  /** @param {Stretch[]} parts */
  #set(parts) {
    this.parts = parts;
    this.#paint();
    this.#changed();
  }

  #paint() {
    const cursor = this.#cursor ? [this.#cursor] : [];
    const edges = [...this.parts, ...cursor].flatMap(({ start, end }) => [start, end]);
    const cuts = [...new Set([0, ...edges, this.text.length])].sort((a, b) => a - b);
    const pieces = cuts.slice(1).map((end, i) => ({ start: cuts[i], end, leaves: leavesOf(this.text.slice(cuts[i], end), cuts[i]) }));
    this.#leaves = pieces.flatMap((piece) => piece.leaves);
    this.#element.replaceChildren(
      ...pieces.map((piece) => {
        const selector = (covers(this.parts, piece) ? "mark" : "span") + (covers(cursor, piece) ? ".cursor" : "");
        return el(selector, piece.leaves.map((leaf) => leaf.node));
      }),
    );
  }
}
