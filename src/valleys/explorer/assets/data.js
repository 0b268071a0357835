// What Python put into the page. Every array is indexed by position in the order.

const TYPES = {
  uint8: Uint8Array,
  int32: Int32Array,
  float32: Float32Array,
  float64: Float64Array,
};

export const page = JSON.parse(document.getElementById("data").textContent);

function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new ReadableStream({
    start(controller) {
      controller.enqueue(bytes);
      controller.close();
    },
  });
  return new Response(stream.pipeThrough(new DecompressionStream("deflate")));
}

/** Undo `pack_array`, which stores all the first bytes, then all the second, and so on. */
async function unpackArray({ type, data }) {
  const planes = new Uint8Array(await inflate(data).arrayBuffer());
  const width = TYPES[type].BYTES_PER_ELEMENT;
  const length = planes.length / width;
  const bytes = new Uint8Array(planes.length);
  for (let plane = 0; plane < width; plane++) {
    for (let i = 0; i < length; i++) bytes[i * width + plane] = planes[plane * length + i];
  }
  return new TYPES[type](bytes.buffer);
}

async function unpackArrays(packed) {
  const unpack = async ([name, array]) => [name, await unpackArray(array)];
  return Object.fromEntries(await Promise.all(Object.entries(packed).map(unpack)));
}

async function unpackPart(part) {
  return part && { ...part, ...(await unpackArrays(part.arrays)) };
}

export const [arrays, results, atlas, groups, cells] = await Promise.all([
  unpackArrays(page.arrays),
  Promise.all(page.results.map(unpackPart)),
  unpackPart(page.atlas),
  unpackPart(page.groups),
  inflate(page.cells).json(),
]);

export const total = arrays.rows.length;

/** The reachability at each position. Heights travel as indices into the sorted `steps`. */
export const heights = new Float64Array(total).map((_, i) => arrays.steps[arrays.reach[i]]);

/** Turn a value of `arrays.x` (axis 0) or `arrays.y` (axis 1) back into the data's own unit. */
export function coordinate(axis, value) {
  return page.plane.origin[axis] + page.plane.size[axis] * value;
}

/** A map can run on past its seam, and its angles still read as usual: see `Plane.as_read`. */
export function asRead(axis, value) {
  if (axis || !page.plane.period) return value;
  if (page.plane.kind === "sky") return 360 * Math.ceil(value / 360) - value + 0;
  return Math.abs(value) > 180 ? value - 360 * Math.round(value / 360) : value;
}
