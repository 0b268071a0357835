// The tabs beside the table of clusters: what has changed, the groups, and the outliers.

import { arrays, groups, page, results } from "./data.js";
import { lastAtMost } from "./labels.js";
import { factsOf } from "./rows.js";
import { selectClusters, selectWhere } from "./selection.js";
import { labelsOf, showMethod, state, update, watch } from "./state.js";
import { revealInList } from "./table.js";
import { byId, counted, formatCount, formatNumber, shorten } from "./text.js";

const LIST_ENTRIES = 100; // at first, and at each press of "more"

/** The result that was carried over from a previous run, if any was. */
const carried = results.find(({ changes }) => changes);

/** An entry has a `title`, a `figure` beside it and a `text` below, and may `select` its rows. */
function changeEntries(count) {
  const shown =
    state.method === carried.key ? state.shown : labelsOf({ ...state, method: carried.key });
  return carried.changes.slice(0, count).map(({ label, name, change, sizes, shares }) => {
    const cluster = shown.byLabel[label];
    const { line = "", town = "" } = carried.descriptions?.[label] ?? {};
    const select = () => {
      if (state.method !== carried.key) showMethod(carried.key);
      selectClusters([label]);
    };
    return {
      tag: change === "kept" ? "" : change,
      title: `${label} ${(cluster?.name ?? name) || town}`,
      figure: shares.map((share) => `${(100 * share).toFixed(1)}%`).join(" → "),
      text: [`${sizes.map((size) => formatNumber(size, 9)).join(" → ")} rows`, line]
        .filter(Boolean)
        .join("; "),
      select: cluster && select,
    };
  });
}

function groupEntries(count) {
  const clusters = new Int32Array(groups.starts.length);
  for (const { start } of state.shown.clusters) clusters[lastAtMost(groups.starts, start)]++;
  return groups.keys.slice(0, count).map((key, group) => {
    const [start, stop] = groups.starts.subarray(group);
    return {
      title: `${groups.column} ${key}`,
      figure: `${counted(clusters[group], "cluster")} in ${counted(stop - start, "row")}`,
      select: () => selectWhere((i) => start <= i && i < stop),
    };
  });
}

function outlierEntries() {
  return page.outliers.map(({ positions, score, reason, columns }) => {
    const [[first], isOdd] = [positions, new Set(positions)];
    const others = positions.length > 1 ? ` and ${formatCount(positions.length - 1)} like it` : "";
    const [, name] = factsOf(first).find(([, , kind]) => ["text", "id"].includes(kind)) ?? [];
    const row = `Row ${formatCount(page.firstRow + arrays.rows[first])}${others}`;
    return {
      title: name ? `${row}: ${shorten(name, 200)}` : row,
      figure: `score ${formatNumber(score, 2)}`,
      text: reason,
      select: () => {
        selectWhere((i) => isOdd.has(i), { about: { line: reason, columns } });
        update({ hover: { position: first } });
      },
    };
  });
}

const LISTS = {
  changes: { size: carried?.changes.length, entries: changeEntries },
  groups: { size: groups?.keys.length, entries: groupEntries },
  outliers: { size: page.outliers?.length, entries: outlierEntries },
};

function entryButton({ select, ...texts }) {
  const button = byId("entry").content.firstElementChild.cloneNode(true);
  for (const [part, text] of Object.entries(texts))
    button.querySelector(`.${part}`).textContent = text;
  button.disabled = !select;
  button.addEventListener("click", () => {
    select();
    button.ariaCurrent = true;
    if (state.selection) update({ focus: state.selection });
    revealInList(button);
  });
  return button;
}

export function startLists() {
  let count = LIST_ENTRIES;
  const fill = () => {
    const { size, entries } = LISTS[state.tab] ?? {};
    byId(`tab-${state.tab}`).checked = true;
    byId("entries").replaceChildren(...(entries?.(count).map(entryButton) ?? []));
    byId("more-entries").hidden = !(count < size);
    byId("outliers-note").hidden = state.tab !== "outliers";
    byId("clusters-list").hidden = Boolean(entries);
  };
  for (const [tab, { size }] of Object.entries(LISTS))
    byId(`tab-${tab}`).parentElement.hidden = !size;
  byId("tabs").hidden = !Object.values(LISTS).some(({ size }) => size);
  byId("tabs").addEventListener("change", ({ target }) => {
    [count, byId("list").scrollTop] = [LIST_ENTRIES, 0];
    update({ tab: target.value });
  });
  byId("more-entries").addEventListener("click", () => {
    count += LIST_ENTRIES;
    fill();
    byId("entries").children[count - LIST_ENTRIES].focus();
  });
  watch(["shown", "tab"], fill);
  watch(["selection"], () =>
    byId("entries").querySelector("[aria-current]")?.removeAttribute("aria-current"),
  );
}
