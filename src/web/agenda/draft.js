// The values in an event's form, and the arguments that they come to.

import { readingsOf } from "../lib/clock.js";
import { DAY_MINUTES, addDays, addMinutes, clockOf, comesTwice, dayOf, daysBetween, isDay } from "../lib/dates.js";
import { minutesBetween, spanLabel, timeLike, wallOf } from "../lib/dates.js";
import { meant } from "../ui/phrases.js";

/** @typedef {ReturnType<typeof fieldsOf>} Fields */
/** @typedef {{fields: Fields, event?: FullEvent, isEdited?: boolean}} Draft */

const USUAL_MINUTES = 60;

/** @param {Partial<FullEvent> & {start: string}} event */
function fieldsOf({ start, end, title = "", location = "", description = "", attendees = [], feed = "", away = false, ...event }) {
  const isAllDay = !clockOf(start);
  const until = end ?? addMinutes(start, isAllDay ? DAY_MINUTES : USUAL_MINUTES);
  return {
    title,
    isAllDay,
    away,
    startDay: dayOf(start),
    startClock: isAllDay ? "09:00" : clockOf(start),
    // People name the last day, and the API the day after it.
    endDay: isAllDay ? addDays(until, -1) : dayOf(until),
    endClock: isAllDay ? "10:00" : clockOf(until),
    /** The last start that was whole. One that is being typed is empty for a moment, and the end follows from here. */
    lastStart: isAllDay ? `${start}T09:00` : wallOf(start),
    /** The times with which the form opened. They say which is meant of an hour that comes twice. */
    opened: { start, end: until },
    /** The parts of the end that have been typed, and so no longer follow the start. */
    typedEnd: { day: false, clock: false },
    reminder: event.alarm_minutes?.join() ?? "",
    location,
    description,
    guests: attendees.flatMap((guest) => guest.email ?? []).join(", "),
    repeat: "",
    feed,
    scope: "this",
  };
}

/** @param {Partial<FullEvent> & {start: string}} outline @returns {Draft} */
export function newDraft(outline) {
  return { fields: fieldsOf(outline) };
}

/** @param {FullEvent} event @returns {Draft} */
export function draftOf(event) {
  return { fields: fieldsOf(event), event };
}

/** @param {string} day @param {string} clock */
const isWhole = (day, clock) => isDay(day) && Boolean(clock);

/**
 * Times go without an offset, so that the server gives each the one that holds on its day. Only in the hour that comes
 * twice must they say which is meant: the start stays on its side of the change, and the end is the first after it.
 * @param {Fields} fields
 */
export function spanOf({ isAllDay, startDay, startClock, endDay, endClock, opened }) {
  if (isAllDay) return { start: startDay, last_day: endDay, all_day: true };
  const [start, end] = [`${startDay}T${startClock}`, `${endDay}T${endClock}`];
  if (!isWhole(startDay, startClock) || !isWhole(endDay, endClock)) return { start, end };
  const begins = dayOf(opened.start) === startDay ? timeLike(start, opened.start) : readingsOf(start)[0];
  const later = readingsOf(end).filter((time) => Date.parse(time) > Date.parse(begins));
  const ends = later.find((time) => time === opened.end) ?? later[0] ?? end;
  return { start: comesTwice(start) ? begins : start, end: comesTwice(end) ? ends : end };
}

/** @param {string} guests */
export const listOf = (guests) => guests.split(/[,;]/).map((guest) => guest.trim()).filter(Boolean);

/** @param {Fields} fields */
function argumentsOf(fields) {
  const { title, location, description, away, reminder } = fields;
  return { title, ...spanOf(fields), location, description, away, attendees: listOf(fields.guests), reminder_minutes: reminder };
}

/** One event of a series has no repeat of its own. @param {Draft} draft */
export const hasRepeatField = ({ fields, event }) => !event?.repeats || fields.scope !== "this";

/** @param {Fields} fields */
export function creationOf(fields) {
  return { ...argumentsOf(fields), repeat: meant(fields.repeat), feed: fields.feed };
}

/** Only what was edited is sent, so a colleague's change to another field stands. @param {Fields} fields @param {FullEvent} event */
export function changesTo(fields, event) {
  /** @type {Record<string, string | string[] | boolean | undefined>[]} */
  const [before, after] = [argumentsOf(fieldsOf(event)), argumentsOf(fields)];
  const edited = Object.keys(after).filter((name) => String(after[name]) !== String(before[name]));
  // A new start alone would take the end along.
  if (edited.includes("start")) edited.push(fields.isAllDay ? "last_day" : "end");
  const clear = edited.filter((name) => String(after[name]).trim() === "");
  const changes = Object.fromEntries(edited.filter((name) => !clear.includes(name)).map((name) => [name, after[name]]));
  const typed = hasRepeatField({ fields, event }) ? fields.repeat.trim() : "";
  if (meant(typed)) changes.repeat = typed;
  else if (typed && event.repeats) clear.push("repeat");
  return clear.length > 0 ? { ...changes, clear } : changes;
}

/** The end follows a new start, as it does in every calendar, unless it was typed. @param {Fields} fields @param {Partial<Fields>} changes */
export function withEndInTow(fields, changes) {
  const typedEnd = { day: fields.typedEnd.day || "endDay" in changes, clock: fields.typedEnd.clock || "endClock" in changes };
  const next = { ...fields, ...changes, typedEnd };
  if (!isWhole(next.startDay, next.startClock)) return next;
  const lastStart = `${next.startDay}T${next.startClock}`;
  if (!isWhole(next.endDay, next.endClock)) return { ...next, lastStart };
  const minutes = typedEnd.clock ? daysBetween(fields.lastStart, lastStart) * DAY_MINUTES : minutesBetween(fields.lastStart, lastStart);
  const end = addMinutes(`${next.endDay}T${next.endClock}`, minutes);
  return { ...next, lastStart, endDay: typedEnd.day ? next.endDay : dayOf(end), endClock: clockOf(end) };
}

/** The fields that somebody else may have changed, by what they are called. @type {Record<string, (keyof Fields)[]>} */
const SHARED = {
  title: ["title"],
  time: ["isAllDay", "startDay", "startClock", "endDay", "endClock", "lastStart"],
  place: ["location"],
  notes: ["description"],
  reminder: ["reminder"],
  absence: ["away"],
};

/**
 * The draft as if it had begun from `fresh`. What others changed meanwhile is taken in, and so are their guests.
 * `contested` has what both they and the user changed, each with what it now is.
 * @param {Fields} fields @param {FullEvent} event @param {FullEvent} fresh
 */
export function rebased(fields, event, fresh) {
  const [old, now] = [fieldsOf(event), fieldsOf(fresh)];
  const merged = { ...fields, opened: now.opened };
  const contested = [];
  for (const [label, names] of Object.entries(SHARED)) {
    const differ = (/** @type {Fields} */ one, /** @type {Fields} */ other) => names.some((name) => one[name] !== other[name]);
    if (!differ(old, fields)) Object.assign(merged, Object.fromEntries(names.map((name) => [name, now[name]])));
    else if (differ(old, now) && differ(now, fields)) contested.push(`the ${label} to “${label === "time" ? spanLabel(fresh) : now[names[0]]}”`);
  }
  const [had, typed] = [listOf(old.guests), listOf(fields.guests)];
  const kept = listOf(now.guests).filter((guest) => typed.includes(guest) || !had.includes(guest));
  merged.guests = [...new Set([...kept, ...typed.filter((guest) => !had.includes(guest))])].join(", ");
  return { fields: merged, contested };
}
