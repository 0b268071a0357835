// What the user takes away: the labels, and the code that makes them again.

import { arrays, page, results, total } from "./data.js";
import { byId } from "./panel.js";
import { KEPT, state, THRESHOLD, watch } from "./state.js";

/** Quote a cell. An apostrophe keeps a spreadsheet from running it as a formula. */
function csvText(text) {
  return `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
}

/** One line for each row of the input. Rows that were not clustered have no label. */
function labelsAsCsv() {
  const { labels, clusters } = state.shown;
  const named = clusters.some(({ name }) => name);
  const ending = (label, name) => (named ? `${label},${name ? csvText(name) : ""}` : label);
  const byRow = new Array(page.inputRows).fill(ending(""));
  for (let i = 0; i < total; i++) {
    byRow[arrays.rows[i]] = ending(labels[i], clusters[labels[i]]?.name);
  }
  const lines = byRow.map((cell, row) => `${page.firstRow + row},${cell}\n`).join("");
  // Excel reads names as UTF-8 only after a byte-order mark.
  const mark = /\P{ASCII}/u.test(lines) ? "\ufeff" : "";
  return `${mark}row,cluster${named ? ",name" : ""}\n${lines}`;
}

function download() {
  const href = URL.createObjectURL(new Blob([labelsAsCsv()], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "labels.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The Python call and the command's options for the labels on show. */
function extraction() {
  if (state.method === THRESHOLD) {
    return {
      python: `valleys.extract.threshold(ordering, eps=${state.eps})`,
      options: `--eps ${state.eps}`,
    };
  }
  if (state.method === KEPT) {
    const pairs = state.kept.map(({ start, stop }) => `(${start}, ${stop})`);
    return {
      python: `valleys.extract.ranges(ordering, [${pairs.join(", ")}])`,
      options: `--ranges "${state.kept.map(({ start, stop }) => `${start}:${stop}`)}"`,
    };
  }
  return results[state.method];
}

function showCode() {
  const { python, options } = extraction();
  byId("python").textContent = `${page.recipe.python}\nlabels = ${python}.labels`.trim();
  byId("command").textContent = `${page.recipe.command} ${options} -o labels.csv`;
  byId("code").showModal();
}

export function startTakeaway() {
  byId("download").addEventListener("click", download);
  byId("show-code").addEventListener("click", showCode);
  watch(["shown"], () => {
    byId("show-code").disabled = state.method === KEPT && !state.kept.length;
  });
}
