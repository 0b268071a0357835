// Keeps the user's work in the browser, for all pages of the same ordering.

import { page } from "./data.js";
import { notify, steps } from "./edits.js";
import { editedEntries } from "./methods.js";
import { showMethod, state, watch, workKey } from "./state.js";
import { quoted } from "./text.js";

const WORK_KEY = `valleys ${page.fingerprint}`;
// Pages that open with different labels each remember which of the work they showed last.
const VIEW_KEY = `${WORK_KEY} ${page.method} ${page.threshold?.eps}`;

function stored(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null; // Some settings and frames allow no storage.
  }
}

/** Say whether the value is safe. */
function store(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

/** Show the work that this page showed last or else its own labels, and say where any other is. */
function restore() {
  const work = stored(WORK_KEY)?.work ?? {};
  const view = stored(VIEW_KEY);
  const isLeft = view && work[workKey(view)]?.clusters.length;
  const { method, eps } = isLeft ? view : { method: page.method, eps: state.eps };
  showMethod(method, { work, eps });
  const titles = editedEntries().map(quoted).join(", ");
  if (work[workKey()]?.clusters.length)
    notify("Your clusters and names are back as you left them.");
  else if (titles) notify(`Your earlier work on these rows is in the Method menu: ${titles}.`);
}

export function startStorage() {
  restore();
  let [written, isSafe] = [state.work, true];
  watch(["shown"], () => {
    const { work, method, eps } = state;
    if (workKey() in work) store(VIEW_KEY, { method, eps });
    if (work === written) return;
    [written, isSafe] = [work, store(WORK_KEY, { work })];
    if (!isSafe) notify("This browser cannot save your work. Download it before you leave.");
  });
  // Another page has been at work, in another tab or while this one waited in the history.
  const catchUp = () => {
    const work = stored(WORK_KEY)?.work;
    if (!work || !isSafe || JSON.stringify(work) === JSON.stringify(written)) return;
    written = work;
    Object.assign(steps, { undo: [], redo: [] });
    showMethod(state.method, { work });
  };
  addEventListener("storage", ({ key }) => key === WORK_KEY && catchUp());
  addEventListener("pageshow", catchUp);
  addEventListener("beforeunload", (event) => {
    if (!isSafe && Object.keys(state.work).length) event.preventDefault();
  });
}
