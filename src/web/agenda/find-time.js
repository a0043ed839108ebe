// Finding a time at which colleagues are free too, to book from the result.

import { timeAt, today, zoneLabel } from "../lib/clock.js";
import { addDays, clockOf, comesTwice, dayLabel, dayOf, isDay, minuteOf, spanLabel } from "../lib/dates.js";
import { html } from "../lib/html.js";
import { useGet } from "../lib/load.js";
import { nameOf, obstacleInWords } from "../lib/people.js";
import { closeOver, setQuery } from "../lib/route.js";
import { me } from "../lib/session.js";
import { Field, Progress, Warnings } from "../ui/controls.js";
import { Dialog } from "../ui/dialog.js";
import { PeoplePicker } from "../ui/people-picker.js";

/**
 * @typedef {object} Slot
 * @property {string} start
 * @property {number} minutes
 * @property {{email: string, timezone: string}[]} [local]
 * @property {{email: string, reason: string}[]} [blocked_by]
 */

const LENGTHS = [["15", "15 min"], ["30", "30 min"], ["45", "45 min"], ["60", "1 hour"], ["90", "1½ hours"], ["120", "2 hours"]];
const DAYS_SEARCHED = 7;
const STEP_MINUTES = 30;

/** It goes by the time that passes, which the wall clock does not when the clocks change. @param {string} time @param {number} minutes */
const later = (time, minutes) => timeAt(Date.parse(time) + minutes * 60_000);

/** The starts that fit in a gap: on the half hours, or else its very first moment. @param {Slot} slot @param {number} length */
function startsIn(slot, length) {
  const waits = [];
  const untilHalfHour = (STEP_MINUTES - (minuteOf(slot.start) % STEP_MINUTES)) % STEP_MINUTES;
  for (let wait = untilHalfHour; wait + length <= slot.minutes; wait += STEP_MINUTES) waits.push(wait);
  return (waits.length > 0 ? waits : [0]).map((wait) => ({
    start: later(slot.start, wait),
    elsewhere: clocksElsewhere(slot.local, Date.parse(slot.start) + wait * 60_000),
  }));
}

/** The same moment for the colleagues in other zones. @param {Slot["local"]} local @param {number} millis */
function clocksElsewhere(local = [], millis) {
  const clock = (/** @type {string} */ timeZone) => new Date(millis).toLocaleTimeString("en-GB", { timeZone, timeStyle: "short" });
  const away = local.filter((person) => person.timezone !== me().timezone);
  return away.map((person) => `${clock(person.timezone)} for ${nameOf(person.email)}`);
}

/** @param {{query: Record<string, string>, onBook?: (outline: Partial<FullEvent> & {start: string}) => void}} props */
export function FindTime({ query, onBook }) {
  const invited = query.with?.split(",") ?? [];
  const length = Number(query.find) || 30;
  const from = isDay(query.from) && query.from > today.value ? query.from : undefined;
  const to = addDays(from ?? today.value, DAYS_SEARCHED);
  const found = useGet("free-time", { duration_minutes: length, people: invited, from, to, limit: 60 }, ["changes", "feeds"]);
  /** @type {{slots?: Slot[], near_misses?: Slot[], warnings?: string[]}} */
  const { slots = [], near_misses: nearMisses = [], warnings } = found.data ?? {};

  const close = () => closeOver("find", "with", "from");
  const book = (/** @type {string} */ start) => {
    close();
    onBook?.({ start, end: later(start, length), attendees: invited.map((email) => ({ email })) });
  };
  const offer = (/** @type {ReturnType<typeof startsIn>[number]} */ { start, elsewhere }) => html`
    <button key=${start} disabled=${!onBook} onClick=${() => book(start)}>
      <span class="unseen">Book ${dayLabel(start)} at </span>${clockOf(start)}${comesTwice(start) && ` ${zoneLabel(start)}`}
      ${elsewhere.map((clock) => html`<small>${clock}</small>`)}
    </button>
  `;
  const nearMiss = (/** @type {Slot} */ { start, local, blocked_by: obstacles = [] }) => html`
    <li class="row">
      <div>
        ${spanLabel({ start, end: later(start, length) })}
        <small>${obstacles.map(({ email, reason }) => obstacleInWords(email, reason)).join("; ")}</small>
        <small>${clocksElsewhere(local, Date.parse(start)).join("; ")}</small>
      </div>
      ${onBook && html`<button onClick=${() => book(start)}>Book anyway</button>`}
    </li>
  `;
  const byDay = Map.groupBy(slots.flatMap((slot) => startsIn(slot, length)), ({ start }) => dayOf(start));
  return html`
    <${Dialog} title="Find a time" onClose=${close}>
      <div class="fields">
        <${Field} label="Length" autofocus options=${LENGTHS} value=${String(length)}
          onValue=${(/** @type {string} */ find) => setQuery({ find })} />
        <${Field} label="In the week from" type="date" min=${today.value} defaultValue=${from ?? today.value}
          onValue=${(/** @type {string} */ day) => setQuery({ from: day })} />
      </div>
      <${PeoplePicker} label="With" chosen=${invited} onChosen=${(/** @type {string[]} */ emails) => setQuery({ with: emails.join(",") })} />
      <${Progress} of=${found} />
      <${Warnings} lines=${warnings?.map((line) => line.replace(/\S+@\S+/g, nameOf))} />
      ${[...byDay].map(([day, starts]) => html`
        <section key=${day} class="offers"><h3>${dayLabel(day)}</h3><div>${starts.map(offer)}</div></section>
      `)}
      ${found.data && slots.length === 0 && html`<p>No time in that week suits everybody.</p>`}
      ${nearMisses.length > 0 && html`<h3>Nearly</h3><ul class="card">${nearMisses.map(nearMiss)}</ul>`}
    <//>
  `;
}
