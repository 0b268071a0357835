// The clusters' names on the charts, placed where they hide no other cluster.

import { clamp } from "./axis.js";
import { descriptionOf, titleOf } from "./descriptions.js";
import { largest } from "./labels.js";
import { state } from "./state.js";
import { shorten } from "./text.js";

const NAME_HEIGHT = 14; // pixels
const NAME_LETTERS = 28;
const MOST_NAMES = 60;
const LEADING_CLUSTERS = 4; // the largest in view, which are named even where there is no room
const LEAST_SHARE = 0.005; // of the largest cluster in view, for a speck to be left unnamed
const MOST_HIDDEN = 0.18; // the share of its own cluster that a name may cover
const STRAY_SHARE = 0.02; // and that of another, whose strays are everywhere
const CELL = 4; // pixels on the side of a cell of the grid by which names find room
const FEW_CELLS = 25;
const SAMPLE_ROWS = 500;
const GAPS = [3, 9, 16]; // pixels between a name and its cluster's core, as tried in turn
const REACH = 10; // pixels within which a name must have a point of its cluster
const SIDES = [
  [0, -1],
  [0, 1],
  [1, 0],
  [-1, 0],
  [0.7, -1],
  [-0.7, -1],
  [0.7, 1],
  [-0.7, 1],
];
const [FREE, WRITTEN] = [-1, -2];

/** Set the font, and return the half width of a text in it. */
function halfWidth(context, text) {
  context.font = `600 11px ${state.theme.font}`;
  return context.measureText(text).width / 2 + 3;
}

/** A name that lies on its cluster's own colour gets a card, and any other a halo. */
function writeName(context, text, { x, y, onColour }, colour) {
  const { surface, legible } = state.theme;
  if (onColour) {
    const half = halfWidth(context, text);
    context.fillStyle = `${surface}e0`;
    context.beginPath();
    context.roundRect(x - half, y - NAME_HEIGHT / 2, 2 * half, NAME_HEIGHT, 4);
    context.fill();
  }
  Object.assign(context, { textAlign: "center", lineJoin: "round", lineWidth: 3 });
  Object.assign(context, { strokeStyle: surface, fillStyle: legible[colour] });
  if (!onColour) context.strokeText(text, x, y + 4);
  context.fillText(text, x, y + 4);
}

/** What a cluster may be called, from the longest to the shortest that no other shares. */
function wordings(cluster) {
  const title = titleOf(cluster);
  const { leastParts = 1 } = descriptionOf(cluster);
  const parts = cluster.name ? [title] : title.split(", ");
  const least = Math.min(leastParts, parts.length);
  const starts = parts.map((_, count) => parts.slice(0, count + 1).join(", ")).slice(least - 1);
  const fitting = starts.filter((text) => text.length <= NAME_LETTERS).reverse();
  return fitting.length ? fitting : [cluster.name ? shorten(title, NAME_LETTERS) : starts[0]];
}

/** Write in each valley its name, or its number, if that fits between its walls. */
export function nameValleys(bars) {
  const { context, width, height } = bars;
  const { labels, byLabel } = state.shown;
  const labelAt = (column) => labels[bars.positionAt({ x: (column + 0.5) / width })];
  const widest = new Map();
  for (let left = 0, right = 0; left < width; left = right) {
    const label = labelAt(left);
    while (right < width && labelAt(right) === label) right++;
    const half = (right - left) / 2;
    if (label >= 0 && half > (widest.get(label)?.half ?? 4)) widest.set(label, { left, half });
  }
  for (const [label, { left, half }] of widest) {
    const text = [...wordings(byLabel[label]), String(label)].find(
      (one) => halfWidth(context, one) <= half,
    );
    const place = { x: left + half, y: height - 11, onColour: true };
    if (text) writeName(context, text, place, byLabel[label].colour);
  }
}

/** Which cluster shows in each cell of the picture, and the cells of each cluster. */
function survey({ dots, width, height }) {
  const [columns, rows] = [Math.ceil(width / CELL), Math.ceil(height / CELL)];
  const grid = new Int32Array(columns * rows).fill(FREE);
  const { labels } = state.shown;
  const scale = width / dots.width / CELL;
  for (let down = 0; down < dots.height; down++) {
    const [first, row] = [(dots.margin + down) * dots.stride + dots.margin, (down * scale) | 0];
    for (let across = 0; across < dots.width; across++) {
      const owner = dots.owners[first + across];
      if (owner < 0 || labels[owner] < 0) continue;
      grid[row * columns + ((across * scale) | 0)] = labels[owner];
    }
  }
  const cellsOf = new Map();
  grid.forEach((label, cell) => {
    if (label === FREE) return;
    if (!cellsOf.has(label)) cellsOf.set(label, []);
    cellsOf.get(label).push(cell);
  });
  return { grid, columns, rows, cellsOf };
}

