// What both charts share: a canvas with axes, and the gestures that zoom, pan and select.

import { clamp } from "./axis.js";
import { total } from "./data.js";
import { pickCluster } from "./selection.js";
import { state, unselected, update, watch } from "./state.js";
import { element, formatNumber } from "./text.js";

const ZOOM_STEP = 1.5;
const PAN_STEP = 0.1;
const CLICK_SLACK = 3; // pixels that a pointer may slip during a click

/**
 * A chart has axes `x` and `y`, and places are shares of them, { x, y } from the lower left.
 * Subclasses supply `paint`, `reset`, `brush`, `positionAt`, `placeOf` and `zoomTo`.
 */
export class Chart {
  constructor(section) {
    this.section = section;
    this.area = section.querySelector(".area");
    this.canvas = section.querySelector("canvas");
    this.context = this.canvas.getContext("2d");
    this.marker = section.querySelector(".marker");
    this.box = section.querySelector(".brush");
    this.listenToPointer();
    this.listenToKeys();
    for (const button of section.querySelectorAll("[data-key]")) {
      button.addEventListener("click", () => this.press(button.dataset.key));
    }
    new ResizeObserver(() => this.repaint()).observe(this.area);
    watch(["shown", "selection", "theme"], () => this.repaint());
    watch(["hover"], () => this.mark());
    watch(["focus"], () => this.zoomTo(state.focus));
  }

  /** Paint once before the next frame, however often this is called. */
  repaint() {
    this.pending ??= requestAnimationFrame(() => {
      this.pending = null;
      this.width = this.area.clientWidth;
      this.height = this.area.clientHeight;
      if (!this.width || !this.height) return;
      this.canvas.width = Math.round(this.width * devicePixelRatio);
      this.canvas.height = Math.round(this.height * devicePixelRatio);
      this.paint();
      this.mark();
    });
  }

  /** Write the ticks of one axis, given as [share, value], into its gutter. */
  writeTicks(axis, ticks) {
    const labels = ticks.map(([share, value]) => {
      const label = element("span", formatNumber(value, 12));
      label.style[axis === "x" ? "left" : "bottom"] = `${100 * share}%`;
      return label;
    });
    this.section.querySelector(`.ticks.${axis}`).replaceChildren(...labels);
  }

  shows(position) {
    const { x, y } = this.placeOf(position);
    return 0 <= x && x <= 1 && 0 <= y && y <= 1;
  }

  mark() {
    this.marker.hidden = !state.hover || !this.shows(state.hover.position);
    if (this.marker.hidden) return;
    const place = this.placeOf(state.hover.position);
    this.marker.style.left = `${100 * place.x}%`;
    this.marker.style.bottom = `${100 * place.y}%`;
  }

  /** Show the brush between two corners. */
  showBox(from, to) {
    const [left, right] = [from.x, to.x].map((x) => clamp(x, 0, 1)).sort((a, b) => a - b);
    const [bottom, top] = [from.y, to.y].map((y) => clamp(y, 0, 1)).sort((a, b) => a - b);
    const insets = [1 - top, 1 - right, bottom, left];
    this.box.style.inset = insets.map((share) => `${100 * share}%`).join(" ");
    this.box.hidden = left === right;
  }

  placeOfEvent({ clientX, clientY }) {
    const { left, bottom, width, height } = this.area.getBoundingClientRect();
    return { x: (clientX - left) / width, y: (bottom - clientY) / height };
  }

  zoom(factor, place = { x: 0.5, y: 0.5 }) {
    this.x.zoom(factor, place.x);
    this.y.zoom(factor, place.y);
    this.repaint();
  }

  pan(right, up) {
    this.x.pan(right);
    this.y.pan(up);
    this.repaint();
  }

  hover(position) {
    update({ hover: position === null ? null : { position, chart: this } });
  }

  /** Hover the next row in view. The first is a selected one, if any is in view. */
  step(by) {
    const next = (from, mask) => {
      for (let i = from; 0 <= i && i < total; i += by) {
        if ((!mask || mask[i]) && this.shows(i)) return i;
      }
      return null;
    };
    const [here, end] = [state.hover?.position, by > 0 ? 0 : total - 1];
    if (here !== undefined && this.shows(here)) this.hover(next(here + by) ?? here);
    else this.hover(next(end, state.selection?.mask) ?? next(end));
  }

  /** Select the cluster of a position, or nothing if it has none. */
  pick(position, adding = false) {
    const label = state.shown.labels[position] ?? -1;
    if (label >= 0) pickCluster(label, adding);
    else if (!adding) update({ selection: unselected() });
  }

  listenToPointer() {
    const { canvas } = this;
    let drag = null;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      const panning = this.section.querySelector("[value=pan]").checked !== event.shiftKey;
      const from = this.placeOfEvent(event);
      const adding = event.ctrlKey || event.metaKey;
      const earlier = adding ? state.selection?.mask : null;
      drag = { press: event, from, last: from, panning, adding, earlier, moved: false };
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      const place = this.placeOfEvent(event);
      if (!drag || !event.buttons) return this.hover(this.positionAt(place));
      const { clientX, clientY } = drag.press;
      drag.moved ||= Math.hypot(event.clientX - clientX, event.clientY - clientY) > CLICK_SLACK;
      if (!drag.moved) return;
      this.hover(null);
      if (drag.panning) this.pan(drag.last.x - place.x, drag.last.y - place.y);
      else this.brush(drag.from, place, drag.earlier);
      drag.last = place;
    });
    canvas.addEventListener("lostpointercapture", () => {
      if (!drag.moved) this.pick(this.positionAt(drag.from), drag.adding);
      drag = null;
      this.box.hidden = true;
      this.repaint();
    });
    canvas.addEventListener("pointerleave", () => this.hover(null));
    canvas.addEventListener("dblclick", () => this.press("0"));
    const onWheel = (event) => {
      event.preventDefault();
      const place = this.placeOfEvent(event);
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(event.deltaX / this.width, 0);
      else this.zoom(ZOOM_STEP ** (-event.deltaY / 150), place);
    };
    this.section.querySelector(".frame").addEventListener("wheel", onWheel, { passive: false });
  }

  listenToKeys() {
    this.canvas.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (this.press(event.key)) event.preventDefault();
    });
    this.canvas.addEventListener("blur", () => this.hover(null));
  }

  /** Act on a key, and say whether it meant anything. */
  press(key) {
    const action = {
      "+": () => this.zoom(ZOOM_STEP),
      "=": () => this.zoom(ZOOM_STEP),
      "-": () => this.zoom(1 / ZOOM_STEP),
      0: () => this.reset(),
      ArrowLeft: () => this.pan(-PAN_STEP, 0),
      ArrowRight: () => this.pan(PAN_STEP, 0),
      ArrowUp: () => this.pan(0, PAN_STEP),
      ArrowDown: () => this.pan(0, -PAN_STEP),
      ",": () => this.step(-1),
      ".": () => this.step(1),
      Enter: () => this.pick(state.hover?.position),
    }[key];
    action?.();
    return Boolean(action);
  }
}
