// The labels as a file, with a line for each row of the input.

import { arrays, cells, page, total } from "./data.js";
import { currentEdits, saveFile } from "./export.js";
import { fromResult } from "./labels.js";
import { resultOf, state } from "./state.js";
import { byId } from "./text.js";

const NUMBER = /^[-+]?[\d.,]+(e[-+]?\d+)?$/i;

/** Write a cell. An apostrophe keeps a spreadsheet from running it as a formula. */
function csvText(text) {
  const inert = /^[=+\-@\t\r]/.test(text) && !NUMBER.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/** The table's own columns, less those that the page holds only in part. */
function carriedColumns(ours) {
  const taken = new Set(ours);
  const carried = cells.filter(({ whole }) => whole);
  return carried.map(({ name, values }) => {
    let free = name;
    while (taken.has(free)) free = `table_${free}`;
    taken.add(free);
    return [free, values];
  });
}

/** Rows with gaps that a result has filled in follow their clusters, until any is reshaped. */
function placedRows() {
  const result = resultOf(state.method);
  if (!result?.placed.length || !currentEdits().extraction.labels) return [];
  const { byLabel } = fromResult(result);
  return result.placed.map(([row, label]) => [row, state.shown.labels[byLabel[label].start]]);
}

/** Other rows that were not clustered have no label. */
function labelsAsCsv() {
  const { labels, clusters, byLabel } = state.shown;
  const named = clusters.some(({ name }) => name);
  const ending = (label, name = "") => (named ? `${label},${csvText(name)}` : label);
  const byRow = new Array(page.inputRows).fill(ending(""));
  for (let i = 0; i < total; i++) {
    byRow[arrays.rows[i]] = ending(labels[i], byLabel[labels[i]]?.name);
  }
  for (const [row, label] of placedRows()) byRow[row] = ending(label, byLabel[label].name);
  const naming = cells.some(({ name }) => name === "name") ? "cluster_name" : "name";
  const added = ["row", "cluster", ...(named ? [naming] : [])];
  const columns = carriedColumns(added);
  const header = [...added, ...columns.map(([name]) => name)];
  const lines = byRow.map((ours, row) =>
    [page.firstRow + row, ours, ...columns.map(([, values]) => csvText(values[row]))].join(),
  );
  const text = `${header.map(csvText)}\n${lines.join("\n")}\n`;
  // Excel reads a file as UTF-8 only after a byte-order mark.
  return /\P{ASCII}/u.test(text) ? `\ufeff${text}` : text;
}

export function startDownload() {
  byId("download").addEventListener("click", () => {
    saveFile("labels.csv", labelsAsCsv(), "text/csv");
  });
}
