// Lines above every view, for what holds of the whole page.

import { html } from "../lib/html.js";
import { isOffline } from "../lib/live.js";
import { people } from "../lib/people.js";
import { actAsSample, can, me } from "../lib/session.js";
import { useStore } from "../lib/store.js";
import { zoneInWords } from "../lib/zones.js";
import { Field } from "./controls.js";

function SamplePeople() {
  const samples = useStore(people).map(({ email, name, timezone }) => [email, `${name}, ${zoneInWords(timezone)}`]);
  return html`
    <div class="notice samples">
      <${Field} label="Demo. You are" options=${[...samples.sort(), ["", "A script, with no person"]]}
        value=${me().email ?? ""} onValue=${actAsSample} />
    </div>
  `;
}

function whyNothingChanges() {
  if (me().scope === "read") return "This sign-in can only read, so nothing can be added or changed.";
  const canWrite = ["create_event", "create_task", "update_task", "update_me", "undo"].some(can);
  return !canWrite && "This Almanac is set to only read, so nothing can be added or changed.";
}

export function Notices() {
  const limit = whyNothingChanges();
  return html`
    ${useStore(isOffline) && html`<p class="notice offline" role="alert">Almanac cannot be reached, so this may be out of date.</p>`}
    ${limit && html`<p class="notice">${limit}</p>`}
    ${me().demo && html`<${SamplePeople} />`}
  `;
}
