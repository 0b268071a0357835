// The input's cells: what to show of a row, and which rows hold a text.

import { arrays, asRead, cells, coordinate, page } from "./data.js";
import { formatNumber } from "./text.js";

export const NUMBER = /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i;
const SAMPLE_CELLS = 200;

/** Columns that tell rows apart come first: texts, then whole numbers, then measurements. */
const tellingColumns = cells
  .map(([name, values]) => {
    const stride = Math.ceil(values.length / SAMPLE_CELLS);
    const sample = values.filter((cell, row) => row % stride === 0 && cell);
    const share = (pattern) => sample.filter((cell) => pattern.test(cell)).length / sample.length;
    const kind = share(NUMBER) > 0.5 ? (share(/^-?\d+$/) > 0.9 ? "whole" : "real") : "text";
    return { name, values, kind, variety: new Set(sample).size };
  })
  .sort((a, b) => {
    const rank = ({ kind }) => ["text", "whole", "real"].indexOf(kind);
    return rank(a) - rank(b) || (a.kind === "text" ? b.variety - a.variety : 0);
  });

function cellText({ values, kind }, row) {
  const isLong = kind === "real" && values[row].length > 10 && Number.isFinite(+values[row]);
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
    .map(([name, text], at) => (tellingColumns[at]?.kind === "text" ? text : `${name} ${text}`))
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

const searchedColumns = tellingColumns.filter(({ kind }) => kind !== "real");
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
