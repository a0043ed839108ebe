// Briefings and prompts that run by the clock.

import { useState } from "preact/hooks";

import { write } from "../lib/api.js";
import { agoLabel, nearLabel } from "../lib/dates.js";
import { html } from "../lib/html.js";
import { useGet } from "../lib/load.js";
import { can, me } from "../lib/session.js";
import { useFields } from "../lib/store.js";
import { capital, sentence } from "../lib/words.js";
import { Section } from "../me/section.js";
import { Action, Check, Field, Form, Progress, binder } from "../ui/controls.js";
import { Dialog, ask, useLateClose } from "../ui/dialog.js";
import { notify } from "../ui/toasts.js";

/** @typedef {Pick<Routine, "name" | "kind" | "repeat" | "at" | "prompt" | "may_write"> & {isNew?: boolean}} Draft */

/** @type {Record<string, Draft>} */
const NEW = {
  briefing: { isNew: true, kind: "briefing", name: "Morning briefing", repeat: "weekdays", at: "08:00" },
  prompt: { isNew: true, kind: "prompt", name: "", repeat: "fridays", at: "16:00", prompt: "" },
};

/** @type {Record<string, string>} */
const OUTCOMES = { running: "began", done: "ran", paused: "asked for approval", skipped: "was skipped", failed: "failed" };

const pathOf = (/** @type {string} */ name) => `me/routines/${encodeURIComponent(name)}`;

/** @param {{draft: Draft, taken: string[], onClose: () => void}} props */
function Editor({ draft, taken, onClose }) {
  const [fields, change, hasEdits] = useFields(draft);
  const bind = binder(fields, change);
  const done = useLateClose(onClose);
  async function save() {
    const { name, kind, repeat, at, prompt, may_write } = fields;
    if (draft.isNew && taken.includes(name.trim().toLowerCase())) throw new Error("You have a routine with this name already.");
    const saved = await write("PUT", pathOf(name), { kind, repeat, at, prompt, may_write });
    notify(saved.next_run ? `Saved. It runs next: ${nearLabel(saved.next_run)}` : "Saved", saved);
    done();
  }
  async function remove() {
    if (!(await ask(`Remove “${draft.name}”?`, "This cannot be undone.", { yes: "Remove" }))) return;
    await write("PUT", pathOf(draft.name), { remove: true });
    done();
  }
  const buttons = html`
    ${!draft.isNew && html`<${Action} class="danger apart" run=${remove}>Remove<//>`}
    <button type="button" onClick=${onClose}>Cancel</button>
  `;
  return html`
    <${Dialog} title=${draft.isNew ? `New ${draft.kind}` : draft.name} onClose=${onClose} hasEdits=${hasEdits} catchesBack>
      <${Form} submit="Save" busy="Saving…" onSubmit=${save} buttons=${buttons}>
        ${draft.isNew && html`<${Field} label="Name" required autofocus maxlength="60" ...${bind("name")} />`}
        <div class="fields">
          <${Field} label="Repeat" required ...${bind("repeat")} />
          <${Field} label="At" type="time" required ...${bind("at")} />
        </div>
        ${draft.kind === "prompt" && html`
          <${Field} label="Prompt" rows=${4} required maxlength="4000" ...${bind("prompt")}
            placeholder="Sum up what the team finished this week, and what changed in the wiki." />
          <${Check} label="It may change things. Whatever needs my approval waits in my inbox." ...${bind("may_write")} />
        `}
      <//>
    <//>
  `;
}

/** @param {{routine: Routine, onEdit: () => void}} props */
function Row({ routine, onEdit }) {
  const { name, paused, next_run, last_run, outcome = "", detail } = routine;
  const next = next_run ? `Next: ${nearLabel(next_run)}` : `Paused: ${routine.paused_because}`;
  const last = last_run && sentence(`It ${OUTCOMES[outcome]} ${agoLabel(last_run)}${detail ? `: ${detail}` : ""}`);
  return html`
    <li class="row wraps">
      <div>
        <span class="title">${name}</span>
        <small>${capital(routine.repeat_means)} at ${routine.at} · ${next}</small>
        ${last && html`<small>${last}</small>`}
      </div>
      ${can("set_routine") && html`
        <${Action} aria-label=${`Run ${name} now`} run=${() => write("POST", `${pathOf(name)}/run`)}>Run now<//>
        <${Action} aria-label=${`${paused ? "Resume" : "Pause"} ${name}`} run=${() => write("PUT", pathOf(name), { paused: !paused })}>
          ${paused ? "Resume" : "Pause"}
        <//>
        <button aria-label=${`Edit ${name}`} onClick=${onEdit}>Edit</button>
      `}
    </li>
  `;
}

export function Routines() {
  const loaded = useGet("me/routines", {}, ["changes", "inbox", "access"]);
  const [draft, setDraft] = useState(/** @type {Draft | null} */ (null));
  /** @type {Routine[]} */
  const routines = loaded.data?.routines ?? [];
  const row = (/** @type {Routine} */ routine) => html`<${Row} key=${routine.name} routine=${routine} onEdit=${() => setDraft(routine)} />`;
  return html`
    <${Section} title="Briefings and routines" about="They run by your clock, and their results come to your inbox.">
      <${Progress} of=${loaded} />
      ${routines.length > 0 && html`<ul class="card">${routines.map(row)}</ul>`}
      ${can("set_routine") && html`
        <div class="toolbar">
          <button onClick=${() => setDraft(NEW.briefing)}>Add a briefing</button>
          ${me().chat && html`<button onClick=${() => setDraft(NEW.prompt)}>Add a prompt</button>`}
        </div>
      `}
      ${draft && html`<${Editor} draft=${draft} taken=${routines.map(({ name }) => name.toLowerCase())} onClose=${() => setDraft(null)} />`}
    <//>
  `;
}
