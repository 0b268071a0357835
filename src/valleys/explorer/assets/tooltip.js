// The card that shows the row under the pointer.

import { formatCount, formatNumber } from "./axis.js";
import { arrays, cells, coordinate, heights, page } from "./data.js";
import { state, watch } from "./state.js";

function facts(position) {
  const row = arrays.rows[position];
  const cluster = state.shown.clusters[state.shown.labels[position]];
  const height = page.threshold ? heights[position] : Math.floor(heights[position]);
  return [
    ["Row", formatCount(page.firstRow + row)],
    ["Cluster", cluster ? cluster.name || cluster.label : "noise"],
    [page.heightLabel, formatNumber(height)],
    ...(cells.length ? cells.map(([name, values]) => [name, values[row]]) : coordinates(position)),
  ];
}

function coordinates(position) {
  if (!page.plane) return [];
  return [arrays.x, arrays.y].map((values, axis) => [
    page.plane.names[axis],
    formatNumber(coordinate(axis, values[position]), 6),
  ]);
}

function entry(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

export function startTooltip(card) {
  watch(["hover"], () => {
    const marker = state.hover?.chart.marker;
    card.hidden = !marker || marker.hidden;
    if (card.hidden) return;
    const lines = facts(state.hover.position);
    card.replaceChildren(
      ...lines.flatMap(([name, text]) => [entry("dt", name), entry("dd", text)]),
    );
    const { left, right, top } = marker.getBoundingClientRect();
    const { offsetWidth, offsetHeight } = card;
    const fits = right + offsetWidth + 16 < innerWidth;
    card.style.left = `${Math.max(fits ? right + 8 : left - offsetWidth - 8, 4)}px`;
    card.style.top = `${Math.max(top - offsetHeight, 4)}px`;
  });
}
