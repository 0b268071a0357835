// The labels on show: a result from Python, a cut at the threshold, or the user's own spans.

import { arrays, page, total } from "./data.js";

/** The index of the highest step that does not exceed eps. */
function stepAt(eps) {
  let [low, high] = [-1, arrays.steps.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (arrays.steps[middle] <= eps) low = middle;
    else high = middle;
  }
  return low;
}

/** Colour 0 is noise. The others take turns along the plot, as in `cluster_colours`. */
function colourInTurn(label) {
  return 1 + (label % page.palette.length);
}

/** Add to labels what the charts and the table need. */
function describe(labels, clusters, brackets = []) {
  const colours = new Uint8Array(total);
  const sizes = new Int32Array(clusters.length);
  let noise = 0;
  for (let i = 0; i < total; i++) {
    const label = labels[i];
    if (label < 0) {
      noise++;
    } else {
      sizes[label]++;
      colours[i] = clusters[label].colour;
    }
  }
  for (const cluster of clusters) cluster.size = sizes[cluster.label];
  return { labels, colours, clusters, noise, brackets };
}

/** The labels of `valleys.extract.threshold`. */
export function cutAt(eps) {
  const { reach, core, border, borderBack } = arrays;
  const step = stepAt(eps);
  const labels = new Int32Array(total);
  const clusters = [];
  let open = null;
  for (let i = 0; i < total; i++) {
    if (reach[i] > step) {
      const label = clusters.length;
      open = core[i] <= step ? { label, start: i, stop: i, colour: colourInTurn(label) } : null;
      if (open) clusters.push(open);
    }
    labels[i] = open ? open.label : -1;
    if (open) open.stop = i + 1;
  }
  // A border point that was visited before its core points lies outside their run.
  for (let i = 0; i < total; i++) {
    if (labels[i] < 0 && border[i] <= step) labels[i] = labels[i - borderBack[i]];
  }
  return describe(labels, clusters);
}

/** The labels of `valleys.extract.ranges`, for spans that do not overlap, in plot order. */
export function fromSpans(spans) {
  const labels = new Int32Array(total).fill(-1);
  const clusters = spans.map((span, label) => ({ ...span, label, colour: colourInTurn(label) }));
  for (const { label, start, stop } of clusters) labels.fill(label, start, stop);
  return describe(labels, clusters);
}

export function fromResult({ labels, starts, stops, colours, notes, brackets }) {
  const clusters = Array.from(starts, (start, label) => ({
    label,
    start,
    stop: stops[label],
    colour: colours[label],
    note: notes[label],
  }));
  return describe(labels, clusters, brackets);
}
