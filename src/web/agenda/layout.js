// Where events go: each day's own part of them, their lanes, and which of them clash.

import { DAY_MINUTES, addDays, addMinutes, clockLabels, dayOf, minuteOf, wallOf } from "../lib/dates.js";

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
 * @property {boolean} fillsDay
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
  if (event.all_day || (!startsHere && !endsHere)) return { from: 0, to: DAY_MINUTES, times: "all day", fillsDay: true };
  const [start, end] = clockLabels(event.start, event.end);
  const from = startsHere ? minuteOf(event.start) : 0;
  let to = dayOf(event.end) === day ? minuteOf(event.end) : DAY_MINUTES;
  // When the clocks go back, an event can end at an earlier time of day than it began.
  if (to < from) to = from + (Date.parse(event.end) - Date.parse(event.start)) / 60_000;
  let times = event.start === event.end ? start : `${start}–${end}`;
  if (!endsHere) times = `from ${start}`;
  if (!startsHere) times = `until ${end}`;
  return { from, to, times, fillsDay: false };
}

/** The busy events that share time with another. @param {CalendarEvent[]} events */
function clashing(events) {
  const spans = events
    .filter((event) => event.busy && !event.all_day && event.start !== event.end)
    .map((event) => ({ event, from: Date.parse(event.start), to: Date.parse(event.end) }))
    .sort((a, b) => a.from - b.from);
  const found = new Set();
  for (const [index, span] of spans.entries()) {
    for (let next = index + 1; next < spans.length && spans[next].from < span.to; next++) {
      // The same meeting in two calendars is one meeting.
      if (spans[next].event.uid !== span.event.uid) found.add(span.event).add(spans[next].event);
    }
  }
  return found;
}

/**
 * Each day's parts, those that fill it first.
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
    parts.sort((a, b) => Number(b.fillsDay) - Number(a.fillsDay) || a.from - b.from || b.to - a.to);
  }
  return byDay;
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
    const free = laneEnds.findIndex((end) => end <= part.from);
    const lane = free < 0 ? laneEnds.length : free;
    laneEnds[lane] = Math.max(part.to, part.from + LEAST_MINUTES);
    const place = { part, bottom: laneEnds[lane], lane, lanes: 1 };
    placed.push(place);
    cluster.push(place);
    for (const neighbour of cluster) neighbour.lanes = laneEnds.length;
  }
  return placed;
}

/**
 * The event with its start and end moved along the wall clock. The server places such times in the user's zone.
 * @param {CalendarEvent} event
 * @param {number} startMinutes
 * @param {number} endMinutes
 * @returns {CalendarEvent}
 */
export function shifted(event, startMinutes, endMinutes) {
  const cut = event.all_day ? dayOf : wallOf;
  return { ...event, start: cut(addMinutes(event.start, startMinutes)), end: cut(addMinutes(event.end, endMinutes)) };
}
