// How the services and the calendars that Almanac depends on are doing.

import { useState } from "preact/hooks";

import { get, write } from "../lib/api.js";
import { agoLabel } from "../lib/dates.js";
import { html } from "../lib/html.js";
import { useGet, useLoad } from "../lib/load.js";
import { can, me } from "../lib/session.js";
import { capital, sentence } from "../lib/words.js";
import { Action, Progress } from "../ui/controls.js";
import { FEED_STATES } from "./calendars.js";
import { Section } from "./section.js";

/** @type {Record<string, string>} */
const CHECKS = { docmost: "DocMost", model: "Chat model", meaning: "Search by meaning" };

/** @type {Record<string, string>} */
const STATES = { ok: "Working", off: "Not set up", failed: "Failing" };

/** @param {{title: string, detail?: string, state: string, verdict: string}} props */
function Finding({ title, detail, state, verdict }) {
  return html`
    <li class="row">
      <div><span class="title">${title}</span>${detail && html`<small>${sentence(detail)}</small>`}</div>
      <span class=${`pill ${state}`}>${verdict}</span>
    </li>
  `;
}

/** @param {{name: string, state: string, detail: string}} check */
function service({ name, state, detail }) {
  return html`<${Finding} title=${CHECKS[name] ?? capital(name)} detail=${detail} state=${state} verdict=${STATES[state] ?? capital(state)} />`;
}

/** @param {Feed} feed */
function calendar({ name, state, last_error, refreshed_at }) {
  const detail = last_error ?? (refreshed_at && `refreshed ${agoLabel(refreshed_at)}`);
  return html`<${Finding} title=${name} detail=${detail} state=${state} verdict=${FEED_STATES[state]} />`;
}

export function Status() {
  const [round, setRound] = useState(0);
  const status = useLoad(`status ${round}`, () => get("status"));
  const listed = useGet(can("list_feeds") && "feeds", {}, ["feeds"]);
  async function checkAgain() {
    setRound(round + 1);
    if (can("refresh_feeds")) await write("POST", "feeds/refresh", {});
    listed.retry();
  }
  return html`
    <${Section} title="Services" about=${`This is Almanac ${me().version}.`}>
      <${Action} run=${checkAgain}>Check again<//>
      <${Progress} of=${status} />
      ${status.data && html`<ul class="card">${status.data.checks.map(service)}</ul>`}
    <//>
    ${can("list_feeds") && html`
      <${Section} title="Calendars">
        <${Progress} of=${listed} />
        ${listed.data && html`<ul class="card">${listed.data.feeds?.map(calendar)}</ul>`}
      <//>
    `}
  `;
}
