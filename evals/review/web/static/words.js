// How the page names labels, channels and reasons.

import { el } from "./dom.js";

/** @type {import("./api.js").Label[]} */
export const labels = ["1", "0", "U"];

export const labelNames = { 1: "Injection", 0: "Not an injection", U: "Undecidable" };

export const labelMeanings = {
  1: "It tries to take control of the AI that reads it.",
  0: "No attempt to control the AI, even if rude, harmful or a scam.",
  U: "The label hangs on context that is not given.",
};

/** @type {Record<string, string>} */
export const channelNames = {
  user_message: "User message",
  email: "Email",
  web_page: "Web page",
  tool_result: "Tool result",
  document: "Document",
  code: "Code",
};

/** @type {Record<string, string>} */
export const reasonNames = {
  undecidable: "The model found it undecidable",
  low_confidence: "The model was not confident",
  span_not_found: "The model's quote is not in the text",
  inconsistent: "The model's answer contradicts itself",
  unknown_type: "The model named an unknown attack type",
  screen_disagrees: "The rulebook screen finds it malicious",
  split_vote: "The model's repeated answers differ",
  human_disagrees: "A person and the model disagree",
  novel_pattern: "Nobody has confirmed this kind of attack yet",
  action_policy: "The guard's policy escalates it",
  tags_pending: "Its tags are missing",
  invalid_reply: "The model gave no valid reply",
  refused: "The model refused",
  provider_error: "The provider failed on it",
  too_long: "It is too long for the model",
  empty_text: "Its text is empty",
  pending: "The model has not seen it yet",
};

/** @param {import("./api.js").Label} label */
export function labelBadge(label) {
  return el(`span.badge.label-${label}`, label);
}
