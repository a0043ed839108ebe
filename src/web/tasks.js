// Tasks and habits.

import { all, get, send } from "./api.js";
import { button, dialog, empty, fill, guarded, h, notify, reason } from "./dom.js";

/** @typedef {import("./api.js").Task} Task */

const PRIORITIES = ["low", "medium", "high", "urgent"];
const STATUSES = ["todo", "in_progress", "done", "cancelled"];

/** @param {string[]} values @param {string} chosen @param {Record<string, unknown>} attributes @param {string} none */
function select(values, chosen, attributes, none = "") {
  return h("select", attributes, values.map((value) => h("option", { value, selected: value === chosen }, value.replace("_", " ") || none)));
}

/** @param {HTMLFormElement} form */
function valuesOf(form) {
  return /** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form)));
}

/** A field for a due date that shows what its phrase means. @param {string} value */
function dueField(value) {
  const meaning = h("small", { "aria-live": "polite" });
  const input = h("input", { name: "due", value, placeholder: "next friday 9am", autocomplete: "off" });
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;
  const explain = async () => {
    const text = input.value.trim();
    const said = text && (await get("time", { text }).then((time) => time.when, (error) => (/ambiguous/.test(reason(error)) ? "Ambiguous: write 2027-03-04 or 9am" : "Not a date yet")));
    if (text === input.value.trim()) fill(meaning, said);
  };
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(explain, 200);
  });
  return h("label", {}, "Due", input, meaning);
}

/**
 * @param {number} id
 * @param {(task: Task, said: string) => Promise<void>} changed
 */
async function edit(id, changed) {
  const task = await get(`tasks/${id}`);
  const problem = h("p", { class: "warning", role: "alert" });
  /** @param {string} text @param {string} name */
  const field = (text, name, more = {}) => h("label", {}, text, h("input", { name, value: task[name] ?? "", ...more }));
  /** @param {string} method @param {unknown} body @param {string} said */
  const finish = async (method, body, said) => {
    const result = await send(method, `tasks/${id}`, body).catch((error) => fill(problem, reason(error)));
    if (!result) return;
    box.close();
    await changed(result, said);
  };
  /** @returns {Promise<void>} */
  const save = () => {
    const edits = Object.entries(valuesOf(form)).filter(([name, value]) => value !== (task[name] ?? ""));
    const clear = edits.filter(([, value]) => !value).map(([name]) => name);
    return finish("PATCH", { ...Object.fromEntries(edits.filter(([, value]) => value)), clear }, "Saved");
  };
  const form = h(
    "form",
    { class: "editor", onsubmit: guarded(save) },
    field("Title", "title", { required: true, autofocus: true }),
    dueField(task.due ?? ""),
    field("Repeat", "repeat", { placeholder: "weekdays" }),
    h("label", {}, "Status", select(STATUSES, task.status, { name: "status" })),
    h("label", {}, "Priority", select(PRIORITIES, task.priority, { name: "priority" })),
    field("Area", "area"),
    h("label", {}, "Notes", h("textarea", { name: "description", rows: 4 }, task.description)),
    problem,
    h("div", { class: "bar" }, h("button", { class: "primary" }, "Save"), button("Delete", () => finish("DELETE", undefined, "Deleted"), { class: "danger" })),
  );
  const box = dialog("Edit task", form);
}

