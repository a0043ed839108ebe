// The agenda: a day, a week or a month, at `#agenda/week/2027-03-04`.

import { useMemo } from "preact/hooks";

import { FirstVisit } from "../first-visit.js";
import { now, today } from "../lib/clock.js";
import { addDays, addMinutes, addMonths, dayNumber, dayOf, daysBetween, daysFrom } from "../lib/dates.js";
import { isDay, minuteOf, mondayOf, monthName, weekdayName } from "../lib/dates.js";
import { html } from "../lib/html.js";
import { isPhone, useShortcuts } from "../lib/input.js";
import { useGet, useList } from "../lib/load.js";
import { closeOver, go, openOver, setQuery, withQuery } from "../lib/route.js";
import { can, me } from "../lib/session.js";
import { useDraft, useStore } from "../lib/store.js";
import { capital } from "../lib/words.js";
import { zoneInWords } from "../lib/zones.js";
import { TaskEditor } from "../tasks/editor.js";
import { Failure, Tabs, Warnings } from "../ui/controls.js";
import { Icon } from "../ui/icons.js";
import { MoveStatus } from "./chips.js";
import { EventDetails } from "./details.js";
import { draftOf, newDraft } from "./draft.js";
import { EventEditor } from "./editor.js";
import { FindTime } from "./find-time.js";
import { Grid } from "./grid.js";
import { WaitingInvitations } from "./guests.js";
import { partsByDay } from "./layout.js";
import { DayList } from "./list.js";
import { Month } from "./month.js";
import { feedTint } from "./tints.js";

const RANGES = ["day", "week", "month"];
const MOST_SHOWN = 5000;

/** @param {string} range @param {string} day */
function daysIn(range, day) {
  if (range === "day") return [day];
  if (range === "week") return daysFrom(mondayOf(day), 7);
  const first = mondayOf(addMonths(day, 0));
  return daysFrom(first, Math.ceil(daysBetween(first, addMonths(day, 1)) / 7) * 7);
}

/** @param {string} range @param {string} day @param {number} steps */
function stepped(range, day, steps) {
  return range === "month" ? addMonths(day, steps) : addDays(day, steps * (range === "week" ? 7 : 1));
}

/** @param {string} range @param {string} day @param {string[]} days */
function titleOf(range, day, days) {
  const short = (/** @type {string} */ it) => monthName(it).slice(0, 3);
  const [first, last] = [days[0], days[days.length - 1]];
  if (range === "day") return `${weekdayName(day).slice(0, 3)} ${dayNumber(day)} ${short(day)} ${day.slice(0, 4)}`;
  if (range === "month" || short(first) === short(last)) return `${monthName(day)} ${day.slice(0, 4)}`;
  const firstYear = first.slice(0, 4) === last.slice(0, 4) ? "" : ` ${first.slice(0, 4)}`;
  return `${short(first)}${firstYear} – ${short(last)} ${last.slice(0, 4)}`;
}

/** The events and the due tasks of these days: one request for each. @param {string[]} days @param {string[]} hidden */
function useDays(days, hidden) {
  const to = addDays(days[days.length - 1], 1);
  const paging = { step: MOST_SHOWN, most: 1000 };
  const events = useList(can("list_events") && "events", { from: days[0], to }, { ...paging, field: "events", topics: ["changes", "feeds"] });
  const wanted = { status: "open", assignee: "mine", due_before: to };
  const tasks = useList(can("list_tasks") && "tasks", wanted, { ...paging, field: "tasks", topics: ["changes"] });
  const parts = useMemo(
    () => partsByDay((events.data?.items ?? []).filter((event) => !hidden.includes(event.feed)), days),
    [events.data, days, String(hidden)],
  );
  /** @type {Task[]} */
  const open = tasks.data?.items ?? [];
  const due = useMemo(() => Map.groupBy(open, (task) => dayOf(task.due ?? "")), [tasks.data]);
  const overdue = open.filter((task) => dayOf(task.due ?? "") < today.value).length;
  const cut = events.data?.cursor || tasks.data?.cursor ? ["there is too much in these days to show it all"] : [];
  const failed = [events, tasks].find((loaded) => loaded.error);
  let unknown = "";
  if (can("list_events") && !events.data) unknown = events.error ? "Not loaded" : "Loading…";
  const isSettled = [events, tasks].every((loaded) => loaded.data || loaded.error);
  const retry = () => [events, tasks].forEach((loaded) => loaded.retry());
  return { parts, due, overdue, unknown, isSettled, failed: { error: failed?.error, retry }, warnings: [...(events.data?.warnings ?? []), ...cut] };
}

/** @param {{warnings: string[]}} props */
function Caveats({ warnings }) {
  // Having no calendar yet is no fault, so it gets an invitation and not the server's warning.
  const saysNoCalendar = (/** @type {string} */ line) => line.startsWith("you have no calendar");
  const hasNone = !can("list_events") || warnings.some(saysNoCalendar);
  const advice = me().email
    ? html`<p class="hint">You have no calendar here yet. <a href="#me/calendars">Add yours</a></p>`
    : html`<p class="hint">No calendar is set up. Set <code>CALENDAR_FEED_URL</code> to show one.</p>`;
  return html`${hasNone && advice}<${Warnings} lines=${warnings.filter((line) => !saysNoCalendar(line))} />`;
}

