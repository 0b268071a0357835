// The input's cells: what to show of a row, and which rows hold a text.

import { arrays, asRead, cells, coordinate, page } from "./data.js";
import { formatNumber } from "./text.js";

const SAMPLE_CELLS = 200;

/** A column's place on a card. One whose cells are all alike tells nothing about a row. */
function rankOf({ kind, values }) {
  const stride = Math.ceil(values.length / SAMPLE_CELLS);
  const variety = new Set(values.filter((_, row) => row % stride === 0)).size;
  const rank = page.tellingKinds.indexOf(kind);
  if (rank < 0 || variety === 1) return page.tellingKinds.length;
  return kind === "text" ? rank - variety / SAMPLE_CELLS : rank;
}

/** The columns that tell most about a row come first. */
const tellingColumns = cells
  .map((column) => ({ ...column, rank: rankOf(column) }))
  .sort((a, b) => a.rank - b.rank);

function cellText({ values, kind }, row) {
  const isLong = kind === "number" && /\.\d{7}/.test(values[row]) && Number.isFinite(+values[row]);
  return isLong ? formatNumber(+values[row], 8) : values[row];
}

/** A row as [name, text] pairs, the most telling first. Without cells, its coordinates. */
export function factsOf(position) {
  const row = arrays.rows[position];
  if (cells.length) return tellingColumns.map((column) => [column.name, cellText(column, row)]);
  if (!page.plane || page.plane.kind === "layout") return [];
  return [arrays.x, arrays.y].map((values, axis) => [
    page.plane.names[axis],
    formatNumber(asRead(axis, coordinate(axis, values[position])), 6),
  ]);
}

/** A row in one line. A number or a code means little without its column's name. */
export function lineOf(position) {
  return factsOf(position)
    .map(([name, text]) => (/^[-+\d.,]+[a-z]?$/i.test(text) ? `${name} ${text}` : text))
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
