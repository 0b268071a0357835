// Keeps the user's work in the browser, for all pages of the same ordering.

import { page } from "./data.js";
import { notify, steps } from "./edits.js";
import { KEPT, resultOf, showMethod, state, THRESHOLD, watch } from "./state.js";

const STORAGE_KEY = `valleys ${page.fingerprint}`;
const FIRST_VIEW = `${page.method} ${page.threshold?.eps}`;

function stored() {
  try {
    return JSON.parse(localStorage.getItem(STORAGE_KEY));
  } catch {
    return null; // Some settings and frames allow no storage.
  }
}

/** Say whether the work is safe. */
function store() {
  const { work, method, eps } = state;
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify({ work, method, eps, first: FIRST_VIEW }));
    return true;
  } catch {
    return false;
  }
}

function hasWork({ work }) {
  return Object.values(work).some(({ clusters }) => clusters.length);
}

/** Show the first labels. A page that was made anew with another result shows that result. */
function restore() {
  const saved = stored();
  if (!saved || !hasWork(saved)) return showMethod(page.method);
  const { work, method, eps, first } = saved;
  const exists = [KEPT, THRESHOLD].includes(method) || resultOf(method);
  if (first === FIRST_VIEW && exists) showMethod(method, { work, eps });
  else showMethod(page.method, { work });
  notify("Your clusters and names are back as you left them.");
}

export function startStorage() {
  restore();
  let [written, isSafe] = [state.work, true];
  watch(["work"], () => {
    if (state.work === written) return;
    [written, isSafe] = [state.work, store()];
    if (!isSafe)
      notify("This browser cannot save your work. Download the labels before you leave.");
  });
  // The same page is open twice. Neither may write over what the other has done.
  addEventListener("storage", ({ key }) => {
    const saved = key === STORAGE_KEY && stored();
    if (!saved) return;
    written = saved.work;
    Object.assign(steps, { undo: [], redo: [] });
    showMethod(state.method, { work: written });
  });
  addEventListener("beforeunload", (event) => {
    if (hasWork(state) && !store()) event.preventDefault();
  });
}
