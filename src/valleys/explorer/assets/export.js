// The labels on show as an extraction and the edits to it, which `Clusters.edited` reads.

import { page, total } from "./data.js";
import { KEPT, labelsOf, resultOf, state, THRESHOLD, workKey } from "./state.js";

export const EDITS_FILE = "edits.json";

/** By label on show, the unedited labels that it unites. Null if any rows have moved by themselves. */
function unitedLabels() {
  const [{ labels }, before] = [state.shown, labelsOf({ ...state, work: {} })];
  const fate = new Map([
    [-1, -1],
    ...before.clusters.map(({ label, start }) => [label, labels[start]]),
  ]);
  for (let i = 0; i < total; i++) if (fate.get(before.labels[i]) !== labels[i]) return null;
  const united = [];
  for (const { label } of before.clusters) {
    if (fate.get(label) < 0) return null;
    united[fate.get(label)] ??= [];
    united[fate.get(label)].push(label);
  }
  return united;
}

/** The extraction, and which of its own labels each cluster on show is made of. */
function origin() {
  const { method, eps, work } = state;
  const united = method !== KEPT && unitedLabels();
  if (!united) {
    const spans = work[workKey()].clusters.map((cluster) => cluster.spans);
    return [{ method: "ranges", parameters: { spans } }, (_, index) => [index]];
  }
  const { extraction = { method: THRESHOLD, parameters: { eps } }, members } =
    resultOf(method) ?? {};
  return [extraction, (label) => united[label].flatMap((one) => members?.[one] ?? [one])];
}

export function currentEdits() {
  const [extraction, partsOf] = origin();
  const clusters = state.shown.clusters
    .map(({ label, name }, index) => ({ label, name, of: partsOf(label, index) }))
    .filter(({ label, name, of }) => name || of.length > 1 || of[0] !== label);
  const about = `${page.texts.title}, ${page.texts.subtitle.replaceAll(" · ", ", ")}`;
  const { editsFormat: format, fingerprint: run } = page;
  return { format, run, about, extraction, clusters };
}

export function saveFile(name, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Write the file with a line for each cluster. */
export function downloadEdits() {
  const text = JSON.stringify(currentEdits()).replace(
    /\{"label":|"(about|extraction|clusters)":/g,
    "\n$&",
  );
  saveFile(EDITS_FILE, `${text}\n`, "application/json");
}
