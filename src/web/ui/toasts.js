// Short messages at the foot of the page: what was done, with its undo, or what failed.

import { useId, useLayoutEffect } from "preact/hooks";

import { write } from "../lib/api.js";
import { classes, html } from "../lib/html.js";
import { isRepeatClick } from "../lib/input.js";
import { conflictLines } from "../lib/people.js";
import { can } from "../lib/session.js";
import { Store, useStore } from "../lib/store.js";
import { count, plain, reason, sentence } from "../lib/words.js";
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
 * @param {Written} result The answer to the write that it tells of.
 */
export function notify(text, result = {}) {
  show({ text, notes: notesOn(result), changeId: can("undo") ? result.change_id : undefined });
}

/** All that a write's answer has for its maker to read. @param {Written} result */
function notesOn({ clashes = [], conflicts, invitations, warnings = [] }) {
  const clashing = clashes.length > 0 ? [`It clashes with ${count(clashes.length, "other event")}`] : [];
  return [...clashing, ...conflictLines(conflicts), ...(invitations ? [invitations] : []), ...warnings].map(sentence);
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
  const undone = await write("POST", "undo", { change_id: changeId });
  const results = [undone, undone.event, undone.page, undone.task, ...(undone.tasks ?? [])].filter(Boolean);
  const lead = /, undoing change \d+/.test(undone.summary) ? "Took back this undo" : "Undone";
  show({ text: `${lead}: ${plain(undone.summary)}`, notes: [...new Set(results.flatMap(notesOn))] });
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

/** The open dialogs, the one in front last. Nothing outside that one can be reached, so it shows the toast. */
const hosts = new Store(/** @type {string[]} */ ([]));

/** @param {{isInDialog?: boolean}} props */
export function Toasts({ isInDialog }) {
  const [shown, front, id] = [useStore(toast), useStore(hosts).at(-1), useId()];
  useLayoutEffect(() => {
    if (!isInDialog) return;
    hosts.set([...hosts.value, id]);
    return () => hosts.set(hosts.value.filter((other) => other !== id));
  }, []);
  const isInFront = front === (isInDialog ? id : undefined);
  return html`<div class="toasts" role="status">${shown && isInFront && html`<${Message} ...${shown} />`}</div>`;
}
