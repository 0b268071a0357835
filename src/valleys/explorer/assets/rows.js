// The input's cells, and what to show of a row.

import { arrays, asRead, cells, coordinate, page } from "./data.js";
import { formatNumber } from "./text.js";

const SAMPLE_CELLS = 200;
const [LINE_WORDS, LINE_NUMBERS] = [2, 3]; // cells of each sort that a row's line has unasked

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

/** A row as a [name, text, kind] for each cell, the most telling first. Without cells, its coordinates. */
export function factsOf(position) {
  const row = arrays.rows[position];
  const fact = (column) => [column.name, cellText(column, row), column.kind];
  if (cells.length) return tellingColumns.map(fact);
  if (!page.plane || page.plane.kind === "layout") return [];
  return [arrays.x, arrays.y].map((values, axis) => [
    page.plane.names[axis],
    formatNumber(asRead(axis, coordinate(axis, values[position])), 6),
    "number",
  ]);
}

/** What copies of a row have in common, where the page knows. */
export function contentOf(position) {
  const texts = factsOf(position).flatMap(([, text, kind]) => (kind === "id" ? [] : [text]));
  return texts.length ? JSON.stringify(texts) : position;
}

/** The cells of a row's line: the wanted ones, and its most telling words and measurements. */
export function lineOf(position, isWanted) {
  const facts = factsOf(position).filter(([, text]) => text);
  const wanted = facts.filter(([name, text]) => isWanted(name, text));
  const [words, numbers] = [false, true].map((isNumber) =>
    facts.filter(([, , kind]) => (kind === "number") === isNumber),
  );
  const measured = new Set([...wanted.filter((fact) => numbers.includes(fact)), ...numbers]);
  const shown = [...words.slice(0, LINE_WORDS), ...wanted, ...[...measured].slice(0, LINE_NUMBERS)];
  // A number or a code means little without its column's name.
  const prefixOf = (name, text) => (/^[-+\d.,]+[a-z]?$/i.test(text) ? `${name} ` : "");
  return [...new Set(shown)].map(([name, text]) => ({ prefix: prefixOf(name, text), text }));
}
