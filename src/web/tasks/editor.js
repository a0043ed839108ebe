// One task in full, at `?task=7`.

import { useRef, useState } from "preact/hooks";

import { write } from "../lib/api.js";
import { clockOf, dayNumber, monthName, whenLabel } from "../lib/dates.js";
import { html } from "../lib/html.js";
import { useGet } from "../lib/load.js";
import { nameOf } from "../lib/people.js";
import { closeOver } from "../lib/route.js";
import { can, me } from "../lib/session.js";
import { useDraft } from "../lib/store.js";
import { Action, Check, Failure, Field, Form, Progress, Warnings, binder, useWork } from "../ui/controls.js";
import { Dialog, useLateClose } from "../ui/dialog.js";
import { dueSetBy, meant, useScheduleHints } from "../ui/phrases.js";
import { notify } from "../ui/toasts.js";
import { Around, useCommentDraft } from "./around.js";
import { DUE_EXAMPLE, PRIORITIES, REPEAT_EXAMPLE, STATUSES, useAssignees } from "./fields.js";

/** @typedef {ReturnType<typeof fieldsOf>} Fields */

/** @type {Partial<Fields>} */
const NO_EDITS = {};

/** A due time as a phrase without an offset, so that a new day keeps the hour across a clock change. @param {string} due */
function phraseOf(due) {
  return `${dayNumber(due)} ${monthName(due).slice(0, 3)} ${due.slice(0, 4)} ${clockOf(due)}`.trim();
}

/** @param {Task} task */
function fieldsOf({ title, status, priority, description = "", due, repeat = "", area = "", assignee = "", ...task }) {
  const times = { due: due ? phraseOf(due) : "", remind_at: task.remind_at ? phraseOf(task.remind_at) : "" };
  return { title, status, priority, description, ...times, repeat, area, assignee, private: Boolean(task.private) };
}

/** Only what was edited is sent, so a colleague's change to another field stands. @param {Partial<Fields>} edits @param {Fields} stored */
function changesOf(edits, stored) {
  /** @type {Record<string, unknown>} */
  const changes = {};
  const clear = [];
  for (const [name, typed] of Object.entries(edits)) {
    const value = ["due", "remind_at", "repeat"].includes(name) ? meant(String(typed)) : typed;
    if (value === stored[/** @type {keyof Fields} */ (name)]) continue;
    if (String(value).trim() === "" && name !== "title") clear.push(name);
    else changes[name] = value;
  }
  return clear.length > 0 ? { ...changes, clear } : changes;
}

