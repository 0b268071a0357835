// The user's own clusters and edits, and the way back from each.
//
// `state.work` holds labellings as { method, eps, clusters, regrouped }, and each cluster as
// { name, colour, spans }. They are replaced and never changed, so an old one serves for undoing.

import { page, total } from "./data.js";
import { colourInTurn, spansOf } from "./labels.js";
import { selectClusters } from "./selection.js";
import { KEPT, labelsOf, showMethod, state, update, workKey } from "./state.js";
import { counted, shorten } from "./text.js";

const MOST_STEPS = 100;

export const steps = { undo: [], redo: [] };

function commit(method, labelling, text) {
  const { eps } = state;
  const key = workKey({ method, eps });
  const work = { ...state.work, [key]: labelling };
  if (!labelling) delete work[key];
  // Pressing Keep after an edit that has already been made is no second step.
  if (JSON.stringify(labelling?.clusters) !== JSON.stringify(state.work[key]?.clusters)) {
    steps.undo.push({ method: state.method, eps, work: state.work });
    Object.assign(steps, { undo: steps.undo.slice(-MOST_STEPS), redo: [] });
  }
  showMethod(method, { work, selection: null, notice: { text, undoable: true } });
}

/** Take the last of the steps to "undo" or to "redo". */
export function retrace(way) {
  const step = steps[way].pop();
  if (!step) return;
  const { method, eps, work } = state;
  steps[way === "undo" ? "redo" : "undo"].push({ method, eps, work });
  showMethod(step.method, { ...step, selection: null, notice: null });
}

function rarestColour(clusters) {
  const uses = page.palette.map(() => 0);
  for (const { colour } of clusters) uses[colour - 1]++;
  return colourInTurn(uses.indexOf(Math.min(...uses)));
}

/**
 * Every edit is this one: the rows of `mask` become one cluster, in place of those `replaced`.
 * Other clusters give up those rows, and the labels close their gaps.
 */
function regroup(method, { mask, labels: replaced }, name) {
  const before = labelsOf({ ...state, method });
  const target = replaced.length ? Math.min(...replaced) : before.clusters.length;
  const moved = Int32Array.from(before.clusters.keys());
  for (const label of replaced) moved[label] = -1;
  const labels = new Int32Array(total);
  let regrouped = state.work[workKey({ ...state, method })]?.regrouped ?? method === KEPT;
  for (let i = 0; i < total; i++) {
    labels[i] = mask?.[i] ? target : before.labels[i] < 0 ? -1 : moved[before.labels[i]];
    regrouped ||= labels[i] !== before.labels[i];
  }
  const looks = [...before.clusters, { colour: rarestColour(before.clusters) }];
  const clusters = spansOf(labels, looks.length)
    .map((spans, label) => ({
      name: label === target ? name : looks[label].name,
      colour: looks[label].colour,
      spans,
    }))
    .filter(({ spans }) => spans.length);
  regrouped ||= clusters.length !== before.clusters.length;
  if (method === KEPT) clusters.sort((a, b) => a.spans[0][0] - b.spans[0][0]);
  return { method, eps: state.eps, clusters, regrouped };
}

function quoted(name) {
  return name ? `“${shorten(name, 30)}”` : "a cluster";
}

/** Add the selected rows to the user's own clusters, or change the own ones that are selected. */
export function keep(name) {
  const { mask, size, labels } = state.selection;
  const labelling = regroup(KEPT, { mask, labels: state.method === KEPT ? labels : [] }, name);
  commit(KEPT, labelling, `Kept ${counted(size, "row")} as ${quoted(name)} in My own clusters.`);
}

/** Rename, reshape or merge the selected clusters, or add one, among the labels on show. */
export function amend(name) {
  const { method, selection } = state;
  const text = `${counted(selection.size, "row")} now form ${quoted(name)}.`;
  commit(method, regroup(method, selection, name), text);
  selectClusters([state.shown.labels[selection.start]]);
}

export function discard(label) {
  const { method, shown } = state;
  const text = `Removed ${quoted(shown.clusters[label].name)}.`;
  commit(method, regroup(method, { labels: [label] }), text);
}

/** Go back to the labels as the method gave them. */
export function revert() {
  commit(state.method, null, "Your edits of these clusters are removed.");
}

export function notify(text) {
  update({ notice: { text, undoable: false } });
}
