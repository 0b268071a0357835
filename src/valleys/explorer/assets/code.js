// The Python and the command that make the labels on show again, with their names.

import { page, results } from "./data.js";
import { notify } from "./edits.js";
import { currentEdits, downloadEdits, EDITS_FILE } from "./export.js";
import { KEPT, resultOf, state, THRESHOLD } from "./state.js";
import { byId } from "./text.js";

const LONGEST_OPTIONS = 4000; // letters; a command on Windows may have 8,191 in all

/** Quote a word for a POSIX shell or, on Windows, for PowerShell. */
function shellWord(text) {
  if (/^[\p{L}\p{N} =:+,._-]*$/u.test(text)) return `"${text}"`;
  const onWindows = navigator.userAgent.includes("Windows");
  return `'${onWindows ? text.replace(/['‘’‚‛]/g, "$&$&") : text.replaceAll("'", "'\\''")}'`;
}

function rangesCode(spansOfClusters) {
  const entries = spansOfClusters.map((spans) => {
    const pairs = spans.map(([start, stop]) => `(${start}, ${stop})`).join(", ");
    return `    ${spans.length > 1 ? `[${pairs}]` : pairs},\n`;
  });
  const ranges = spansOfClusters.map((spans) => spans.map((span) => span.join(":")).join("+"));
  return {
    python: `valleys.extract.ranges(ordering, [\n${entries.join("")}])`,
    options: `--ranges "${ranges.join()}"`,
  };
}

/** The Python call and the command's options for an extraction. */
function extractionCode({ method, parameters: { eps, spans }, labels }) {
  if (labels) return resultOf(state.method);
  if (method !== THRESHOLD) return rangesCode(spans);
  return { python: `valleys.extract.threshold(ordering, eps=${eps})`, options: `--eps ${eps}` };
}

/** The same with the merges and the names written out. */
function spelledOut({ python, options }, clusters) {
  const merges = clusters
    .filter(({ of }) => of.length > 1)
    .map(({ label, of }) => [...new Set([label, ...of])]);
  const named = clusters.filter(({ name }) => name);
  const pairs = named.map(({ label, name }) => `${label}: ${JSON.stringify(name)}`);
  const merging = merges.length
    ? `.merged(${merges.map((group) => `[${group.join(", ")}]`).join(", ")})`
    : "";
  const words = [
    ...merges.map((group) => `--merge ${group}`),
    ...named.map(({ label, name }) => `--name ${shellWord(`${label}=${name}`)}`),
  ];
  return {
    python: `${python}${merging}${named.length ? `.named({${pairs.join(", ")}})` : ""}`,
    options: [options, ...words].join(" "),
  };
}

/** The code for the labels on show. It reads the file of edits where it cannot spell them out. */
function editedCode() {
  const { extraction, clusters } = currentEdits();
  const start = extractionCode(extraction);
  const isPlain = !clusters.some(({ name, of }) => name || of.length > 1);
  if (start.asGiven && isPlain) return start;
  const code = spelledOut(start, clusters);
  const isMerging = clusters.every(({ label, of }) => of.includes(label));
  const canSpell = isMerging && !start.asGiven && !start.needsFile;
  if (canSpell && code.options.length <= LONGEST_OPTIONS) return code;
  // The file has any spans, so the page's first result will do for them.
  const base = extraction.method === "ranges" ? (results[0] ?? rangesCode([[[0, 1]]])) : start;
  return {
    python: `${base.python}.edited("${EDITS_FILE}")`,
    options: `${base.options} --edits ${EDITS_FILE}`.trim(),
    asGiven: base.asGiven,
    needsFile: true,
  };
}

function showCode() {
  if (state.method === KEPT && !state.shown.clusters.length) {
    return notify("There is no code yet: keep a cluster first.");
  }
  const { python, options, asGiven, needsFile } = editedCode();
  const { recipe } = page;
  const ending = `result = ${python}\nlabels, names = result.labels, result.names`;
  const lines = ["import valleys\n", recipe.python, ending];
  byId("python").textContent = lines.filter(Boolean).join("\n");
  const command = (asGiven && recipe.given) || recipe.command;
  byId("command").textContent = [command, options, recipe.output].filter(Boolean).join(" ");
  byId("needed-edits").hidden = !needsFile;
  for (const button of document.querySelectorAll("[data-copy]")) button.textContent = "Copy";
  byId("code").showModal();
}

export function startCode() {
  byId("show-code").addEventListener("click", showCode);
  for (const id of ["download-edits", "needed-edits"])
    byId(id).addEventListener("click", downloadEdits);
  for (const button of document.querySelectorAll("[data-copy]")) {
    button.addEventListener("click", () => {
      getSelection().selectAllChildren(byId(button.dataset.copy));
      // Unlike navigator.clipboard, this also works over plain HTTP and in a notebook's frame.
      button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
    });
  }
}
