// Who changed what, with each change's diff and its undo.

import { useState } from "preact/hooks";

import { clockOf, dayOf, nearLabel } from "./lib/dates.js";
import { classes, html } from "./lib/html.js";
import { useGet, useList } from "./lib/load.js";
import { nameOf, people } from "./lib/people.js";
import { can, me } from "./lib/session.js";
import { useStore } from "./lib/store.js";
import { plain } from "./lib/words.js";
import { Action, Avatar, Empty, More, Progress, Warnings } from "./ui/controls.js";
import { ask } from "./ui/dialog.js";
import { Diff } from "./ui/diff.js";
import { undo } from "./ui/toasts.js";

/** @type {Record<string, string>} */
const SURFACES = { mcp: "through an assistant", chat: "in chat", cli: "on the command line" };

const OUTCOMES = { applied: "", pending: "Being sent", failed: "Failed", unknown: "Outcome unknown" };

/** @param {{change: Change}} props */
function Details({ change }) {
  const loaded = useGet(`changes/${change.change_id}`);
  const { rows } = loaded.data ?? {};
  return html`
    <div class="disclosed">
      <${Progress} of=${loaded} />
      ${rows && html`<${Diff} rows=${rows} />`}
      ${loaded.data && !rows && html`<p class="muted">This change has no text to compare.</p>`}
    </div>
  `;
}

/** @param {Change} change */
async function takeBack({ actor, summary, change_id }) {
  const who = nameOf(actor);
  const isAnothers = Boolean(me().email) && actor !== me().email;
  if (isAnothers && !(await ask(`Undo this change by ${who}?`, plain(summary), { yes: "Undo it" }))) return;
  await undo(change_id);
}

/** @param {{change: Change}} props */
function Entry({ change }) {
  const [isOpen, setIsOpen] = useState(false);
  const [who, summary] = [nameOf(change.actor), plain(change.summary)];
  const outcome = change.undone_by ? "Undone" : OUTCOMES[change.status];
  return html`
    <li class=${classes("row change", { undone: change.undone_by })}>
      <${Avatar} name=${who} isLarge />
      <button class="opener" aria-expanded=${isOpen} onClick=${() => setIsOpen(!isOpen)}>
        <span class="title">${summary}</span>
        <small>${[who, SURFACES[change.surface]].filter(Boolean).join(" ")} · ${clockOf(change.at)}</small>
      </button>
      ${outcome && html`<span class=${`pill ${change.status}`}>${outcome}</span>`}
      ${change.undoable && can("undo") && html`<${Action} aria-label=${`Undo: ${summary}`} run=${() => takeBack(change)}>Undo<//>`}
      ${isOpen && html`<${Details} change=${change} />`}
    </li>
  `;
}

export function Activity() {
  const list = useList("changes", {}, { field: "changes", step: 50, most: 200, topics: ["changes"] });
  useStore(people);
  /** @type {Change[]} */
  const changes = list.data?.items ?? [];
  const day = (/** @type {[string, Change[]]} */ [date, made]) => html`
    <section key=${date}>
      <h2>${nearLabel(date)}</h2>
      <ul class="card">${made.map((change) => html`<${Entry} key=${change.change_id} change=${change} />`)}</ul>
    </section>
  `;
  return html`
    <div class="page narrow">
      <div class="toolbar"><h1>Activity</h1></div>
      <${Progress} of=${list} />
      <${Warnings} lines=${list.data?.warnings} />
      ${list.data && changes.length === 0 && html`
        <${Empty} icon="activity" title="Nothing yet">Changes by people and their assistants show here.<//>
      `}
      ${[...Map.groupBy(changes, (change) => dayOf(change.at))].map(day)}
      <${More} of=${list} />
    </div>
  `;
}
