// What goes with one task: its subtasks, its blocks of time and its comments.

import { write } from "../lib/api.js";
import { dayOf, whenLabel } from "../lib/dates.js";
import { html } from "../lib/html.js";
import { nameOf } from "../lib/people.js";
import { here } from "../lib/route.js";
import { can } from "../lib/session.js";
import { useDraft } from "../lib/store.js";
import { Failure, Field, Warnings, useWork } from "../ui/controls.js";
import { TaskRow } from "./row.js";

/**
 * One field and its button. What was typed stays until it has been saved.
 * @param {{draftName: string, button: string, send: (text: string) => Promise<{warnings?: string[]}>}} props
 */
function Adder({ draftName, button, send, ...attributes }) {
  const draft = useDraft(draftName, "");
  const warnings = useDraft(`${draftName}-warnings`, /** @type {string[] | undefined} */ (undefined));
  const work = useWork();
  function submit(/** @type {Event} */ event) {
    event.preventDefault();
    const sent = draft.value;
    if (!sent.trim()) return;
    work.run(async () => {
      warnings.set((await send(sent)).warnings);
      if (draft.value === sent) draft.set("");
    });
  }
  return html`
    <form class="adder" onSubmit=${submit}>
      <${Field} hidesLabel autocomplete="off" value=${draft.value} onValue=${(/** @type {string} */ text) => draft.set(text)} ...${attributes} />
      <button aria-disabled=${work.isBusy}>${button}</button>
    </form>
    <${Failure} error=${work.error} />
    <${Warnings} lines=${warnings.value} />
  `;
}

/** @param {{task: Task}} props */
function Subtasks({ task }) {
  if (task.parent_id) return html`<p><a href=${here({ task: task.parent_id })}>Open the task that this is a subtask of</a></p>`;
  if (!task.subtasks && !can("create_task")) return null;
  const send = (/** @type {string} */ title) => write("POST", "tasks", { title, parent_id: task.id, area: task.area });
  return html`
    <section>
      <h3>Subtasks</h3>
      ${task.subtasks && html`<ul class="card">${task.subtasks.map((subtask) => html`<${TaskRow} key=${subtask.id} task=${subtask} />`)}</ul>`}
      ${can("create_task") && html`
        <${Adder} draftName=${`subtask-${task.id}`} label="New subtask" placeholder="A step" maxlength="500" button="Add subtask" send=${send} />
      `}
    </section>
  `;
}

/** @param {{task: Task}} props */
function Blocks({ task }) {
  if (!task.blocks && !can("create_event")) return null;
  const send = (/** @type {string} */ start) => write("POST", "events", { title: task.title, start, task_id: task.id });
  const block = (/** @type {{start: string, when: string}} */ { start, when }) =>
    html`<li><a href=${`#agenda/day/${dayOf(start)}`}>${when}</a></li>`;
  return html`
    <section>
      <h3>Time for it</h3>
      ${task.blocks && html`<ul>${task.blocks.map(block)}</ul>`}
      ${can("create_event") && html`
        <${Adder} draftName=${`block-${task.id}`} label="Start of the block" placeholder="tomorrow 2pm" button="Block an hour" send=${send} />
      `}
    </section>
  `;
}

/** @param {Task} task */
const commentDraftOf = (task) => `comment-${task.id}`;

/** The comment that has been typed and not sent. Saving the task sends it too. @param {Task} task */
export const useCommentDraft = (task) => useDraft(commentDraftOf(task), "");

/** @param {{task: Task}} props */
function Comments({ task }) {
  if (!task.comments && !can("update_task")) return null;
  const send = (/** @type {string} */ comment) => write("PATCH", `tasks/${task.id}`, { comment });
  const shown = (/** @type {TaskComment} */ { author, at, text }) =>
    html`<li><small>${nameOf(author)}, ${whenLabel(at)}</small><p>${text}</p></li>`;
  return html`
    <section>
      <h3>Comments</h3>
      ${task.comments && html`<ul class="task-comments">${task.comments.map(shown)}</ul>`}
      ${can("update_task") && html`
        <${Adder} draftName=${commentDraftOf(task)} label="New comment" placeholder="@Name tells a colleague" rows=${2}
          maxlength="10000" button="Comment" send=${send} />
      `}
    </section>
  `;
}

/** @param {{task: Task}} props */
export function Around({ task }) {
  return html`<div class="around"><${Comments} task=${task} /><${Subtasks} task=${task} /><${Blocks} task=${task} /></div>`;
}