/** The cell nearest to the median of cells, which a ring is not on, and how far they spread. */
function coreOf(cells, columns) {
  const xs = Float32Array.from(cells, (cell) => CELL * ((cell % columns) + 0.5));
  const ys = Float32Array.from(cells, (cell) => CELL * (Math.floor(cell / columns) + 0.5));
  const [across, down] = [xs, ys].map((values) => values.toSorted());
  const at = (sorted, share) => sorted[Math.floor(share * sorted.length)];
  const gaps = xs.map((x, i) => Math.abs(x - at(across, 0.5)) + Math.abs(ys[i] - at(down, 0.5)));
  const nearest = gaps.indexOf(gaps.reduce((a, b) => Math.min(a, b)));
  const [wide, tall] = [across, down].map((sorted) => (at(sorted, 0.8) - at(sorted, 0.2)) / 2);
  return { x: xs[nearest], y: ys[nearest], wide, tall };
}

/** The cells of the picture that lie under a name, or within a margin of it. */
function cellsUnder({ x, y }, half, { columns, rows }, margin = 0) {
  const [across, down] = [half + margin, NAME_HEIGHT / 2 + margin];
  const cellAt = (edge, count) => clamp(Math.floor(edge / CELL), 0, count - 1);
  const [left, right] = [x - across, x + across].map((edge) => cellAt(edge, columns));
  const cells = [];
  for (let row = cellAt(y - down, rows); row <= cellAt(y + down, rows); row++) {
    for (let column = left; column <= right; column++) cells.push(row * columns + column);
  }
  return cells;
}

function isInPicture({ x, y }, half, { columns, rows }) {
  const fits = (at, extent, count) => extent <= at && at <= CELL * count - extent;
  return fits(x, half, columns) && fits(y, NAME_HEIGHT / 2, rows);
}

/** Claim the first place on or near a cluster that hides little of it, and only strays of others. */
function claimRoom(label, half, picture, mayCover) {
  const { grid, columns, cellsOf } = picture;
  const core = coreOf(cellsOf.get(label), columns);
  const beside = GAPS.flatMap((gap) =>
    SIDES.map(([across, down]) => ({
      x: core.x + across * (core.wide + gap + half),
      y: core.y + down * (core.tall + gap + NAME_HEIGHT / 2),
    })),
  );
  for (const place of [core, ...beside]) {
    if (!isInPicture(place, half, picture)) continue;
    const cells = cellsUnder(place, half, picture);
    const under = new Map();
    for (const cell of cells) under.set(grid[cell], (under.get(grid[cell]) ?? 0) + 1);
    const share = (one) => (under.get(one) ?? 0) / cellsOf.get(one).length;
    if (under.has(WRITTEN) || share(label) > MOST_HIDDEN) continue;
    const others = [...under.keys()].filter((one) => one !== FREE && one !== label);
    if (!mayCover && others.some((one) => share(one) > STRAY_SHARE)) continue;
    if (!cellsUnder(place, half, picture, REACH).some((cell) => grid[cell] === label)) continue;
    for (const cell of cells) grid[cell] = WRITTEN;
    return { ...place, onColour: under.has(label) };
  }
  return null;
}

/** Whether most of a cluster is in view, by a sample of its span. */
function isMostlyShown({ label, start, stop }, scatter) {
  let lead = 0;
  for (let i = start; i < stop; i += Math.ceil((stop - start) / SAMPLE_ROWS)) {
    if (state.shown.labels[i] === label) lead += scatter.shows(i) ? 1 : -1;
  }
  return lead >= 0;
}

/** Name the clusters in view as room allows: the selected, the named, and then the largest. */
export function nameClusters(scatter) {
  const picture = survey(scatter);
  const inView = Array.from(picture.cellsOf.keys(), (label) => state.shown.byLabel[label]);
  const selected = state.selection?.labels ?? [];
  const queue = new Set([
    ...inView.filter(({ label }) => selected.includes(label)),
    ...inView.filter(({ name }) => name),
    ...largest(inView, MOST_NAMES).filter(({ size }, _, [top]) => size > LEAST_SHARE * top.size),
  ]);
  const leading = largest(inView, LEADING_CLUSTERS);
  for (const cluster of queue) {
    // A name beside a few strays would mislead.
    const isFaint = picture.cellsOf.get(cluster.label).length < FEW_CELLS;
    if (isFaint && !isMostlyShown(cluster, scatter)) continue;
    const isSelected = selected.includes(cluster.label);
    // Beside a selected cluster the others are faded, and its name may lie on them.
    const tries = wordings(cluster).map((text) => [text, isSelected]);
    if (leading.includes(cluster)) tries.push([tries.at(-1)[0], true]);
    for (const [text, mayCover] of tries) {
      const place = claimRoom(cluster.label, halfWidth(scatter.context, text), picture, mayCover);
      if (!place) continue;
      scatter.context.globalAlpha = selected.length && !isSelected ? 0.45 : 1;
      writeName(scatter.context, text, place, cluster.colour);
      break;
    }
  }
}
