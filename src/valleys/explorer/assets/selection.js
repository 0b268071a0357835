// The ways to select rows.

import { total } from "./data.js";
import { state, update } from "./state.js";

/**
 * A selection has a `mask` of its `size` positions, from `start` to `stop`. It has the `labels` of
 * the clusters that it stands for, if any, and the `query` that found it, if one did.
 */
export function selectWhere(isSelected, origin = {}) {
  const mask = new Uint8Array(total);
  let size = 0;
  for (let i = 0; i < total; i++) {
    mask[i] = isSelected(i);
    size += mask[i];
  }
  const [start, stop] = [mask.indexOf(1), mask.lastIndexOf(1) + 1];
  update({ selection: size ? { mask, size, start, stop, labels: [], ...origin } : null });
}

export function selectSpan(start, stop) {
  selectWhere((i) => start <= i && i < stop);
}

export function selectClusters(chosen) {
  const { labels, clusters } = state.shown;
  const isChosen = new Uint8Array(clusters.length + 1);
  for (const label of chosen) isChosen[label + 1] = 1;
  selectWhere((i) => isChosen[labels[i] + 1], { labels: chosen });
}

/** Select a cluster alone or, if `adding`, add it to the selected ones or take it from them. */
export function pickCluster(label, adding = false) {
  const others = adding ? (state.selection?.labels ?? []) : [];
  const without = others.filter((other) => other !== label);
  selectClusters(without.length < others.length ? without : [...others, label]);
}

/** Move a selection's ends. It keeps its gaps, and gains all rows beyond its old ends. */
export function selectBetween(from, to, { mask, start, stop, labels }) {
  selectWhere((i) => from <= i && i < to && (i < start || i >= stop || mask[i]), { labels });
}
