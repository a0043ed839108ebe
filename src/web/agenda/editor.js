// The form for a new or an existing event.

import { preview } from "../lib/api.js";
import { zoneLabel } from "../lib/clock.js";
import { DAY_MINUTES, alarmLabel, clockOf, wallOf } from "../lib/dates.js";
import { html } from "../lib/html.js";
import { useLoad, useSettled } from "../lib/load.js";
import { conflictLines } from "../lib/people.js";
import { me } from "../lib/session.js";
import { Check, Field, Form, Warnings, binder } from "../ui/controls.js";
import { Dialog } from "../ui/dialog.js";
import { PeoplePicker } from "../ui/people-picker.js";
import { SeriesInWords, useSeriesHint } from "../ui/phrases.js";
import { changesTo, creationOf, hasRepeatField, listOf, rebased, spanOf, withEndInTow } from "./draft.js";
import { SCOPES, createEvent, occurrenceOf, pathOf, readEvent, updateEvent } from "./writes.js";

/** @typedef {import("./draft.js").Draft} Draft */

const REMINDERS = [0, 5, 10, 15, 30, 60, 120, DAY_MINUTES];

/** @param {Draft} draft @param {(draft: Draft) => void} keep Takes the draft that a second try starts from. */
async function save({ fields, event }, keep) {
  if (!event) return createEvent(creationOf(fields));
  if (Object.keys(changesTo(fields, event)).length === 0) return;
  const fresh = await readEvent({ uid: event.uid, feed: event.feed, start: occurrenceOf(event) });
  const { fields: merged, contested } = rebased(fields, event, fresh);
  if (contested.length > 0) {
    keep({ fields: merged, event: fresh, isEdited: true });
    throw new Error(`Somebody has meanwhile changed ${contested.join(", and ")}. Save again to replace that.`);
  }
  const changes = changesTo(merged, fresh);
  if (Object.keys(changes).length > 0) return updateEvent(fresh, { ...changes, scope: fields.scope });
}

/** Says which of the two is meant, for a time in the hour that comes twice. @param {string | undefined} time */
function twiceHint(time = "") {
  return time.length > wallOf(time).length ? `The clocks change. This is ${clockOf(time)} ${zoneLabel(time)}.` : "";
}

/** An event may have alarms that the list lacks, or several, and keeps them until another is chosen. @param {{event?: FullEvent, value: string}} props */
function Reminder({ event, ...bound }) {
  const own = event?.alarm_minutes;
  const choices = [...REMINDERS.map((minutes) => [minutes]), ...(own ? [own] : [])];
  const options = new Map([["", "None"]]);
  for (const alarms of choices) options.set(alarms.join(), alarms.map(alarmLabel).join(", "));
  const ringsElsewhere = bound.value && me().meeting_reminders === "off";
  const hint = ringsElsewhere ? "Your calendar app rings. Almanac does too, once you turn that on in the inbox's settings." : "";
  return html`<${Field} label="Reminder" options=${[...options]} hint=${hint} ...${bound} />`;
}

/** @param {{value: string, onValue: (value: string) => void}} props */
function Guests({ value, onValue }) {
  return html`
    <${Field} label="Guests" placeholder="Emails, with commas between" value=${value} onValue=${onValue} />
    <${PeoplePicker} label="Colleagues" chosen=${listOf(value)} onChosen=${(/** @type {string[]} */ emails) => onValue(emails.join(", "))} />
  `;
}

/** What saving would do, if it concerns guests or a series. @param {Draft} draft @returns {[string, string, object] | undefined} */
function trialOf({ fields, event }) {
  if (listOf(fields.guests).length === 0 && !fields.repeat.trim() && fields.scope === "this") return;
  // Texts do not bear on anybody's time, so typing them asks nothing of the server.
  const timed = { ...fields, title: event?.title ?? "Meeting", location: event?.location ?? "", description: event?.description ?? "" };
  if (!event) return ["POST", "events", creationOf(timed)];
  const changes = changesTo(timed, event);
  if (Object.keys(changes).length === 0) return;
  return ["PATCH", pathOf(event), { feed: event.feed, occurrence: occurrenceOf(event), scope: fields.scope, ...changes }];
}

/**
 * What is to be read before saving. A form that cannot be saved says why when that is tried, but a repeat that does not fit
 * the start is told of at once, since the hint under it only knows that the words make sense.
 * @param {{draft: Draft}} props
 */
