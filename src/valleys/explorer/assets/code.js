// The Python and the command that make the labels on show again, with their names.

import { page } from "./data.js";
import { saveFile } from "./download.js";
import { notify } from "./edits.js";
import { KEPT, resultOf, state, THRESHOLD, workKey } from "./state.js";
import { byId } from "./text.js";

const LONGEST_RANGES = 4000; // letters; a command on Windows may have 8,191 in all
const RANGES_FILE = "ranges.txt";

/** Quote a word for a POSIX shell or, on Windows, for PowerShell. */
function shellWord(text) {
  if (/^[\p{L}\p{N} =:+,._-]*$/u.test(text)) return `"${text}"`;
  const onWindows = navigator.userAgent.includes("Windows");
  return `'${onWindows ? text.replace(/['‘’‚‛]/g, "$&$&") : text.replaceAll("'", "'\\''")}'`;
}

function rangesCode(clusters) {
  const entries = clusters.map(({ spans }) => {
    const pairs = spans.map(([start, stop]) => `(${start}, ${stop})`).join(", ");
    return `    ${spans.length > 1 ? `[${pairs}]` : pairs},\n`;
  });
  const ranges = clusters.map(({ spans }) => spans.map((span) => span.join(":")).join("+")).join();
  const file = ranges.length > LONGEST_RANGES ? ranges : null;
  return {
    python: `valleys.extract.ranges(ordering, [\n${entries.join("")}])`,
    options: `--ranges "${file ? `@${RANGES_FILE}` : ranges}"`,
    file,
  };
}

/** The Python call and the command's options for the labels on show. */
function extraction() {
  const { method, eps } = state;
  const edited = state.work[workKey()];
  if (edited?.regrouped) return rangesCode(edited.clusters);
  if (method !== THRESHOLD) return resultOf(method);
  return { python: `valleys.extract.threshold(ordering, eps=${eps})`, options: `--eps ${eps}` };
}

function showCode() {
  if (state.method === KEPT && !state.shown.clusters.length) {
    return notify("There is no code yet: keep a cluster first.");
  }
  const { python, options, file } = extraction();
  const { recipe } = page;
  const named = state.shown.clusters.filter(({ name }) => name);
  const pairs = named.map(({ label, name }) => `${label}: ${JSON.stringify(name)}`);
  const names = named.length ? `names = {${pairs.join(", ")}}` : "";
  const lines = ["import valleys\n", recipe.python, `labels = ${python}.labels`, names];
  byId("python").textContent = lines.filter(Boolean).join("\n");
  const naming = named.map(({ label, name }) => `--name ${shellWord(`${label}=${name}`)}`);
  const words = [recipe.command, options, ...naming, recipe.output];
  byId("command").textContent = words.filter(Boolean).join(" ");
  byId("ranges").hidden = !file;
  byId("ranges").onclick = () => saveFile(RANGES_FILE, file, "text/plain");
  for (const button of document.querySelectorAll("[data-copy]")) button.textContent = "Copy";
  byId("code").showModal();
}

export function startCode() {
  byId("show-code").addEventListener("click", showCode);
  for (const button of document.querySelectorAll("[data-copy]")) {
    button.addEventListener("click", () => {
      getSelection().selectAllChildren(byId(button.dataset.copy));
      // Unlike navigator.clipboard, this also works over plain HTTP and in a notebook's frame.
      button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
    });
  }
}
