// The threshold's line over the reachability plot.

import { clamp } from "./axis.js";
import { page } from "./data.js";
import { setThreshold, state, THRESHOLD } from "./state.js";
import { formatNumber } from "./text.js";

const KEY_STEPS = { ArrowUp: 0.01, ArrowDown: -0.01, PageUp: 0.1, PageDown: -0.1 };

export function heightText(eps) {
  return `${formatNumber(eps, 6)} ${page.unit}`.trim();
}

export class Line {
  constructor(line, bars) {
    Object.assign(this, { line, bars });
    line.hidden = false;
    line.addEventListener("pointerdown", (event) => line.setPointerCapture(event.pointerId));
    line.addEventListener("pointermove", (event) => {
      if (!line.hasPointerCapture(event.pointerId)) return;
      this.moveTo(bars.y.at(clamp(bars.placeOfEvent(event).y, 0, 1)));
    });
    line.addEventListener("keydown", (event) => {
      if (!(event.key in KEY_STEPS)) return;
      event.preventDefault();
      // A logarithmic axis has no place for zero, so from there the line starts at its foot.
      const from = state.log && !state.eps ? bars.y.bounds[0] : bars.warp(state.eps);
      this.moveTo(from + KEY_STEPS[event.key] * bars.y.length, Math.sign(KEY_STEPS[event.key]));
      if (state.eps) bars.y.reveal(bars.warp(state.eps));
    });
  }

  /** Move to a value of the axis, with only as many digits as a pixel can tell apart. */
  moveTo(value, direction = 0) {
    const { bars } = this;
    const [below, height, above] = [-0.01, 0, 0.01].map((by) =>
      Math.max(bars.unwarp(value + by * bars.y.length), 0),
    );
    const most = page.threshold.digits;
    const digits = clamp(Math.ceil(Math.log10(height / (above - below))) + 2 || 0, 3, most);
    // Where heights are rounded, a key moves the line by at least their last digit.
    const least = 10 ** (Math.floor(Math.log10(state.eps)) + 1 - most);
    const tooNear = direction && Math.abs(height - state.eps) < least;
    setThreshold(tooNear ? state.eps + direction * least : height, digits);
  }

  /** Of a line that is out of view only the handle shows, at the edge, and points the way. */
  place() {
    const { line, bars } = this;
    const share = bars.y.share(bars.warp(state.eps));
    line.style.bottom = `${100 * clamp(share, 0, 1)}%`;
    line.classList.toggle("above", share > 1);
    line.classList.toggle("below", share < 0);
    line.classList.toggle("idle", state.method !== THRESHOLD);
    line.firstElementChild.textContent = heightText(state.eps);
    line.ariaValueMax = page.scales.linear[1];
    line.ariaValueNow = state.eps;
    line.ariaValueText = heightText(state.eps);
  }
}
