// Where events go: each day's own part of them, their lanes, and which of them clash.

import { timeAt } from "../lib/clock.js";
import { DAY_MINUTES, addDays, addMinutes, clockLabels, dayOf, minuteOf, minutesBetween, timeLike } from "../lib/dates.js";

/** No event is drawn shorter than this, so that its title has a line. */
export const LEAST_MINUTES = 25;

/**
 * What an event takes of one day.
 * @typedef {object} Part
 * @property {string} key
 * @property {CalendarEvent} event
 * @property {string} day
 * @property {number} from In minutes of the wall clock.
 * @property {number} to
 * @property {string} times
 * @property {boolean} isBar Whether it stands above the clock, as an event of a day or more does.
 * @property {boolean} endsHere
 * @property {boolean} clashes
 */

/** A uid can be in two calendars, and a series has one for all its occurrences. @param {CalendarEvent} event */
export function keyOf({ feed, uid, start, occurrence_id }) {
  return JSON.stringify([feed, uid, start, occurrence_id]);
}

/** The day on which it is last under way. @param {CalendarEvent} event */
export function lastDayOf({ start, end, all_day }) {
  const endsAtMidnight = all_day || (minuteOf(end) === 0 && dayOf(end) > dayOf(start));
  return endsAtMidnight ? addDays(end, -1) : dayOf(end);
}

/** @param {CalendarEvent} event @param {string} day @param {boolean} endsHere */
function extent(event, day, endsHere) {
  const startsHere = dayOf(event.start) === day;
  if (event.all_day || (!startsHere && !endsHere)) return { from: 0, to: DAY_MINUTES, times: "all day", isBar: true };
  const [start, end] = clockLabels(event.start, event.end);
  const from = startsHere ? minuteOf(event.start) : 0;
  let to = dayOf(event.end) === day ? minuteOf(event.end) : DAY_MINUTES;
  // When the clocks go back, an event can end at an earlier time of day than it began.
  if (to < from) to = from + (Date.parse(event.end) - Date.parse(event.start)) / 60_000;
  let times = event.start === event.end ? start : `${start}–${end}`;
  if (!endsHere) times = `from ${start}`;
  if (!startsHere) times = `until ${end}`;
  return { from, to, times, isBar: minutesBetween(event.start, event.end) >= DAY_MINUTES };
}

/** @param {CalendarEvent} event */
export function canClash(event) {
  return event.busy && !event.all_day && event.start !== event.end;
}

/**
 * Whether two events are one series, or one meeting in two calendars. Two calendars may also each use a uid such as `1`,
 * for events that have nothing to do with each other. The server goes by the same rule.
 * @param {CalendarEvent} first
 * @param {CalendarEvent} second
 */
export function isOneMeeting(first, second) {
  const isAtOneTime = first.start === second.start && first.end === second.end;
  return first.uid === second.uid && (first.feed === second.feed || first.title === second.title || isAtOneTime);
}

/** The busy events that share time with another. @param {CalendarEvent[]} events */
function clashing(events) {
  const spans = events
    .filter(canClash)
    .map((event) => ({ event, from: Date.parse(event.start), to: Date.parse(event.end) }))
    .sort((a, b) => a.from - b.from);
  const found = new Set();
  for (const [index, span] of spans.entries()) {
    for (let next = index + 1; next < spans.length && spans[next].from < span.to; next++) {
      if (!isOneMeeting(spans[next].event, span.event)) found.add(span.event).add(spans[next].event);
    }
  }
  return found;
}

/**
 * Each day's parts, its bars first.
 * @param {CalendarEvent[]} events
 * @param {string[]} days
 * @returns {Map<string, Part[]>}
 */
