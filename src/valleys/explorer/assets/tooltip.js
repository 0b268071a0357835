// The card that shows the row under the pointer.

import { clamp } from "./axis.js";
import { arrays, groups, heights, page } from "./data.js";
import { titleOf } from "./descriptions.js";
import { groupAt } from "./groups.js";
import { factsOf } from "./rows.js";
import { state, watch } from "./state.js";
import { counted, element, formatCount, formatNumber, shorten } from "./text.js";

const CARD_COLUMNS = 11;
const CARD_LETTERS = 600; // for all cells together

function cardLines(position) {
  const cluster = state.shown.byLabel[state.shown.labels[position]];
  const called = cluster ? new Set([String(cluster.label), titleOf(cluster)]) : ["noise"];
  const height = page.threshold ? heights[position] : Math.floor(heights[position]);
  const facts = factsOf(position);
  let room = CARD_LETTERS;
  const lines = facts.slice(0, CARD_COLUMNS).map(([name, text]) => {
    const short = shorten(text, Math.max(Math.floor(room / 2), 30));
    room -= short.length;
    return [name, short];
  });
  if (facts.length > lines.length) {
    lines.push(["…", counted(facts.length - lines.length, "more column")]);
  }
  return [
    ["Row", formatCount(page.firstRow + arrays.rows[position])],
    ["Cluster", shorten([...called].join(" · "), 60)],
    ...(groups ? [["Group", shorten(groupAt(position), 60)]] : []),
    [page.heightLabel, formatNumber(height)],
    ...lines,
  ];
}

export function startTooltip(card) {
  watch(["hover"], () => {
    const marker = state.hover?.chart?.marker;
    card.hidden = !marker || marker.hidden;
    if (card.hidden) return;
    card.replaceChildren(
      ...cardLines(state.hover.position).flatMap(([name, text]) => [
        element("dt", name),
        element("dd", text),
      ]),
    );
    const { left, right, top } = marker.getBoundingClientRect();
    const { offsetWidth, offsetHeight } = card;
    const fits = right + offsetWidth + 16 < innerWidth;
    card.style.left = `${Math.max(fits ? right + 8 : left - offsetWidth - 8, 4)}px`;
    card.style.top = `${clamp(top - offsetHeight, 4, innerHeight - offsetHeight - 4)}px`;
  });
}
