// An event or a due task, as every layout of the agenda draws it.

import { useLayoutEffect, useRef } from "preact/hooks";

import { get } from "../lib/api.js";
import { clockOf, dayLabel, spanLabel } from "../lib/dates.js";
import { classes, html } from "../lib/html.js";
import { focusOn } from "../lib/input.js";
import { here } from "../lib/route.js";
import { can } from "../lib/session.js";
import { useStore } from "../lib/store.js";
import { count } from "../lib/words.js";
import { Icon } from "../ui/icons.js";
import { notifyFailure } from "../ui/toasts.js";
import { awaitedFocus, cancelMoveByKey, dragEvent, ghost, moveByKey } from "./gestures.js";
import { partsByDay } from "./layout.js";
import { feedTint } from "./tints.js";
import { deleteEvent, occurrenceOf, openEvent, pathOf } from "./writes.js";

/**
 * What every layout is given.
 * @typedef {object} Board
 * @property {string[]} days
 * @property {Map<string, import("./layout.js").Part[]>} parts
 * @property {Map<string, Task[]>} due
 * @property {number} overdue How many tasks were due before today.
 * @property {Feed[]} feeds
 * @property {string} unknown Why the events are not known, in words. It is empty once they are.
 * @property {boolean} isSettled Whether the events and the tasks have come, or failed to.
 * @property {((span: {start: string, end?: string}) => void) | undefined} create Absent for a caller who may not.
 */

/** @param {Feed[]} feeds @param {CalendarEvent} event */
export function isWritable(feeds, event) {
  return can("update_event") && feeds.some((feed) => feed.name === event.feed && feed.writable);
}

/** @param {CalendarEvent} event */
async function deleteByKey(event) {
  const full = await get(pathOf(event), { feed: event.feed, start: occurrenceOf(event) });
  if (await deleteEvent(full)) focusOn("main");
}

/**
 * @param {object} props
 * @param {import("./layout.js").Part} props.part
 * @param {Feed[]} props.feeds
 * @param {"block" | "bar" | "span" | "line" | "entry"} props.shape
 * @param {boolean} [props.inMonth]
 * @param {object} [props.style]
 */
export function EventChip({ part, feeds, shape, inMonth, style }) {
  const { event } = part;
  const element = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    const takeFocus = () => {
      if (awaitedFocus.value !== part.key) return;
      awaitedFocus.set("");
      element.current?.focus();
    };
    takeFocus();
    return awaitedFocus.listen(takeFocus);
  }, [part.key]);

  const isMovable = isWritable(feeds, event);
  const onKeyDown = (/** @type {KeyboardEvent} */ press) => {
    if (["Delete", "Backspace"].includes(press.key) && !press.repeat && can("delete_event")) {
      deleteByKey(event).catch(notifyFailure);
    }
    moveByKey(press, event, !inMonth);
  };
  const onPointerDown = (/** @type {PointerEvent} */ down) => {
    dragEvent(down, event, /** @type {Element} */ (down.target).matches(".handle"));
  };
  const handlers = isMovable ? { onKeyDown, onPointerDown, onBlur: cancelMoveByKey } : {};
  // It begins with what is shown, so that somebody who speaks to their computer can name it.
  const times = shape === "span" ? spanLabel(event) : part.times;
  const label = [event.title, times, event.location, shape !== "span" && dayLabel(part.day), part.clashes && "clashes"].filter(Boolean);
  const showsTimes = !event.all_day || ["line", "entry"].includes(shape);
  const look = classes(`event ${shape} ${feedTint(feeds, event.feed)}`, {
    short: part.to - part.from < 45,
    declined: event.response === "declined",
    unanswered: event.response === "needs-action",
    movable: isMovable,
  });
  return html`
    <button ref=${element} class=${look} style=${style} title=${label.join(", ")} aria-label=${label.join(", ")}
      onClick=${() => openEvent(event)} ...${handlers}>
      <span class="title">${part.clashes && html`<${Icon} name="warning" />`}${event.title} </span>
      ${showsTimes && html`<span class="times">${shape === "line" ? times.split("–")[0] : times} </span>`}
      ${event.location && ["block", "entry"].includes(shape) && html`<span class="place">${event.location}</span>`}
      ${isMovable && shape === "block" && part.endsHere && html`<span class="handle" />`}
    </button>
  `;
}

/**
 * The bars that run over several days of a row.
 * @param {{spans: import("./layout.js").Span[], feeds: Feed[], firstColumn: number, inMonth?: boolean}} props
 */
export function SpanChips({ spans, feeds, firstColumn, inMonth }) {
  return spans.map(({ part, column, length, lane }) => html`
    <${EventChip} key=${part.key} part=${part} feeds=${feeds} shape="span" inMonth=${inMonth}
      style=${{ "--lane": lane, gridColumn: `${firstColumn + column} / span ${length}` }} />
  `);
}

/** Where the event in hand would lie on this day. @param {{day: string, isTimed?: boolean, inMonth?: boolean}} props */
export function GhostChip({ day, isTimed, inMonth }) {
  const moving = useStore(ghost);
  const part = moving && partsByDay([moving.event], [day]).get(day)?.[0];
  if (!part || (!inMonth && part.isBar === Boolean(isTimed))) return null;
  return html`
    <div class=${`event ghost ${isTimed ? "block" : "bar"}`} style=${{ "--from": part.from, "--to": part.to }}>
      <span class="title">${part.event.title}</span>
      ${isTimed && html`<span class="times">${part.times}</span>`}
    </div>
  `;
}

/** Says where a move by keyboard has got to, which may be off the screen. */
export function MoveStatus() {
  const moving = useStore(ghost);
  const span = moving?.byKeyboard && spanLabel(moving.event);
  const words = span && (moving.isSaving ? `Moving to ${span}…` : `Move to ${span}? Enter saves, and Escape cancels.`);
  return html`<p class="move-status" role="status">${words}</p>`;
}

const MOST_TASKS_IN_A_DAY = 3;

/** @param {{tasks?: Task[], overdue: number}} props */
export function DueChips({ tasks = [], overdue }) {
  const chip = (/** @type {Task} */ task) => html`
    <a key=${task.id} class="due" href=${here({ task: task.id })} title=${task.title}>
      <${Icon} name="todo" label="Task" /><span>${clockOf(task.due ?? "")} ${task.title}</span>
    </a>
  `;
  const hidden = tasks.length - MOST_TASKS_IN_A_DAY;
  return html`
    ${overdue > 0 && html`<a class="due late" href="#tasks"><${Icon} name="clock" /><span>${count(overdue, "overdue task")}</span></a>`}
    ${tasks.slice(0, MOST_TASKS_IN_A_DAY).map(chip)}
    ${hidden > 0 && html`<a class="due" href="#tasks"><span>${count(hidden, "more task")}</span></a>`}
  `;
}
