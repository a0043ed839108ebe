// Adding a calendar of one's own. The server reads the address first, and keeps it only if that works.

import { write } from "../lib/api.js";
import { html } from "../lib/html.js";
import { useFields } from "../lib/store.js";
import { count } from "../lib/words.js";
import { Field, Form, binder } from "../ui/controls.js";
import { Dialog, useLateClose } from "../ui/dialog.js";
import { notify } from "../ui/toasts.js";

/** Where each service shows the address. @type {Record<string, {kind: string, where: string}>} */
const SERVICES = {
  Google: {
    kind: "ics",
    where: "In Google Calendar's settings, choose your calendar, then Integrate calendar. Copy the secret address in iCal format.",
  },
  Outlook: {
    kind: "ics",
    where: "In Outlook on the web, open Settings, Calendar, Shared calendars. Publish your calendar, and copy its ICS link.",
  },
  iCloud: {
    kind: "caldav",
    where: "The address is https://caldav.icloud.com. Use your Apple Account's email, and an app-specific password from account.apple.com.",
  },
  Nextcloud: {
    kind: "caldav",
    where: "In the Calendar app's settings, copy the primary CalDAV address. Make an app password under Settings, Security.",
  },
  "Another CalDAV server": { kind: "caldav", where: "Give the address of the server, of your account or of one calendar." },
  "Another address": { kind: "ics", where: "Any ICS or webcal address works, and so does a web page that lists events." },
};

/** @param {{onClose: () => void, onAdded?: () => void}} props */
export function AddCalendar({ onClose, onAdded = onClose }) {
  // The address and the password are secrets, so they are not kept as a draft.
  const [fields, change, hasEdits] = useFields({ service: "Google", name: "", url: "", username: "", password: "" });
  const bind = binder(fields, change);
  const done = useLateClose(onAdded);
  const { kind, where } = SERVICES[fields.service];
  async function add() {
    const { name, url, username, password } = fields;
    const account = kind === "caldav" ? { username, password } : {};
    const added = await write("POST", "me/calendars", { name, url: url.trim(), kind, ...account });
    notify(kind === "caldav" ? `Added “${name}”` : `Added “${name}”, with ${count(added.events, "event")}`, added);
    done();
  }
  const abilities = kind === "caldav" ? "You can change its events here." : "Its events can be read here, but not changed.";
  return html`
    <${Dialog} title="Add a calendar" onClose=${onClose} hasEdits=${hasEdits} catchesBack>
      <${Form} submit="Test and add" busy="Testing the address…" onSubmit=${add}
        buttons=${html`<button type="button" onClick=${onClose}>Cancel</button>`}>
        <${Field} label="Where is it?" autofocus options=${Object.keys(SERVICES).map((name) => [name, name])} ...${bind("service")} />
        <p class="hint">${where} ${abilities}</p>
        <${Field} label="Name" required maxlength="64" placeholder="Work" ...${bind("name")} />
        <${Field} label="Address" required inputmode="url" autocomplete="off" spellcheck=${false}
          hint="It is stored encrypted, and never shown again. Colleagues see only when you are busy." ...${bind("url")} />
        ${kind === "caldav" && html`
          <div class="fields">
            <${Field} label="User name" autocomplete="off" ...${bind("username")} />
            <${Field} label="Password" type="password" autocomplete="new-password" ...${bind("password")} />
          </div>
        `}
      <//>
    <//>
  `;
}
