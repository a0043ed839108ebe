// The address, as in `#tasks/habits?area=Hiring`. It holds all that decides what a view shows.

import { Store } from "./store.js";

/** @typedef {{view: string, parts: string[], query: Record<string, string>}} Route */

/** @returns {Route} */
function read() {
  const [path, ...rest] = location.hash.slice(1).split("?");
  const [view, ...parts] = path.split("/");
  return { view, parts, query: Object.fromEntries(new URLSearchParams(rest.join("?"))) };
}

export const route = new Store(read());

addEventListener("hashchange", () => route.set(read()));

/** Marks the history's entry for a dialog that has been closed. No script can remove an entry, so Back passes over it. */
const SPENT = "spent";

/** Marks the entry of an open dialog that the address does not name. */
const HELD = "held";

/** What the present entry shows, if it is such a one. */
let spentAt = "";

addEventListener("popstate", () => {
  const shown = JSON.stringify(read());
  const hasGoneNowhere = history.state !== SPENT && spentAt === shown;
  spentAt = history.state === SPENT ? shown : "";
  if (hasGoneNowhere) history.back();
});

/** A path with a query, which leaves out what is empty. @param {string} path @param {Query} query */
export function withQuery(path, query = {}) {
  const pairs = new URLSearchParams();
  for (const [name, given] of Object.entries(query)) {
    for (const value of [given].flat()) {
      if (value !== undefined && value !== "") pairs.append(name, String(value));
    }
  }
  return pairs.size > 0 ? `${path}?${pairs}` : path;
}

/** @param {string} address @param {{replace?: boolean}} options */
export function go(address, { replace = false } = {}) {
  if (replace) history.replaceState(null, "", address);
  else history.pushState(null, "", address);
  spentAt = "";
  route.set(read());
}

/** The present address with other values in its query. @param {Query} changes */
export function here(changes) {
  const { view, parts, query } = route.value;
  return withQuery(`#${[view, ...parts].join("/")}`, { ...query, ...changes });
}

/** Changes the query without a step for the Back button. @param {Query} changes */
export function setQuery(changes) {
  go(here(changes), { replace: true });
}

/** Opens the dialog that these values name, so that Back closes it. @param {Query} values */
export function openOver(values) {
  go(here(values), { replace: history.state === SPENT });
}

/** Closes the dialog whose values have these names. @param {string[]} names */
export function closeOver(...names) {
  setQuery(Object.fromEntries(names.map((name) => [name, undefined])));
  history.replaceState(SPENT, "");
  spentAt = JSON.stringify(read());
}

/**
 * For a dialog that the address does not name: Back calls `onBack`, and goes nowhere. Gives the function that ends that.
 * @param {() => void} onBack
 */
export function catchBack(onBack) {
  const shown = JSON.stringify(read());
  const hold = () => {
    openOver({});
    history.replaceState(HELD, "");
  };
  const listener = () => {
    if (history.state === HELD || JSON.stringify(read()) !== shown) return;
    hold();
    onBack();
  };
  hold();
  addEventListener("popstate", listener);
  return () => {
    removeEventListener("popstate", listener);
    if (history.state === HELD) closeOver();
  };
}
