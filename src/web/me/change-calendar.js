// A new password or address for a calendar of one's own. The server keeps it only if the calendar can be read with it.

import { useState } from "preact/hooks";

import { write } from "../lib/api.js";
import { html } from "../lib/html.js";
import { Field, Form, binder } from "../ui/controls.js";
import { Dialog } from "../ui/dialog.js";
import { notify } from "../ui/toasts.js";

/** @param {{name: string, onClose: () => void}} props */
export function ChangeCalendar({ name, onClose }) {
  const [fields, setFields] = useState({ password: "", username: "", url: "" });
  const bind = binder(fields, (changes) => setFields((last) => ({ ...last, ...changes })));
  async function save() {
    await write("PATCH", `me/calendars/${encodeURIComponent(name)}`, { ...fields, url: fields.url.trim() });
    notify(`Reconnected “${name}”`);
    onClose();
  }
  return html`
    <${Dialog} title=${`Reconnect “${name}”`} onClose=${onClose}>
      <${Form} submit="Test and save" busy="Testing…" onSubmit=${save}
        buttons=${html`<button type="button" onClick=${onClose}>Cancel</button>`}>
        <p class="hint">Fill in what has changed. A new address needs its user name and password again, if it has any.</p>
        <${Field} label="Password" type="password" autofocus autocomplete="new-password" ...${bind("password")} />
        <${Field} label="User name" autocomplete="off" ...${bind("username")} />
        <${Field} label="Address" inputmode="url" autocomplete="off" spellcheck=${false} ...${bind("url")} />
      <//>
    <//>
  `;
}
