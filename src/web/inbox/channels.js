// The channels by which the inbox reaches somebody elsewhere.

import { useState } from "preact/hooks";

import { Problem, write } from "../lib/api.js";
import { html } from "../lib/html.js";
import { useGet } from "../lib/load.js";
import { me } from "../lib/session.js";
import { Store, useFields, useStore } from "../lib/store.js";
import { sentence } from "../lib/words.js";
import { Section } from "../me/section.js";
import { Action, Check, Copyable, Field, Form, Progress, binder } from "../ui/controls.js";
import { Dialog, ask, useLateClose } from "../ui/dialog.js";
import { notify } from "../ui/toasts.js";
import { KINDS } from "./kinds.js";

/** @type {Record<string, [string, string]>} Each way's name, and an example of its address. */
const WAYS = {
  mail: ["Mail", ""],
  ntfy: ["ntfy", "https://ntfy.example.org/my-topic"],
  slack: ["Slack or Mattermost", "https://hooks.slack.com/services/…"],
  webhook: ["Signed webhook", "https://example.org/hook"],
};

const ALL_KINDS = Object.keys(KINDS);

const pathOf = (/** @type {string} */ name) => `me/channels/${encodeURIComponent(name)}`;

/** A new webhook's secret is given only once, so it waits here even if its form was closed before the answer came. */
const newSecret = new Store("");

function NewSecret() {
  const secret = useStore(newSecret);
  if (!secret) return null;
  return html`
    <${Dialog} title="Your webhook's signing secret" onClose=${() => newSecret.set("")}>
      <p>Your script checks each message with this. It is shown only now.</p>
      <${Copyable} label="the secret" text=${secret} />
    <//>
  `;
}

/** Without `channel` it adds one. @param {{channel?: Channel, canMail: boolean, onClose: () => void}} props */
function Editor({ channel, canMail, onClose }) {
  const ways = Object.keys(WAYS).filter((way) => canMail || way !== "mail");
  const blank = { name: "", kind: ways[0], url: "", kinds: ALL_KINDS, quiet_start: "", quiet_end: "" };
  const [fields, change, hasEdits] = useFields({ ...blank, ...channel });
  const bind = binder(fields, change);
  const done = useLateClose(onClose);
  const [way, example] = WAYS[fields.kind];

  /** The secret was in the answer, so sending the form again would not help. @param {unknown} error */
  function explain(error) {
    if (fields.kind !== "webhook" || !(error instanceof Problem) || error.code !== "unanswered") throw error;
    throw new Error("Almanac did not answer. If the channel is listed all the same, remove it and add it again, to get its secret.");
  }
  async function save() {
    const { name, kind, url, kinds, quiet_start, quiet_end } = fields;
    const wishes = { kinds, ...(quiet_start || quiet_end ? { quiet_start, quiet_end } : { quiet: false }) };
    if (kinds.length === 0) throw new Error("Choose at least one kind to send.");
    const saved = channel
      ? await write("PATCH", pathOf(name), wishes)
      : await write("POST", "me/channels", { name: name || way, kind, url: kind === "mail" ? undefined : url, ...wishes }).catch(explain);
    done();
    if (saved.secret) newSecret.set(saved.secret);
  }
  async function remove() {
    if (!(await ask(`Remove “${fields.name}”?`, "Nothing more is sent over it.", { yes: "Remove" }))) return;
    await write("DELETE", pathOf(fields.name));
    done();
  }
  const kindBox = (/** @type {string} */ kind) => {
    const choose = (/** @type {boolean} */ isOn) => change({ kinds: ALL_KINDS.filter((it) => (it === kind ? isOn : fields.kinds.includes(it))) });
    return html`<${Check} label=${KINDS[kind].label} value=${fields.kinds.includes(kind)} onValue=${choose} />`;
  };
  const buttons = html`
    ${channel && html`<${Action} class="danger apart" run=${remove}>Remove<//>`}
    <button type="button" onClick=${onClose}>Cancel</button>
  `;
  return html`
    <${Dialog} title=${channel?.name ?? "New channel"} onClose=${onClose} hasEdits=${hasEdits} catchesBack>
      <${Form} submit="Save" busy="Saving…" onSubmit=${save} buttons=${buttons}>
        ${!channel && html`
          <div class="fields">
            <${Field} label="Send by" options=${ways.map((name) => [name, WAYS[name][0]])} ...${bind("kind")} />
            <${Field} label="Name" placeholder=${way} maxlength="60" ...${bind("name")} />
          </div>
          ${fields.kind === "mail"
            ? html`<p>It goes to ${me().email}.</p>`
            : html`<${Field} label="Address" type="url" required autocomplete="off" placeholder=${example} ...${bind("url")} />`}
        `}
        <fieldset class="choices"><legend>What it sends</legend>${ALL_KINDS.map(kindBox)}</fieldset>
        <div class="fields">
          <${Field} label="Quiet from" type="time" ...${bind("quiet_start")} />
          <${Field} label="Quiet until" type="time" ...${bind("quiet_end")} />
        </div>
      <//>
    <//>
  `;
}

export function Channels() {
  const loaded = useGet("me/channels", {}, ["changes", "inbox"]);
  const [editing, setEditing] = useState(/** @type {{channel?: Channel} | null} */ (null));
  const mayWrite = me().scope === "write";
  const row = (/** @type {Channel} */ channel) => {
    const { name, kind, host, kinds = ALL_KINDS, quiet_start, quiet_end, error } = channel;
    const what = kinds.length === ALL_KINDS.length ? "everything" : kinds.map((it) => KINDS[it].label.toLowerCase()).join(", ");
    const facts = [WAYS[kind][0], host, what, quiet_start && `quiet ${quiet_start}–${quiet_end}`];
    const test = () => write("POST", `${pathOf(name)}/test`).then(() => notify(`Sent a test over “${name}”`));
    return html`
      <li key=${name} class="row wraps">
        <div>
          <span class="title">${name}</span>
          <small>${facts.filter(Boolean).join(" · ")}</small>
          ${error && html`<small>${sentence(error)}</small>`}
        </div>
        ${error && html`<span class="pill failed">Failing</span>`}
        ${mayWrite && html`
          <${Action} aria-label=${`Send a test over ${name}`} run=${test}>Send a test<//>
          <button aria-label=${`Edit ${name}`} onClick=${() => setEditing({ channel })}>Edit</button>
        `}
      </li>
    `;
  };
  return html`
    <${Section} title="Channels" about="Get your inbox by mail, on your phone, in a team chat or in a script.">
      <${Progress} of=${loaded} />
      ${loaded.data?.channels.length > 0 && html`<ul class="card">${loaded.data.channels.map(row)}</ul>`}
      ${loaded.data && mayWrite && html`<button onClick=${() => setEditing({})}>Add a channel</button>`}
      ${editing && html`<${Editor} channel=${editing.channel} canMail=${loaded.data?.can_mail} onClose=${() => setEditing(null)} />`}
      <${NewSecret} />
    <//>
  `;
}
