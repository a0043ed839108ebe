// What a turn changed and what it drew on. The server tells both, whatever the model says.

import { html } from "../lib/html.js";
import { count, plain } from "../lib/words.js";
import { OutLink } from "../ui/controls.js";
import { Icon } from "../ui/icons.js";

const MOST_IN_VIEW = 4;

const ICONS = { page: "wiki", comment: "chat", attachment: "text", event: "agenda", task: "text" };

/** @param {{message: Message}} props */
export function Changes({ message: { changes = [] } }) {
  const line = (/** @type {typeof changes[number]} */ { change_id, summary, in_doubt }) =>
    html`<li key=${change_id}>${plain(summary)}${in_doubt && " (it is not known whether this took effect)"}</li>`;
  return changes.length > 0 && html`<div class="changed"><strong>Changed</strong><ul>${changes.map(line)}</ul></div>`;
}

/** @param {Source} source */
function link({ kind, title, url }) {
  const label = html`<${Icon} name=${ICONS[kind]} label=${kind} /><span>${title}</span>`;
  // Events and tasks open here, under whichever name this page was reached.
  if (kind === "event" || kind === "task") return html`<a class="button" href=${new URL(url).hash}>${label}</a>`;
  return html`<${OutLink} class="button" href=${url}>${label}<//>`;
}

/** @param {{message: Message}} props */
export function Sources({ message: { citations = [], sources = [], more_sources = 0, changes = [], stop_reason } }) {
  if (citations.length > 0) {
    return html`<p class="sources">Sources ${citations.map((page) => link({ ...page, kind: "page" }))}</p>`;
  }
  if (stop_reason !== "end_turn") return null;
  if (sources.length === 0) {
    return changes.length === 0 && html`<p class="sources"><span class="pill">Inferred</span> No page, event or task backs this answer.</p>`;
  }
  const rest = sources.slice(MOST_IN_VIEW);
  return html`
    <p class="sources">Looked at ${sources.slice(0, MOST_IN_VIEW).map(link)}</p>
    ${rest.length > 0 && html`
      <details class="more-sources">
        <summary>${count(rest.length + more_sources, "more source")}</summary>
        <p class="sources">${rest.map(link)}${more_sources > 0 && `and ${count(more_sources, "older one")}`}</p>
      </details>
    `}
  `;
}
