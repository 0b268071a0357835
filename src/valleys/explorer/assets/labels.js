// The labels on show: a result from Python, a cut at the threshold, or the user's own work.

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
export function colourInTurn(label) {
  return 1 + (label % page.palette.length);
}

/** A cluster lies from `start` to `stop`, where other rows can lie too. */
function newCluster(label, colour, name = "") {
  return { label, size: 0, start: 0, stop: 0, colour, name, description: null };
}

/** Add to labels what the charts and the table need. */
function measure(labels, clusters, brackets = []) {
  const colours = new Uint8Array(total);
  let noise = 0;
  for (let start = 0, stop = 0; start < total; start = stop) {
    const label = labels[start];
    while (stop < total && labels[stop] === label) stop++;
    if (label < 0) {
      noise += stop - start;
      continue;
    }
    const cluster = clusters[label];
    for (let i = start; i < stop; i++) colours[i] = cluster.colour;
    if (!cluster.size) cluster.start = start;
    cluster.stop = stop;
    cluster.size += stop - start;
  }
  return { labels, colours, clusters, noise, brackets };
}

/** The labels of `valleys.extract.threshold`. */
export function cutAt(eps) {
  const { reach, core, border, borderBack } = arrays;
  const step = stepAt(eps);
  const labels = new Int32Array(total);
  const clusters = [];
  let open = -1;
  for (let i = 0; i < total; i++) {
    if (reach[i] > step) {
      open = core[i] <= step ? clusters.length : -1;
      if (open >= 0) clusters.push(newCluster(open, colourInTurn(open)));
    }
    labels[i] = open;
  }
  // A border point that was visited before its core points lies outside their run.
  for (let i = 0; i < total; i++) {
    if (labels[i] < 0 && border[i] <= step) labels[i] = labels[i - borderBack[i]];
  }
  return measure(labels, clusters);
}

/** The labels of `valleys.extract.ranges`, for clusters whose spans do not overlap. */
export function fromSpans(saved) {
  const labels = new Int32Array(total).fill(-1);
  for (const [label, { spans }] of saved.entries()) {
    for (const [start, stop] of spans) labels.fill(label, start, stop);
  }
  return measure(
    labels,
    saved.map(({ name, colour }, label) => newCluster(label, colour, name)),
  );
}

/** For each of `count` labels, the spans of positions that have it. */
export function spansOf(labels, count) {
  const spans = Array.from({ length: count }, () => []);
  for (let start = 0, stop = 0; start < total; start = stop) {
    while (stop < total && labels[stop] === labels[start]) stop++;
    spans[labels[start]]?.push([start, stop]);
  }
  return spans;
}

export function fromResult({ labels, colours, brackets }) {
  return measure(
    labels,
    Array.from(colours, (colour, label) => newCluster(label, colour)),
    brackets,
  );
}

/** The largest clusters, largest first. Sorting bare sizes is quick even for 100,000. */
export function largest(clusters, count) {
  const sizes = Int32Array.from(clusters, (cluster) => cluster.size).sort();
  const least = sizes.at(-count) ?? 0;
  const larger = clusters.filter(({ size }) => size > least).sort((a, b) => b.size - a.size);
  return larger.concat(clusters.filter(({ size }) => size === least)).slice(0, count);
}
