// What a cluster is. Python describes those of its results; others borrow from one of them.

import { arrays, results, total } from "./data.js";
import { contentOf } from "./rows.js";
import { resultOf, state } from "./state.js";

const LEAST_OVERLAP = 0.7; // Jaccard's index, for a description to be borrowed
const VOTERS = 100;
const TYPICAL_ROWS = 5;

/** The label that most of some positions have, if one does, by Boyer and Moore's vote. */
function majority(labels, positions) {
  let [label, lead] = [-1, 0];
  for (const i of positions) {
    if (!lead) label = labels[i];
    lead += labels[i] === label ? 1 : -1;
  }
  return label;
}

/** Find the described cluster that is most like this one. Only its rows' majority can be. */
function likeliest({ label, size, start, stop }) {
  const labels = state.shown.labels.subarray(0, stop);
  const voters = [];
  for (let i = start; i >= 0; i = labels.indexOf(label, i + Math.ceil(size / VOTERS))) {
    voters.push(i);
  }
  let best = { overlap: LEAST_OVERLAP };
  for (const result of results.filter(({ descriptions }) => descriptions)) {
    const other = majority(result.labels, voters);
    const [description, otherSize] = [result.descriptions[other], result.sizes[other]];
    // The sizes bound the overlap, which spares most of the counting.
    if (!description || Math.min(size / otherSize, otherSize / size) <= best.overlap) continue;
    let shared = 0;
    for (let i = start; i < stop; i++) shared += labels[i] === label && result.labels[i] === other;
    const overlap = shared / (size + otherSize - shared);
    if (overlap > best.overlap) best = { ...description, overlap };
  }
  if (best.overlap === 1) return best;
  return best.line ? { ...best, line: `≈ ${best.line}`, typical: [] } : {};
}

/** A cluster's { line, title, leastParts, columns, typical }, as far as they are known. */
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

/** The densest position in each part of a selection. */
function densestRows({ mask, size }) {
  const spacing = arrays.core ?? arrays.reach;
  const densest = [];
  for (let i = 0, seen = 0; i < total; i++) {
    if (!mask[i]) continue;
    const part = Math.floor((seen++ * Math.min(TYPICAL_ROWS, size)) / size);
    if (!(spacing[densest[part]] <= spacing[i])) densest[part] = i;
  }
  return densest;
}

/** The positions of a selection's typical rows, Python's if it has any, with no row's copies. */
export function typicalRows(selection) {
  const { size, labels } = selection;
  const cluster = labels.length === 1 && state.shown.byLabel[labels[0]];
  const typical = cluster?.size === size && descriptionOf(cluster).typical;
  const positions = typical?.length ? typical : densestRows(selection);
  const contents = positions.map(contentOf);
  return positions.filter((_, index) => contents.indexOf(contents[index]) === index);
}
