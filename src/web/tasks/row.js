// One task in a list, and ticking it.

import { useMemo } from "preact/hooks";

import { write } from "../lib/api.js";
import { today } from "../lib/clock.js";
import { nearLabel } from "../lib/dates.js";
import { classes, html } from "../lib/html.js";
import { isRepeatClick } from "../lib/input.js";
import { nameOf, people } from "../lib/people.js";
import { openOver } from "../lib/route.js";
import { can } from "../lib/session.js";
import { capital, count } from "../lib/words.js";
import { Avatar } from "../ui/controls.js";
import { Icon } from "../ui/icons.js";
import { notify } from "../ui/toasts.js";
import { useTick } from "./ticking.js";

/** @param {Task} task */
function isTicked(task) {
  return task.status === "done" || task.last_done === today.value;
}

/** @param {Task} task @returns {Promise<import("./ticking.js").Done>} */
async function toggle(task) {
  const saved = await write("PATCH", `tasks/${task.id}`, { status: task.status === "done" ? "todo" : "done" });
  const next = saved.repeat && saved.due ? `. Next: ${nearLabel(saved.due)}` : "";
  return [`${task.status === "done" ? "Reopened" : "Completed"} “${task.title}”${next}`, saved];
}

/** @param {Task} task */
function facts(task) {
  const fact = (/** @type {string} */ icon, /** @type {string} */ text, look = "") =>
    html`<span class=${look}><${Icon} name=${icon} />${text}</span>`;
  return html`
    ${task.due && fact("clock", nearLabel(task.due), task.overdue ? "late" : "")}
    ${task.repeat && fact("repeat", capital(task.repeat_means ?? task.repeat))}
    ${task.event_title && fact("agenda", task.event_title)}
    ${task.parent_id && fact("forward", "Subtask")}
    ${task.todo_id && (task.warnings ? fact("warning", "Checkbox out of step", "late") : fact("wiki", "Checkbox"))}
    ${task.comment_count && fact("chat", count(task.comment_count, "comment"))}
    ${task.private && fact("lock", "Private")}
    ${task.area && html`<span># ${task.area}</span>`}
  `;
}

/** @param {{task: Task}} props */
export function TaskRow({ task }) {
  const { content, isSaving, tick } = useTick(task, task.title, toggle);
  const onClick = (/** @type {MouseEvent} */ click) => {
    if (!task.repeat || !isTicked(task)) return tick(click);
    click.preventDefault();
    if (!isRepeatClick(click)) notify(`“${task.title}” is done for today. Activity can undo that.`);
  };

  // A long list should redraw only the rows that differ.
  return useMemo(() => {
    const isDone = isTicked(task) !== isSaving;
    const isClosed = (isDone && !task.repeat) || task.status === "cancelled";
    return html`
      <li class=${classes(`task ${task.priority}`, { closed: isClosed })}>
        <input type="checkbox" checked=${isDone} disabled=${!can("update_task")} aria-label=${`Done: ${task.title}`} onClick=${onClick} />
        <button class="opener" onClick=${(/** @type {MouseEvent} */ click) => isRepeatClick(click) || openOver({ task: task.id })}>
          <span class="title">${task.title}</span>
          <span class="facts">${facts(task)}</span>
        </button>
        ${task.status === "in_progress" && html`<span class="pill good">In progress</span>`}
        ${Boolean(task.streak) && html`<span class="pill good">${task.streak} in a row</span>`}
        ${["high", "urgent"].includes(task.priority) && html`<span class=${`pill ${task.priority}`}>${capital(task.priority)}</span>`}
        ${task.assignee && html`<${Avatar} name=${nameOf(task.assignee)} /><span class="unseen">For ${nameOf(task.assignee)}</span>`}
      </li>
    `;
  }, [content, isSaving, today.value, people.value]);
}
