// What both charts share: a canvas with axes, and the gestures that zoom, pan and select.

import { clamp, formatNumber } from "./axis.js";
import { total } from "./data.js";
import { selectCluster, state, update, watch } from "./state.js";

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
      const label = document.createElement("span");
      label.textContent = formatNumber(value, 12);
      label.style[axis === "x" ? "left" : "bottom"] = `${100 * share}%`;
      return label;
    });
    this.section.querySelector(`.ticks.${axis}`).replaceChildren(...labels);
  }

  /** Write a cluster's name or number, in CSS pixels, unless it would cover one in `taken`. */
  writeName(cluster, x, y, taken) {
    const { context } = this;
    const text = cluster.name?.replace(/^(.{20}).{2,}/u, "$1…") || String(cluster.label);
    context.font = `11px ${state.theme.font}`;
    const half = context.measureText(text).width / 2 + 3;
    if (
      taken.some((name) => Math.abs(name.x - x) < name.half + half && Math.abs(name.y - y) < 13)
    ) {
      return;
    }
    taken.push({ x, y, half });
    context.fillStyle = `${state.theme.surface}d9`;
    context.beginPath();
    context.roundRect(x - half, y - 7, 2 * half, 14, 4);
    context.fill();
    Object.assign(context, { textAlign: "center", fillStyle: state.theme.ink });
    context.fillText(text, x, y + 4);
  }

  mark() {
    const place = state.hover && this.placeOf(state.hover.position);
    this.marker.hidden = !place || [place.x, place.y].some((share) => share < 0 || share > 1);
    if (this.marker.hidden) return;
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

  /** Select the cluster of a position, or nothing if it has none. */
  pick(position) {
    const label = state.shown.labels[position] ?? -1;
    if (label >= 0) selectCluster(label);
    else update({ selection: null });
  }

  listenToPointer() {
    const { canvas } = this;
    let drag = null;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      const panning = this.section.querySelector("[value=pan]").checked !== event.shiftKey;
      const from = this.placeOfEvent(event);
      drag = { press: event, from, last: from, panning, moved: false };
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      const place = this.placeOfEvent(event);
      if (!drag) return this.hover(this.positionAt(place));
      const { clientX, clientY } = drag.press;
      drag.moved ||= Math.hypot(event.clientX - clientX, event.clientY - clientY) > CLICK_SLACK;
      if (!drag.moved) return;
      this.hover(null);
      if (drag.panning) this.pan(drag.last.x - place.x, drag.last.y - place.y);
      else this.brush(drag.from, place);
      drag.last = place;
    });
    canvas.addEventListener("lostpointercapture", () => {
      if (!drag.moved) this.pick(this.positionAt(drag.from));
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
    const step = (by) => {
      const from = state.hover?.position ?? (state.selection?.span?.start ?? 0) - by;
      this.hover(clamp(from + by, 0, total - 1));
    };
    const action = {
      "+": () => this.zoom(ZOOM_STEP),
      "=": () => this.zoom(ZOOM_STEP),
      "-": () => this.zoom(1 / ZOOM_STEP),
      0: () => this.reset(),
      ArrowLeft: () => this.pan(-PAN_STEP, 0),
      ArrowRight: () => this.pan(PAN_STEP, 0),
      ArrowUp: () => this.pan(0, PAN_STEP),
      ArrowDown: () => this.pan(0, -PAN_STEP),
      ",": () => step(-1),
      ".": () => step(1),
      Enter: () => this.pick(state.hover?.position),
    }[key];
    action?.();
    return Boolean(action);
  }
}
