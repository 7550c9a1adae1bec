// Sets of stretches, kept sorted and apart.

/** @typedef {import("./api.js").Stretch} Stretch */

/**
 * @param {Stretch[]} set
 * @param {Stretch} stretch
 */
export function covers(set, { start, end }) {
  return set.some((part) => part.start <= start && end <= part.end);
}

/**
 * @param {Stretch[]} set
 * @param {Stretch} stretch
 * @returns {Stretch[]}
 */
export function without(set, { start, end }) {
  return set
    .flatMap((part) => [
      { start: part.start, end: Math.min(part.end, start) },
      { start: Math.max(part.start, end), end: part.end },
    ])
    .filter((part) => part.start < part.end);
}

/**
 * Adds a stretch. Parts with only spaces between them become one.
 * @param {Stretch[]} set
 * @param {Stretch} stretch
 * @param {string} text
 * @returns {Stretch[]}
 */
export function joined(set, stretch, text) {
  /** @type {Stretch[]} */
  const parts = [];
  for (const part of [...set, stretch].sort((a, b) => a.start - b.start)) {
    const last = parts.at(-1);
    if (last && text.slice(last.end, part.start).trim() === "") last.end = Math.max(last.end, part.end);
    else parts.push({ ...part });
  }
  return parts;
}

/**
 * Drops the white space at a stretch's edges.
 * @param {Stretch} stretch
 * @param {string} text
 * @returns {Stretch}
 */
export function trimmed({ start, end }, text) {
  const inner = text.slice(start, end);
  return { start: end - inner.trimStart().length, end: start + inner.trimEnd().length };
}

/**
 * @param {string} text
 * @param {"sentence" | "word" | "grapheme"} granularity
 * @returns {Stretch[]}
 */
export function segments(text, granularity) {
  return Array.from(new Intl.Segmenter(undefined, { granularity }).segment(text), ({ index, segment }) =>
    trimmed({ start: index, end: index + segment.length }, text),
  ).filter((part) => part.start < part.end);
}
