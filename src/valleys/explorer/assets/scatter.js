// The points, over the spanning tree and the map.

import { paintAtlas } from "./atlas.js";
import { Axis, roundTicks } from "./axis.js";
import { Chart } from "./chart.js";
import { arrays, asRead, atlas, coordinate, page, total } from "./data.js";
import { Dots, pixelOf } from "./dots.js";
import { nameClusters } from "./names.js";
import { selectBrushed } from "./selection.js";
import { state, watch } from "./state.js";
import { byId, counted } from "./text.js";

const TREE_INK = 1.5e6; // pixels of edges that one frame can afford
const LAYOUT_SLACK = 1.6; // how far a layout, whose distances mean little, may be drawn wide
const [FRAMED_ROWS, UNFRAMED_SHARE] = [5000, 0.015];
const BOLD_ROWS = 200; // so few selected points are drawn larger, or they would be lost

export class Scatter extends Chart {
  constructor(section) {
    super(section);
    // Single precision resolves no more than a millionth of the whole.
    [this.x, this.y] = page.plane.bounds.map(([low, high]) => {
      const room = 50 * (high - low);
      return new Axis([low - room, high + room], (high - low) / 1e6);
    });
    this.reset();
    watch(["tree"], () => this.repaint());
    byId("strays").textContent = `Show ${counted(page.plane.strays, "far point")}`;
    byId("strays").addEventListener("click", () => this.frame(page.plane.bounds));
    section.classList.toggle("bare", page.plane.kind === "layout");
  }

  reset() {
    this.frame(page.plane.frame);
  }

  /** Show a box, [[left, right], [bottom, top]], at the next paint, when the size is known. */
  frame(box) {
    this.wanted = box;
    byId("strays").hidden = !page.plane.strays || box === page.plane.bounds;
    this.repaint();
  }

  /** Frame a selection but for a few strays or, if it is an outlier, with all that it lies far from. */
  zoomTo({ mask, size, about }) {
    const stride = Math.ceil(size / FRAMED_ROWS);
    const box = [arrays.x, arrays.y].map((values, axis) => {
      let seen = 0;
      const sorted = values.filter((_, i) => mask[i] && seen++ % stride === 0).sort();
      const strays = Math.floor(sorted.length * UNFRAMED_SHARE);
      const [low, high] = [sorted[strays], sorted.at(-1 - strays)];
      const [least, most] = page.plane.frame[axis];
      const slack = (Math.max(most, high) - Math.min(least, low)) / 25;
      if (about) return [Math.min(least, low - slack), Math.max(most, high + slack)];
      const margin = (high - low) / 4 || (most - least) / 100;
      return [low - margin, high + margin];
    });
    this.frame(box);
  }

  /** Widen one axis, so that distances are the same in both directions. */
  fit() {
    const { x, y, width, height } = this;
    const size = `${width} ${height}`;
    if (!this.wanted && size === this.size) return;
    this.framed = this.wanted ??
      this.framed ?? [
        [x.low, x.high],
        [y.low, y.high],
      ];
    x.show(...this.framed[0]);
    y.show(...this.framed[1]);
    [this.size, this.wanted] = [size, null];
    if (!page.plane.aspect) return;
    const stretch = (page.plane.aspect * y.length * width) / (x.length * height);
    const slack = page.plane.kind === "layout" ? LAYOUT_SLACK : 1;
    if (stretch > 1) x.zoom(Math.min(slack / stretch, 1));
    else y.zoom(stretch);
  }

  zoom(factor, place) {
    const { x, y } = this;
    // Both axes stop at the first one's limit, or the picture would stretch.
    const most = Math.min(...[x, y].map((axis) => axis.length / axis.finest));
    const least = Math.max(
      ...[x, y].map((axis) => axis.length / (axis.bounds[1] - axis.bounds[0])),
    );
    this.framed = null;
    super.zoom(Math.max(Math.min(factor, most), least), place);
  }

  pan(right, up) {
    this.framed = null;
    super.pan(right, up);
  }

  positionAt(place) {
    return this.dots?.nearest(place) ?? null;
  }

  placeOf(position) {
    return { x: this.x.share(arrays.x[position]), y: this.y.share(arrays.y[position]) };
  }

