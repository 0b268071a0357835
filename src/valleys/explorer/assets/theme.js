// Light and dark. The style sheet holds the colours; the canvases read them from there.

import { page } from "./data.js";
import { update } from "./state.js";

const INKS = ["surface", "ink", "muted", "line", "border", "noise", "sea", "coast"];

function applyTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  const style = getComputedStyle(document.documentElement);
  const inks = Object.fromEntries(INKS.map((name) => [name, style.getPropertyValue(`--${name}`)]));
  const colours = [inks.noise, ...page.palette];
  const faded = colours.map((colour) => mix(inks.surface, colour, 0.3));
  const legible = colours.map((colour) => mix(inks.ink, colour, 0.45));
  update({ theme: { ...inks, colours, faded, legible, font: style.fontFamily } });
}

/** The red, green and blue of "#rrggbb". */
export function channels(colour) {
  return [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));
}

function mix(from, to, share) {
  const target = channels(to);
  const mixed = channels(from).map((value, i) => Math.round(value + share * (target[i] - value)));
  return `#${mixed.map((value) => value.toString(16).padStart(2, "0")).join("")}`;
}

export function startTheme(button) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  system.addEventListener("change", () => applyTheme(system.matches));
  button.addEventListener("click", () => {
    applyTheme(document.documentElement.dataset.theme === "light");
  });
  applyTheme(system.matches);
}
