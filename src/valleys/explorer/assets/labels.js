// The labels on show: a result from Python, a cut at the threshold, or the user's own work.

import { arrays, page, total } from "./data.js";

/** The index of the last of some sorted numbers that does not exceed a value. */
export function lastAtMost(sorted, value) {
  let [low, high] = [-1, sorted.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= value) low = middle;
    else high = middle;
  }
  return low;
}

/** Colour 0 is noise. The others take turns, and rest after each, as in `cluster_colours`. */
function colourInTurn(clusters) {
  const restsUntil = [Number.POSITIVE_INFINITY, ...page.palette.map(() => 0)];
  let [last, passed] = [0, 0];
  for (const cluster of clusters) {
    restsUntil.forEach((until, colour) => {
      if (colour !== last && until < restsUntil[cluster.colour]) cluster.colour = colour;
    });
    last = cluster.colour;
    passed += cluster.size;
    restsUntil[last] = Math.max(restsUntil[last], passed + cluster.size);
  }
}

/** A cluster lies from `start` to `stop`, where other rows can lie too. */
function newCluster(label, colour, name = "") {
  return { label, size: 0, start: 0, stop: 0, colour, name, description: null };
}

/** Add to labels what the charts and the table need, and colours if the clusters have none. */
function measure(labels, clusters, brackets = []) {
  const byLabel = []; // Labels can have gaps.
  for (const cluster of clusters) byLabel[cluster.label] = cluster;
  let noise = 0;
  for (let start = 0, stop = 0; start < total; start = stop) {
    const label = labels[start];
    while (stop < total && labels[stop] === label) stop++;
    if (label < 0) {
      noise += stop - start;
      continue;
    }
    const cluster = byLabel[label];
    if (!cluster.size) cluster.start = start;
    cluster.stop = stop;
    cluster.size += stop - start;
  }
  if (clusters[0]?.colour === 0) colourInTurn(clusters);
  const colours = new Uint8Array(total);
  for (let i = 0; i < total; i++) if (labels[i] >= 0) colours[i] = byLabel[labels[i]].colour;
  return { labels, colours, clusters, byLabel, noise, brackets };
}

/** The labels of `valleys.extract.threshold`. */
export function cutAt(eps) {
  const { reach, core, border, borderBack } = arrays;
  const step = lastAtMost(arrays.steps, eps);
  const labels = new Int32Array(total);
  const clusters = [];
  let open = -1;
  for (let i = 0; i < total; i++) {
    if (reach[i] > step) {
      open = core[i] <= step ? clusters.length : -1;
      if (open >= 0) clusters.push(newCluster(open, 0));
    }
    labels[i] = open;
  }
  // A border point that was visited before its core points lies outside their run.
  for (let i = 0; i < total; i++) {
    if (labels[i] < 0 && border[i] <= step) labels[i] = labels[i - borderBack[i]];
  }
  return measure(labels, clusters);
}

/** The labels of clusters whose spans do not overlap. One with no label counts from 0. */
export function fromSpans(saved) {
  const labels = new Int32Array(total).fill(-1);
  const clusters = saved.map(({ label, name, colour, spans }, index) => {
    for (const [start, stop] of spans) labels.fill(label ?? index, start, stop);
    return newCluster(label ?? index, colour, name);
  });
  return measure(labels, clusters);
}

/** By label, the spans of positions that have it. */
export function spansOf(labels) {
  const spans = [];
  for (let start = 0, stop = 0; start < total; start = stop) {
    while (stop < total && labels[stop] === labels[start]) stop++;
    if (labels[start] < 0) continue;
    spans[labels[start]] ??= [];
    spans[labels[start]].push([start, stop]);
  }
  return spans;
}

export function fromResult({ labels, sizes, colours, names, brackets }) {
  const used = [...sizes.keys()].filter((label) => sizes[label]);
  const clusters = used.map((label) => newCluster(label, colours[label], names[label]));
  return measure(labels, clusters, brackets);
}

/** The largest clusters, largest first. Sorting bare sizes is quick even for 100,000. */
export function largest(clusters, count) {
  const sizes = Int32Array.from(clusters, (cluster) => cluster.size).sort();
  const least = sizes.at(-count) ?? 0;
  const larger = clusters.filter(({ size }) => size > least).sort((a, b) => b.size - a.size);
  return larger.concat(clusters.filter(({ size }) => size === least)).slice(0, count);
}
