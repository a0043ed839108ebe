// A person's name, zone and working hours, and their wiki account.

import { useState } from "preact/hooks";

import { write } from "../lib/api.js";
import { html } from "../lib/html.js";
import { can, loadSession, me } from "../lib/session.js";
import { useDraft, useFields } from "../lib/store.js";
import { capital } from "../lib/words.js";
import { deviceZone, presentName, zoneInWords, zoneOptions } from "../lib/zones.js";
import { Action, Check, Field, Form, binder } from "../ui/controls.js";
import { notify } from "../ui/toasts.js";
import { Section } from "./section.js";

const DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/** @type {Partial<Me>} */
const NO_EDITS = {};

function Details() {
  const edits = useDraft("profile", NO_EDITS);
  const fields = { ...me(), ...edits.value };
  const change = (/** @type {Partial<Me>} */ changes) => edits.set({ ...edits.value, ...changes });
  const bind = binder(fields, change);
  const zone = presentName(fields.timezone);
  const zoneHint = deviceZone() !== zone && html`
    <button type="button" class="link" onClick=${() => change({ timezone: deviceZone() })}>
      Use this device's zone, ${zoneInWords(deviceZone())}
    </button>
  `;
  const works = (/** @type {string} */ day) => Boolean(fields.work_days?.some((name) => day.startsWith(name.toLowerCase())));
  const workDay = (/** @type {string} */ day) => {
    const choose = (/** @type {boolean} */ isOn) => change({ work_days: DAYS.filter((it) => (it === day ? isOn : works(it))) });
    return html`<${Check} label=${capital(day.slice(0, 3))} value=${works(day)} onValue=${choose} />`;
  };
  async function save() {
    const sent = edits.value;
    if (sent.work_days?.length === 0) throw new Error("Choose at least one working day.");
    if (sent !== NO_EDITS) await write("PATCH", "me", { ...sent, away_words: typeof sent.away_words === "string" ? sent.away_words.split(",") : undefined });
    await loadSession();
    if (edits.value === sent) edits.set(NO_EDITS);
    notify("Saved your profile");
  }
  return html`
    <${Section} title="Profile" about=${`You are signed in as ${me().email}. Colleagues see these when they look for a time.`}>
      <fieldset class="card padded" disabled=${!can("update_me")}>
        <${Form} submit="Save" busy="Saving…" onSubmit=${save}>
          <div class="fields stacks">
            <${Field} label="Name" required ...${bind("name")} />
            <${Field} label="Time zone" options=${zoneOptions(zone)} hint=${zoneHint} ...${bind("timezone")} value=${zone} />
          </div>
          <div class="fields">
            <${Field} label="Work starts" type="time" required ...${bind("work_start")} />
            <${Field} label="Work ends" type="time" required ...${bind("work_end")} />
          </div>
          <fieldset class="choices"><legend>Working days</legend>${DAYS.map(workDay)}</fieldset>
          <${Field} label="Words for an absence" placeholder="OOO, holiday" ...${bind("away_words")} value=${String(fields.away_words ?? "")}
            hint="An all-day event of yours with one of these in its title tells colleagues that you are away." />
          <${Check} label="Almanac is my only calendar, so I am free when it is empty" ...${bind("built_in_only")} />
        <//>
      </fieldset>
    <//>
  `;
}

function LinkWiki() {
  const [login, change] = useFields({ email: me().email ?? "", password: "", api_key: "" });
  const [usesKey, setUsesKey] = useState(false);
  const bind = binder(login, change);
  async function link() {
    const { api_key, ...account } = login;
    await write("PUT", "me/docmost", usesKey ? { api_key } : account);
    notify("Linked your DocMost account");
  }
  return html`
    <div class="card padded">
      <${Form} submit="Link" busy="Linking…" onSubmit=${link}>
        ${usesKey
          ? html`<${Field} label="API key" type="password" autocomplete="off" required ...${bind("api_key")} />`
          : html`
            <div class="fields stacks">
              <${Field} label="DocMost email" type="email" autocomplete="username" required ...${bind("email")} />
              <${Field} label="DocMost password" type="password" autocomplete="current-password" required ...${bind("password")} />
            </div>
          `}
        <${Check} label="Use an API key, as DocMost needs with MFA or SSO" value=${usesKey} onValue=${setUsesKey} />
      <//>
    </div>
  `;
}

function WikiAccount() {
  const unlink = () => write("DELETE", "me/docmost").then(() => notify("Unlinked your DocMost account"));
  const linked = html`
    <div class="card row"><div>Your DocMost account is linked.</div><${Action} run=${unlink}>Unlink<//></div>
  `;
  return html`
    <${Section} title="Wiki" about="You see what DocMost lets you open. Almanac keeps the session, and never the password.">
      ${me().docmost_expired && html`<p class="warning">Your DocMost session has ended. Link your account again.</p>`}
      ${me().docmost_linked ? linked : html`<${LinkWiki} />`}
    <//>
  `;
}

export function Profile() {
  if (me().email) return html`<${Details} />${me().docmost_linked !== undefined && html`<${WikiAccount} />`}`;
  return html`
    <${Section} title="Profile">
      <div class="card padded">
        <p>You are using Almanac as “${me().name}”, in the server's time zone, ${me().timezone}.</p>
        <p>For a team, <code>almanac people add EMAIL</code> gives each person their own calendars, tasks and hours.</p>
      </div>
    <//>
  `;
}
