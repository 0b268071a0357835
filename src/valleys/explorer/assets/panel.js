// The side panel: the method, the threshold, the table of clusters and the selection.

import { formatCount } from "./axis.js";
import { page, results, total } from "./data.js";
import {
  discard,
  KEPT,
  keep,
  selectCluster,
  selectSpan,
  setThreshold,
  showMethod,
  state,
  THRESHOLD,
  update,
  watch,
} from "./state.js";

const TABLE_ROWS = 100; // at first, and at each press of "more"

export function byId(id) {
  return document.getElementById(id);
}

function counted(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function percent(count) {
  return `${((100 * count) / total).toFixed(1)}%`;
}

function startMethods() {
  const [menu, field] = [byId("method"), byId("eps")];
  if (page.threshold) menu.add(new Option("Threshold", THRESHOLD));
  for (const [index, { title }] of results.entries()) menu.add(new Option(title, index));
  menu.add(new Option("My own clusters", KEPT));
  menu.addEventListener("change", () => showMethod(menu.value));
  field.parentElement.hidden = !page.threshold;
  field.addEventListener("change", () => {
    setThreshold(Number.isFinite(field.valueAsNumber) ? field.valueAsNumber : state.eps);
  });
  watch(["shown"], () => {
    const { clusters, noise } = state.shown;
    menu.value = state.method;
    field.value = state.eps ?? "";
    byId("clusters").textContent = counted(clusters.length, "cluster");
    byId("noise").textContent = `${formatCount(noise)} noise (${percent(noise)})`;
  });
}

function tableRow({ label, name, note = name, size, colour }) {
  const row = byId("cluster-row").content.firstElementChild.cloneNode(true);
  const [open, remove] = row.querySelectorAll("button");
  row.dataset.label = label;
  row.style.setProperty("--colour", state.theme.colours[colour]);
  open.textContent = note ? `${label} · ${note}` : label;
  open.title = note ?? "";
  row.cells[1].textContent = formatCount(size);
  row.cells[2].textContent = percent(size);
  row.addEventListener("click", (event) => {
    if (event.target === remove) return discard(label);
    selectCluster(label);
    if (state.selection) update({ focus: state.selection });
  });
  remove.hidden = state.method !== KEPT;
  return row;
}

/** The largest clusters, largest first. Sorting bare sizes is quick even for 100,000. */
function largest(clusters, count) {
  const sizes = Int32Array.from(clusters, (cluster) => cluster.size).sort();
  const least = sizes.at(-count) ?? 0;
  const larger = clusters.filter(({ size }) => size > least).sort((a, b) => b.size - a.size);
  return larger.concat(clusters.filter(({ size }) => size === least)).slice(0, count);
}

function startTable() {
  const [body, more] = [byId("table").tBodies[0], byId("more")];
  const fill = (count) => {
    const { clusters } = state.shown;
    body.replaceChildren(...largest(clusters, count).map(tableRow));
    more.hidden = clusters.length <= count;
    more.textContent = `Show more of ${formatCount(clusters.length - count)} smaller`;
    byId("empty").hidden = clusters.length > 0;
  };
  more.addEventListener("click", () => fill(body.rows.length + TABLE_ROWS));
  watch(["shown"], () => fill(TABLE_ROWS));
  watch(["selection"], () => {
    for (const row of body.rows) {
      row.ariaCurrent = Number(row.dataset.label) === state.selection?.label;
    }
  });
}

function startSelection() {
  const [from, to, name] = ["from", "to", "name"].map(byId);
  for (const field of [from, to]) {
    field.max = total;
    field.addEventListener("input", () => {
      if (from.value && to.value) selectSpan(Math.round(from.value), Math.round(to.value));
    });
  }
  byId("selection").addEventListener("submit", (event) => {
    event.preventDefault();
    keep(state.selection.span, name.value.trim());
    event.target.reset();
  });
  addEventListener("keydown", ({ key }) => {
    if (key === "Escape" && !document.querySelector("dialog[open]")) update({ selection: null });
  });
  watch(["selection"], () => {
    const { span, size } = state.selection ?? {};
    // Leave the fields alone while the user types in them.
    if (![from, to].includes(document.activeElement)) {
      [from.value, to.value] = [span?.start ?? "", span?.stop ?? ""];
    }
    byId("keep").disabled = !span;
    byId("selected").textContent = size ? counted(size, "row") : "drag across a valley";
  });
}

export function startPanel() {
  startMethods();
  startTable();
  startSelection();
}
