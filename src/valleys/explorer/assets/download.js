// The labels as a file, with a line for each row of the input.

import { arrays, cells, page, total } from "./data.js";
import { state } from "./state.js";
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

/** Rows that were not clustered have no label. */
function labelsAsCsv() {
  const { labels, clusters, byLabel } = state.shown;
  const named = clusters.some(({ name }) => name);
  const ending = (label, name = "") => (named ? `${label},${csvText(name)}` : label);
  const byRow = new Array(page.inputRows).fill(ending(""));
  for (let i = 0; i < total; i++) {
    byRow[arrays.rows[i]] = ending(labels[i], byLabel[labels[i]]?.name);
  }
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

export function saveFile(name, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function startDownload() {
  byId("download").addEventListener("click", () => {
    saveFile("labels.csv", labelsAsCsv(), "text/csv");
  });
}
