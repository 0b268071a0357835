// What a cluster is. Python describes those of its results; others borrow from one of them.

import { arrays, results, total } from "./data.js";
import { resultOf, state } from "./state.js";

const LEAST_OVERLAP = 0.7; // Jaccard's index, for a description to be borrowed
const TYPICAL_ROWS = 5;

/** Find the described cluster that is most like this one. Only its rows' majority can be. */
function likeliest({ label, size, start, stop }) {
  const { labels } = state.shown;
  const members = [];
  for (let i = labels.indexOf(label, start); members.length < size && i < stop; i++) {
    if (labels[i] === label) members.push(i);
  }
  let best = { overlap: LEAST_OVERLAP };
  for (const result of results.filter(({ descriptions }) => descriptions)) {
    let [other, lead] = [-1, 0]; // Boyer and Moore's vote
    for (const i of members) {
      if (!lead) other = result.labels[i];
      lead += result.labels[i] === other ? 1 : -1;
    }
    const description = result.descriptions[other];
    if (!description) continue;
    const shared = members.reduce((count, i) => count + (result.labels[i] === other), 0);
    const overlap = shared / (size + result.sizes[other] - shared);
    if (overlap > best.overlap) best = { ...description, overlap };
  }
  if (best.overlap === 1) return best;
  return best.line ? { line: `≈ ${best.line}`, title: best.title } : {};
}

/** A cluster's { line, title, typical }, as far as they are known. */
export function descriptionOf(cluster) {
  if (!cluster.description) {
    const result = resultOf(state.method);
    const isAsGiven = result?.labels === state.shown.labels;
    if (isAsGiven) cluster.description = result.descriptions?.[cluster.label] ?? {};
    else cluster.description = results.some((one) => one.descriptions) ? likeliest(cluster) : {};
  }
  return cluster.description;
}

/** What a chart calls a cluster. */
export function titleOf(cluster) {
  return cluster.name || descriptionOf(cluster).title || String(cluster.label);
}

/** The positions of a selection's typical rows: Python's, or the densest of each part of it. */
export function typicalRows({ mask, size, labels }) {
  const cluster = labels.length === 1 && state.shown.clusters[labels[0]];
  const typical = cluster?.size === size && descriptionOf(cluster).typical;
  if (typical?.length) return typical;
  const spacing = arrays.core ?? arrays.reach;
  const densest = [];
  for (let i = 0, seen = 0; i < total; i++) {
    if (!mask[i]) continue;
    const part = Math.floor((seen++ * Math.min(TYPICAL_ROWS, size)) / size);
    if (!(spacing[densest[part]] <= spacing[i])) densest[part] = i;
  }
  return densest;
}