/** @param {import("./api.js").Me} me */
export async function tasks(me) {
  const [list, habits] = [h("div", { class: "card" }), h("div", { class: "card" })];
  const mayEdit = me.tools.includes("update_task");
  const today = (await get("time", { text: "today" }).catch(() => ({}))).value;

  /** @param {Task} task @param {string} said */
  async function changed(task, said) {
    const undo = async () => {
      await send("POST", "undo", { change_id: task.change_id });
      notify("Undone");
      await load();
    };
    notify(`${said}: ${task.title}`, me.tools.includes("undo") && button("Undo", undo));
    await load();
  }

  /** @param {Task} task */
  function row(task) {
    const isDone = task.status === "done" || (task.repeat !== undefined && task.last_done === today);
    const toggle = async () => changed(await send("PATCH", `tasks/${task.id}`, { status: isDone ? "todo" : "done" }), isDone ? "Reopened" : "Done");
    const isLocked = !mayEdit || (isDone && task.repeat !== undefined);
    const tags = [
      task.when && h("span", { class: task.overdue && "late" }, task.overdue && "Overdue: ", task.when),
      ...[task.repeat, task.area, task.event_title && `For ${task.event_title}`].map((text) => text && h("span", {}, text)),
      ["in_progress", "cancelled"].includes(task.status) && h("span", {}, task.status.replace("_", " ")),
    ];
    return h(
      "li",
      { class: `task${isDone || task.status === "cancelled" ? " closed" : ""}` },
      h("input", { type: "checkbox", checked: isDone, disabled: isLocked, "aria-label": `Done: ${task.title}`, "data-key": `done-${task.id}`, onclick: guarded(toggle) }),
      h("div", {}, h("span", { class: "title" }, task.title), h("div", { class: "tags" }, tags)),
      task.streak !== undefined ? h("span", { class: "pill streak" }, `${task.streak} in a row`) : task.priority !== "medium" && h("span", { class: `pill ${task.priority}` }, task.priority),
      mayEdit && button("Edit", () => edit(task.id, changed), { class: "quiet", "aria-label": `Edit ${task.title}`, "data-key": `edit-${task.id}` }),
    );
  }

  let latest = 0;
  async function load() {
    const turn = ++latest;
    const chosen = valuesOf(filters);
    const [found, repeating, { areas }] = await Promise.all([all("tasks", chosen), get("habits").catch(() => ({ habits: [] })), get("areas").catch(() => ({ areas: [] }))]);
    if (turn !== latest) return;
    const shown = found.items.filter((task) => !task.repeat || chosen.status !== "open" || chosen.query || chosen.area || chosen.priority);
    fill(area, ["", ...areas.map((/** @type {{name: string}} */ known) => known.name)].map((name) => h("option", { value: name, selected: name === chosen.area }, name || "any area")));
    fill(list, shown.length ? h("ul", {}, shown.map(row)) : empty("No tasks here", "Add one above, or change the filters."), found.warnings.map((warning) => h("p", { class: "warning" }, warning)));
    fill(habits, repeating.habits.length ? h("ul", {}, repeating.habits.map(row)) : empty("No habits yet", "A task that repeats, such as daily or every monday, is a habit."));
  }

  async function add() {
    const task = await send("POST", "tasks", valuesOf(adder));
    adder.reset();
    adder.querySelector("small")?.replaceChildren();
    adder.querySelector("input")?.focus();
    await changed(task, "Added");
  }

  const area = select([""], "", { name: "area", "aria-label": "Area" });
  const filters = h(
    "form",
    { class: "filters", role: "search", oninput: () => load().catch((error) => notify(reason(error))), onsubmit: guarded(load) },
    h("input", { type: "search", name: "query", placeholder: "Search", "aria-label": "Search tasks" }),
    select(["open", ...STATUSES, ""], "open", { name: "status", "aria-label": "Status" }, "all"),
    select(["", ...PRIORITIES], "", { name: "priority", "aria-label": "Priority" }, "any priority"),
    area,
  );
  const adder = h(
    "form",
    { class: "card adder", onsubmit: guarded(add) },
    h("label", {}, "New task", h("input", { name: "title", required: true, maxlength: 500, placeholder: "What needs doing?", autocomplete: "off" })),
    dueField(""),
    h("label", {}, "Repeat", h("input", { name: "repeat", placeholder: "never", autocomplete: "off" })),
    h("button", { class: "primary" }, "Add"),
  );
  await load();
  return h(
    "div",
    {},
    h("div", { class: "bar" }, h("h1", {}, "Tasks")),
    me.tools.includes("create_task") && adder,
    h("div", { class: "split" }, h("section", { "aria-label": "Tasks" }, filters, list), h("section", {}, h("h2", {}, "Habits"), habits)),
  );
}
