// The note of what has just happened, and the buttons that undo and redo it.

import { retrace, steps } from "./edits.js";
import { state, watch } from "./state.js";
import { byId } from "./text.js";

const NOTICE_SECONDS = 8;

export function startNotices() {
  let timer;
  watch(["notice"], () => {
    byId("notice").hidden = !state.notice;
    byId("notice-text").textContent = state.notice?.text ?? "";
    byId("notice-undo").hidden = !state.notice?.way;
    byId("notice-undo").textContent = state.notice?.way === "redo" ? "Redo" : "Undo";
    clearTimeout(timer);
    timer = setTimeout(() => byId("notice").toggleAttribute("hidden", true), 1000 * NOTICE_SECONDS);
  });
  byId("notice-undo").addEventListener("click", () => retrace(state.notice.way));
  for (const way of ["undo", "redo"]) {
    byId(way).addEventListener("click", () => retrace(way));
    // Not `disabled`, which would take the focus from the button that was just pressed.
    watch(["shown"], () => {
      byId(way).ariaDisabled = !steps[way].length;
    });
  }
  addEventListener("keydown", (event) => {
    const way = { z: event.shiftKey ? "redo" : "undo", y: "redo" }[event.key?.toLowerCase()];
    if (!way || !(event.ctrlKey || event.metaKey)) return;
    // A field with text in it has its own undoing.
    if (event.target.matches("[type=text], [type=search]") && event.target.value) return;
    event.preventDefault();
    retrace(way);
  });
}