/** @param {{task: Task, edits: import("../lib/store.js").Store<Partial<Fields>>, onClose: () => void}} props */
function TaskForm({ task, edits, onClose }) {
  const stored = fieldsOf(task);
  const fields = { ...stored, ...edits.value };
  const bind = binder(fields, (changes) => edits.set({ ...edits.value, ...changes }));
  const assignees = useAssignees();
  const areas = useGet(can("list_areas") && "areas").data?.areas ?? [];
  const deletion = useWork();
  const done = useLateClose(onClose);
  const comment = useCommentDraft(task);
  const [movesAll, setMovesAll] = useState(false);
  const movesATurn = Boolean(task.repeat) && fields.due !== stored.due && fields.repeat === stored.repeat;
  // The notes as they were when the typing began.
  const notesSeen = useRef(stored.description);
  if (edits.value.description === undefined) notesSeen.current = stored.description;
  const isRescheduled = fields.repeat !== stored.repeat || (movesATurn && movesAll);

  /** @param {Partial<Fields>} typed */
  async function requestFor(typed) {
    const changes = changesOf(typed, stored);
    // The field holds the whole due time, so a day that is typed alone must not keep the old time of day.
    if (changes.due && can("create_task")) changes.due = await dueSetBy("POST", "tasks", { title: "Preview", due: changes.due });
    if (movesATurn && movesAll) changes.repeat = task.repeat;
    return changes;
  }
  const hinted = { due: fields.due, repeat: isRescheduled ? fields.repeat : "", movesAll, storedDue: task.due };
  const hints = useScheduleHints(hinted, async () => {
    const changes = await requestFor({ due: fields.due, repeat: fields.repeat });
    return (Object.keys(changes).length > 0 && (await dueSetBy("PATCH", `tasks/${task.id}`, changes))) || task.due;
  });

  async function save() {
    const sent = edits.value;
    const changes = await requestFor(sent);
    if (fields.description !== stored.description) {
      if (notesSeen.current !== stored.description) {
        notesSeen.current = stored.description;
        throw new Error(`Somebody has changed the notes meanwhile. Save again to replace them. They now read: ${stored.description}`);
      }
      changes.version = task.version;
    }
    if (comment.value.trim()) changes.comment = comment.value;
    if (Object.keys(changes).length > 0) {
      const saved = await write("PATCH", `tasks/${task.id}`, changes);
      if (comment.value === changes.comment) comment.set("");
      const reminder = changes.remind_at && saved.remind_at ? `, with a reminder on ${whenLabel(saved.remind_at)}` : "";
      notify(`Saved “${saved.title}”${reminder}`, saved);
    }
    if (edits.value === sent) edits.set(NO_EDITS);
    done();
  }
  async function remove() {
    notify(`Deleted “${task.title}”`, await write("DELETE", `tasks/${task.id}`));
    done();
  }
  const buttons = html`
    ${can("delete_task") && html`<${Action} class="danger apart" run=${() => deletion.run(remove)}>Delete<//>`}
    ${can("update_task") && html`<button type="button" onClick=${onClose}>Cancel</button>`}
  `;
  return html`
    <${Form} onSubmit=${save} submit=${can("update_task") ? "Save" : "Close"} busy="Saving…" buttons=${buttons}>
      <${Warnings} lines=${task.warnings} />
      <fieldset class="form" disabled=${!can("update_task")}>
        <${Field} label="Title" required autofocus maxlength="500" ...${bind("title")} />
        <div class="fields">
          <${Field} label="Due" placeholder=${DUE_EXAMPLE} hint=${hints.due} ...${bind("due")} />
          <${Field} label="Repeat" placeholder=${REPEAT_EXAMPLE} hint=${isRescheduled ? hints.repeat : (task.repeat_means ?? "")}
            ...${bind("repeat")} />
        </div>
        ${movesATurn && html`<${Check} label="Move the later turns too, unless the repeat names their days" value=${movesAll} onValue=${setMovesAll} />`}
        <${Field} label="Remind" placeholder="thursday 9am, or 1 hour before" ...${bind("remind_at")} />
        <div class="fields">
          <${Field} label="Status" options=${STATUSES} ...${bind("status")} />
          <${Field} label="Priority" options=${PRIORITIES} ...${bind("priority")} />
        </div>
        <div class="fields">
          <${Field} label="Area" list="areas" maxlength="100" ...${bind("area")} />
          ${assignees.length > 0 && html`<${Field} label="Assignee" options=${[["", "Nobody"], ...assignees]} ...${bind("assignee")} />`}
        </div>
        <datalist id="areas">${areas.map((/** @type {{name: string}} */ { name }) => html`<option value=${name} />`)}</datalist>
        <${Field} label="Notes" rows=${4} ...${bind("description")} />
        ${me().email && html`<${Check} label="Private: only its creator and its assignee see it" ...${bind("private")} />`}
      </fieldset>
      ${task.created_by && assignees.length > 0 && html`<small>Added by ${nameOf(task.created_by)}</small>`}
      ${task.todo_id && html`<small>It is one with a checkbox in the wiki: ticking either ticks the other.</small>`}
      <${Failure} error=${deletion.error} />
    <//>
    <${Around} task=${task} />
  `;
}

/** @param {{id: string}} props */
export function TaskEditor({ id }) {
  const loaded = useGet(`tasks/${encodeURIComponent(id)}`, {}, ["changes"]);
  const edits = useDraft(`task-${id}`, NO_EDITS);
  const close = () => {
    edits.set(NO_EDITS);
    closeOver("task");
  };
  const hasEdits = Boolean(loaded.data) && Object.keys(changesOf(edits.value, fieldsOf(loaded.data))).length > 0;
  // It opens afresh with its form, so that the title gets the focus.
  return html`
    <${Dialog} key=${Boolean(loaded.data)} title="Task" onClose=${close} hasEdits=${hasEdits}>
      ${loaded.data ? html`<${TaskForm} task=${loaded.data} edits=${edits} onClose=${close} />` : html`<${Progress} of=${loaded} />`}
    <//>
  `;
}
