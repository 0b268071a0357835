// The reachability plot, with its threshold line and its brush.

import { Axis, clamp, formatNumber, logTicks, roundTicks } from "./axis.js";
import { Chart } from "./chart.js";
import { heights, page, total } from "./data.js";
import { selectSpan, setThreshold, state, THRESHOLD, watch } from "./state.js";

const STUB = 3; // pixels that even a bar of height zero gets, so that its colour shows
const NAMED_WIDTH = 14; // pixels that a valley needs for its number
const KEY_STEPS = { ArrowUp: 0.01, ArrowDown: -0.01, PageUp: 0.1, PageDown: -0.1 };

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
    this.line = section.querySelector(".threshold");
    this.reset();
    if (page.threshold) this.listenToLine();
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

  heightAt(share) {
    const warped = this.y.at(clamp(share, 0, 1));
    return state.log ? 10 ** warped : warped;
  }

  /** Over the plot only the positions zoom; over the left axis, only the heights. */
  zoom(factor, place = { x: 0.5 }) {
    if (place.x < 0) this.y.zoom(factor, clamp(place.y, 0, 1));
    else this.x.zoom(factor, place.x);
    this.repaint();
  }

  zoomTo({ span: { start, stop } }) {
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

  brush(from, to) {
    const ends = [from, to].map(({ x }) => Math.round(this.x.at(clamp(x, 0, 1))));
    selectSpan(Math.min(...ends), Math.max(...ends));
  }

  listenToLine() {
    const { line } = this;
    const moveTo = (share) => {
      // Keep only as many digits as a pixel can tell apart.
      const [below, height, above] = [-0.01, 0, 0.01].map((by) =>
        this.heightAt(clamp(share, 0, 1) + by),
      );
      const digits = Math.ceil(Math.log10(height / (above - below))) + 2;
      setThreshold(height, clamp(digits, 3, page.threshold.digits));
    };
    line.addEventListener("pointerdown", (event) => line.setPointerCapture(event.pointerId));
    line.addEventListener("pointermove", (event) => {
      if (line.hasPointerCapture(event.pointerId)) moveTo(this.placeOfEvent(event).y);
    });
    line.addEventListener("keydown", (event) => {
      if (!(event.key in KEY_STEPS)) return;
      event.preventDefault();
      moveTo(this.shareOf(state.eps) + KEY_STEPS[event.key]);
    });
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
    this.paintNames();
    this.placeLine();
    const span = state.selection?.span ?? { start: 0, stop: 0 };
    this.showBox({ x: x.share(span.start), y: 0 }, { x: x.share(span.stop), y: 1 });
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
    context.strokeStyle = state.theme.muted;
    for (const [start, stop, height] of state.shown.brackets) {
      const [left, right] = [start, stop].map((position) => this.x.share(position) * this.width);
      if (right - left < NAMED_WIDTH || (left < 0 && right > this.width)) continue;
      const top = Math.round((1 - this.shareOf(height)) * this.height) + 0.5;
      context.stroke(new Path2D(`M${left + 1} ${top + 4}v-4H${right - 1}v4`));
    }
  }

  paintNames() {
    const taken = [];
    for (const cluster of state.shown.clusters) {
      const left = Math.max(this.x.share(cluster.start), 0) * this.width;
      const right = Math.min(this.x.share(cluster.stop), 1) * this.width;
      const middle = this.positionAt({ x: (left + right) / 2 / this.width });
      if (right - left < NAMED_WIDTH || state.shown.labels[middle] !== cluster.label) continue;
      this.writeName(cluster, (left + right) / 2, this.height - 12, taken);
    }
  }

  placeLine() {
    const { line } = this;
    line.hidden = !page.threshold;
    if (line.hidden) return;
    const text = `${formatNumber(state.eps, 6)} ${page.unit}`.trim();
    line.style.bottom = `${100 * this.shareOf(state.eps)}%`;
    line.classList.toggle("idle", state.method !== THRESHOLD);
    line.firstElementChild.textContent = text;
    line.ariaValueMax = page.scales.linear[1];
    line.ariaValueNow = state.eps;
    line.ariaValueText = text;
  }
}
