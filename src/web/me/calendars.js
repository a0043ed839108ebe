// The calendars that the caller sees, how each is doing, and the addresses that calendar apps subscribe to.

import { useState } from "preact/hooks";

import { feedTint } from "../agenda/tints.js";
import { write } from "../lib/api.js";
import { now } from "../lib/clock.js";
import { agoLabel, nearLabel } from "../lib/dates.js";
import { html } from "../lib/html.js";
import { useGet } from "../lib/load.js";
import { can, me } from "../lib/session.js";
import { useStore } from "../lib/store.js";
import { count, sentence } from "../lib/words.js";
import { Action, Copyable, Progress, Warnings } from "../ui/controls.js";
import { ask } from "../ui/dialog.js";
import { Icon } from "../ui/icons.js";
import { notify } from "../ui/toasts.js";
import { AddCalendar } from "./add-calendar.js";
import { ChangeCalendar } from "./change-calendar.js";
import { Section } from "./section.js";

export const FEED_STATES = { ok: "Up to date", pending: "Loading", stale: "Out of date", failing: "Failing" };

/** @param {Feed} feed */
async function refresh({ name }) {
  /** @type {Feed} */
  const after = (await write("POST", "feeds/refresh", { feed: name })).feeds[0];
  if (!after.last_error) return notify(`Refreshed “${name}”`);
  // A server that has asked for a pause is not even tried, so the next try is the news.
  const next = after.next_refresh ? ` Almanac tries again ${nearLabel(after.next_refresh).replace("Today,", "at")}.` : "";
  throw new Error(`“${name}” was not refreshed. ${sentence(after.last_error)}${next}`);
}

/** An account goes whole, so the question names all that is in it. @param {string} name @param {Feed[]} feeds */
async function remove(name, feeds) {
  const inside = feeds.filter((feed) => feed.account === name).map((feed) => `“${feed.name}”`);
  const extent = inside.length > 1 ? `This removes the whole account, with ${inside.join(", ")}. ` : "";
  if (!(await ask(`Remove “${name}”?`, `${extent}Its events stay where they are, and no longer show here.`, { yes: "Remove" }))) return;
  await write("DELETE", `me/calendars/${encodeURIComponent(name)}`);
  notify(`Removed “${name}”`);
}

/** @param {Feed} feed */
async function makeDefault({ name }) {
  await write("PUT", "me/default-calendar", { feed: name });
  notify(`New events go to “${name}”`);
}

/** @param {{feed: Feed, feeds: Feed[], own: Feed[]}} props */
function FeedRow({ feed, feeds, own }) {
  const source = feed.account ?? feed.name;
  const isOwn = own.some((added) => (added.account ?? added.name) === source);
  const [isChanging, setIsChanging] = useState(false);
  const facts = [
    count(feed.events, "event"),
    feed.refreshed_at && `refreshed ${agoLabel(feed.refreshed_at)}`,
    feed.writable ? feed.default && "new events go here" : "read-only",
  ];
  return html`
    <li class="row wraps">
      <i class=${`dot ${feedTint(feeds, feed.name)}`} />
      <div>
        <span class="title">${feed.name}</span> <span class=${`pill ${feed.state}`}>${FEED_STATES[feed.state]}</span>
        <small>${facts.filter(Boolean).join(" · ")}</small>
        ${feed.last_error && html`<small class="late">${sentence(feed.last_error)}</small>`}
        ${feed.warnings && html`
          <details>
            <summary>${count(feed.warnings.length, "warning")}</summary>
            ${feed.warnings.map((line) => html`<small>${sentence(line)}</small>`)}
          </details>
        `}
      </div>
      ${feed.writable && !feed.default && can("create_event") && html`<${Action} run=${() => makeDefault(feed)}>Make default<//>`}
      ${can("refresh_feeds") && html`<${Action} aria-label=${`Refresh ${feed.name}`} run=${() => refresh(feed)}>Refresh<//>`}
      ${isOwn && can("update_me") && html`<button aria-label=${`Reconnect ${source}`} onClick=${() => setIsChanging(true)}>Reconnect</button>`}
      ${isChanging && html`<${ChangeCalendar} name=${source} onClose=${() => setIsChanging(false)} />`}
      ${isOwn && can("update_me") && html`<${Action} aria-label=${`Remove ${source}`} run=${() => remove(source, feeds)}>Remove<//>`}
    </li>
  `;
}

function Feeds() {
  const listed = useGet(can("list_feeds") && "feeds", {}, ["feeds"]);
  const own = useGet(Boolean(me().email) && "me/calendars", {}, ["feeds"]).data?.calendars ?? [];
  const [isAdding, setIsAdding] = useState(false);
  useStore(now);
  /** @type {Feed[]} */
  const feeds = listed.data?.feeds ?? [];
  const about = me().email
    ? "Those that you add are yours. Colleagues see only when you are busy."
    : html`They are set with <code>CALENDAR_FEED_URL</code>, or as <code>[[feeds]]</code> in config.toml.`;
  return html`
    <${Section} title="Calendars" about=${about}>
      ${can("list_feeds") && html`<${Progress} of=${listed} />`}
      ${feeds.length > 0 && html`
        <ul class="card">${feeds.map((feed) => html`<${FeedRow} key=${feed.name} feed=${feed} feeds=${feeds} own=${own} />`)}</ul>
      `}
      ${can("update_me") && html`<button class="primary" onClick=${() => setIsAdding(true)}><${Icon} name="add" />Add a calendar</button>`}
      ${isAdding && html`<${AddCalendar} onClose=${() => setIsAdding(false)} />`}
    <//>
  `;
}

const ELSEWHERE = "An event that you make in a CalDAV calendar is not in it. Your app gets that from the calendar's own server.";

function Subscriptions() {
  const addresses = useGet("me/subscriptions", {}, ["changes"]);
  /** @param {string} name @param {string} title @param {string} about */
  const address = (name, title, about) => {
    async function replace() {
      if (!(await ask("Replace this address?", "Apps that use the old one stop getting updates.", { yes: "Replace" }))) return;
      await write("POST", `me/subscriptions/${name}/replace`);
      notify("Replaced the address");
    }
    return html`
      <li class="row">
        <div><span class="title">${title}</span><small>${about}</small></div>
        <${Action} class="quiet" aria-label=${`Replace the ${name} address`} run=${replace}>Replace<//>
        ${addresses.data[name] && html`<${Copyable} label=${`the ${name} address`} text=${addresses.data[name]} />`}
      </li>
    `;
  };
  return html`
    <${Section} title="Subscribe from another app" about="Anybody who has one of these addresses can read what it shows.">
      <${Progress} of=${addresses} />
      <${Warnings} lines=${addresses.data?.warnings} />
      ${addresses.data && html`
        <ul class="card">
          ${address("calendar", "Your built-in calendar and invitations", ELSEWHERE)}
          ${address("tasks", "Tasks that are due", "Your own open tasks, on their days.")}
        </ul>
      `}
    <//>
  `;
}

export function Calendars() {
  return html`<${Feeds} />${me().scope === "write" && html`<${Subscriptions} />`}`;
}
