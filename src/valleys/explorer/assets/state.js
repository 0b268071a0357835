// The page's state, and the actions that change it. The charts and the panel watch it.

import { page, results, total } from "./data.js";
import { cutAt, fromResult, fromSpans } from "./labels.js";

export const THRESHOLD = "threshold";
export const KEPT = "kept";

export const state = {
  method: null, // THRESHOLD, KEPT or an index into `results`
  shown: null, // that method's labels, colours and clusters
  eps: page.threshold?.eps,
  kept: [], // the user's named spans, in plot order
  selection: null, // { mask, size }, with a `span` or a `label` if it came from one
  focus: null, // the selection that the charts last zoomed to
  hover: null, // { position, chart }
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

export function showMethod(method, changes = {}) {
  const { eps, kept, selection } = { ...state, ...changes };
  let shown;
  if (method === THRESHOLD) shown = cutAt(eps);
  else if (method === KEPT) shown = fromSpans(kept);
  else shown = fromResult(results[method]);
  // A selected label means nothing among other clusters; a span still does.
  const stale = selection?.label !== undefined;
  update({ ...changes, method, shown, selection: stale ? null : selection });
}

/** Cut at eps, rounded to the digits for which the page's heights give exact labels. */
export function setThreshold(eps, digits = page.threshold.digits) {
  const rounded = Number(Math.max(eps, 0).toPrecision(digits));
  showMethod(THRESHOLD, { eps: Math.min(rounded, page.threshold.limit) });
}

export function selectWhere(isSelected, origin = {}) {
  const mask = new Uint8Array(total);
  let size = 0;
  for (let i = 0; i < total; i++) {
    mask[i] = isSelected(i);
    size += mask[i];
  }
  update({ selection: size ? { mask, size, ...origin } : null });
}

export function selectSpan(from, to) {
  const [start, stop] = [Math.max(from, 0), Math.min(to, total)];
  selectWhere((i) => start <= i && i < stop, { span: { start, stop } });
}

export function selectCluster(label) {
  const { labels, clusters } = state.shown;
  const { start, stop } = clusters[label];
  selectWhere((i) => labels[i] === label, { label, span: { start, stop } });
}

/** Keep a span as a cluster. Earlier ones give up the positions that it covers. */
export function keep({ start, stop }, name) {
  const remains = state.kept.flatMap((span) => [
    { ...span, stop: Math.min(span.stop, start) },
    { ...span, start: Math.max(span.start, stop) },
  ]);
  const kept = [...remains, { start, stop, name }].filter((span) => span.start < span.stop);
  showMethod(KEPT, { kept: kept.sort((a, b) => a.start - b.start), selection: null });
}

export function discard(label) {
  showMethod(KEPT, { kept: state.kept.filter((_, index) => index !== label) });
}