function Conflicts({ draft }) {
  const wanted = JSON.stringify(trialOf(draft) ?? null);
  const settled = useSettled(wanted);
  const trial = JSON.parse(settled);
  const loaded = useLoad(Boolean(trial) && settled, () => preview(trial[0], trial[1], trial[2]));
  const { data, error } = settled === wanted ? loaded : {};
  const misfit = error instanceof Error && error.message.includes("does not fall on the start") ? [error.message] : [];
  const lines = [...conflictLines(data?.conflicts), ...(data?.warnings ?? []), ...misfit];
  return html`<div class="conflicts" role="status" tabindex="0"><${Warnings} lines=${lines} /></div>`;
}

/** @param {{draft: import("../lib/store.js").Store<Draft | null>, feeds: Feed[], onSaved: (event: FullEvent) => void}} props */
export function EventEditor({ draft, feeds, onSaved }) {
  const { fields, event, isEdited } = /** @type {Draft} */ (draft.value);
  const bind = binder(fields, (changes) => {
    if (draft.value) draft.set({ event, fields: withEndInTow(draft.value.fields, changes), isEdited: true });
  });
  const span = spanOf(fields);
  const writable = feeds.filter((feed) => feed.writable);
  // With several calendars and no default, the user must choose.
  const feed = fields.feed || writable.find((it) => it.default)?.name || "";
  const calendars = [...(feed ? [] : [["", "Choose…"]]), ...writable.map(({ name }) => [name, name])];
  const typedRepeat = useSeriesHint(fields.repeat, fields.startDay);
  const knownRepeat = event?.repeats && !fields.repeat && html`
    <${SeriesInWords} event=${event} />. Type “never” to end that.
  `;
  // Saving replaces the whole list, and the server shows only the start of a very long one.
  const knowsAllGuests = (event?.attendee_count ?? 0) <= (event?.attendees?.length ?? 0);
  const close = () => draft.set(null);
  const toSave = { fields: { ...fields, feed: writable.length > 1 ? feed : "" }, event };
  async function submit() {
    const sent = draft.value;
    const saved = await save(toSave, (next) => draft.value === sent && draft.set(next));
    // The form may have been closed meanwhile, and another opened.
    if (draft.value !== sent) return;
    close();
    if (saved) onSaved(saved);
  }
  return html`
    <${Dialog} title=${event ? "Edit event" : "New event"} onClose=${close} hasEdits=${isEdited} catchesBack>
      <${Form} onSubmit=${submit} submit="Save" busy="Saving…"
        buttons=${html`<button type="button" onClick=${close}>Cancel</button>`}>
        <${Field} label="Title" required autofocus maxlength="1000" ...${bind("title")} />
        <div class="fields">
          <${Field} label="Start day" type="date" required ...${bind("startDay")} />
          ${!fields.isAllDay && html`<${Field} label="Start time" type="time" required hint=${twiceHint(span.start)} ...${bind("startClock")} />`}
          <${Field} label="End day" type="date" required min=${fields.startDay} ...${bind("endDay")} />
          ${!fields.isAllDay && html`<${Field} label="End time" type="time" required hint=${twiceHint(span.end)} ...${bind("endClock")} />`}
        </div>
        <div class="choices">
          <${Check} label="All day" ...${bind("isAllDay")} />
          ${me().email && html`<${Check} label="I am away" ...${bind("away")} />`}
        </div>
        ${event?.repeats && html`<${Field} label="Apply to" options=${Object.entries(SCOPES)} ...${bind("scope")} />`}
        <div class="fields">
          <${Field} label="Place" maxlength="500" ...${bind("location")} />
          ${hasRepeatField({ fields, event }) && html`
            <${Field} label="Repeat" placeholder=${event?.repeats ? "as before" : "weekly"}
              hint=${knownRepeat || typedRepeat} ...${bind("repeat")} />
          `}
        </div>
        <${Reminder} event=${event} ...${bind("reminder")} />
        ${knowsAllGuests && html`<${Guests} ...${bind("guests")} />`}
        ${!event && writable.length > 1 && html`
          <${Field} label="Calendar" required options=${calendars} ...${bind("feed")} value=${feed} />
        `}
        <${Field} label="Notes" rows=${3} ...${bind("description")} />
        <${Conflicts} draft=${toSave} />
      <//>
    <//>
  `;
}
