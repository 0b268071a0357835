// An axis that zooms and pans, and the numbers on it.

export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

/** About `count` round numbers between low and high, at least `least` apart. */
export function roundTicks(low, high, count, least = 0) {
  const rough = Math.max((high - low) / Math.max(count, 1), least);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, i) => (first + i) * step + 0,
  );
}

/** The same for a logarithmic axis, which runs from 10**low to 10**high. */
export function logTicks(low, high, count) {
  if (high - low < 1) return roundTicks(10 ** low, 10 ** high, count);
  const factors = 3 * (high - low) <= 2 * count ? [1, 2, 5] : [1];
  return roundTicks(Math.floor(low), high, count + 1, 1)
    .flatMap((power) => factors.map((factor) => factor * 10 ** power))
    .filter((tick) => 10 ** low <= tick && tick <= 10 ** high);
}

export class Axis {
  /** An axis stays within `bounds`, and shows no less than `finest`. */
  constructor(bounds, finest) {
    this.bounds = bounds;
    this.finest = finest;
    [this.low, this.high] = bounds;
  }

  get length() {
    return this.high - this.low;
  }

  /** The value at a share of the axis, from 0 to 1. */
  at(share) {
    return this.low + share * this.length;
  }

  share(value) {
    return (value - this.low) / this.length;
  }

  show(low, high) {
    const [least, most] = this.bounds;
    const length = clamp(high - low, this.finest, most - least);
    this.low = clamp((low + high - length) / 2, least, most - length);
    this.high = this.low + length;
  }

  /** Magnify, and hold still the value at `share`. */
  zoom(factor, share = 0.5) {
    const length = Math.max(this.length / factor, this.finest);
    const low = this.at(share) - share * length;
    this.show(low, low + length);
  }

  /** Pan no more than it takes to have a value well in view. */
  reveal(value) {
    const share = this.share(value);
    if (share < 0 || share > 1) this.pan(share - clamp(share, 0.1, 0.9));
  }

  pan(share) {
    this.show(this.at(share), this.at(1 + share));
  }
}
