// CommonMark with tables. The parser's tokens become elements, so no string is ever taken for markup.

import MarkdownIt from "markdown-it";
import { h } from "preact";
import { useMemo } from "preact/hooks";

import { html } from "../lib/html.js";
import { OutLink } from "./controls.js";

/** @typedef {ReturnType<typeof parser.parse>[number]} Token */

const parser = new MarkdownIt({ html: false, linkify: true });
parser.linkify.set({ fuzzyLink: false });

/** @param {Token} token @param {string} name */
const attribute = (token, name) => String(token.attrGet(name) ?? "");

/** A token that holds no others. @param {Token} token @returns {Children} */
function leaf(token) {
  switch (token.type) {
    case "inline":
      return elements(token.children ?? []);
    // In a chat, a new line is meant as one.
    case "softbreak":
    case "hardbreak":
    case "hr":
      return h(token.tag, null);
    case "code_inline":
      return html`<code>${token.content}</code>`;
    case "code_block":
    case "fence":
      return html`<pre><code>${token.content}</code></pre>`;
    case "image":
      // Loading it would tell its host what a model had put in the address.
      return html`<${OutLink} href=${attribute(token, "src")}>${token.content || "Image"}<//>`;
    default:
      return token.content;
  }
}

/** @param {Token} opening @param {Children[]} children @returns {Children} */
function branch(opening, children) {
  // The paragraphs of a tight list are hidden.
  if (opening.hidden) return children;
  switch (opening.tag) {
    case "a":
      return html`<${OutLink} href=${attribute(opening, "href")}>${children}<//>`;
    case "table":
      return html`<div class="scrolls" tabindex="0" role="group" aria-label="Table"><table>${children}</table></div>`;
    case "th":
    case "td":
      return h(opening.tag, { class: attribute(opening, "style").replace("text-align:", "") }, children);
    case "ol":
      return html`<ol start=${attribute(opening, "start") || undefined}>${children}</ol>`;
    default:
      return h(opening.tag, null, children);
  }
}

/** @param {Token[]} tokens */
function elements(tokens) {
  /** @type {Children[]} */
  let children = [];
  /** @type {[Token, Children[]][]} */
  const open = [];
  for (const token of tokens) {
    if (token.nesting === 1) {
      open.push([token, children]);
      children = [];
    } else if (token.nesting === -1) {
      const [opening, siblings] = /** @type {[Token, Children[]]} */ (open.pop());
      siblings.push(branch(opening, children));
      children = siblings;
    } else {
      children.push(leaf(token));
    }
  }
  return children;
}

/** @param {{text: string}} props */
export function Markdown({ text }) {
  return useMemo(() => html`<div class="prose">${elements(parser.parse(text, {}))}</div>`, [text]);
}

/** Plain text in which addresses can be followed. @param {{text: string}} props */
export function Linked({ text }) {
  const parts = [];
  let from = 0;
  for (const match of parser.linkify.match(text) ?? []) {
    parts.push(text.slice(from, match.index), html`<${OutLink} href=${match.url}>${match.raw}<//>`);
    from = match.lastIndex;
  }
  return [...parts, text.slice(from)];
}
