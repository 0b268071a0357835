// The page's state, and the choice of the labels on show. The charts and the panel watch it.

import { page, results } from "./data.js";
import { cutAt, fromResult, fromSpans } from "./labels.js";

export const THRESHOLD = "threshold";
export const KEPT = "kept";

export const state = {
  method: null, // THRESHOLD, KEPT or the key of a result
  shown: null, // that method's labels, colours and clusters, with the user's edits
  eps: page.threshold?.eps,
  work: {}, // the labellings that the user made or edited, by `workKey`
  selection: null, // see `rowsWhere`
  search: null, // the selection of a query's matches, which outlasts others
  edited: null, // { label } of the cluster that was last edited
  focus: null, // the selection that the charts last zoomed to
  hover: null, // { position, chart }
  notice: null, // { text, way }, where the way back is "undo" or "redo"
  tab: "clusters", // what the side panel lists
  tree: false,
  log: page.log,
  theme: null,
};

const watchers = [];

export function watch(keys, callback) {
  watchers.push({ keys, callback });
}

export function update(changes) {
  Object.assign(state, changes);
  for (const { keys, callback } of watchers) {
    if (keys.some((key) => key in changes)) callback();
  }
}

export function resultOf(method) {
  return results.find(({ key }) => key === method);
}

/** Each height of the threshold is a labelling of its own. */
export function workKey({ method, eps } = state) {
  return method === THRESHOLD ? `${method} ${eps}` : method;
}

export function labelsOf({ method, eps, work }) {
  const edited = work[workKey({ method, eps })];
  if (edited || method === KEPT) return fromSpans(edited?.clusters ?? []);
  return method === THRESHOLD ? cutAt(eps) : fromResult(resultOf(method));
}

/** What is selected when the user has picked nothing. */
export function unselected() {
  return state.search?.size ? state.search : null;
}

export function showMethod(method, changes = {}) {
  const next = { ...state, ...changes, method };
  // A selected label means nothing among other clusters; other selections still do.
  const selection = next.selection?.labels.length === 0 ? next.selection : unselected();
  update({ ...changes, method, shown: labelsOf(next), selection });
}

/** Cut at eps, rounded to the digits for which the page's heights give exact labels. */
export function setThreshold(eps, digits = page.threshold.digits) {
  const rounded = Number(Math.max(eps, 0).toPrecision(digits));
  showMethod(THRESHOLD, { eps: Math.min(rounded, page.threshold.limit) });
}
