// Tasks: mine at `#tasks`, everybody's at `#tasks/team`, and habits at `#tasks/habits`.

import { useMemo, useState } from "preact/hooks";

import { today } from "../lib/clock.js";
import { dayOf, daysBetween } from "../lib/dates.js";
import { classes, html } from "../lib/html.js";
import { focusOn, useShortcuts } from "../lib/input.js";
import { useGet, useList, useSettled } from "../lib/load.js";
import { people } from "../lib/people.js";
import { setQuery } from "../lib/route.js";
import { can, me } from "../lib/session.js";
import { useStore } from "../lib/store.js";
import { Empty, Field, More, Progress, SearchBox, Tabs, Warnings, binder } from "../ui/controls.js";
import { Icon } from "../ui/icons.js";
import { AddTask } from "./add.js";
import { Boxes } from "./boxes.js";
import { TaskEditor } from "./editor.js";
import { PRIORITIES, STATUSES, useAssignees } from "./fields.js";
import { Import } from "./import.js";
import { TaskRow } from "./row.js";
import { walk } from "./ticking.js";

const NO_FILTERS = { q: "", status: "", area: "", priority: "", assignee: "" };

/** @typedef {typeof NO_FILTERS} Filters */

/** The heading that a task stands under. The server's order keeps each heading's tasks together. @param {Task} task */
function groupOf({ status, due }) {
  if (status === "done" || status === "cancelled") return "Closed";
  if (!due) return "No date";
  const days = daysBetween(today.value, dayOf(due));
  if (days < 0) return "Overdue";
  return ["Today", "Tomorrow"][days] ?? (days < 7 ? "The next 7 days" : "Later");
}

/** @param {{filters: Filters, isTeam: boolean}} props */
function FilterBar({ filters, isTeam }) {
  const bind = binder(filters, setQuery);
  const [isOpen, setIsOpen] = useState(Object.values({ ...filters, q: "" }).some(Boolean));
  const assignees = useAssignees();
  /** @type {string[]} */
  const known = useGet(can("list_areas") && "areas", {}, ["changes"]).data?.areas?.map((/** @type {any} */ area) => area.name) ?? [];
  // An area is gone with its last task. It stays on offer while it is chosen, so that the choice shows and can be left.
  const areas = [...new Set([...known, filters.area])].filter(Boolean).map((name) => [name, name]);
  return html`
    <div class=${classes("filters", { open: isOpen })} role="search">
      <${SearchBox} label="Search tasks" ...${bind("q")} />
      <button class="square" aria-label="Filters" aria-expanded=${isOpen} onClick=${() => setIsOpen(!isOpen)}><${Icon} name="filter" /></button>
      <${Field} label="Status" hidesLabel options=${[["", "Open"], ...STATUSES, ["all", "Any status"]]} ...${bind("status")} />
      <${Field} label="Area" hidesLabel options=${[["", "Any area"], ...areas]} ...${bind("area")} />
      <${Field} label="Priority" hidesLabel options=${[["", "Any priority"], ...PRIORITIES]} ...${bind("priority")} />
      ${isTeam && html`
        <${Field} label="Assignee" hidesLabel options=${[["", "Anybody"], ["none", "Nobody"], ...assignees]} ...${bind("assignee")} />
      `}
    </div>
  `;
}

/** @param {{tasks?: Task[]}} props */
function Groups({ tasks }) {
  const group = (/** @type {[string, Task[]]} */ [heading, members]) => html`
    <section key=${heading} class="task-group">
      <h2 class=${heading === "Overdue" ? "late" : undefined}>${heading}</h2>
      <ul class="card">${members.map((task) => html`<${TaskRow} key=${task.id} task=${task} />`)}</ul>
    </section>
  `;
  // Each letter typed into the search draws the view again, which must not cost a pass over every row.
  return useMemo(
    () => html`<div onKeyDown=${walk}>${[...Map.groupBy(tasks ?? [], groupOf)].map(group)}</div>`,
    [tasks, useStore(today), useStore(people)],
  );
}

/** @param {{isHabits: boolean, isFiltered: boolean}} props */
function Nothing({ isHabits, isFiltered }) {
  if (isHabits) return html`<${Empty} icon="repeat" title="No habits yet">A task that repeats is a habit, and keeps a streak.<//>`;
  if (!isFiltered) return html`<${Empty} icon="tasks" title="No open tasks">New tasks will show here.<//>`;
  return html`
    <${Empty} icon="search" title="No task matches"><button onClick=${() => setQuery(NO_FILTERS)}>Clear the filters</button><//>
  `;
}

/** @param {import("../lib/route.js").Route} route */
export function Tasks({ parts: [part], query }) {
  const [isTeam, isHabits] = [part === "team" && Boolean(me().email), part === "habits"];
  const { q = "", status = "", area = "", priority = "", assignee = "" } = query;
  const filters = { q, status, area, priority, assignee };
  const wanted = {
    query: useSettled(q),
    status: status === "all" ? "" : status || "open",
    assignee: isTeam ? assignee : "mine",
    area,
    priority,
  };
  const list = isHabits
    ? useList(can("list_habits") && "habits", {}, { field: "habits", step: 100, topics: ["changes"] })
    : useList(can("list_tasks") && "tasks", wanted, { field: "tasks", step: 200, most: 1000, topics: ["changes"] });
  useShortcuts({ c: () => focusOn(".add-task input") });
  if (!can("list_tasks")) return html`<${Empty} icon="tasks" title="Tasks are turned off">Whoever runs Almanac can turn them on.<//>`;

  const tabs = [
    [me().email ? "Mine" : "All", "#tasks", !isTeam && !isHabits],
    me().email && ["Team", "#tasks/team", isTeam],
    can("list_habits") && ["Habits", "#tasks/habits", isHabits],
  ];
  const isFiltered = Object.values(filters).some(Boolean);
  const hasBoxes = can("docmost_list_todos") && me().docmost_linked && !me().docmost_expired && !isTeam && !isHabits && !isFiltered;
  const isEmpty = list.data?.items.length === 0;
  return html`
    <div class="page narrow">
      <div class="toolbar">
        <h1>Tasks</h1>
        ${can("create_task") && html`<${Import} />`}
        <${Tabs} label="Lists" tabs=${tabs.filter(Boolean)} />
      </div>
      ${can("create_task") && html`<${AddTask} area=${area || undefined} isHabit=${isHabits} />`}
      ${!isHabits && html`<${FilterBar} filters=${filters} isTeam=${isTeam} />`}
      <${Progress} of=${list} />
      <${Warnings} lines=${list.data?.warnings} />
      ${isEmpty && html`<${Nothing} isHabits=${isHabits} isFiltered=${isFiltered} />`}
      <${Groups} tasks=${list.data?.items} />
      <${More} of=${list} />
      ${hasBoxes && html`<${Boxes} />`}
      ${query.task && html`<${TaskEditor} key=${query.task} id=${query.task} />`}
    </div>
  `;
}
