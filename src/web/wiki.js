// The wiki: a search with the passages that match, and otherwise what changed this week.

import { useState } from "preact/hooks";

import { now } from "./lib/clock.js";
import { agoLabel } from "./lib/dates.js";
import { html } from "./lib/html.js";
import { useGet, useList, useSettled } from "./lib/load.js";
import { setQuery } from "./lib/route.js";
import { can, me } from "./lib/session.js";
import { useStore } from "./lib/store.js";
import { Empty, More, OutLink, Progress, SearchBox, Warnings } from "./ui/controls.js";
import { Diff } from "./ui/diff.js";

/**
 * A search result, or a page's change.
 * @typedef {object} Page
 * @property {string} page_id
 * @property {string} title
 * @property {string} url
 * @property {string} [updated_at]
 * @property {string} [updated_by]
 * @property {string[]} [also_by]
 * @property {string[]} [path]
 * @property {string} [snippet]
 * @property {Passage[]} [passages]
 * @property {string[]} [sections]
 * @property {boolean} [created]
 * @property {string} [renamed_from]
 * @property {Row[]} [rows]
 */

const WORD = /([\p{L}\p{N}]+)/u;

/** Words that begin with the same five letters count as the same, which is close to how the search stems them. @param {string} word */
const stemOf = (word) => word.toLowerCase().normalize("NFD").replace(/\p{M}/gu, "").slice(0, 5);

const FILLERS = new Set("the and for are how who what when where which does can our with from".split(" "));

/** @param {{text: string, query: string}} props */
function Marked({ text, query }) {
  const sought = query.split(WORD).filter((word, index) => index % 2 && word.length > 2 && !FILLERS.has(word.toLowerCase()));
  const stems = new Set(sought.map(stemOf));
  return text.split(WORD).map((piece) => (stems.has(stemOf(piece)) ? html`<mark>${piece}</mark>` : piece));
}

/** @param {Page} page */
function byline({ updated_at, updated_by, also_by = [] }) {
  const authors = [updated_by, ...also_by].filter(Boolean).join(", ");
  return [authors, updated_at && agoLabel(updated_at)].filter(Boolean).join(" · ");
}

/** @param {{query: string}} props */
function Results({ query }) {
  const found = useGet("search/pages", { query, limit: 20 }, ["changes"]);
  const passage = (/** @type {Passage} */ { section, text, name, comment_id, author = "somebody" }) => {
    const place = comment_id ? `Comment by ${author}` : (name ?? section);
    return html`<blockquote>${place && html`<b>${place}</b>`}<${Marked} text=${text} query=${query} /></blockquote>`;
  };
  const result = (/** @type {Page} */ page) => html`
    <li key=${page.page_id} class="wiki-page">
      <h2><${OutLink} href=${page.url}>${page.title}<//></h2>
      <small>${[page.path?.join(" › "), byline(page)].filter(Boolean).join(" · ")}</small>
      ${(page.passages ?? [{ text: page.snippet ?? "" }]).filter(({ text }) => text).map(passage)}
    </li>
  `;
  /** @type {Page[]} */
  const results = found.data?.results ?? [];
  return html`
    <${Progress} of=${found} />
    <${Warnings} lines=${found.data?.warnings} />
    ${results.length > 0 && html`<ul class="card">${results.map(result)}</ul>`}
    ${found.data && results.length === 0 && html`<${Empty} icon="search" title="No page matches">Try other words.<//>`}
  `;
}

/** @param {{id: string}} props */
function Versions({ id }) {
  const versions = useList(`pages/${id}/versions`, {}, { field: "changes", step: 1, topics: ["changes"] });
  const version = (/** @type {Page} */ page) => html`
    <small>${byline(page)}${page.created && " · the first version that was kept"}</small>
    ${page.renamed_from && html`<p>Renamed from “${page.renamed_from}” to “${page.title}”. DocMost does not record by whom.</p>`}
    ${page.rows && html`<${Diff} rows=${page.rows} />`}
    ${!page.rows && !page.renamed_from && html`<p class="muted">No change to its text is on record.</p>`}
  `;
  return html`
    <div class="disclosed">
      <${Progress} of=${versions} />
      <${Warnings} lines=${versions.data?.warnings} />
      ${versions.data?.items.map(version)}
      ${versions.data?.cursor && html`<button class="quiet" onClick=${versions.showMore}>Show older versions</button>`}
    </div>
  `;
}

/** @param {{page: Page}} props */
function ChangedPage({ page }) {
  const [isOpen, setIsOpen] = useState(false);
  const sections = page.sections?.map((section) => (section === "(top)" ? "the opening" : section)).join(", ");
  return html`
    <li class="row">
      <div>
        <${OutLink} class="title" href=${page.url}>${page.title}<//> ${page.created && html`<span class="pill good">New</span>`}
        <small>${byline(page)}${sections && !page.created && ` · in ${sections}`}</small>
        ${page.renamed_from && html`<small>Renamed from “${page.renamed_from}”</small>`}
      </div>
      <button class="quiet" aria-expanded=${isOpen} aria-label=${`Changes to ${page.title}`} onClick=${() => setIsOpen(!isOpen)}>Changes</button>
      ${isOpen && html`<${Versions} id=${page.page_id} />`}
    </li>
  `;
}

function ThisWeek() {
  const list = useList("page-changes", {}, { field: "changes", step: 1, topics: ["changes"], refreshesByTheMinute: true });
  /** @type {Page[]} */
  const pages = list.data?.items ?? [];
  return html`
    <h2>Changed this week</h2>
    <${Progress} of=${list} />
    <${Warnings} lines=${list.data?.warnings} />
    ${pages.length > 0 && html`<ul class="card">${pages.map((page) => html`<${ChangedPage} key=${page.page_id} page=${page} />`)}</ul>`}
    ${list.data && pages.length === 0 && html`<p class="muted">No page has changed in the last seven days.</p>`}
    <${More} of=${list} />
  `;
}

/** @param {import("./lib/route.js").Route} route */
export function Wiki({ query: { q = "" } }) {
  const query = useSettled(q);
  useStore(now);
  if (me().docmost_linked === false) {
    return html`
      <${Empty} icon="wiki" title="Link your wiki account">
        <p>Almanac shows you only what DocMost lets you open.</p>
        <a class="button primary" href="#me">Link DocMost</a>
      <//>
    `;
  }
  if (!can("docmost_search")) {
    return html`<${Empty} icon="wiki" title="No wiki yet">Set <code>DOCMOST_BASE_URL</code> and an account, and restart Almanac.<//>`;
  }
  return html`
    <div class="page narrow wiki">
      <div class="toolbar"><h1>Wiki</h1></div>
      <div role="search">
        <${SearchBox} label="Search the wiki" placeholder="Search, or ask a whole question" value=${q}
          onValue=${(/** @type {string} */ text) => setQuery({ q: text })} />
      </div>
      ${WORD.test(query) ? html`<${Results} query=${query} />` : can("docmost_list_changes") && html`<${ThisWeek} />`}
    </div>
  `;
}
