// Coastlines and borders behind the places.

import { clamp } from "./axis.js";
import { atlas, coordinate } from "./data.js";
import { state } from "./state.js";

// How each layer is painted, and the degrees by which its source may be off.
const LOOKS = {
  land: { fill: "surface", stroke: "coast", error: 0.005 },
  states: { stroke: "line", error: 0.03 },
  lakes: { fill: "sea", stroke: "coast", error: 0.03 },
  borders: { stroke: "border", error: 0.005 },
};
const FADING = [8, 24]; // pixels of error between which a layer fades out

/** Undo `atlas_around`: each line's longitudes and latitudes, and the box around them. */
function readLines({ moves, lengths, layers, layerNames, stepsPerDegree }) {
  const [xs, ys] = [0, 1].map((axis) => {
    const codes = moves.subarray((axis * moves.length) / 2, ((axis + 1) * moves.length) / 2);
    let steps = 0;
    return Float64Array.from(codes, (code) => {
      steps += (code >>> 1) ^ -(code & 1);
      return steps / stepsPerDegree;
    });
  });
  let stop = 0;
  return Array.from(lengths, (length, index) => {
    stop += length;
    const [x, y] = [xs, ys].map((values) => values.subarray(stop - length, stop));
    const [[west, east], [south, north]] = [x, y].map((values) =>
      [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b))),
    );
    return { layer: layerNames[layers[index]], x, y, west, east, south, north };
  });
}

const mapLines = atlas && readLines(atlas);

/** Add a line to a path, less the corners that are within a pixel of the last or out of view. */
function trace(path, { x, y }, across, down, { width, height }) {
  const sides = (i) => {
    const [left, top] = [across(x[i]), down(y[i])];
    return (left < 0) | ((left > width) << 1) | ((top < 0) << 2) | ((top > height) << 3);
  };
  let last = 0;
  path.moveTo(across(x[0]), down(y[0]));
  for (let i = 1; i < x.length; i++) {
    const gap = Math.abs(across(x[i]) - across(x[last])) + Math.abs(down(y[i]) - down(y[last]));
    if (i + 1 < x.length && (gap < 1.5 || sides(last) & sides(i) & sides(i + 1))) continue;
    path.lineTo(across(x[i]), down(y[i]));
    last = i;
  }
}

export function paintAtlas(context, { x, y, dots }) {
  const [west, east] = [x.low, x.high].map((end) => coordinate(0, end));
  const [south, north] = [y.low, y.high].map((end) => coordinate(1, end));
  const [xScale, yScale] = [dots.width / (east - west), dots.height / (north - south)];
  const down = (latitude) => (north - latitude) * yScale;
  // The world repeats, as often as it takes to lie under every place.
  const turns = [-360, 0, 360, 720];
  context.save();
  context.lineJoin = "round";
  context.lineWidth = 0.8 * devicePixelRatio;
  for (const [layer, { fill, stroke, error }] of Object.entries(LOOKS)) {
    const [sharp, gone] = FADING.map((pixels) => pixels * devicePixelRatio);
    const opacity = clamp((gone - error * yScale) / (gone - sharp), 0, 1);
    if (!opacity) continue;
    const path = new Path2D();
    for (const line of mapLines) {
      if (line.layer !== layer || line.north < south || line.south > north) continue;
      for (const turn of turns) {
        if (line.east + turn < west || line.west + turn > east) continue;
        trace(path, line, (longitude) => (longitude + turn - west) * xScale, down, dots);
      }
    }
    context.globalAlpha = opacity;
    if (layer === "land") {
      context.fillStyle = state.theme.sea;
      context.fillRect(0, 0, dots.width, dots.height);
      context.globalAlpha = 1;
    }
    if (fill) {
      context.fillStyle = state.theme[fill];
      context.fill(path, "evenodd");
    }
    Object.assign(context, { globalAlpha: opacity, strokeStyle: state.theme[stroke] });
    context.stroke(path);
  }
  context.restore();
}
