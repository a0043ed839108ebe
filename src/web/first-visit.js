// A person's first steps: their zone, a calendar and an assistant. The agenda is there to use all the while.

import { useState } from "preact/hooks";

import { write } from "./lib/api.js";
import { html } from "./lib/html.js";
import { go } from "./lib/route.js";
import { can, loadSession, me } from "./lib/session.js";
import { useDraft } from "./lib/store.js";
import { deviceZone, presentName, zoneInWords, zoneOptions } from "./lib/zones.js";
import { AddCalendar } from "./me/add-calendar.js";
import { Action, Field } from "./ui/controls.js";

/** @typedef {{next: () => unknown}} StepProps */

/** @param {StepProps} props */
function Zone({ next }) {
  const [zone, setZone] = useState(deviceZone());
  const present = presentName(me().timezone);
  async function save() {
    await write("PATCH", "me", { timezone: zone });
    next();
  }
  const hint = zone === deviceZone() && zone !== present ? `This is your device's. Almanac has you in ${zoneInWords(present)}.` : "";
  return html`
    <${Field} label="Which time zone are you in?" options=${zoneOptions(zone)} value=${zone} onValue=${setZone} hint=${hint} />
    <div class="buttons">
      ${zone !== present && html`<${Action} run=${next}>Keep ${zoneInWords(present)}<//>`}
      <${Action} class="primary" run=${save}>Use this zone<//>
    </div>
  `;
}

/** @param {StepProps} props */
function Calendar({ next }) {
  const [isAdding, setIsAdding] = useState(false);
  async function keepToAlmanac() {
    await write("PATCH", "me", { built_in_only: true });
    next();
  }
  return html`
    <p>Add the calendar that you use, so that colleagues can find a time. They see only when you are busy.</p>
    <div class="buttons">
      <${Action} run=${next}>Later<//>
      <${Action} run=${keepToAlmanac}>I have no other<//>
      <button class="primary" onClick=${() => setIsAdding(true)}>Add my calendar</button>
    </div>
    ${isAdding && html`<${AddCalendar} onClose=${() => setIsAdding(false)} onAdded=${next} />`}
  `;
}

async function finish() {
  await write("DELETE", "me/first-visit");
  await loadSession();
}

function Assistant() {
  async function connect() {
    await finish();
    go("#me/assistants");
  }
  return html`
    <p>Connect Claude or another assistant, and it can use your calendar, tasks and wiki as you.</p>
    <div class="buttons">
      <${Action} run=${finish}>Later<//>
      <${Action} class="primary" run=${connect}>Connect an assistant<//>
    </div>
  `;
}

const STEPS = [Zone, Calendar, Assistant];

export function FirstVisit() {
  // A new zone draws the whole view afresh, and the step must outlive that.
  const step = useDraft("first-visit", 0);
  const shown = step.value;
  if (!me().first_visit || !can("update_me")) return null;
  return html`
    <section class="card first-visit" aria-label="First steps">
      <header>
        <h2>Welcome. Step ${shown + 1} of ${STEPS.length}</h2>
        <${Action} class="link" run=${finish}>Skip all this<//>
      </header>
      <${STEPS[shown]} next=${() => step.set(shown + 1)} />
    </section>
  `;
}
