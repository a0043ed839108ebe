// Reminders before meetings, and the browser's own notifications.

import { write } from "../lib/api.js";
import { html } from "../lib/html.js";
import { can, loadSession, me } from "../lib/session.js";
import { useStore } from "../lib/store.js";
import { Section } from "../me/section.js";
import { Action, Field } from "../ui/controls.js";
import { notify, notifyFailure } from "../ui/toasts.js";
import { canNotify, notifies, setNotifies } from "./unread.js";

const MINUTES = [0, 5, 10, 15, 30, 60];

function BeforeMeetings() {
  const { meeting_reminders: which, reminder_minutes: minutes = 0 } = me();
  const usual = [...new Set([...MINUTES, minutes])].sort((first, second) => first - second);
  const options = [
    ["off", "Never"],
    ["alarms", "Only by an event's own alarm"],
    ...usual.map((count) => [String(count), `By its own alarm, or else ${count === 0 ? "as it starts" : `${count} minutes before`}`]),
  ];
  async function choose(/** @type {string} */ choice) {
    await write("PATCH", "me", ["off", "alarms"].includes(choice) ? { meeting_reminders: choice } : { reminder_minutes: Number(choice) });
    await loadSession();
    notify("Saved your reminders");
  }
  return html`
    <${Field} label="Remind me before a meeting" options=${options} value=${which === "all" ? String(minutes) : which}
      disabled=${!can("update_me")} onValue=${(/** @type {string} */ choice) => choose(choice).catch(notifyFailure)} />
  `;
}

export function Reminders() {
  const isOn = useStore(notifies);
  return html`
    <${Section} title="Reminders" about="A task's reminder is set in the task.">
      <div class="card padded form">
        ${me().email && html`<${BeforeMeetings} />`}
        <div class="buttons">
          <p class="apart">${canNotify ? `This browser ${isOn ? "notifies" : "can notify"} you while Almanac is open in a tab.` : "Browser notifications need https."}</p>
          ${canNotify && html`<${Action} run=${() => setNotifies(!isOn)}>${isOn ? "Turn off" : "Turn on"}<//>`}
        </div>
      </div>
    <//>
  `;
}
