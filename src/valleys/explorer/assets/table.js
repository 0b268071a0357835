// The table of clusters. It is one stop for the Tab key, and the arrows move within it.

import { clamp } from "./axis.js";
import { descriptionOf } from "./descriptions.js";
import { discard } from "./edits.js";
import { largest } from "./labels.js";
import { percent } from "./methods.js";
import { pickCluster } from "./selection.js";
import { KEPT, state, update, watch } from "./state.js";
import { byId, formatCount } from "./text.js";

const TABLE_ROWS = 100; // at first, and at each press of "more"
const FEW_ROWS = 8; // so few have room for longer descriptions
const ROW_STEPS = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -1e9, End: 1e9 };

const tableBody = byId("table").tBodies[0];

function tableRow(cluster) {
  const { label, name, size, colour } = cluster;
  const { line = "" } = descriptionOf(cluster);
  const row = byId("cluster-row").content.firstElementChild.cloneNode(true);
  row.dataset.label = label;
  row.style.setProperty("--colour", state.theme.colours[colour]);
  const texts = { label, given: name, about: line, size: formatCount(size), share: percent(size) };
  for (const [part, text] of Object.entries(texts))
    row.querySelector(`.${part}`).textContent = text;
  row.querySelector(".called").title = [name, line].filter(Boolean).join(": ");
  row.querySelector(".remove").hidden = state.method !== KEPT;
  return row;
}

function fillTable(count) {
  const { clusters } = state.shown;
  tableBody.replaceChildren(...largest(clusters, count).map(tableRow));
  byId("more").hidden = clusters.length <= count;
  byId("more").textContent = `Show more of ${formatCount(clusters.length - count)} smaller`;
  byId("table").classList.toggle("roomy", clusters.length <= FEW_ROWS);
  byId("empty").hidden = clusters.length > 0;
  markSelected();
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
  if (tableBody.contains(document.activeElement)) return;
  const selected = tableBody.querySelector(`[data-label="${labels.at(-1)}"]`);
  makeTabStop(selected ?? tableBody.rows[0]);
  if (!selected) return;
  // Unlike scrollIntoView, this moves no notebook around the page.
  const [list, top] = [byId("list"), selected.offsetTop];
  const least = top + selected.offsetHeight - list.clientHeight;
  list.scrollTop = clamp(list.scrollTop, least, top - tableBody.offsetTop);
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
    fillTable(count + TABLE_ROWS);
    focusRow(count);
  });
  watch(["shown"], () => fillTable(TABLE_ROWS));
  watch(["selection"], markSelected);
}
