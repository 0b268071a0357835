// The top of the side panel: the method, the threshold's height, the layers and the counts.

import { page, results, total } from "./data.js";
import { notify, revert } from "./edits.js";
import { heightText } from "./line.js";
import {
  KEPT,
  resultOf,
  setThreshold,
  showMethod,
  state,
  THRESHOLD,
  watch,
  workKey,
} from "./state.js";
import { byId, counted, formatCount } from "./text.js";

export function percent(count) {
  return `${((100 * count) / total).toFixed(1)}%`;
}

/** Read a height as the command does, such as 0.5 or 35km, or as the page writes it: 35,000 m. */
function readHeight(text) {
  const typed = text.trim().toLowerCase();
  const [, number, unit] = /^(.*?)\s*([a-z]*)$/.exec(typed);
  const plain = /^[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(number)
    ? number.replaceAll(",", "")
    : number;
  const factor = unit ? page.units[unit] : 1;
  return plain ? Number(plain) * factor : Number.NaN;
}

function startHeight() {
  const field = byId("eps");
  field.parentElement.hidden = !page.threshold;
  const cut = () => {
    const eps = readHeight(field.value);
    field.ariaInvalid = !(eps >= 0 && Number.isFinite(eps));
    if (field.ariaInvalid === "false") return setThreshold(eps);
    const examples = "km" in page.units ? "150m or 2.5km" : "0.5, with no unit";
    notify(`“${field.value}” is no height. Type one such as ${examples}.`);
  };
  field.addEventListener("change", cut);
  // The height of the idle line is already there, so pressing Enter is no change.
  field.addEventListener("keydown", ({ key }) => {
    if (key === "Enter" && state.method !== THRESHOLD) cut();
  });
  watch(["shown"], () => {
    field.value = state.eps ?? "";
    field.ariaInvalid = false;
  });
}

/** The menu's entries. Layers and heights have one each once they are edited. */
function menuEntries() {
  const isEdited = (key) => key in state.work;
  const cuts = Object.values(state.work).filter(({ method }) => method === THRESHOLD);
  return [
    ...(page.threshold ? [[THRESHOLD, "Threshold"]] : []),
    ...cuts.map((cut) => [workKey(cut), `Threshold at ${heightText(cut.eps)} (edited)`]),
    ...results
      .filter(({ key, listed }) => listed || isEdited(key) || key === state.method)
      .map(({ key, title }) => [key, isEdited(key) ? `${title} (edited)` : title]),
    [KEPT, "My own clusters"],
  ];
}

/** The titles of the entries that hold work. */
export function editedEntries() {
  const edited = menuEntries().filter(([key]) => state.work[key]?.clusters.length);
  return edited.map(([, title]) => title);
}

function startMenu() {
  const menu = byId("method");
  menu.addEventListener("change", () => {
    const { method = menu.value, eps } = state.work[menu.value] ?? {};
    showMethod(method, method === THRESHOLD && eps !== undefined ? { eps } : {});
  });
  byId("revert").addEventListener("click", revert);
  watch(["shown"], () => {
    const isEdited = workKey() in state.work;
    menu.replaceChildren(...menuEntries().map(([key, title]) => new Option(title, key)));
    menu.value = isEdited ? workKey() : state.method;
    byId("my-edits").hidden = !state.work[workKey()]?.clusters.length;
    byId("revert").hidden = state.method === KEPT;
  });
}

function startLayers() {
  const slider = byId("layer");
  byId("layers").hidden = page.layers.length < 2;
  slider.max = page.layers.length - 1;
  slider.value = Math.max(
    page.layers.findIndex((key) => resultOf(key).listed),
    0,
  );
  const counts = page.layers.map((key) => resultOf(key).sizes.filter(Boolean).length);
  const stops = counts.map((count, index) => {
    const stop = byId("layer-stop").content.firstElementChild.cloneNode(true);
    stop.textContent = formatCount(count);
    stop.style.left = `${(100 * index) / (counts.length - 1)}%`;
    stop.addEventListener("click", () => showMethod(page.layers[index]));
    return stop;
  });
  byId("layer-counts").replaceChildren(...stops);
  // A click on the idle slider's handle changes no value, and still asks for that layer.
  for (const type of ["input", "click"]) {
    slider.addEventListener(type, () => {
      if (state.method !== page.layers[slider.value]) showMethod(page.layers[slider.value]);
    });
  }
  watch(["shown"], () => {
    const index = page.layers.indexOf(state.method);
    if (index >= 0) slider.value = index;
    slider.ariaValueText = counted(counts[slider.value] ?? 0, "cluster");
    byId("layers").classList.toggle("idle", index < 0);
    for (const [at, stop] of stops.entries()) stop.ariaCurrent = at === index;
  });
}

export function startMethods() {
  startMenu();
  startHeight();
  startLayers();
  watch(["shown"], () => {
    const { clusters, noise } = state.shown;
    byId("clusters").textContent = counted(clusters.length, "cluster");
    byId("noise").textContent = `${formatCount(noise)} noise (${percent(noise)})`;
  });
}
