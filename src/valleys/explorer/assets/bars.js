// The reachability plot, with its brush.

import { Axis, clamp, logTicks, roundTicks } from "./axis.js";
import { Chart } from "./chart.js";
import { heights, page, total } from "./data.js";
import { paintGroups } from "./groups.js";
import { Line } from "./line.js";
import { nameValleys } from "./names.js";
import { selectBrushed } from "./selection.js";
import { state, watch } from "./state.js";

const STUB = 3; // pixels that even a bar of height zero gets, so that its colour shows
const BRACKET_WIDTH = 14; // pixels that a valley needs for a bracket

/** Sum up positions start to stop as one bar, as `thin` does in Python. */
function summarise(start, stop) {
  const { colours } = state.shown;
  const mask = state.selection?.mask;
  let [peak, floor, colour, clustered, selected] = [0, 0, 0, 0, mask ? 0 : 1];
  for (let i = start; i < stop; i++) {
    if (heights[i] > peak) peak = heights[i];
    if (mask) selected |= mask[i];
    if (colours[i]) {
      clustered++;
      colour = colours[i];
      if (heights[i] > floor) floor = heights[i];
    }
  }
  return { peak, floor, colour: 2 * clustered >= stop - start ? colour : 0, selected };
}

export class Bars extends Chart {
  constructor(section) {
    super(section);
    this.reset();
    if (page.threshold) this.line = new Line(section.querySelector(".threshold"), this);
    watch(["log"], () => this.resetHeights());
  }

  reset() {
    this.x = new Axis([0, total], Math.min(total, 8));
    this.resetHeights();
  }

  resetHeights() {
    const [low, high] = page.scales[state.log ? "log" : "linear"].map(this.warp);
    this.y = new Axis([low, high], (high - low) / 1000);
    this.repaint();
  }

  warp(height) {
    return state.log ? Math.log10(height) : height;
  }

  shareOf(height) {
    return clamp(this.y.share(this.warp(height)), 0, 1);
  }

  unwarp(value) {
    return state.log ? 10 ** value : value;
  }

  /** Over the plot only the positions zoom; over the left axis, only the heights. */
  zoom(factor, place = { x: 0.5 }) {
    if (place.x < 0) this.y.zoom(factor, clamp(place.y, 0, 1));
    else this.x.zoom(factor, place.x);
    this.repaint();
  }

  zoomTo({ start, stop, about }) {
    if (about) return this.reset();
    const margin = Math.max((stop - start) / 4, 2);
    this.x.show(start - margin, stop + margin);
    const inView = heights.subarray(this.x.low, this.x.high).map(this.warp).filter(Number.isFinite);
    const low = inView.reduce((a, b) => Math.min(a, b), this.y.bounds[1]);
    const high = inView.reduce((a, b) => Math.max(a, b), this.y.bounds[0]);
    if (low < high) this.y.show(low - (high - low) / 3, high + (high - low) / 6);
    this.repaint();
  }

  positionAt({ x }) {
    return clamp(Math.floor(this.x.at(x)), 0, total - 1);
  }

  placeOf(position) {
    return { x: this.x.share(position + 0.5), y: this.shareOf(heights[position]) };
  }

  brush(from, to, earlier) {
    const ends = [from, to].map(({ x }) => Math.round(this.x.at(clamp(x, 0, 1))));
    const [start, stop] = ends.sort((a, b) => a - b);
    selectBrushed((i) => start <= i && i < stop, earlier);
  }

  paint() {
    const { x, y, context } = this;
    const count = this.height / 40;
    const levels = state.log
      ? logTicks(y.low, y.high, count)
      : roundTicks(y.low, y.high, count, page.threshold ? 0 : 1);
    const positions = roundTicks(x.low, x.high, this.width / 110, 1);
    this.writeTicks(
      "x",
      positions.map((tick) => [x.share(tick), tick]),
    );
    this.writeTicks(
      "y",
      levels.map((tick) => [this.shareOf(tick), tick]),
    );
    context.fillStyle = state.theme.line;
    for (const tick of levels) {
      const top = Math.round((1 - this.shareOf(tick)) * this.canvas.height);
      context.fillRect(0, top, this.canvas.width, 1);
    }
    this.paintBars();
    context.scale(devicePixelRatio, devicePixelRatio);
    this.paintBrackets();
    nameValleys(this);
    paintGroups(this);
    this.line?.place();
    const { start = 0, stop = 0, size } = state.selection ?? {};
    // A box would claim the rows in a selection's gaps.
    const end = size === stop - start ? stop : start;
    this.showBox({ x: x.share(start), y: 0 }, { x: x.share(end), y: 1 });
  }

  /** One bar for each column of pixels. */
  paintBars() {
    const { context, x } = this;
    const { width, height } = this.canvas;
    const fill = (column, value, colour) => {
      const length = Math.max(this.shareOf(value) * height, STUB * devicePixelRatio);
      context.fillStyle = colour;
      context.fillRect(column, height - length, 1, length);
    };
    const infinite = new Set();
    for (let column = 0; column < width; column++) {
      const start = Math.min(Math.floor(x.at(column / width)), total - 1);
      const end = column + 1 < width ? Math.floor(x.at((column + 1) / width)) : Math.ceil(x.high);
      const stop = clamp(end, start + 1, total);
      const { peak, floor, colour, selected } = summarise(start, stop);
      const palette = selected ? state.theme.colours : state.theme.faded;
      if (!colour || peak > floor) fill(column, peak, palette[0]);
      if (colour) fill(column, floor, palette[colour]);
      if (peak === Number.POSITIVE_INFINITY) infinite.add(x.share((start + stop) / 2) * width);
    }
    const size = 4 * devicePixelRatio;
    context.fillStyle = state.theme.ink;
    for (const centre of infinite) {
      context.fill(
        new Path2D(`M${clamp(centre, size, width - size)} 0l${size} ${1.5 * size}h${-2 * size}z`),
      );
    }
  }

  paintBrackets() {
    const { context } = this;
    context.strokeStyle = `${state.theme.muted}70`;
    for (const [start, stop, height] of state.shown.brackets) {
      const [left, right] = [start, stop].map((position) => this.x.share(position) * this.width);
      if (right - left < BRACKET_WIDTH || (left < 0 && right > this.width)) continue;
      const top = Math.round((1 - this.shareOf(height)) * this.height) + 0.5;
      context.stroke(new Path2D(`M${left + 1} ${top + 4}v-4H${right - 1}v4`));
    }
  }
}
