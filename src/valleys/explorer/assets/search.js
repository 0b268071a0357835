// The search box, which selects the rows whose text matches.

import { isSearchable, matcher } from "./rows.js";
import { selectWhere } from "./selection.js";
import { state, update, watch } from "./state.js";
import { byId, counted } from "./text.js";

export function startSearch() {
  const [field, count] = [byId("search"), byId("matches")];
  field.parentElement.hidden = !isSearchable;
  field.addEventListener("input", () => {
    const query = field.value.trim();
    if (query) selectWhere(matcher(query), { query });
    else update({ selection: null });
    count.textContent = query && counted(state.selection?.size ?? 0, "row");
  });
  field.addEventListener("keydown", ({ key }) => {
    if (key === "Enter" && state.selection) update({ focus: state.selection });
  });
  watch(["selection"], () => {
    if (state.selection?.query || document.activeElement === field) return;
    field.value = "";
    count.textContent = "";
  });
}
