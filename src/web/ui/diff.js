// What a write changes: a page's lines, or the fields of a task, an event or a profile.
//
// The server says which field each row belongs to, so nobody's own text is ever read for a meaning.

import { wallAt } from "../lib/clock.js";
import { addDays, alarmLabel, whenLabel } from "../lib/dates.js";
import { html } from "../lib/html.js";
import { useGet } from "../lib/load.js";
import { nameOf } from "../lib/people.js";
import { me } from "../lib/session.js";
import { capital, nameInWords, valueInWords } from "../lib/words.js";
import { zoneInWords } from "../lib/zones.js";
import { RepeatInWords } from "./phrases.js";

/** @typedef {(text: string, parameters: Record<string, string>) => Children} Wording */

const EVENT_PLUMBING = /^(BEGIN|END|ACTION|RELATED-TO|X-(?!MICROSOFT-CDO-BUSYSTATUS).*)$/;
const EVENT_TIME = /^(\d{4})(\d\d)(\d\d)(?:T(\d\d)(\d\d)\d\d(Z?))?$/;

/** @type {Record<string, string>} */
const ANSWERS = { ACCEPTED: "going", DECLINED: "not going", TENTATIVE: "maybe" };

/** @param {string} value @param {string} zone @param {number} daysOff What to add to a day that has no time. */
function eventTime(value, zone, daysOff) {
  const [, year, month, date, hour, minute, isUtc] = EVENT_TIME.exec(value) ?? [];
  if (!year) return value;
  const day = `${year}-${month}-${date}`;
  if (!hour) return whenLabel(addDays(day, daysOff));
  const wall = `${day}T${hour}:${minute}`;
  if (isUtc) return whenLabel(wallAt(Date.parse(`${wall}Z`)));
  return zone === me().timezone ? whenLabel(wall) : `${whenLabel(wall)} (${zoneInWords(zone)})`;
}

/** @type {Wording} */
const eventTimes = (text, { TZID = me().timezone }) => text.split(",").map((time) => eventTime(time, TZID, 0)).join("; ");

/** An all-day event is stored as ending on the day after its last. @type {Wording} */
const eventEnd = (text, { TZID = me().timezone }) => eventTime(text, TZID, -1);

/** @type {Wording} */
const guest = (text, { PARTSTAT }) => text.replace(/^mailto:/i, "") + (ANSWERS[PARTSTAT] ? ` (${ANSWERS[PARTSTAT]})` : "");

/** @type {Wording} */
const alarm = (text) => text.replace(/^-?PT(0)[MS]$|^-PT(\d+)M$/, (_, none, minutes) => alarmLabel(Number(none ?? minutes)));

/** The title of what an id names. @param {{kind: string, id: string}} props */
function TitleOf({ kind, id }) {
  const { data, error } = useGet(`${kind}/${encodeURIComponent(id)}`);
  return error ? "One that cannot be opened" : (data?.title ?? "…");
}

/** @param {string} kind @returns {Wording} */
const titleIn = (kind) => (id) => html`<${TitleOf} kind=${kind} id=${id} />`;

/** Each field's label, and its value in words. Others are shown as they are. @type {Record<string, [string, Wording?]>} */
const FIELDS = {
  SUMMARY: ["Title"],
  DTSTART: ["Starts", eventTimes],
  DTEND: ["Ends", eventEnd],
  LOCATION: ["Place"],
  DESCRIPTION: ["Notes"],
  RRULE: ["Repeats", (rule) => html`<${RepeatInWords} rule=${rule} />`],
  EXDATE: ["Skips", eventTimes],
  RDATE: ["Also on", eventTimes],
  "RECURRENCE-ID": ["In place of", eventTimes],
  ATTENDEE: ["Guest", guest],
  ORGANIZER: ["Organizer", guest],
  TRIGGER: ["Reminder", alarm],
  TRANSP: ["Shows as", (text) => (text === "TRANSPARENT" ? "free" : "busy")],
  "X-MICROSOFT-CDO-BUSYSTATUS": ["Marked as", (text) => (text === "OOF" ? "an absence" : text.toLowerCase())],
  repeat: ["Repeat", (text) => (/FREQ=/i.test(text) ? html`<${RepeatInWords} rule=${text} />` : text)],
  status: ["Status", (text) => nameInWords(text).replace("todo", "to do")],
  due: ["Due", valueInWords],
  remind_at: ["Reminder", valueInWords],
  last_done: ["Last done", valueInWords],
  assignee: ["Assignee", nameOf],
  event_uid: ["Event", titleIn("events")],
  page_id: ["Page", titleIn("pages")],
  parent_id: ["Part of", titleIn("tasks")],
  todo_id: ["Checkbox", () => "One in the wiki"],
};

/** @param {Row} row @param {number} index @param {Row[]} rows */
function line({ kind, field, parameters = {}, text }, index, rows) {
  if (kind === "cut") return html`<div class="late">More changes here are left out, as they are too long to show.</div>`;
  if (kind === "gap") return html`<div>⋯</div>`;
  const tag = { added: "ins", removed: "del", same: "div" }[kind];
  if (field === undefined) return html`<${tag}><span>${text}</span><//>`;
  const [label, wording] = Object.hasOwn(FIELDS, field) ? FIELDS[field] : [capital(nameInWords(field.toLowerCase()))];
  const goesOn = rows[index - 1]?.field === field && rows[index - 1].kind === kind;
  return html`<${tag}><b>${!goesOn && label}</b><span>${wording ? wording(text, parameters) : text}</span><//>`;
}

/** @param {{rows: Row[]}} props */
export function Diff({ rows }) {
  const hasFields = rows.some((row) => row.field);
  const shown = rows.filter(({ kind, field = "" }) => !EVENT_PLUMBING.test(field) && !(hasFields && kind === "gap"));
  return html`<div class="diff" tabindex="0" role="group" aria-label="What changes">${shown.map(line)}</div>`;
}
