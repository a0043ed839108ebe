// Me: the profile at `#me`, and its calendars, assistants and the server's status beside it.

import { html } from "../lib/html.js";
import { isSignedIn, me, signOut } from "../lib/session.js";
import { capital } from "../lib/words.js";
import { Action, Tabs } from "../ui/controls.js";
import { Assistants } from "./assistants.js";
import { Calendars } from "./calendars.js";
import { Profile } from "./profile.js";
import { Status } from "./status.js";

const PARTS = [
  { name: "profile", View: Profile },
  { name: "calendars", View: Calendars },
  { name: "assistants", View: Assistants },
  { name: "status", View: Status },
];

/** @param {import("../lib/route.js").Route} route */
export function Settings({ parts: [asked] }) {
  const current = PARTS.find((part) => part.name === asked) ?? PARTS[0];
  return html`
    <div class="page narrow">
      <div class="toolbar">
        <h1>${me().email ? me().name : "Me"}</h1>
        ${isSignedIn() && html`<${Action} run=${signOut}>Sign out<//>`}
      </div>
      <${Tabs} label="Settings" tabs=${PARTS.map((part) => [capital(part.name), `#me/${part.name}`, part === current])} />
      <${current.View} />
    </div>
  `;
}
