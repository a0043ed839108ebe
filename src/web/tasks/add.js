// Adding a task. The form is free for the next one at once, and a task that was not saved is never dropped.

import { write } from "../lib/api.js";
import { classes, html } from "../lib/html.js";
import { focusOn } from "../lib/input.js";
import { Store, useDraft, useStore } from "../lib/store.js";
import { reason } from "../lib/words.js";
import { Action, Failure, Field, binder } from "../ui/controls.js";
import { Icon } from "../ui/icons.js";
import { dueSetBy, meant, useScheduleHints } from "../ui/phrases.js";
import { notify } from "../ui/toasts.js";
import { DUE_EXAMPLE, PRIORITIES, REPEAT_EXAMPLE, useAssignees } from "./fields.js";

const EMPTY = { title: "", due: "", repeat: "", assignee: "", priority: "medium" };

/** @typedef {typeof EMPTY} Fields */

/** Those that failed while the form held another, each with the reason. @type {{fields: Fields, why: string}[]} */
const NONE_UNSAVED = [];

/** Why the task that is back in the form was not saved. */
const refusal = new Store(/** @type {unknown} */ (null));

/** @param {{area?: string, isHabit: boolean}} props */
export function AddTask({ area, isHabit }) {
  const draft = useDraft("new-task", EMPTY);
  const unsaved = useDraft("unsaved-tasks", NONE_UNSAVED);
  const error = useStore(refusal);
  const fields = draft.value;
  const bind = binder(fields, (changes) => draft.set({ ...draft.value, ...changes }));
  const assignees = useAssignees();
  const scheduleOf = (/** @type {Fields} */ { due, repeat }) => ({ due: meant(due), repeat: meant(repeat || (isHabit ? "daily" : "")) });
  const schedule = fields.due || fields.repeat ? scheduleOf(fields) : { due: "", repeat: "" };
  const hints = useScheduleHints(schedule, () => dueSetBy("POST", "tasks", { title: "Preview", ...schedule }));

  async function send(/** @type {Fields} */ sent) {
    try {
      const saved = await write("POST", "tasks", { ...sent, ...scheduleOf(sent), area });
      notify(`Added “${saved.title}”`, saved);
    } catch (failure) {
      if (draft.value.title !== "") return unsaved.set([...unsaved.value, { fields: sent, why: reason(failure) }]);
      draft.set(sent);
      refusal.set(failure);
    }
  }
  function submit(/** @type {Event} */ event) {
    event.preventDefault();
    const sent = draft.value;
    if (!sent.title.trim()) return;
    draft.set(EMPTY);
    refusal.set(null);
    focusOn(".add-task input");
    send(sent);
  }
  const unsavedRow = (/** @type {(typeof NONE_UNSAVED)[number]} */ entry) => {
    const drop = () => unsaved.set(unsaved.value.filter((other) => other !== entry));
    const edit = () => {
      const typed = draft.value;
      drop();
      if (typed.title) unsaved.set([...unsaved.value, { fields: typed, why: "It was put aside." }]);
      draft.set(entry.fields);
    };
    return html`
      <div class="warning failed" role="alert">
        <span>“${entry.fields.title}” was not saved. ${entry.why}</span>
        <${Action} run=${() => (drop(), send(entry.fields))}>Try again<//>
        <${Action} run=${edit}>Edit<//>
      </div>
    `;
  };
  const noun = isHabit ? "habit" : "task";
  return html`
    <form class=${classes("card add-task", { begun: fields.title })} onSubmit=${submit}>
      <div class="first-line">
        <${Icon} name="add" />
        <${Field} label=${`New ${noun}`} hidesLabel placeholder=${`Add a ${noun}${area ? ` to ${area}` : ""}`}
          maxlength="500" autocomplete="off" ...${bind("title")} />
      </div>
      <div class="fields">
        <${Field} label="Due" placeholder=${DUE_EXAMPLE} hint=${hints.due} ...${bind("due")} />
        <${Field} label="Repeat" placeholder=${isHabit ? "daily" : REPEAT_EXAMPLE} hint=${hints.repeat} ...${bind("repeat")} />
        ${assignees.length > 0 && html`<${Field} label="Assignee" options=${[["", "Nobody"], ...assignees]} ...${bind("assignee")} />`}
        <${Field} label="Priority" options=${PRIORITIES} ...${bind("priority")} />
        <button class="primary">Add</button>
      </div>
    </form>
    <${Failure} error=${error} />
    ${unsaved.value.map(unsavedRow)}
  `;
}
