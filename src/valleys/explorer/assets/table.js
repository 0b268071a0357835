// The table of clusters. It is one stop for the Tab key, and the arrows move within it.

import { clamp } from "./axis.js";
import { descriptionOf } from "./descriptions.js";
import { discard } from "./edits.js";
import { groupAt } from "./groups.js";
import { largest } from "./labels.js";
import { percent } from "./methods.js";
import { pickCluster } from "./selection.js";
import { KEPT, resultOf, state, update, watch, workKey } from "./state.js";
import { byId, counted, formatCount } from "./text.js";

const TABLE_ROWS = 100; // at first, and at each press of "more"
const FEW_ROWS = 8; // so few have room for longer descriptions
const ROW_STEPS = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -1e9, End: 1e9 };

const tableBody = byId("table").tBodies[0];

let listed = TABLE_ROWS;

/** A cluster's group, or what has happened to it since the previous run. */
function tagOf({ label, start }) {
  const { change = "kept" } =
    resultOf(state.method)?.changes?.find((one) => one.label === label) ?? {};
  return change === "kept" ? groupAt(start) : change;
}

function tableRow({ cluster, matches }) {
  const { label, name, size, colour } = cluster;
  const { line = "", town = "" } = descriptionOf(cluster);
  const row = byId("cluster-row").content.firstElementChild.cloneNode(true);
  row.dataset.label = label;
  row.style.setProperty("--colour", state.theme.colours[colour]);
  const share = matches ? formatCount(matches) : percent(size);
  const texts = {
    label,
    tag: tagOf(cluster),
    given: name,
    town: name ? "" : town,
    about: line,
    size: formatCount(size),
    share,
  };
  for (const [part, text] of Object.entries(texts))
    row.querySelector(`.${part}`).textContent = text;
  row.querySelector(".called").title = [name, line].filter(Boolean).join(": ");
  row.querySelector(".remove").hidden = state.method !== KEPT;
  return row;
}

/** All clusters by their size or, in a search, those with matches by how many they have. */
function tableEntries({ shown: { clusters, labels, byLabel }, search }) {
  if (!search?.size) return clusters.map((cluster) => ({ cluster, size: cluster.size }));
  const counts = new Int32Array(byLabel.length + 1);
  for (let i = search.start; i < search.stop; i++) counts[labels[i] + 1] += search.mask[i];
  return clusters
    .map((cluster) => ({ cluster, size: counts[cluster.label + 1] }))
    .flatMap((entry) => (entry.size ? [{ ...entry, matches: entry.size }] : []));
}

function fillTable() {
  const [entries, matches] = [tableEntries(state), state.search?.size ?? 0];
  const noise = matches - entries.reduce((sum, { size }) => sum + size, 0);
  const inClusters = `${formatCount(matches - noise)} in ${counted(entries.length, "cluster")}`;
  const places = [entries.length && inClusters, noise && `${formatCount(noise)} in noise`];
  byId("spread").textContent = matches ? `Found ${places.filter(Boolean).join(" and ")}.` : "";
  byId("share-title").textContent = matches ? "Matches" : "Share";
  tableBody.replaceChildren(...largest(entries, listed).map(tableRow));
  byId("more").hidden = entries.length <= listed;
  byId("more").textContent = `Show more of ${formatCount(entries.length - listed)} smaller`;
  byId("table").classList.toggle("roomy", entries.length <= FEW_ROWS);
  byId("table").classList.toggle("searched", matches > 0);
  byId("empty").hidden = state.shown.clusters.length > 0;
  markSelected();
}

function rowOf(label) {
  return tableBody.querySelector(`[data-label="${label}"]`);
}

function makeTabStop(row) {
  for (const other of tableBody.rows) other.tabIndex = other === row ? 0 : -1;
}

function markSelected() {
  const labels = state.selection?.labels ?? [];
  for (const row of tableBody.rows) {
    row.querySelector("input").checked = labels.includes(Number(row.dataset.label));
    row.ariaSelected = row.querySelector("input").checked;
  }
  const focused = document.activeElement.closest("#table tbody tr");
  const selected = labels.length ? (focused ?? rowOf(labels.at(-1))) : null;
  makeTabStop(focused ?? selected ?? tableBody.rows[0]);
  if (selected && state.tab === "clusters") revealInList(selected, tableBody.offsetTop);
}

/** The panel below has grown, perhaps over it. Unlike scrollIntoView, this moves no notebook. */
export function revealInList({ offsetTop, offsetHeight }, headerHeight = 0) {
  const list = byId("list");
  const least = offsetTop + offsetHeight - list.clientHeight;
  list.scrollTop = clamp(list.scrollTop, least, offsetTop - headerHeight);
}

function focusRow(index) {
  (tableBody.rows[clamp(index, 0, tableBody.rows.length - 1)] ?? byId("undo")).focus();
}

function removeRow(row) {
  const index = row.sectionRowIndex;
  discard(Number(row.dataset.label));
  focusRow(index);
}

function openRow(row, adding) {
  pickCluster(Number(row.dataset.label), adding);
  if (!adding) update({ focus: state.selection });
}

export function startTable() {
  tableBody.addEventListener("focusin", ({ target }) => makeTabStop(target.closest("tr")));
  let removed = false;
  tableBody.addEventListener("click", (event) => {
    const [row, { target }] = [event.target.closest("tr"), event];
    // The second click of a double one would hit the row that has moved up.
    if (event.detail > 1 && removed) return;
    removed = target.matches(".remove");
    if (removed) removeRow(row);
    else openRow(row, target.matches("input") || event.ctrlKey || event.metaKey || event.shiftKey);
  });
  tableBody.addEventListener("dblclick", ({ target }) => {
    if (!removed && target.closest(".called")) byId("name").select();
  });
  tableBody.addEventListener("keydown", (event) => {
    const [row, { key }] = [event.target.closest("tr"), event];
    if (key in ROW_STEPS) focusRow(row.sectionRowIndex + ROW_STEPS[key]);
    else if (key === "Enter" || key === " ") openRow(row, key === " ");
    else if (["Delete", "Backspace"].includes(key) && state.method === KEPT) removeRow(row);
    else return;
    event.preventDefault();
  });
  byId("more").addEventListener("click", () => {
    const count = tableBody.rows.length;
    listed += TABLE_ROWS;
    fillTable();
    focusRow(count);
  });
  let listedFor = null;
  watch(["shown", "search"], () => {
    // An edit leaves the table as long as it was.
    if (listedFor !== workKey()) [listed, listedFor] = [TABLE_ROWS, workKey()];
    fillTable();
  });
  watch(["edited"], () => {
    byId("list").focus();
    rowOf(state.edited.label)?.focus();
  });
  watch(["selection"], markSelected);
}
