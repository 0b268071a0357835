// The points, and the spanning tree among them.

import { Axis, roundTicks } from "./axis.js";
import { Chart } from "./chart.js";
import { arrays, coordinate, page, total } from "./data.js";
import { Dots, pixelOf } from "./dots.js";
import { selectWhere, state, watch } from "./state.js";

const TREE_INK = 1.5e6; // pixels of edges that one frame can afford
const FEW_CLUSTERS = 12; // of more, only the large and the named are labelled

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
  }

  reset() {
    this.frame(page.plane.frame);
  }

  /** Show a box, [[left, right], [bottom, top]], at the next paint, when the size is known. */
  frame(box) {
    this.wanted = box;
    this.repaint();
  }

  zoomTo({ mask }) {
    const box = [arrays.x, arrays.y].map((values, axis) => {
      let [low, high] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
      for (let i = 0; i < total; i++) {
        if (mask[i]) [low, high] = [Math.min(low, values[i]), Math.max(high, values[i])];
      }
      const [least, most] = page.plane.frame[axis];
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
    if (stretch > 1) x.zoom(1 / stretch);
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

  brush(from, to) {
    const [left, right] = [from.x, to.x].map((x) => this.x.at(x)).sort((a, b) => a - b);
    const [bottom, top] = [from.y, to.y].map((y) => this.y.at(y)).sort((a, b) => a - b);
    const { x, y } = arrays;
    selectWhere((i) => left <= x[i] && x[i] <= right && bottom <= y[i] && y[i] <= top);
    this.showBox(from, to);
  }

  paint() {
    this.fit();
    const { x, y, canvas, context } = this;
    const view = [x.low, x.high, y.low, y.high, canvas.width, canvas.height, state.tree].join();
    if (view !== this.view) {
      this.dots = new Dots(arrays.x, arrays.y, x, y, canvas, state.tree ? 0.6 : 1);
      [this.view, this.tree] = [view, null];
      this.writeAxis("x", 0, this.width / 110);
      this.writeAxis("y", 1, this.height / 60);
    }
    this.paintDots();
    context.scale(devicePixelRatio, devicePixelRatio);
    this.paintNames();
  }

  writeAxis(name, index, count) {
    const [low, high] = [this[name].low, this[name].high].map((end) => coordinate(index, end));
    const ticks = roundTicks(low, high, count);
    this.writeTicks(
      name,
      ticks.map((tick) => [(tick - low) / (high - low), tick]),
    );
  }

  /** Clusters go over noise, and selected points over the others. */
  paintDots() {
    const { dots } = this;
    const { theme, selection } = state;
    const { colours } = state.shown;
    const onTop = selection?.mask ?? colours;
    if (state.tree) dots.image.data.set(this.treeImage().data);
    else dots.pixels.fill(pixelOf(theme.surface));
    dots.stamp(selection ? theme.faded : theme.colours, colours, onTop, false);
    // Selected noise would be hard to tell from faded clusters.
    dots.stamp(selection ? theme.colours.with(0, theme.ink) : theme.colours, colours, onTop, true);
    this.context.putImageData(dots.image, -dots.margin, -dots.margin);
  }

  treeImage() {
    const opacity = state.selection ? 0.25 : 0.7;
    if (this.tree?.theme !== state.theme || this.tree.opacity !== opacity) {
      this.tree = { theme: state.theme, opacity, image: this.drawTree(opacity) };
    }
    return this.tree.image;
  }

  /** Draw the edges in view that are longer than a dot, or an even sample if they are many. */
  drawTree(opacity) {
    const { x, y, predecessorBack } = arrays;
    const { spots, width, height, margin, image } = this.dots;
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
    const canvas = new OffscreenCanvas(image.width, image.height);
    const context = canvas.getContext("2d", { willReadFrequently: true });
    context.fillStyle = state.theme.surface;
    context.fillRect(0, 0, image.width, image.height);
    context.translate(margin, margin);
    Object.assign(context, { strokeStyle: state.theme.muted, globalAlpha: opacity });
    for (let k = 0; k < edges.length; k += Math.ceil(ink / TREE_INK)) {
      const i = edges[k];
      context.beginPath();
      context.moveTo(across(i), down(i));
      context.lineTo(across(i - predecessorBack[i]), down(i - predecessorBack[i]));
      context.stroke();
    }
    return context.getImageData(0, 0, image.width, image.height);
  }

  paintNames() {
    const { clusters, labels } = state.shown;
    const taken = [];
    for (const cluster of clusters) {
      if (clusters.length > FEW_CLUSTERS && !cluster.name && cluster.size < 0.02 * total) continue;
      // The densest member lies inside the cluster, whatever its shape.
      let densest = null;
      for (let i = cluster.start; i < cluster.stop; i++) {
        if (labels[i] !== cluster.label) continue;
        if (densest === null || arrays.reach[i] < arrays.reach[densest]) densest = i;
      }
      if (densest === null) continue;
      const place = this.placeOf(densest);
      this.writeName(cluster, place.x * this.width + 12, (1 - place.y) * this.height - 10, taken);
    }
  }
}
