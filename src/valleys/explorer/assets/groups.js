// The groups of `by`, which lie one after another in the plot.

import { groups } from "./data.js";
import { lastAtMost } from "./labels.js";
import { state } from "./state.js";
import { shorten } from "./text.js";

const NAMED_WIDTH = 24; // pixels that a group needs for a dividing line and its key
const LETTER_WIDTH = 7;

/** The key of a position's group, or "" if it has none. */
export function groupAt(position) {
  return groups?.keys[lastAtMost(groups.starts, position)] ?? "";
}

/** Mark the start of each group that is wide enough, with its key. */
export function paintGroups({ context, x, width, height }) {
  Object.assign(context, { font: `11px ${state.theme.font}`, textAlign: "left", lineWidth: 3 });
  Object.assign(context, { strokeStyle: state.theme.surface, fillStyle: state.theme.ink });
  groups?.keys.forEach((key, group) => {
    const [left, right] = [0, 1].map((end) => x.share(groups.starts[group + end]) * width);
    const room = Math.min(right, width) - Math.max(left, 0);
    if (room < NAMED_WIDTH) return;
    const text = [shorten(key, Math.floor((room - 8) / LETTER_WIDTH)), Math.max(left, 0) + 7, 10];
    context.fillRect(left, 0, 0.5, height);
    context.strokeText(...text);
    context.fillText(...text);
  });
}
