// Puts the parts together.

import { Bars } from "./bars.js";
import { startCode } from "./code.js";
import { page } from "./data.js";
import { startDetails } from "./details.js";
import { startDownload } from "./download.js";
import { startForm } from "./form.js";
import { startLists } from "./lists.js";
import { startMethods } from "./methods.js";
import { startNotices } from "./notices.js";
import { Scatter } from "./scatter.js";
import { startSearch } from "./search.js";
import { state, update } from "./state.js";
import { startStorage } from "./storage.js";
import { startTable } from "./table.js";
import { byId } from "./text.js";
import { startTheme } from "./theme.js";
import { startTooltip } from "./tooltip.js";

for (const [id, text] of Object.entries(page.texts)) byId(id).textContent = text;
document.title = `${page.texts.title} · valleys`;

startTheme(byId("theme"));
new Bars(byId("bars"));
if (page.plane) new Scatter(byId("points"));
byId("points").hidden = !page.plane;
startTooltip(byId("tooltip"));
startMethods();
startDetails();
startForm();
startSearch();
startTable();
startLists();
startNotices();
startDownload();
startCode();

for (const key of ["tree", "log"]) {
  byId(key).checked = state[key];
  byId(key).addEventListener("change", ({ target }) => update({ [key]: target.checked }));
}
byId("log").parentElement.hidden = !page.threshold;
byId("show-help").addEventListener("click", () => byId("help").showModal());
for (const button of document.querySelectorAll("dialog footer button")) {
  button.addEventListener("click", () => button.closest("dialog").close(button.value));
}

startStorage();
document.body.ariaBusy = false;
