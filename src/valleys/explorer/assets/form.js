// The form at the foot of the side panel, which keeps, renames, merges or reshapes the selection.

import { total } from "./data.js";
import { called, losers, makeCluster, notify, wording } from "./edits.js";
import { rowsWhere, selectBetween, selectClusters } from "./selection.js";
import { KEPT, labelsOf, state, unselected, update, watch } from "./state.js";
import { byId, counted, element, formatCount } from "./text.js";

const LISTED_LOSERS = 8;

function loserLine(cluster) {
  const { lost, size } = cluster;
  const fate = lost < size ? `keep ${formatCount(size - lost)}` : "be gone";
  return element("li", `${counted(lost, "row")} in ${called(cluster)}, which would ${fate}`);
}

/** Ask before the user's other clusters lose rows. Resolve to the rows to take, or to null. */
function askAboutOverlap(method, rows, losing) {
  const [dialog, { labels }] = [byId("overlap"), labelsOf({ ...state, method })];
  const spared = new Set(losing.map(({ label }) => label));
  const free = { ...rowsWhere((i) => rows.mask[i] && !spared.has(labels[i])), labels: rows.labels };
  const lines = losing.slice(0, LISTED_LOSERS).map(loserLine);
  const more = losing.length - lines.length;
  if (more) lines.push(element("li", `and rows in ${counted(more, "more cluster")}`));
  byId("losers").replaceChildren(...lines);
  byId("leave").hidden = !free.size;
  dialog.returnValue = "";
  dialog.showModal();
  byId(free.size ? "leave" : "cancel").focus();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve({ leave: free, move: rows }[dialog.returnValue] ?? null);
  });
}

/** Make a cluster of the selection among a method's, and pass its label to `then`. */
async function applyForm(method, then) {
  const [{ selection }, name] = [state, byId("name").value.trim()];
  if (!selection || byId("overlap").open) return;
  // Labels mean nothing among another method's clusters.
  const wanted = method === state.method ? selection : { ...selection, labels: [] };
  const losing = losers(method, wanted);
  const rows = losing.length ? await askAboutOverlap(method, wanted, losing) : wanted;
  if (!rows) return;
  // A search ends when its matches become a cluster.
  if (selection === state.search) update({ search: null });
  then(makeCluster(method, rows, name));
}

/** An edit ends the selection, or the next tick would add to it. */
function finish(label) {
  update({ selection: unselected(), edited: { label } });
}

function amendSelected() {
  if (byId("amend").textContent !== "Rename" || byId("name").value || byId("name").defaultValue) {
    return applyForm(state.method, finish);
  }
  byId("name").focus();
  notify("Type a name first.");
}

/** Say what can be done with the selection, or why nothing can. Enter presses the main button. */
function showActions({ selection, method }) {
  const count = selection?.labels.length ?? 0;
  byId("hint").textContent = !selection
    ? "Nothing to keep yet. Click a cluster, drag across a valley, or select points."
    : (count === 1 && "To merge, tick or Ctrl-click more clusters.") || "";
  byId("name").disabled = byId("keep").disabled = !selection;
  byId("amend").hidden = !selection || (method === KEPT && !count);
  byId("amend").textContent = selection ? wording(method, selection)[0] : "";
  byId("amend").classList.toggle("main", count > 0);
  byId("keep").classList.toggle("main", Boolean(selection) && !count);
}

/** A typed name belongs to its selection, and goes with it. */
function showName({ selection, shown }) {
  const field = byId("name");
  const isTyped = field.value !== field.defaultValue;
  field.defaultValue =
    selection?.labels.map((label) => shown.byLabel[label].name).find(Boolean) ?? "";
  if (!isTyped || !selection?.continues) field.value = field.defaultValue;
}

/** From and To select a span, or move the ends of the selected rows. */
function startEnds() {
  const ends = [byId("from"), byId("to")];
  let base = null; // the selection before the user typed
  let typing = false;
  for (const field of ends) {
    field.max = total;
    field.addEventListener("input", () => {
      if (ends.some(({ value }) => !value)) return;
      const [from, to] = ends.map(({ value }) => Math.round(value));
      typing = true;
      if (from < to) selectBetween(from, to, base);
      else update({ selection: null });
      typing = false;
      if (from >= to) byId("hint").textContent = "Nothing to keep: From must be less than To.";
    });
    field.addEventListener("change", () => {
      const isOwn = state.method === KEPT && state.selection?.labels.length === 1;
      if (isOwn && state.selection !== base) applyForm(KEPT, (label) => selectClusters([label]));
    });
  }
  watch(["selection"], () => {
    if (typing) return;
    base = state.selection;
    [ends[0].value, ends[1].value] = [base?.start ?? "", base?.stop ?? ""];
  });
}

export function startForm() {
  byId("keep").addEventListener("click", () => applyForm(KEPT, finish));
  byId("amend").addEventListener("click", amendSelected);
  byId("selection").addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing || !event.target.matches("input")) return;
    event.preventDefault();
    byId("selection").querySelector(".main")?.click();
  });
  addEventListener("keydown", ({ key }) => {
    if (key !== "Escape" || document.querySelector("dialog[open]")) return;
    const isPicked = state.selection && state.selection !== state.search;
    update(isPicked ? { selection: unselected() } : { selection: null, search: null });
  });
  startEnds();
  watch(["selection"], () => {
    showActions(state);
    showName(state);
  });
}
