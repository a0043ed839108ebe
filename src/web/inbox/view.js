// The inbox at `#inbox`, with what has been read at `#inbox/all` and the ways in which it reaches one at `#inbox/settings`.

import { useState } from "preact/hooks";

import { write } from "../lib/api.js";
import { agoLabel } from "../lib/dates.js";
import { classes, html } from "../lib/html.js";
import { useGet, useList } from "../lib/load.js";
import { can, me } from "../lib/session.js";
import { Action, Empty, More, OutLink, Progress, Tabs, Warnings } from "../ui/controls.js";
import { Icon } from "../ui/icons.js";
import { Markdown } from "../ui/markdown.js";
import { notifyFailure } from "../ui/toasts.js";
import { Channels } from "./channels.js";
import { KINDS } from "./kinds.js";
import { Reminders } from "./reminders.js";
import { Routines } from "./routines.js";

/** @param {number[]} [ids] Default: all. */
function markRead(ids) {
  return write("POST", "me/inbox/read", { ids });
}

/**
 * An address on this page is followed here, by whichever name the page was opened.
 * @param {{url: string, onClick?: () => void, children: Children}} props
 */
function Link({ url, children, ...attributes }) {
  const place = /^[^#]*\/(#(?:agenda|tasks|chat|inbox|me)\b.*)$/.exec(url)?.[1];
  return place ? html`<a href=${place} ...${attributes}>${children}</a>` : html`<${OutLink} href=${url} ...${attributes}>${children}<//>`;
}

/** @param {{item: InboxItem}} props */
function Details({ item }) {
  const isAnswer = item.kind === "routine" && Boolean(item.conversation_id);
  const loaded = useGet(!isAnswer && `me/inbox/${item.id}`);
  if (isAnswer) return html`<div class="disclosed"><${Markdown} text=${item.text} /></div>`;
  const line = (/** @type {{text: string, url?: string}} */ { text, url }) =>
    html`<p>${url ? html`<${Link} url=${url}>${text}<//>` : text}</p>`;
  const section = (/** @type {{heading?: string, lines: {text: string}[]}} */ { heading, lines }) =>
    html`${heading && html`<h2>${heading}</h2>`}${lines.map(line)}`;
  return html`<div class="disclosed"><${Progress} of=${loaded} />${loaded.data?.sections.map(section)}</div>`;
}

/** @param {{item: InboxItem}} props */
function Entry({ item }) {
  const [isOpen, setIsOpen] = useState(false);
  const { icon, label } = KINDS[item.kind] ?? KINDS.problem;
  const isLong = item.kind === "routine" || Boolean(item.text?.includes("\n"));
  const mayMark = !item.read && me().scope === "write";
  const follow = () => mayMark && markRead([item.id]).catch(notifyFailure);
  return html`
    <li class=${classes("row item", { unread: !item.read })}>
      <${Icon} name=${icon} label=${label} />
      <div>
        <${Link} class="title" url=${item.url} onClick=${follow}>${item.summary}<//>
        <small>
          ${[agoLabel(item.at), !isLong && item.text].filter(Boolean).join(" · ")}
          ${isLong && item.text && html`
            ${" · "}<button class="link" aria-expanded=${isOpen} onClick=${() => setIsOpen(!isOpen)}>${isOpen ? "Hide" : "Show"}</button>
          `}
        </small>
      </div>
      ${mayMark && html`
        <${Action} class="quiet square" title="Mark as read" aria-label=${`Mark as read: ${item.summary}`} run=${() => markRead([item.id])}>
          <${Icon} name="done" />
        <//>
      `}
      ${isOpen && html`<${Details} item=${item} />`}
    </li>
  `;
}

/** @param {{onlyUnread: boolean}} props */
function Items({ onlyUnread }) {
  const list = useList("me/inbox", { unread: onlyUnread }, { field: "items", step: 30, most: 100, topics: ["inbox"] });
  /** @type {InboxItem[]} */
  const items = list.data?.items ?? [];
  const unread = items.filter((item) => !item.read);
  // What arrives at this very moment has not been seen, so it stays unread.
  const markAll = () => markRead(list.data?.cursor ? undefined : unread.map((item) => item.id));
  return html`
    <${Progress} of=${list} />
    <${Warnings} lines=${list.data?.warnings} />
    ${list.data && items.length === 0 && html`
      <${Empty} icon="inbox" title=${onlyUnread ? "Nothing waits for you" : "Nothing yet"}>
        Invitations, assignments, mentions, reminders and your briefing show here.
      <//>
    `}
    ${items.length > 0 && html`<ul class="card">${items.map((item) => html`<${Entry} key=${item.id} item=${item} />`)}</ul>`}
    <${More} of=${list} />
    ${unread.length > 1 && me().scope === "write" && html`<${Action} class="more" run=${markAll}>Mark all as read<//>`}
  `;
}

function Settings() {
  return html`${can("list_routines") && html`<${Routines} />`}<${Reminders} /><${Channels} />`;
}

/** @param {import("../lib/route.js").Route} route */
export function Inbox({ parts: [asked] }) {
  if (!can("list_inbox")) return html`<div class="page"><${Empty} icon="inbox" title="Inbox">It is turned off on this server.<//></div>`;
  const part = ["all", "settings"].includes(asked) ? asked : "";
  const tabs = [["Unread", "#inbox", part === ""], ["All", "#inbox/all", part === "all"], ["Settings", "#inbox/settings", part === "settings"]];
  return html`
    <div class="page narrow">
      <div class="toolbar"><h1>Inbox</h1></div>
      <${Tabs} label="Inbox" tabs=${tabs} />
      ${part === "settings" ? html`<${Settings} />` : html`<${Items} key=${part} onlyUnread=${part === ""} />`}
    </div>
  `;
}
