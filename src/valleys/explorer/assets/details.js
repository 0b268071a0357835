// The foot of the side panel: what is selected, its typical rows, and the form that keeps it.

import { arrays, page, total } from "./data.js";
import { descriptionOf, typicalRows } from "./descriptions.js";
import { amend, keep } from "./edits.js";
import { lineOf } from "./rows.js";
import { selectBetween, selectSpan } from "./selection.js";
import { KEPT, state, update, watch } from "./state.js";
import { byId, counted, element, formatCount, shorten } from "./text.js";

const LISTED_MATCHES = 50;

function firstPositions(mask, count) {
  const found = [];
  for (let i = mask.indexOf(1); i >= 0 && found.length < count; i = mask.indexOf(1, i + 1)) {
    found.push(i);
  }
  return found;
}

function listedRow(position) {
  const number = `Row ${formatCount(page.firstRow + arrays.rows[position])}`;
  const line = shorten(lineOf(position), 300);
  const item = element("li", line || number);
  item.title = `${number}\n${line}`;
  item.addEventListener("pointerenter", () => update({ hover: { position } }));
  item.addEventListener("pointerleave", () => update({ hover: null }));
  return item;
}

function showRows({ selection }) {
  byId("examples").hidden = !selection;
  if (!selection) return;
  const { mask, size, query } = selection;
  const positions = query ? firstPositions(mask, LISTED_MATCHES) : typicalRows(selection);
  const matches = size > LISTED_MATCHES ? `The first ${LISTED_MATCHES} matches` : "Matches";
  byId("examples-title").textContent = query ? matches : "Typical rows";
  byId("typical").replaceChildren(...positions.map(listedRow));
}

/** Name the selection, and say what can be done with it, or why nothing can. */
function showHeading({ selection, shown, method }) {
  const clusters = selection?.labels.map((label) => shown.clusters[label]) ?? [];
  const [first, second] = clusters;
  const titles = ["Selection", `Cluster ${first?.label}`, counted(clusters.length, "cluster")];
  const kind = Math.min(clusters.length, 2);
  byId("selection-title").textContent = titles[kind];
  byId("selected").textContent = selection ? counted(selection.size, "row") : "";
  byId("about").textContent = first && !second ? (descriptionOf(first).line ?? "") : "";
  byId("hint").textContent = !selection
    ? "Nothing to keep yet. Click a cluster, drag across a valley, or select points."
    : ["", "To merge, tick or Ctrl-click more clusters.", ""][kind];
  byId("keep").disabled = !selection;
  const isReshaped = kind === 1 && first.size !== selection.size;
  const action = isReshaped ? "Change here" : ["Add here", "Rename", "Merge"][kind];
  byId("amend").textContent = action;
  byId("amend").hidden = !selection || (method === KEPT && !kind);
}

/** From and To select a span, or move the ends of the selected rows. */
function startEnds() {
  const ends = [byId("from"), byId("to")];
  let base = null; // the selection before the user typed
  const isOwn = () => state.method === KEPT && state.selection?.labels.length === 1;
  let typing = false;
  for (const field of ends) {
    field.max = total;
    field.addEventListener("input", () => {
      if (ends.some(({ value }) => !value)) return;
      const [from, to] = ends.map(({ value }) => Math.round(value));
      typing = true;
      if (base?.labels.length) selectBetween(from, to, base);
      else selectSpan(from, to);
      typing = false;
      if (from >= to) byId("hint").textContent = "Nothing to keep: From must be less than To.";
    });
    field.addEventListener("change", () => {
      if (isOwn() && state.selection !== base) amend(byId("name").value.trim());
    });
  }
  watch(["selection"], () => {
    if (typing) return;
    base = state.selection;
    [ends[0].value, ends[1].value] = [base?.start ?? "", base?.stop ?? ""];
    const names = base?.labels.map((label) => state.shown.clusters[label].name);
    // A name that was typed ahead waits for its rows. One that came with a cluster goes with it.
    const field = byId("name");
    if (field.value === field.defaultValue || names?.some(Boolean)) {
      field.defaultValue = names?.find(Boolean) ?? "";
      field.value = field.defaultValue;
    }
  });
}

export function startDetails() {
  const edit = (action) => {
    const name = byId("name").value.trim();
    byId("name").value = byId("name").defaultValue;
    action(name);
  };
  // Enter in a field clicks this button too. Some viewers' frames let no form be submitted.
  byId("keep").addEventListener("click", (event) => {
    event.preventDefault();
    if (event.target === document.activeElement) byId("name").focus();
    edit(keep);
  });
  byId("amend").addEventListener("click", () => edit(amend));
  addEventListener("keydown", ({ key }) => {
    if (key === "Escape" && !document.querySelector("dialog[open]")) update({ selection: null });
  });
  startEnds();
  watch(["selection"], () => {
    showHeading(state);
    showRows(state);
  });
}
