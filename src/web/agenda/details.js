// One event in full, with the ways to answer, edit and delete it.

import { Problem } from "../lib/api.js";
import { alarmLabel, spanLabel } from "../lib/dates.js";
import { html } from "../lib/html.js";
import { useGet, useLoad, useVersion } from "../lib/load.js";
import { can } from "../lib/session.js";
import { Action, Failure, OutLink, Progress, Warnings, useWork } from "../ui/controls.js";
import { Dialog, useLateClose } from "../ui/dialog.js";
import { Icon } from "../ui/icons.js";
import { Linked } from "../ui/markdown.js";
import { SeriesInWords } from "../ui/phrases.js";
import { isWritable } from "./chips.js";
import { GuestLinks, GuestList, OwnAnswer } from "./guests.js";
import { canClash, isOneMeeting, keyOf } from "./layout.js";
import { feedTint } from "./tints.js";
import { deleteEvent, readEvent } from "./writes.js";

/** @param {{icon: string, label: string, children: Children}} props */
function Fact({ icon, label, children }) {
  return html`<div class="fact"><${Icon} name=${icon} label=${label} /><div>${children}</div></div>`;
}

/** It asks for itself, since the event may lie outside the days that are shown. @param {{event: FullEvent}} props */
function Clashes({ event }) {
  const loaded = useGet(canClash(event) && "events", { from: event.start, to: event.end, limit: 1000 }, ["changes", "feeds"]);
  if (loaded.error) return html`<${Fact} icon="warning" label="Clashes">Whether it clashes with another could not be checked.<//>`;
  /** @type {CalendarEvent[]} */
  const during = loaded.data?.events ?? [];
  const others = during.filter((other) => canClash(other) && !isOneMeeting(other, event));
  const line = (/** @type {CalendarEvent} */ other) => html`
    <li key=${keyOf(other)}>Clashes with “${other.title}” <span class="muted">${spanLabel(other)} · ${other.feed}</span></li>
  `;
  return others.length > 0 && html`<${Fact} icon="warning" label="Clashes"><ul>${others.map(line)}</ul><//>`;
}

/** @param {{event: FullEvent, feeds: Feed[]}} props */
function Facts({ event, feeds }) {
  const task = (/** @type {Task} */ { id, title, status }) =>
    html`<li><a href=${`#tasks?task=${id}`}>${title}</a>${["done", "cancelled"].includes(status) && ` (${status})`}</li>`;
  return html`
    <${Fact} icon="clock" label="When">${spanLabel(event)}${event.away && ", away"}<//>
    <${Clashes} event=${event} />
    ${event.repeats && html`<${Fact} icon="repeat" label="Repeats"><${SeriesInWords} event=${event} /><//>`}
    ${event.alarm_minutes && html`<${Fact} icon="bell" label="Reminder">${event.alarm_minutes.map(alarmLabel).join(", ")}<//>`}
    ${event.location && html`<${Fact} icon="place" label="Place"><${Linked} text=${event.location} /><//>`}
    <${Fact} icon="agenda" label="Calendar"><i class=${`dot ${feedTint(feeds, event.feed)}`} /> ${event.feed}<//>
    ${(event.organizer || event.attendees) && html`<${Fact} icon="me" label="People"><${GuestList} event=${event} /><//>`}
    ${event.description && html`<${Fact} icon="text" label="Notes"><p class="notes"><${Linked} text=${event.description} /></p><//>`}
    ${Boolean(event.tasks?.length) && html`<${Fact} icon="todo" label="Tasks"><ul>${event.tasks?.map(task)}</ul><//>`}
  `;
}

/**
 * @param {object} props
 * @param {{uid: string, feed?: string, start?: string}} props.which
 * @param {Feed[]} props.feeds
 * @param {(event: FullEvent) => void} props.onEdit
 * @param {() => void} props.onClose
 */
export function EventDetails({ which, feeds, onEdit, onClose }) {
  const loaded = useLoad(JSON.stringify([which.uid, which.feed, which.start]), () => readEvent(which), useVersion(["changes", "feeds"]));
  const work = useWork();
  const done = useLateClose(onClose);
  const event = loaded.data;
  const isGone = loaded.error instanceof Problem && loaded.error.code === "not_found";
  if (!event || isGone) return html`<${Dialog} title="Event" onClose=${onClose}><${Progress} of=${loaded} /><//>`;

  const mayWrite = isWritable(feeds, event);
  const mayAnswer = event.response && (mayWrite || (event.invitation && can("update_event")));
  const remove = () => work.run(async () => (await deleteEvent(event)) && done());
  return html`
    <${Dialog} title=${event.title} onClose=${onClose}>
      <${Warnings} lines=${event.warnings} />
      <${Facts} event=${event} feeds=${feeds} />
      ${mayWrite && html`<${GuestLinks} event=${event} />`}
      ${mayAnswer && html`<${OwnAnswer} event=${event} onError=${(/** @type {unknown} */ error) => work.run(() => Promise.reject(error))} />`}
      <${Failure} error=${work.error ?? loaded.error} />
      <div class="buttons">
        ${mayWrite && can("delete_event") && html`<${Action} class="danger apart" run=${remove}>Delete<//>`}
        ${!mayWrite && feeds.length > 0 && html`<small class="apart">${event.invitation ? "Only its organizer can change it." : "This calendar is read-only here."}</small>`}
        ${event.url && event.url !== event.meeting_url && html`<${OutLink} class="button" href=${event.url}>Open its page<//>`}
        ${mayWrite && html`<button onClick=${() => onEdit(event)}>Edit</button>`}
        ${event.meeting_url && html`<${OutLink} class="button primary" href=${event.meeting_url}>Join<//>`}
      </div>
    <//>
  `;
}
