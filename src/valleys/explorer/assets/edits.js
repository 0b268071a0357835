// The user's own clusters and edits, and the way back from each.
//
// `state.work` holds labellings as { method, eps, clusters }, and each cluster as
// { label, name, colour, spans }. They are replaced and never changed, so an old one serves for undoing.

import { page, total } from "./data.js";
import { spansOf } from "./labels.js";
import { KEPT, labelsOf, resultOf, showMethod, state, update, workKey } from "./state.js";
import { counted, quoted } from "./text.js";

const MOST_STEPS = 100;

export const steps = { undo: [], redo: [] };

/** Make an edit, which `text` tells in the past tense. */
function commit(method, labelling, text) {
  const { eps } = state;
  const key = workKey({ method, eps });
  const work = { ...state.work, [key]: labelling };
  if (!labelling) delete work[key];
  steps.undo.push({ method: state.method, eps, work: state.work, text });
  Object.assign(steps, { undo: steps.undo.slice(-MOST_STEPS), redo: [] });
  showMethod(method, { work, selection: null, notice: { text, way: "undo" } });
}

/** Take the last of the steps to "undo" or to "redo", and say which it was. */
export function retrace(way) {
  if (!steps[way].length) return;
  const { text, ...earlier } = steps[way].pop();
  const [back, word] = way === "undo" ? ["redo", "Undone"] : ["undo", "Redone"];
  const { method, eps, work } = state;
  steps[back].push({ method, eps, work, text });
  const notice = { text: `${word}: ${text}`, way: back };
  showMethod(earlier.method, { ...earlier, selection: null, notice });
}

export function notify(text) {
  update({ notice: { text } });
}

export function called({ name, label }) {
  return name ? quoted(name) : `cluster ${label}`;
}

function rarestColour(clusters) {
  const uses = page.palette.map(() => 0);
  for (const { colour } of clusters) uses[colour - 1]++;
  return 1 + uses.indexOf(Math.min(...uses));
}

/**
 * Every edit is this one: the rows of `mask` become one cluster, in place of those `replaced`.
 * Other clusters give up those rows and keep their labels, but the user's own count along the plot.
 */
function regroup(method, { mask, labels: replaced }, name) {
  const before = labelsOf({ ...state, method });
  const unused = Math.max(before.byLabel.length, resultOf(method)?.unusedLabel ?? 0);
  const label = Math.min(...replaced, unused);
  const { colour = rarestColour(before.clusters) } = before.byLabel[label] ?? {};
  const gone = new Set(replaced);
  const labels = before.labels.map((old, i) => (mask?.[i] ? label : gone.has(old) ? -1 : old));
  const spans = spansOf(labels);
  const clusters = [
    ...before.clusters.filter((one) => !gone.has(one.label)),
    { label, name, colour },
  ]
    .map(({ label, name, colour }) => ({ label, name, colour, spans: spans[label] }))
    .filter(({ spans }) => spans)
    .sort((a, b) => (method === KEPT ? a.spans[0][0] - b.spans[0][0] : a.label - b.label))
    .map((cluster, index) => (method === KEPT ? { ...cluster, label: index } : cluster));
  return { method, eps: state.eps, clusters };
}

/** The clusters that the user has made or named, and that would lose rows, with how many. */
export function losers(method, { mask, labels: replaced }) {
  const { labels, clusters, byLabel } = labelsOf({ ...state, method });
  const lost = new Int32Array(byLabel.length);
  for (let i = 0; i < total; i++) if (mask[i] && labels[i] >= 0) lost[labels[i]]++;
  for (const label of replaced) lost[label] = 0;
  return clusters
    .filter(({ label, name }) => lost[label] && (name || method === KEPT))
    .map((cluster) => ({ ...cluster, lost: lost[cluster.label] }));
}

/** What an edit of some rows is called on its button, and once it is done. */
export function wording(method, { size, labels }, name) {
  const { byLabel } = state.shown;
  const [first, rows] = [byLabel[labels[0]], counted(size, "row")];
  const as = name ? ` as ${quoted(name)}` : "";
  if (!first && method === KEPT) return ["Keep", `Kept ${rows}${as} in My own clusters.`];
  if (!first) return ["Add here", `Added a cluster of ${rows}${as}.`];
  if (labels.length > 1)
    return [`Merge ${labels.length}`, `Merged ${labels.length} clusters${as}.`];
  if (first.size !== size) return ["Change here", `Changed ${called(first)} to ${rows}.`];
  return ["Rename", `Renamed ${called(first)} to ${name ? quoted(name) : "nothing"}.`];
}

/** Make a cluster of some rows among a method's, and return its label. */
export function makeCluster(method, rows, name) {
  const { labels, byLabel } = state.shown;
  const old = rows.labels.length === 1 ? byLabel[rows.labels[0]] : null;
  const isSame =
    old?.size === rows.size && labels.every((one, i) => one === old.label || !rows.mask[i]);
  if (isSame && old.name === name) return old.label;
  commit(method, regroup(method, rows, name), wording(method, rows, name)[1]);
  return state.shown.labels[rows.start];
}

export function discard(label) {
  const { method, shown } = state;
  commit(method, regroup(method, { labels: [label] }), `Removed ${called(shown.byLabel[label])}.`);
}

/** Go back to the labels as the method gave them. */
export function revert() {
  commit(state.method, null, "Removed your edits of these clusters.");
}
