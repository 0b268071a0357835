// Numbers and words as the page writes them, and the elements that hold them.

const COUNTS = new Intl.NumberFormat("en");

export function byId(id) {
  return document.getElementById(id);
}

/** An element that holds text, which is never read as markup. */
export function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

export function formatCount(count) {
  return COUNTS.format(count);
}

export function counted(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatNumber(value, digits = 4) {
  if (!Number.isFinite(value)) return "∞";
  const size = Math.abs(value);
  if (size >= 1e9 || (size > 0 && size < 1e-4)) {
    return Number(value.toPrecision(digits)).toExponential();
  }
  return value.toLocaleString("en", { maximumSignificantDigits: digits });
}

export function quoted(name) {
  return `“${shorten(name, 40)}”`;
}

export function shorten(text, most) {
  const letters = [...text.slice(0, 2 * most + 2)];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}