  brush(from, to, earlier) {
    const [left, right] = [from.x, to.x].map((x) => this.x.at(x)).sort((a, b) => a - b);
    const [bottom, top] = [from.y, to.y].map((y) => this.y.at(y)).sort((a, b) => a - b);
    const { x, y } = arrays;
    const isInside = (i) => left <= x[i] && x[i] <= right && bottom <= y[i] && y[i] <= top;
    selectBrushed(isInside, earlier);
    this.showBox(from, to);
  }

  paint() {
    this.fit();
    const { x, y, canvas, context } = this;
    const view = [x.low, x.high, y.low, y.high, canvas.width, canvas.height, state.tree].join();
    if (view !== this.view) {
      this.dots = new Dots(arrays.x, arrays.y, x, y, canvas, state.tree ? 0.6 : 1);
      [this.view, this.backdrop] = [view, null];
      this.writeAxis("x", 0, this.width / 110);
      this.writeAxis("y", 1, this.height / 60);
    }
    this.paintDots();
    context.scale(devicePixelRatio, devicePixelRatio);
    nameClusters(this);
  }

  writeAxis(name, index, count) {
    const [low, high] = [this[name].low, this[name].high].map((end) => coordinate(index, end));
    const exists = (tick) => !(index && page.plane.period) || Math.abs(tick) <= 90;
    // Much of the globe is marked in steps of 30 degrees, which meet at the date line.
    const unit = page.plane.period && high - low > 20 * count ? 30 : 1;
    const round = roundTicks(low / unit, high / unit, count, unit > 1 ? 1 : 0);
    const ticks = round.map((tick) => tick * unit).filter(exists);
    this.writeTicks(
      name,
      ticks.map((tick) => [(tick - low) / (high - low), asRead(index, tick)]),
    );
  }

  /** Clusters go over noise, and selected points over the others. */
  paintDots() {
    const { dots } = this;
    const { theme, selection } = state;
    const { colours } = state.shown;
    const onTop = selection?.mask ?? colours;
    if (state.tree || atlas) dots.image.data.set(this.backdropImage().data);
    else dots.pixels.fill(pixelOf(theme.surface));
    dots.stamp(selection ? theme.faded : theme.colours, colours, onTop, false);
    // Selected noise would be hard to tell from faded clusters.
    const palette = selection ? theme.colours.with(0, theme.ink) : theme.colours;
    dots.stamp(palette, colours, onTop, true, selection?.size <= BOLD_ROWS);
    this.context.putImageData(dots.image, -dots.margin, -dots.margin);
  }

  /** What lies under the dots. It outlives changes of the labels. */
  backdropImage() {
    const { theme } = state;
    const opacity = state.tree && state.selection ? 0.25 : 0.7;
    if (this.backdrop?.theme !== theme || this.backdrop.opacity !== opacity) {
      const { image, margin } = this.dots;
      const canvas = new OffscreenCanvas(image.width, image.height);
      const context = canvas.getContext("2d", { willReadFrequently: true });
      context.fillStyle = theme.surface;
      context.fillRect(0, 0, image.width, image.height);
      context.translate(margin, margin);
      if (atlas) paintAtlas(context, this);
      if (state.tree) this.paintTree(context, opacity);
      const painted = context.getImageData(0, 0, image.width, image.height);
      this.backdrop = { theme, opacity, painted };
    }
    return this.backdrop.painted;
  }

  /** Draw the edges in view that are longer than a dot, or an even sample if they are many. */
  paintTree(context, opacity) {
    const { x, y, predecessorBack } = arrays;
    const { spots, width, height } = this.dots;
    const across = (i) => this.x.share(x[i]) * width;
    const down = (i) => (1 - this.y.share(y[i])) * height;
    const edges = [];
    let ink = 0;
    for (let i = 0; i < total; i++) {
      const j = i - predecessorBack[i];
      if (spots[i] < 0 && spots[j] < 0) continue;
      const length = Math.abs(across(i) - across(j)) + Math.abs(down(i) - down(j));
      // An edge across the date line would run through the whole map.
      if (length < 3 || Math.abs(x[i] - x[j]) > (page.plane.period ?? Infinity) / 2) continue;
      edges.push(i);
      ink += 20 + Math.min(length, width);
    }
    Object.assign(context, { strokeStyle: state.theme.muted, globalAlpha: opacity });
    for (let k = 0; k < edges.length; k += Math.ceil(ink / TREE_INK)) {
      const i = edges[k];
      context.beginPath();
      context.moveTo(across(i), down(i));
      context.lineTo(across(i - predecessorBack[i]), down(i - predecessorBack[i]));
      context.stroke();
    }
  }
}
