// The ways to select rows.

import { total } from "./data.js";
import { state, unselected, update } from "./state.js";

/**
 * A selection has a `mask` of its `size` positions, from `start` to `stop`, and the `labels` of the
 * clusters that it stands for, if any. It `continues` the one before if it only grows or trims that.
 * An outlier's has a description, `about`.
 */
export function rowsWhere(isSelected) {
  const mask = new Uint8Array(total);
  let size = 0;
  for (let i = 0; i < total; i++) {
    mask[i] = isSelected(i);
    size += mask[i];
  }
  return { mask, size, start: mask.indexOf(1), stop: mask.lastIndexOf(1) + 1, labels: [] };
}

export function selectWhere(isSelected, origin = {}) {
  const rows = rowsWhere(isSelected);
  update({ selection: rows.size ? { ...rows, ...origin } : unselected() });
}

/** Select the rows that a brush covers, together with an `earlier` mask if one is given. */
export function selectBrushed(isCovered, earlier) {
  selectWhere((i) => earlier?.[i] || isCovered(i), { continues: Boolean(earlier) });
}

export function selectClusters(chosen, continues = false) {
  const { labels, byLabel } = state.shown;
  const isChosen = new Uint8Array(byLabel.length + 1);
  for (const label of chosen) isChosen[label + 1] = 1;
  selectWhere((i) => isChosen[labels[i] + 1], { labels: chosen, continues });
}

/** Select a cluster alone or, if `adding`, add it to the selected ones or take it from them. */
export function pickCluster(label, adding = false) {
  const others = adding ? (state.selection?.labels ?? []) : [];
  const without = others.filter((other) => other !== label);
  const chosen = without.length < others.length ? without : [...others, label];
  selectClusters(chosen, others.length > 0);
}

/** Select a span, or move the ends of selected clusters, which keep their gaps. */
export function selectBetween(from, to, base) {
  const { mask, start = 0, stop = 0, labels = [] } = base?.labels.length ? base : {};
  const isSelected = (i) => from <= i && i < to && (i < start || i >= stop || mask[i]);
  selectWhere(isSelected, { labels, continues: true });
}
