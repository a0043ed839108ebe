// The agenda's writes, and what the user is told of each.

import { Problem, get, write } from "../lib/api.js";
import { spanLabel } from "../lib/dates.js";
import { openOver, withQuery } from "../lib/route.js";
import { ask } from "../ui/dialog.js";
import { notify } from "../ui/toasts.js";

export const SCOPES = { this: "This event", following: "This and following", all: "All events" };

/** @param {{uid: string}} event */
export function pathOf(event) {
  return `events/${encodeURIComponent(event.uid)}`;
}

/** What names this occurrence, even where another of its series starts at the same time. @param {CalendarEvent} event */
export function occurrenceOf(event) {
  return event.occurrence_id ?? event.start;
}

/**
 * An event in full. One that does not repeat is found even if somebody has moved it away from `start`.
 * @param {{uid: string, feed?: string, start?: string}} which
 * @returns {Promise<FullEvent>}
 */
export async function readEvent({ uid, feed, start }) {
  try {
    return await get(pathOf({ uid }), { feed, start });
  } catch (error) {
    if (!start || !(error instanceof Problem) || error.code !== "not_found") throw error;
    const event = await get(pathOf({ uid }), { feed });
    if (event.repeats || event.occurrence_id || event.next_occurrences?.length > 1) throw error;
    return event;
  }
}

/** @param {CalendarEvent} event */
export function openEvent(event) {
  openOver({ event: event.uid, feed: event.feed, start: occurrenceOf(event) });
}

/** @param {string} verb @param {FullEvent & Written} saved */
function report(verb, saved) {
  notify(`${verb} “${saved.title}”, ${spanLabel(saved)}`, saved);
  return saved;
}

/** @param {object} fields */
export async function createEvent(fields) {
  return report("Created", await write("POST", "events", fields));
}

/** Of a series, it changes only this occurrence unless `fields` has a `scope`. @param {CalendarEvent} event @param {object} fields */
export async function updateEvent(event, fields, verb = "Saved") {
  return report(verb, await write("PATCH", pathOf(event), { feed: event.feed, occurrence: occurrenceOf(event), ...fields }));
}

/** Asks first where the answer matters: for a series, or where others attend. Says whether it was deleted. @param {FullEvent} event */
export async function deleteEvent(event) {
  const title = `Delete “${event.title}”?`;
  /** @type {string | undefined} */
  let scope = "this";
  if (event.repeats) scope = await ask(title, "This event repeats. Which should go?", SCOPES);
  else if (event.attendees) scope = await ask(title, "Its guests may be told.", { this: "Delete" });
  if (!scope) return false;
  report("Deleted", await write("DELETE", withQuery(pathOf(event), { feed: event.feed, occurrence: occurrenceOf(event), scope })));
  return true;
}
