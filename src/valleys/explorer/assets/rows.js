// The input's cells: what to show of a row, and which rows hold a text.

import { arrays, asRead, cells, coordinate, page } from "./data.js";
import { formatNumber } from "./text.js";

export const NUMBER = /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i;
const SAMPLE_CELLS = 200;

function varietyOf({ kind, values }) {
  return kind === "text" ? new Set(values.slice(0, SAMPLE_CELLS)).size : 0;
}

function rankOf({ kind }) {
  const { tellingKinds } = page;
  return tellingKinds.includes(kind) ? tellingKinds.indexOf(kind) : tellingKinds.length;
}

/** The columns that tell most about a row come first. */
const tellingColumns = cells.toSorted(
  (a, b) => rankOf(a) - rankOf(b) || varietyOf(b) - varietyOf(a),
);

function cellText({ values, kind }, row) {
  const isLong = kind === "number" && /\.\d{7}/.test(values[row]) && Number.isFinite(+values[row]);
  return isLong ? formatNumber(+values[row], 8) : values[row];
}

/** A row as [name, text] pairs, the most telling first. Without cells, its coordinates. */
export function factsOf(position) {
  const row = arrays.rows[position];
  if (cells.length) return tellingColumns.map((column) => [column.name, cellText(column, row)]);
  if (!page.plane || page.plane.bare) return [];
  return [arrays.x, arrays.y].map((values, axis) => [
    page.plane.names[axis],
    formatNumber(asRead(axis, coordinate(axis, values[position])), 6),
  ]);
}

/** A row in one line. A number means little without its column's name. */
export function lineOf(position) {
  return factsOf(position)
    .map(([name, text]) => (NUMBER.test(text.replaceAll(",", "")) ? `${name} ${text}` : text))
    .filter(Boolean)
    .slice(0, 4)
    .join(" · ");
}

/** Letter case and accents make no difference to a search. */
function folded(text) {
  return text
    .normalize("NFD")
    .replace(/\p{Mn}/gu, "")
    .toLowerCase();
}

const searchedColumns = tellingColumns.filter(({ kind }) => kind !== "number");
let searchedTexts = null;

export const isSearchable = searchedColumns.length > 0;

/** Return a test of whether the row at a position holds each word or "quoted phrase" of a query. */
export function matcher(query) {
  searchedTexts ??= Array.from(arrays.rows, (row) =>
    folded(searchedColumns.map(({ values }) => values[row]).join("\n")),
  );
  const terms = Array.from(folded(query).matchAll(/"([^"]+)"|\S+/g), ([all, one]) => one ?? all);
  return (position) => terms.every((term) => searchedTexts[position].includes(term));
}
