// The open checkboxes in the wiki that mention the person, and that are not tasks yet.

import { write } from "../lib/api.js";
import { classes, html } from "../lib/html.js";
import { focusOn } from "../lib/input.js";
import { useList } from "../lib/load.js";
import { can } from "../lib/session.js";
import { Action, Failure, More, OutLink, Warnings } from "../ui/controls.js";
import { Icon } from "../ui/icons.js";
import { notify } from "../ui/toasts.js";
import { useTick, walk } from "./ticking.js";

/** @param {Todo} todo */
async function makeTask(todo) {
  const saved = await write("POST", "tasks", { todo_id: todo.todo_id, assignee: "me" });
  focusOn("main");
  notify(`Added “${saved.title}”`, saved);
}

/** @param {Todo} todo @returns {Promise<import("./ticking.js").Done>} */
async function finish(todo) {
  const saved = await write("PATCH", `todos/${encodeURIComponent(todo.todo_id)}`, { done: true });
  const reworded = saved.text === todo.text ? [] : ["Somebody has reworded it since it was listed here"];
  return [`Ticked “${saved.text}”`, { ...saved, warnings: [...reworded, ...(saved.warnings ?? [])] }];
}

/** @param {{todo: Todo}} props */
function BoxRow({ todo }) {
  const { isSaving, tick } = useTick(todo, todo.text, finish);
  return html`
    <li class=${classes("task box", { closed: isSaving })}>
      <input type="checkbox" checked=${isSaving} disabled=${!can("docmost_update_page")} aria-label=${`Tick: ${todo.text}`} onClick=${tick} />
      <div>
        <span class="title">${todo.text}</span>
        <span class="facts">
          <span><${Icon} name="wiki" /><${OutLink} href=${todo.url}>${[todo.title, todo.section].filter(Boolean).join(" › ")}<//></span>
        </span>
      </div>
      ${can("create_task") && html`<${Action} aria-label=${`Make a task: ${todo.text}`} run=${() => makeTask(todo)}>Make a task<//>`}
    </li>
  `;
}

export function Boxes() {
  const list = useList("todos", { assignee: "me" }, { field: "todos", step: 50, topics: ["changes"], refreshesByTheMinute: true });
  const todos = (list.data?.items ?? []).filter((todo) => !todo.task_id);
  if (todos.length === 0 && !list.error && !list.data?.warnings.length && !list.data?.cursor) return null;
  return html`
    <section class="task-group" onKeyDown=${walk}>
      <h2>Your checkboxes in the wiki</h2>
      <${Failure} error=${list.error} retry=${list.retry} />
      <${Warnings} lines=${list.data?.warnings} />
      ${todos.length > 0 && html`<ul class="card">${todos.map((todo) => html`<${BoxRow} key=${todo.todo_id} todo=${todo} />`)}</ul>`}
      <${More} of=${list} />
    </section>
  `;
}
