// What is selected: its title, its description, and its typical rows or the search's matches.

import { arrays, page } from "./data.js";
import { descriptionOf, typicalRows } from "./descriptions.js";
import { matchesIn } from "./matching.js";
import { lineOf } from "./rows.js";
import { state, update, watch } from "./state.js";
import { byId, counted, element, formatCount, shorten } from "./text.js";

const LISTED_MATCHES = 50;
const [LINE_LETTERS, OTHER_LETTERS, LEAD_LETTERS] = [300, 40, 30];

/** A cell with its matches marked, from shortly before the first. Other cells leave it room. */
function markedCell(text, matches) {
  if (!matches.length) return [shorten(text, OTHER_LETTERS)];
  const first = matches[0][0];
  const lead = text.slice(first - LEAD_LETTERS, first).replace(/^\S* /, "");
  let at = first > 2 * LEAD_LETTERS ? first - lead.length : 0;
  const parts = at ? ["…"] : [];
  for (const [start, stop] of matches.filter(([start]) => start < first + LINE_LETTERS)) {
    parts.push(text.slice(at, start), element("mark", text.slice(start, stop)));
    at = stop;
  }
  return [...parts, shorten(text.slice(at), LINE_LETTERS)];
}

function clusterChip(position) {
  const { labels, colours } = state.shown;
  const chip = element("b", labels[position] < 0 ? "noise" : labels[position], "chip");
  chip.style.setProperty("--colour", state.theme.colours[colours[position]]);
  return chip;
}

/** A row's line, with the named columns among its cells and, in a search, with its matches. */
function listedRow(position, columns, search) {
  const number = `Row ${formatCount(page.firstRow + arrays.rows[position])}`;
  const find = (text) => (search ? matchesIn(text, search) : []);
  const parts = lineOf(position, (name, text) => columns.includes(name) || find(text).length);
  const item = element("li");
  for (const [index, { prefix, text }] of parts.entries()) {
    const shown = search ? markedCell(text, find(text)) : [shorten(text, LINE_LETTERS)];
    const cell = element("span", prefix, prefix && "unbroken");
    cell.append(...shown);
    item.append(index ? " · " : "", cell);
  }
  item.title = `${number}\n${item.textContent}`;
  if (!parts.length) item.append(number);
  if (search) item.prepend(clusterChip(position));
  item.addEventListener("pointerenter", () => update({ hover: { position } }));
  item.addEventListener("pointerleave", () => update({ hover: null }));
  return item;
}

/** The matches within a selection. Those of the cluster that has most come first. */
function selectedMatches({ selection, search, shown: { labels, byLabel } }) {
  const [matches, counts] = [[], new Int32Array(byLabel.length + 1)];
  search?.mask.forEach((isMatch, i) => {
    if (!isMatch || !selection.mask[i]) return;
    matches.push(i);
    counts[labels[i] + 1]++;
  });
  return matches.sort((a, b) => counts[labels[b] + 1] - counts[labels[a] + 1]);
}

function showRows({ selection, search }, columns) {
  const matches = selectedMatches(state);
  const first = matches.length > LISTED_MATCHES ? `, the first ${LISTED_MATCHES}` : "";
  const found = `${counted(matches.length, "matching row")}${first}`;
  byId("examples-title").textContent = matches.length
    ? found
    : selection.about
      ? "Rows"
      : "Typical rows";
  const items = matches.length
    ? matches.slice(0, LISTED_MATCHES).map((position) => listedRow(position, [], search))
    : typicalRows(selection).map((position) => listedRow(position, columns));
  byId("typical").replaceChildren(...items);
  byId("examples").scrollTop = 0;
}

function showDetails() {
  const { selection, shown } = state;
  const clusters = selection?.labels.map((label) => shown.byLabel[label]) ?? [];
  const titles = [
    "Selection",
    `Cluster ${clusters[0]?.label}`,
    counted(clusters.length, "cluster"),
  ];
  const about = clusters.length === 1 ? descriptionOf(clusters[0]) : selection?.about;
  const { line = "", columns = [] } = about ?? {};
  byId("selection-title").textContent = titles[Math.min(clusters.length, 2)];
  byId("selected").textContent = selection ? counted(selection.size, "row") : "";
  byId("about").textContent = line;
  byId("examples").hidden = !selection;
  if (selection) showRows(state, columns);
}

export function startDetails() {
  watch(["selection"], showDetails);
}
