// Puts the parts together.

import { Bars } from "./bars.js";
import { page } from "./data.js";
import { byId, startPanel } from "./panel.js";
import { Scatter } from "./scatter.js";
import { showMethod, state, update } from "./state.js";
import { startTakeaway } from "./takeaway.js";
import { startTheme } from "./theme.js";
import { startTooltip } from "./tooltip.js";

for (const [id, text] of Object.entries(page.texts)) byId(id).textContent = text;
document.title = `${page.texts.title} · valleys`;

startTheme(byId("theme"));
new Bars(byId("bars"));
if (page.plane) new Scatter(byId("points"));
byId("points").hidden = !page.plane;
startTooltip(byId("tooltip"));
startPanel();
startTakeaway();

for (const key of ["tree", "log"]) {
  byId(key).checked = state[key];
  byId(key).addEventListener("change", ({ target }) => update({ [key]: target.checked }));
}
byId("log").parentElement.hidden = !page.threshold;
byId("show-help").addEventListener("click", () => byId("help").showModal());

showMethod(page.method);
document.body.ariaBusy = false;
