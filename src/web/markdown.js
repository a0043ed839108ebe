// The Markdown that models write in answers, as elements. HTML stays text, and an image becomes a link.

import { h, link } from "./dom.js";

const INLINE = /`([^`]+)`|\*\*(.+?)\*\*|\*([^\s*][^*]*)\*|!?\[([^[\]]*)\]\(([^\s()]+)\)|(https?:\/\/[^\s<>()]*[^\s<>().,;:!?])/;
const ITEM = /^\s*(?:[-*+]|(\d+)[.)])\s+/;

/** @param {string} text @returns {(Node | string)[]} */
function inline(text) {
  const parts = [];
  for (let match; (match = INLINE.exec(text)); text = text.slice(match.index + match[0].length)) {
    const [, code, strong, emphasis, words, address, bare] = match;
    parts.push(text.slice(0, match.index));
    if (code) parts.push(h("code", {}, code));
    else if (strong) parts.push(h("strong", {}, inline(strong)));
    else if (emphasis) parts.push(h("em", {}, inline(emphasis)));
    else parts.push(link(address ?? bare, words || (address ?? bare)));
  }
  return [...parts, text];
}

/** @param {string} text */
export function markdown(text) {
  const lines = text.split("\n");
  /** Takes lines for as long as they pass. @param {(line: string) => boolean} test */
  const take = (test) => {
    const end = lines.findIndex((line) => !test(line));
    return lines.splice(0, end < 0 ? lines.length : end);
  };
  const blocks = [];
  while (lines.length) {
    const [first] = lines;
    if (first.startsWith("```")) {
      lines.shift();
      blocks.push(h("pre", {}, take((line) => !line.startsWith("```")).join("\n")));
      lines.shift();
    } else if (ITEM.test(first)) {
      const start = ITEM.exec(first)?.[1];
      blocks.push(h(start ? "ol" : "ul", { start }, take((line) => ITEM.test(line)).map((line) => h("li", {}, inline(line.replace(ITEM, ""))))));
    } else if (first.startsWith("|")) {
      const rows = take((line) => line.startsWith("|")).filter((line) => /[^-|:\s]/.test(line));
      const cells = (/** @type {string} */ row) => row.trim().replace(/^\||\|$/g, "").split("|");
      blocks.push(h("table", {}, rows.map((row, n) => h("tr", {}, cells(row).map((cell) => h(n ? "td" : "th", {}, inline(cell.trim())))))));
    } else {
      lines.shift();
      if (first.trim()) blocks.push(h(/^#+ /.test(first) ? "h3" : "p", {}, inline(first.replace(/^#+ /, ""))));
    }
  }
  return blocks;
}
