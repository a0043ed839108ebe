// Short messages at the foot of the page: what was done, with its undo, or what failed.

import { write } from "../lib/api.js";
import { classes, html } from "../lib/html.js";
import { isRepeatClick } from "../lib/input.js";
import { can } from "../lib/session.js";
import { Store, useStore } from "../lib/store.js";
import { plain, reason, sentence } from "../lib/words.js";
import { Icon } from "./icons.js";

const SHOWN_MILLIS = 10_000;

/** @typedef {{text: string, notes?: string[], isError?: boolean, changeId?: number}} Toast */

/** Only the latest is shown, so that "Undo" can mean nothing else. Activity has the earlier ones. */
const toast = new Store(/** @type {Toast | null} */ (null));

/** @param {Toast} shown */
function show(shown) {
  toast.set(shown);
  const expire = () => {
    if (toast.value !== shown) return;
    if (document.querySelector(".toast:hover, .toast:focus-within")) setTimeout(expire, SHOWN_MILLIS);
    else toast.set(null);
  };
  // What needs reading stays until it is dismissed.
  if (!shown.isError && !shown.notes?.length) setTimeout(expire, SHOWN_MILLIS);
}

/**
 * @param {string} text
 * @param {{change_id?: number, warnings?: string[]}} result The answer to the write that it tells of.
 */
export function notify(text, { change_id, warnings = [] } = {}) {
  show({ text, notes: warnings.map(sentence), changeId: can("undo") ? change_id : undefined });
}

/** For what the user has not just done. It never takes the place of an Undo, or of a warning. @param {string} text */
export function mention(text) {
  const { changeId, isError, notes } = toast.value ?? {};
  if (!changeId && !isError && !notes?.length) show({ text });
}

/** @param {unknown} error */
export function notifyFailure(error) {
  show({ text: reason(error), isError: true });
}

/** @param {number} changeId */
export async function undo(changeId) {
  const { summary } = await write("POST", "undo", { change_id: changeId });
  notify(`Undone: ${plain(summary)}`);
}

/** @param {Toast} props */
function Message({ text, notes = [], isError, changeId }) {
  const takeBack = (/** @type {MouseEvent} */ event) => {
    if (isRepeatClick(event) || !changeId) return;
    show({ text: "Undoing…" });
    undo(changeId).catch((error) => show({ text: reason(error), isError: true, changeId }));
  };
  return html`
    <div class=${classes("toast", { failed: isError })}>
      <div>${text}${notes.map((note) => html`<small>${note}</small>`)}</div>
      ${changeId && html`<button onClick=${takeBack}>Undo</button>`}
      <button aria-label="Dismiss" onClick=${() => toast.set(null)}><${Icon} name="close" /></button>
    </div>
  `;
}

export function Toasts() {
  const shown = useStore(toast);
  return html`<div class="toasts" role="status">${shown && html`<${Message} ...${shown} />`}</div>`;
}