/** @param {{feeds: Feed[], hidden: string[]}} props */
function Legend({ feeds, hidden }) {
  const toggle = (/** @type {string} */ name) => {
    const rest = hidden.includes(name) ? hidden.filter((other) => other !== name) : [...hidden, name];
    setQuery({ hide: rest.join("\n") });
  };
  const entry = (/** @type {Feed} */ { name }) => html`
    <button key=${name} class="quiet" aria-pressed=${!hidden.includes(name)} onClick=${() => toggle(name)}>
      <i class=${`dot ${feedTint(feeds, name)}`} />${name}
    </button>
  `;
  return html`<div class="legend" role="group" aria-label="Calendars shown">${feeds.map(entry)}<small>${zoneInWords(me().timezone)}</small></div>`;
}

/** @param {import("../lib/route.js").Route} route */
export function Agenda({ parts: [askedRange, askedDay], query }) {
  const [present, isNarrow] = [useStore(today), useStore(isPhone)];
  const range = RANGES.includes(askedRange) ? askedRange : "week";
  // An address without a day means today, and so moves on at midnight.
  const day = isDay(askedDay) ? askedDay : present;
  const days = useMemo(() => daysIn(range, day), [range, day]);
  const hidden = query.hide?.split("\n") ?? [];
  const { failed, warnings, ...content } = useDays(days, hidden);
  const listed = useGet(can("list_feeds") && "feeds", {}, ["feeds"]);
  /** @type {Feed[]} */
  const feeds = listed.data?.feeds ?? [];
  const draft = useDraft("event-form", /** @type {import("./draft.js").Draft | null} */ (null));

  const addressOf = (/** @type {string} */ shown, at = day) =>
    withQuery(`#agenda/${shown}${at === present ? "" : `/${at}`}`, { hide: query.hide });
  const step = (/** @type {number} */ steps) => go(addressOf(range, stepped(range, day, steps)));
  const create = can("create_event") ? (/** @type {{start: string}} */ outline) => draft.set(newDraft(outline)) : undefined;
  const createSoon = () => create?.({ start: addMinutes(day, day === present ? Math.ceil(minuteOf(now.value) / 30) * 30 : 540) });
  const findTime = () => can("find_free_time") && openOver({ find: 30, from: days[0] > present ? days[0] : undefined });
  const closeEvent = () => closeOver("event", "feed", "start");
  const edit = (/** @type {FullEvent} */ event) => {
    closeEvent();
    draft.set(draftOf(event));
  };
  const reveal = (/** @type {FullEvent} */ { start }) => days.includes(dayOf(start)) || go(addressOf(range, dayOf(start)));
  useShortcuts({
    ...Object.fromEntries(RANGES.map((name) => [name[0], () => go(addressOf(name))])),
    t: () => go(addressOf(range, present)),
    j: () => step(1),
    k: () => step(-1),
    c: createSoon,
    f: findTime,
  });

  const Layout = range === "month" ? Month : range === "week" && isNarrow ? DayList : Grid;
  return html`
    <div class="page fills agenda">
      <div class="toolbar">
        <h1>${titleOf(range, day, days)}</h1>
        <div class="group">
          <button class="square" aria-label=${`Previous ${range}`} onClick=${() => step(-1)}><${Icon} name="back" /></button>
          <button onClick=${() => go(addressOf(range, present))}>Today</button>
          <button class="square" aria-label=${`Next ${range}`} onClick=${() => step(1)}><${Icon} name="forward" /></button>
        </div>
        <${Tabs} label="Range" tabs=${RANGES.map((name) => [capital(name), addressOf(name), name === range])} />
        ${can("find_free_time") && html`<button onClick=${findTime}><${Icon} name="search" /><span class="wordy">Find a time</span></button>`}
        ${create && html`<button class="primary" onClick=${createSoon}><${Icon} name="add" /><span class="wordy">New event</span></button>`}
      </div>
      <${FirstVisit} />
      <${Failure} error=${failed.error ?? listed.error} retry=${() => [failed, listed].forEach((it) => it.retry())} />
      ${content.unknown && !failed.error && Layout !== DayList && html`<p class="loading floating">Loading…</p>`}
      <${Caveats} warnings=${warnings} />
      <${WaitingInvitations} feeds=${feeds} />
      <${Layout} days=${days} chosen=${day} feeds=${feeds} create=${create} ...${content} />
      <${Legend} feeds=${feeds} hidden=${hidden} />
      <${MoveStatus} />
      ${query.event && html`
        <${EventDetails} which=${{ ...query, uid: query.event }} feeds=${feeds} onEdit=${edit} onClose=${closeEvent} />
      `}
      ${query.find && html`<${FindTime} query=${query} onBook=${create} />`}
      ${query.task && html`<${TaskEditor} key=${query.task} id=${query.task} />`}
      ${draft.value && html`<${EventEditor} draft=${draft} feeds=${feeds} onSaved=${reveal} />`}
    </div>
  `;
}
