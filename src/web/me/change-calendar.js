// A new password or address for a calendar of one's own. The server keeps it only if the calendar can be read with it.

import { write } from "../lib/api.js";
import { html } from "../lib/html.js";
import { useFields } from "../lib/store.js";
import { Field, Form, binder } from "../ui/controls.js";
import { Dialog, useLateClose } from "../ui/dialog.js";
import { notify } from "../ui/toasts.js";

/** @param {{name: string, onClose: () => void}} props */
export function ChangeCalendar({ name, onClose }) {
  const [fields, change, hasEdits] = useFields({ password: "", username: "", url: "" });
  const bind = binder(fields, change);
  const done = useLateClose(onClose);
  async function save() {
    await write("PATCH", `me/calendars/${encodeURIComponent(name)}`, { ...fields, url: fields.url.trim() });
    notify(`Reconnected “${name}”`);
    done();
  }
  return html`
    <${Dialog} title=${`Reconnect “${name}”`} onClose=${onClose} hasEdits=${hasEdits} catchesBack>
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
