// Round dots written straight into pixels: the canvas's own shapes are too slow for a million.

import { channels } from "./theme.js";

/** A colour as one opaque pixel, whose bytes are red, green, blue and alpha. */
export function pixelOf(colour) {
  return new Uint32Array(Uint8Array.of(...channels(colour), 255).buffer)[0];
}

/** Cover `under` with `over`, by a weight of up to 256. Each product mixes two channels. */
function blend(under, over, weight) {
  const rest = 256 - weight;
  const even = ((under & 0xff00ff) * rest + (over & 0xff00ff) * weight) >>> 8;
  const odd = ((under >>> 8) & 0xff00ff) * rest + ((over >>> 8) & 0xff00ff) * weight;
  return (even & 0xff00ff) | (odd & 0xff00ff00);
}

/** The pixels that a dot covers, as offsets from its centre, and how much of each. */
function disc(radius, stride) {
  const [offsets, weights] = [[], []];
  const extent = Math.ceil(radius);
  for (let down = -extent; down <= extent; down++) {
    for (let across = -extent; across <= extent; across++) {
      const cover = Math.min(radius + 0.5 - Math.hypot(across, down), 1);
      if (cover < 0.1) continue;
      offsets.push(down * stride + across);
      weights.push(Math.round(256 * cover));
    }
  }
  return { offsets: Int32Array.from(offsets), weights: Int32Array.from(weights) };
}

/** Where the points fall in one view. It outlives changes of colour. */
export class Dots {
  constructor(xs, ys, xAxis, yAxis, { width, height }, size) {
    // With a margin around the canvas, no dot needs clipping.
    const margin = Math.ceil(12 * devicePixelRatio);
    const stride = width + 2 * margin;
    const spots = new Int32Array(xs.length).fill(-1);
    const owners = new Int32Array(stride * (height + 2 * margin)).fill(-1);
    const [xScale, yScale] = [width / xAxis.length, height / yAxis.length];
    let visible = 0;
    for (let i = 0; i < xs.length; i++) {
      const across = (xs[i] - xAxis.low) * xScale;
      const down = (yAxis.high - ys[i]) * yScale;
      if (!(across >= 0 && across < width && down >= 0 && down < height)) continue;
      spots[i] = (margin + (down | 0)) * stride + margin + (across | 0);
      owners[spots[i]] = i;
      visible++;
    }
    // The more dots, the smaller each, so that painting them takes about the same time.
    const radius = Math.min(0.2 * Math.sqrt((width * height) / visible), 4 * devicePixelRatio);
    this.disc = disc(Math.max(size * radius, 0.5), stride);
    this.boldDisc = disc(Math.max(size * radius, 3 * devicePixelRatio), stride);
    this.image = new ImageData(stride, height + 2 * margin);
    this.pixels = new Int32Array(this.image.data.buffer);
    Object.assign(this, { width, height, margin, stride, spots, owners });
  }

  /** Paint each point in `palette[colours[i]]`: those whose `flags[i]` is set, or the others. */
  stamp(palette, colours, flags, flagged, bold = false) {
    const { spots, pixels } = this;
    const { offsets, weights } = bold ? this.boldDisc : this.disc;
    const inks = Int32Array.from(palette, pixelOf);
    for (let i = 0; i < spots.length; i++) {
      if (spots[i] < 0 || flags[i] > 0 !== flagged) continue;
      for (let k = 0; k < offsets.length; k++) {
        const at = spots[i] + offsets[k];
        pixels[at] = blend(pixels[at], inks[colours[i]], weights[k]);
      }
    }
  }

  /** The point nearest to a place, if one is within the margin's width. */
  nearest(place) {
    const { margin, stride, owners } = this;
    const [x, y] = [Math.floor(place.x * this.width), Math.floor((1 - place.y) * this.height)];
    const centre = (margin + y) * stride + margin + x;
    let [best, least] = [null, margin ** 2];
    for (let down = -margin; down <= margin; down++) {
      for (let across = -margin; across <= margin; across++) {
        const owner = owners[centre + down * stride + across];
        const distance = across ** 2 + down ** 2;
        if (owner >= 0 && distance < least) [best, least] = [owner, distance];
      }
    }
    return best;
  }
}
