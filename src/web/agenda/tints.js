// Each calendar's colour. It is remembered in this browser, so adding or removing a calendar changes no other's.

import { TINTS } from "../ui/controls.js";

const REMEMBERED = "almanac-tints";

/** @type {WeakMap<Feed[], Map<string, number>>} */
const chosen = new WeakMap();

/** The browser keeps this in place of the name, which the next person to sign in has no business knowing. @param {string} name */
const hashOf = (name) => [...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 1_000_003, 0);

/** A new calendar gets a colour that the fewest others have. @param {Feed[]} feeds */
function choose(feeds) {
  /** @type {Record<number, number>} */
  const tints = JSON.parse(localStorage.getItem(REMEMBERED) ?? "{}");
  const hashes = feeds.map((feed) => hashOf(feed.name));
  for (const hash of hashes) {
    const uses = Array.from({ length: TINTS }, (_, tint) => hashes.filter((other) => tints[other] === tint).length);
    tints[hash] ??= uses.indexOf(Math.min(...uses));
  }
  localStorage.setItem(REMEMBERED, JSON.stringify(tints));
  return new Map(feeds.map((feed, index) => [feed.name, tints[hashes[index]]]));
}

/** @param {Feed[]} feeds @param {string} name */
export function feedTint(feeds, name) {
  if (feeds.length > 0 && !chosen.has(feeds)) chosen.set(feeds, choose(feeds));
  return `tint-${chosen.get(feeds)?.get(name) ?? 0}`;
}