export function partsByDay(events, days) {
  const clashes = clashing(events);
  const byDay = new Map(days.map((day) => [day, /** @type {Part[]} */ ([])]));
  for (const event of events) {
    const [key, first, last] = [keyOf(event), dayOf(event.start), lastDayOf(event)];
    for (const [day, parts] of byDay) {
      if (day < first || day > last) continue;
      const endsHere = day === last;
      parts.push({ key, event, day, endsHere, clashes: clashes.has(event), ...extent(event, day, endsHere) });
    }
  }
  for (const parts of byDay.values()) {
    parts.sort((a, b) => Number(b.isBar) - Number(a.isBar) || a.from - b.from || b.to - a.to);
  }
  return byDay;
}

/** Takes the first lane that is free at `from`, or else a new one, until `to`. @param {number[]} laneEnds @param {number} from @param {number} to */
function takeLane(laneEnds, from, to) {
  const free = laneEnds.findIndex((end) => end <= from);
  const lane = free < 0 ? laneEnds.length : free;
  laneEnds[lane] = to;
  return lane;
}

/** @typedef {{part: Part, column: number, length: number, lane: number}} Span */

/**
 * The events that are one bar over several days of a row, each in the first lane that is free. With them come, for each
 * day, how many lanes to leave room for, and its other parts.
 * @param {string[]} days
 * @param {Map<string, Part[]>} parts
 */
export function inSpans(days, parts) {
  const bars = days.flatMap((day) => parts.get(day) ?? []).filter((part) => part.isBar);
  const long = [...Map.groupBy(bars, (part) => part.key).values()].filter((pieces) => pieces.length > 1);
  /** @type {number[]} */
  const laneEnds = [];
  const lanes = days.map(() => 0);
  /** @type {Span[]} */
  const spans = [];
  for (const pieces of long) {
    const [column, length] = [days.indexOf(pieces[0].day), pieces.length];
    const lane = takeLane(laneEnds, column, column + length);
    for (let index = column; index < column + length; index++) lanes[index] = Math.max(lanes[index], lane + 1);
    spans.push({ part: pieces[0], column, length, lane });
  }
  const spanned = new Set(long.flat());
  return { spans, lanes, rest: days.map((day) => (parts.get(day) ?? []).filter((part) => !spanned.has(part))) };
}

/** @typedef {{part: Part, bottom: number, lane: number, lanes: number}} Placed */

/** Puts parts that would cover each other side by side. @param {Part[]} parts In the order of their starts. */
export function inLanes(parts) {
  /** @type {Placed[]} */
  const placed = [];
  /** The parts that overlap in a chain, and so share the day's width. @type {Placed[]} */
  let cluster = [];
  /** @type {number[]} */
  let laneEnds = [];
  for (const part of parts) {
    if (laneEnds.every((end) => end <= part.from)) [cluster, laneEnds] = [[], []];
    const bottom = Math.max(part.to, part.from + LEAST_MINUTES);
    const place = { part, bottom, lane: takeLane(laneEnds, part.from, bottom), lanes: 1 };
    placed.push(place);
    cluster.push(place);
    for (const neighbour of cluster) neighbour.lanes = laneEnds.length;
  }
  return placed;
}

/**
 * The event moved along the wall clock. It lasts as long as it did, even where the clocks change during it.
 * @param {CalendarEvent} event
 * @param {number} minutes
 * @returns {CalendarEvent}
 */
export function moved(event, minutes) {
  if (event.all_day) return { ...event, start: dayOf(addMinutes(event.start, minutes)), end: dayOf(addMinutes(event.end, minutes)) };
  if (minutes === 0) return event;
  const start = timeLike(addMinutes(event.start, minutes), event.start);
  return { ...event, start, end: timeAt(Date.parse(start) + Date.parse(event.end) - Date.parse(event.start)) };
}

/** The event with only its end moved along the wall clock. @param {CalendarEvent} event @param {number} minutes */
export function stretched(event, minutes) {
  return minutes === 0 ? event : { ...event, end: timeLike(addMinutes(event.end, minutes), event.end) };
}
