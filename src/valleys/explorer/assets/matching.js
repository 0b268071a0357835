// Which rows hold the words of a query, and where in a text they are.

import { arrays, cells } from "./data.js";

// Unicode does not part these into a plain letter and an accent.
const PLAIN_FORMS = new Map(
  `łl øo đd ðd ħh ıi ßss æae œoe þth ςσ ‘' ’' ʼ' “" ”" „" ‐- –- —- −-`
    .split(" ")
    .map((pair) => [pair[0], pair.slice(1)]),
);
const TO_FOLD = new RegExp(`[\\p{Mn}${[...PLAIN_FORMS.keys()].join("")}]`, "gu");
// In these scripts no space marks the end of a word.
const UNSPACED = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"];
const LETTER = `[[\\p{L}\\p{M}\\p{N}]--[${UNSPACED.map((name) => `\\p{scx=${name}}`).join("")}]]`;
const IS_LETTER = new RegExp(LETTER, "v");
const TERM = /(\*?)(?:"\s*([^"]*[^"\s])\s*"|#?([^\s"*]+))(\*?)/g;

/** How closely a row can match: inside a word, at the start of one, or as a whole word. */
export const [INSIDE, START, WHOLE] = [1, 2, 3];

const textColumns = cells.filter(({ kind }) => kind !== "number");
const numberColumns = cells.filter(({ kind }) => kind === "number");
let foldedRows = null;

/** Letter case, accents and the style of quotes make no difference to a search. */
function folded(text) {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(TO_FOLD, (letter) => PLAIN_FORMS.get(letter) ?? "");
}

function patternOf(text, isStart, isEnd) {
  const before = isStart && IS_LETTER.test(text[0]) ? `(?<!${LETTER})` : "";
  const after = isEnd && IS_LETTER.test(text.at(-1)) ? `(?!${LETTER})` : "";
  const escaped = text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&").replace(/\s+/g, "\\s+");
  return new RegExp(before + escaped + after, "v");
}

/** A query's words and "quoted phrases", with a pattern for each closeness. A * leaves an end open. */
export function termsOf(query) {
  return Array.from(folded(query).matchAll(TERM), ([, head, phrase, word, tail]) => {
    const text = phrase ?? word;
    const patterns = {
      [INSIDE]: patternOf(text, false, false),
      [START]: patternOf(text, !head, false),
      [WHOLE]: patternOf(text, !head, !tail),
    };
    return { patterns, number: Number(text) };
  });
}

/** The same query, which also finds the longer words that begin with its own. */
export function widened(query) {
  return query.replace(TERM, (term) => (term.endsWith("*") ? term : `${term}*`));
}

/** A measurement matches only as a whole, or any few digits would be found in a latitude. */
function termCloseness({ patterns, number }, position) {
  const isEqual = ({ values }) => Number.parseFloat(values[arrays.rows[position]]) === number;
  if (!Number.isNaN(number) && numberColumns.some(isEqual)) return WHOLE;
  let closeness = 0;
  while (patterns[closeness + 1]?.test(foldedRows[position])) closeness++;
  return closeness;
}

/** By position, how closely a row matches all the terms, or 0. */
export function closenessOfRows(terms) {
  foldedRows ??= Array.from(arrays.rows, (row) =>
    folded(textColumns.map(({ values }) => values[row]).join("\0")),
  );
  const found = new Uint8Array(foldedRows.length).fill(terms.length ? WHOLE : 0);
  for (const term of terms) {
    found.forEach((closeness, i) => {
      if (closeness) found[i] = Math.min(closeness, termCloseness(term, i));
    });
  }
  return found;
}

/** The [start, stop] of each match in a text. Folding changes lengths, so letters are traced. */
export function matchesIn(text, { terms, closeness }) {
  if (terms.some(({ number }) => text && Number(text) === number)) return [[0, text.length]];
  const any = new RegExp(terms.map(({ patterns }) => patterns[closeness].source).join("|"), "gv");
  let [plain, at] = ["", 0];
  const origins = [];
  for (const letter of text) {
    plain += folded(letter);
    while (origins.length < plain.length) origins.push(at);
    at += letter.length;
  }
  origins.push(at);
  return Array.from(plain.matchAll(any), ({ 0: match, index }) => [
    origins[index],
    origins[index + match.length],
  ]);
}
