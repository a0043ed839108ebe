// Feeds, health, the activity log, and settings to copy into MCP clients.

import { get, hasToken, send } from "./api.js";
import { button, code, empty, fill, h, notify, reason } from "./dom.js";

/** @typedef {import("./api.js").Me} Me */

/** @param {number} seconds */
function ago(seconds) {
  const [size, unit] = /** @type {const} */ ([[86400, "day"], [3600, "hour"], [60, "minute"]]).find(([size]) => seconds >= size) ?? [1, "second"];
  return new Intl.RelativeTimeFormat("en", { numeric: "auto" }).format(-Math.floor(Math.max(0, seconds) / size), unit);
}

/** @param {string} state @param {string} title @param {import("./dom.js").Child[]} details @param {import("./dom.js").Child} action */
function row(state, title, details, action = false) {
  return h("li", { class: "row" }, h("div", {}, h("span", { class: "title" }, title), details), state && h("span", { class: `pill ${state}` }, state), action);
}

/** @param {Me} me @param {HTMLElement} card */
async function feeds(me, card) {
  if (!me.tools.includes("list_feeds")) return fill(card, empty("No feeds", "Set ", code("CALENDAR_FEED_URL"), ", or add ", code("[[feeds]]"), " to config.toml."));
  /** @param {{name: string, state: string, events: number, layer?: string, age_seconds?: number, last_error?: string, warnings?: string[]}} feed */
  const item = (feed) => {
    const refresh = async () => {
      const [after] = (await send("POST", "feeds/refresh", { feed: feed.name })).feeds;
      notify(after.last_error ?? `Refreshed ${feed.name}`);
      await feeds(me, card);
    };
    const age = feed.age_seconds === undefined ? "Never loaded" : `${feed.events} events from ${feed.layer}, refreshed ${ago(feed.age_seconds)}`;
    const warnings = feed.warnings && h("details", {}, h("summary", {}, `${feed.warnings.length} warnings`), feed.warnings.map((line) => h("small", {}, line)));
    const action = me.tools.includes("refresh_feeds") && button("Refresh", refresh, { "aria-label": `Refresh ${feed.name}`, "data-key": feed.name });
    return row(feed.state, feed.name, [h("small", {}, age), feed.last_error && h("small", { class: "late" }, feed.last_error), warnings], action);
  };
  fill(card, h("ul", {}, (await get("feeds")).feeds.map(item)));
}

/** @param {Me} _ @param {HTMLElement} card */
async function health(_, card) {
  /** @param {{name: string, state: string, detail: string}} check */
  const item = (check) => row(check.state, check.name === "docmost" ? "DocMost" : "Model", [h("small", {}, check.detail)]);
  fill(card, h("ul", {}, (await get("status")).checks.map(item)));
}

/** @param {Me} me @param {HTMLElement} card @param {any[]} known @param {string} cursor */
async function activity(me, card, known = [], cursor = "") {
  const page = await get("changes", { limit: "8", cursor });
  const changes = [...known, ...page.changes];
  /** @param {{change_id: number, at: string, actor: string, surface: string, summary: string, undoable: boolean, undone_by?: number}} change */
  const item = (change) => {
    const undo = async () => {
      await send("POST", "undo", { change_id: change.change_id });
      notify(`Undone: ${change.summary}`);
      await activity(me, card);
    };
    const who = h("small", { title: change.at }, `${change.actor} through ${change.surface}, ${ago((Date.now() - Date.parse(change.at)) / 1000)}`);
    return row(change.undone_by ? "undone" : "", change.summary, [who], change.undoable && me.tools.includes("undo") && button("Undo", undo, { "aria-label": `Undo: ${change.summary}` }));
  };
  const more = page.next_cursor && button("Show more", () => activity(me, card, changes, page.next_cursor), { class: "quiet more" });
  fill(card, changes.length ? h("ul", {}, changes.map(item)) : empty("Nothing yet", "Changes by people and assistants show here."), more);
}

/** Each client's settings, and where they go. The token is left for the reader to fill in. @param {Me} me @returns {Record<string, string[]>} */
function snippets(me) {
  const url = new URL("mcp", me.public_url ? `${me.public_url}/` : location.href);
  const bearer = hasToken() ? "Bearer YOUR_TOKEN" : undefined;
  const headers = bearer && { Authorization: bearer };
  const json = (/** @type {object} */ value) => JSON.stringify(value, null, 2);
  const isPlain = url.protocol === "http:" && !["localhost", "127.0.0.1"].includes(url.hostname);
  const args = ["-y", "mcp-remote", url.href, ...(isPlain ? ["--allow-http"] : []), ...(bearer ? ["--header", "Authorization:${AUTH_HEADER}"] : [])];
  return {
    "Claude Desktop": ["claude_desktop_config.json", json({ mcpServers: { almanac: { command: "npx", args, env: bearer && { AUTH_HEADER: bearer } } } })],
    "Claude Code": ["A terminal", `claude mcp add --transport http almanac '${url.href.replaceAll("'", "%27")}'${bearer ? ` --header 'Authorization: ${bearer}'` : ""}`],
    Cursor: ["~/.cursor/mcp.json", json({ mcpServers: { almanac: { url, headers } } })],
    "VS Code": [".vscode/mcp.json", json({ servers: { almanac: { type: "http", url, headers } } })],
  };
}

/** @param {Me} me @param {HTMLElement} card */
async function connect(me, card, chosen = "Claude Desktop") {
  const all = snippets(me);
  const [place, text] = all[chosen];
  const shown = h("pre", { tabindex: 0 }, text);
  const copy = async () => {
    // The clipboard needs https or loopback. Elsewhere the text is left selected.
    getSelection()?.selectAllChildren(shown);
    await navigator.clipboard?.writeText(text);
    notify(navigator.clipboard ? "Copied" : "Selected: now copy it");
  };
  const tabs = Object.keys(all).map((name) => button(name, () => connect(me, card, name), { "aria-pressed": String(name === chosen) }));
  fill(card, h("div", { class: "connect" }, h("div", { class: "group" }, tabs), shown, h("div", { class: "bar" }, h("small", {}, place), button("Copy", copy))));
}

/** @param {Me} me */
export async function status(me) {
  /** Each card loads by itself, so a slow check holds up no other. @param {string} title @param {(me: Me, card: HTMLElement) => Promise<void>} load */
  const section = (title, load) => {
    const card = h("div", { class: "card" }, h("p", { class: "empty" }, "Checking…"));
    load(me, card).catch((error) => fill(card, h("p", { class: "empty" }, reason(error))));
    return h("section", {}, h("h2", {}, title), card);
  };
  return h(
    "div",
    {},
    h("div", { class: "bar" }, h("h1", {}, "Status"), h("small", {}, `Almanac ${me.version}`)),
    h("div", { class: "split even" }, h("div", {}, section("Feeds", feeds), section("Wiki and model", health), section("Connect an assistant", connect)), section("Activity", activity)),
  );
}
