// The search box, and the note of what it found and what it could not search.

import { cells, page } from "./data.js";
import { closenessOfRows, START, termsOf, WHOLE, widened } from "./matching.js";
import { rowsWhere } from "./selection.js";
import { state, update, watch } from "./state.js";
import { byId, counted, formatCount } from "./text.js";

/** Select the closest matches that there are, so that half a word finds something too. */
function search(query) {
  if (!query) return update({ search: null, selection: null });
  const terms = termsOf(query);
  const found = closenessOfRows(terms);
  const closeness = found.reduce((a, b) => Math.max(a, b), 1);
  const longer = closeness === WHOLE ? found.filter((one) => one === START).length : 0;
  const matches = { ...rowsWhere((i) => found[i] === closeness), terms, closeness, longer };
  update({ search: matches, tab: "clusters", selection: matches.size ? matches : null });
}

function showFound({ search }) {
  byId("found").hidden = !search;
  byId("matches").textContent = search ? counted(search.size, "row") : "";
  if (!search) return;
  const { size, closeness, longer } = search;
  const inPart = closeness < WHOLE ? "No whole word matches, so these are parts of words." : "";
  byId("found-text").textContent = `${size ? inPart : "No row matches."} ${page.unsearched}`.trim();
  byId("widen").hidden = !longer;
  byId("widen").textContent = `Add ${formatCount(longer)} with longer words`;
}

export function startSearch() {
  const field = byId("search");
  field.parentElement.hidden = !cells.length;
  field.addEventListener("input", () => search(field.value.trim()));
  field.addEventListener("keydown", ({ key }) => {
    if (key === "Enter" && state.search?.size) {
      update({ selection: state.search, focus: state.search });
    }
  });
  for (const [id, change] of Object.entries({ widen: widened, "end-search": () => "" })) {
    byId(id).addEventListener("click", () => {
      field.value = change(field.value);
      field.focus();
      search(field.value);
    });
  }
  watch(["search"], () => {
    if (!state.search && field.value.trim()) field.value = "";
    showFound(state);
  });
}
