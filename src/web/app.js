// The shell: signs in, keeps the page live, and shows the view that the address names.

import { render } from "preact";
import { useEffect, useErrorBoundary, useState } from "preact/hooks";

import { Activity } from "./activity.js";
import { Agenda } from "./agenda/view.js";
import { Chat } from "./chat/view.js";
import { Unread } from "./inbox/unread.js";
import { Inbox } from "./inbox/view.js";
import { needsSignIn, ownWrites } from "./lib/api.js";
import { keepFocus } from "./lib/focus.js";
import { html } from "./lib/html.js";
import { focusOn, useShortcuts } from "./lib/input.js";
import { loadMarks, marks, recoveries, stayLive } from "./lib/live.js";
import { useLoad } from "./lib/load.js";
import { loadPeople } from "./lib/people.js";
import { go, route } from "./lib/route.js";
import { departure, loadSession, session } from "./lib/session.js";
import { useStore } from "./lib/store.js";
import { Settings } from "./me/view.js";
import { Tasks } from "./tasks/view.js";
import { Avatar, Failure, Progress } from "./ui/controls.js";
import { Dialog, Questions } from "./ui/dialog.js";
import { Icon } from "./ui/icons.js";
import { Notices } from "./ui/notices.js";
import { SignIn } from "./ui/sign-in.js";
import { Toasts } from "./ui/toasts.js";
import { Wiki } from "./wiki.js";

const VIEWS = [
  { name: "agenda", title: "Agenda", key: "1", View: Agenda },
  { name: "tasks", title: "Tasks", key: "2", View: Tasks },
  { name: "inbox", title: "Inbox", key: "i", View: Inbox },
  { name: "wiki", title: "Wiki", key: "3", View: Wiki },
  { name: "chat", title: "Chat", key: "4", View: Chat },
  { name: "activity", title: "Activity", key: "5", View: Activity },
  { name: "me", title: "Me", key: "6", View: Settings },
];

const SHORTCUTS = [
  ["1 to 6", "Go to a section"],
  ["I", "Go to the inbox"],
  ["C", "Create an event or a task"],
  ["/", "Search"],
  ["D, W, M", "Show a day, a week or a month"],
  ["T, J, K", "Go to today, onward or back"],
  ["F", "Find a time"],
  ["Shift + arrows", "Move the event in focus. Enter saves, and Escape cancels."],
  ["Delete", "Delete the event in focus"],
  ["↑ ↓, Space", "Go through tasks and checkboxes, and tick one"],
];

const BRAND = html`<span class="brand"><img src="assets/icon.svg" alt="" width="26" height="26" />Almanac</span>`;

/** Bookmarks may name the Status view, which is now a part of Me. @param {import("./lib/route.js").Route} address */
function resolve(address) {
  return address.view === "status" ? { ...address, view: "me", parts: ["status"] } : address;
}

/** A fault in one view leaves the others within reach. @param {{children: Children}} props */
function Contained({ children }) {
  const [error, retry] = useErrorBoundary((caught) => reportError(caught));
  if (!error) return children;
  return html`<div class="page"><${Failure} error="This view could not be drawn." retry=${retry} /></div>`;
}

/** @param {{caller: Me, current: string, onHelp: () => void}} props */
function Masthead({ caller, current, onHelp }) {
  const link = (/** @type {(typeof VIEWS)[number]} */ { name, title }) => html`
    <a href=${`#${name}`} aria-current=${name === current ? "page" : undefined}>
      <${Icon} name=${name} />${title}${name === "inbox" && html`<${Unread} />`}
    </a>
  `;
  return html`
    <header class="masthead">
      <button class="skip" onClick=${() => focusOn("main")}>Skip to the content</button>
      ${BRAND}
      <nav aria-label="Sections">${VIEWS.map(link)}</nav>
      <div class="account">
        <button class="quiet square" aria-label="Keyboard shortcuts" title="Keyboard shortcuts" onClick=${onHelp}>?</button>
        ${caller.scope === "read" && html`<span class="pill">Read only</span>`}
        ${caller.email && html`<${Avatar} name=${caller.name} isLarge />`}
      </div>
    </header>
  `;
}

/** @param {{caller: Me}} props */
function Shell({ caller }) {
  const address = resolve(useStore(route));
  const { name, title, View } = VIEWS.find((view) => view.name === address.view) ?? VIEWS[0];
  const [showsHelp, setShowsHelp] = useState(false);
  const isSignedOut = useStore(needsSignIn);
  useEffect(() => void (document.title = `${title} · Almanac`), [title]);
  useShortcuts({
    ...Object.fromEntries(VIEWS.map((view) => [view.key, () => go(`#${view.name}`)])),
    "?": () => setShowsHelp(true),
    "/": () => focusOn("input[type=search]"),
  });
  // A new zone changes every time that was read, so the view starts afresh. Me is where it is being changed.
  const viewKey = name === "me" ? name : `${name} ${caller.timezone}`;
  return html`
    <${Masthead} caller=${caller} current=${name} onHelp=${() => setShowsHelp(true)} />
    <main tabindex="-1" key=${viewKey}>
      <${Notices} />
      <${Contained}><${View} ...${address} /><//>
    </main>
    <${Toasts} />
    <${Questions} />
    ${showsHelp && html`
      <${Dialog} title="Keyboard shortcuts" onClose=${() => setShowsHelp(false)}>
        <dl class="shortcuts">${SHORTCUTS.map(([keys, job]) => html`<dt><kbd>${keys}</kbd></dt><dd>${job}</dd>`)}</dl>
      <//>
    `}
    ${isSignedOut && html`
      <${Dialog} title="Sign in again">
        <p>Your session has ended. What you typed is still here.</p>
        <${SignIn} />
      <//>
    `}
  `;
}

/** The caller's tools, zone and colleagues can change while the page is open. */
function useFreshSession(/** @type {boolean} */ hasStarted) {
  const { access, feeds } = useStore(marks);
  const version = [access, feeds, useStore(ownWrites), useStore(recoveries)].join();
  useLoad(hasStarted && "session", loadSession, version);
  // A large team's names are many, so they are read again only when people have changed.
  useLoad(hasStarted && "people", () => loadSession().then(loadPeople), [access, useStore(recoveries)].join());
}

async function start() {
  await Promise.all([loadSession(), loadMarks()]);
  await loadPeople();
  return true;
}

function App() {
  const [caller, isSignedOut] = [useStore(session), useStore(needsSignIn)];
  const [hasStarted, setHasStarted] = useState(false);
  const starting = useLoad(!hasStarted && !isSignedOut && "start", () => start().then(setHasStarted));
  useEffect(() => void (hasStarted && stayLive()), [hasStarted]);
  const isInside = !useStore(departure) && hasStarted;
  useFreshSession(isInside);
  if (isInside) return html`<${Shell} caller=${caller} />`;
  if (!isSignedOut) return html`<main class="page"><${Progress} of=${starting} /></main>`;
  return html`<main><div class="card welcome">${BRAND}<h1>Sign in</h1><${SignIn} /></div></main>`;
}

keepFocus();
render(html`<${App} />`, /** @type {HTMLElement} */ (document.getElementById("app")));
