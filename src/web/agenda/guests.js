// A meeting's people: who is coming and how they heard of it, one's own answer, and the invitations that wait for one.

import { useState } from "preact/hooks";

import { write } from "../lib/api.js";
import { spanLabel } from "../lib/dates.js";
import { html } from "../lib/html.js";
import { isPhone } from "../lib/input.js";
import { useGet } from "../lib/load.js";
import { nameOf } from "../lib/people.js";
import { can } from "../lib/session.js";
import { count, plain } from "../lib/words.js";
import { Action, Check, Copyable, Failure } from "../ui/controls.js";
import { openEvent, pathOf, updateEvent } from "./writes.js";

/** @type {Record<string, string>} */
const ANSWERS = { accepted: "Yes", tentative: "Maybe", declined: "No" };

/** @type {Record<string, string>} */
const STANDINGS = { accepted: "going", tentative: "maybe", declined: "not going", delegated: "sends somebody", "needs-action": "no answer yet" };

/** @type {Record<string, string>} */
const WAYS = { almanac: "told in Almanac", mail: "told by mail", server: "told by the calendar's server" };

const DAYS_AHEAD = 365;
const MOST_WAITING = 3;

/** @param {{event: FullEvent}} props */
export function GuestList({ event: { organizer, attendees = [] } }) {
  const isOrganizer = (/** @type {Attendee} */ person) => organizer && person.email === organizer.email;
  const everybody = organizer && !attendees.some(isOrganizer) ? [organizer, ...attendees] : attendees;
  const line = (/** @type {Attendee} */ person) => {
    const facts = isOrganizer(person) ? ["organizer"] : [STANDINGS[person.status ?? ""], WAYS[person.reached ?? ""]];
    return html`
      <li>
        ${person.name ?? nameOf(person.email ?? "")} <span class="muted">${facts.filter(Boolean).join(" · ")}</span>
        ${person.not_told && html`<small class="late">${person.reached ? "No mail yet" : "Not told"}: ${plain(person.not_told)}</small>`}
      </li>
    `;
  };
  return html`<ul class="guests">${everybody.map(line)}</ul>`;
}

/** The links that an organizer passes on to guests with no account. @param {{event: FullEvent}} props */
export function GuestLinks({ event }) {
  const [guests, setGuests] = useState(/** @type {{email: string, answer_url: string}[] | null} */ (null));
  const make = async () => setGuests((await write("POST", `${pathOf(event)}/links`, { feed: event.feed })).guests);
  if (!event.attendees?.some((person) => person.not_told && !person.reached)) return null;
  if (!guests) return html`<${Action} class="link" run=${make}>Get links to pass on<//>`;
  return guests.map(({ email, answer_url: link }) => html`
    <p class="muted">For ${email} alone. It shows the meeting, gives its file and takes their answer.</p>
    <${Copyable} label=${`the link for ${email}`} text=${link} />
  `);
}

/** @param {{event: CalendarEvent, scope: string, onError?: (error: unknown) => void}} props */
function Answers({ event, scope, onError }) {
  const button = (/** @type {[string, string]} */ [response, label]) => html`
    <${Action} aria-pressed=${event.response === response} onError=${onError}
      run=${() => updateEvent(event, { response, scope }, `Answered ${label} to`)}>${label}<//>
  `;
  return html`<div class="group">${Object.entries(ANSWERS).map(button)}</div>`;
}

/** @param {{event: FullEvent, onError: (error: unknown) => void}} props */
export function OwnAnswer({ event, onError }) {
  const [isForAll, setIsForAll] = useState(false);
  const question = !event.repeats ? "Going?" : isForAll ? "Going to all?" : "Going to this one?";
  return html`
    <div class="answer" role="group" aria-label="Going?">
      <span>${question}</span>
      <${Answers} event=${event} scope=${isForAll ? "all" : "this"} onError=${onError} />
    </div>
    ${event.repeats && html`<${Check} label="Answer for the whole series" value=${isForAll} onValue=${setIsForAll} />`}
  `;
}

/** One row for each meeting. A series that has no answer at all gets one for all its dates. @param {{feeds: Feed[]}} props */
export function WaitingInvitations({ feeds }) {
  const feed = can("update_event") && feeds.find((it) => it.invitations)?.name;
  const [showsAll, setShowsAll] = useState(false);
  const loaded = useGet(Boolean(feed) && "events", { feed, from: "now", days: DAYS_AHEAD, limit: 1000 }, ["feeds"]);
  /** @type {CalendarEvent[]} */
  const events = loaded.data?.events ?? [];
  const waits = (/** @type {CalendarEvent} */ event) => event.response === "needs-action";
  const meetings = [...Map.groupBy(events, (event) => event.uid).values()].filter((dates) => dates.some(waits));
  const row = (/** @type {CalendarEvent[]} */ dates) => {
    const [event, ...later] = dates.filter(waits);
    const isForAll = dates.length > 1 && dates.every(waits);
    const more = isForAll ? ", and its later dates" : later.length > 0 && `; ${count(later.length, "later date")} to answer after it`;
    return html`
      <li key=${event.uid} class="row" aria-label=${`Invitation to ${event.title}`}>
        <div><button class="link" onClick=${() => openEvent(event)}>${event.title}</button><small>${spanLabel(event)}${more}</small></div>
        <${Answers} event=${event} scope=${isForAll ? "all" : "this"} />
      </li>
    `;
  };
  const shown = showsAll ? meetings : meetings.slice(0, isPhone.value ? 1 : MOST_WAITING);
  const others = meetings.length - shown.length;
  if (!loaded.data && loaded.error) return html`<${Failure} error="Your invitations could not be loaded." retry=${loaded.retry} />`;
  return meetings.length > 0 && html`
    <ul class="card waiting" aria-label="Invitations">
      ${shown.map(row)}
      ${others > 0 && html`<li class="row"><button class="link" onClick=${() => setShowsAll(true)}>Show ${count(others, "more invitation")}</button></li>`}
    </ul>
  `;
}
