// The count of what waits, and a word for each item that arrives while the page is open.

import { useEffect, useRef } from "preact/hooks";

import { html } from "../lib/html.js";
import { useGet } from "../lib/load.js";
import { go } from "../lib/route.js";
import { can } from "../lib/session.js";
import { Store } from "../lib/store.js";
import { mention } from "../ui/toasts.js";

const MOST_COUNTED = 99;
const WISH = "almanac-browser-notifications";

/** A tab that is out of view follows no changes, so while it may notify, it asks this often. */
const ASK_EVERY_MILLIS = 30_000;

/** Browsers offer them only over https or on loopback. */
export const canNotify = "Notification" in window && isSecureContext;

export const notifies = new Store(canNotify && Notification.permission === "granted" && localStorage.getItem(WISH) === "on");

/** @param {boolean} isWanted */
export async function setNotifies(isWanted) {
  if (isWanted && (await Notification.requestPermission()) !== "granted") {
    throw new Error("The browser does not allow it. Its settings for this site can change that.");
  }
  localStorage.setItem(WISH, isWanted ? "on" : "off");
  notifies.set(isWanted);
}

/** @param {InboxItem[]} items Newest first. */
function announce(items) {
  // A chat shows its own question.
  const [newest, ...others] = items.filter((item) => item.kind !== "approval" || document.hidden);
  if (!newest) return;
  const text = others.length > 0 ? `${newest.summary}, and ${others.length} more in your inbox` : newest.summary;
  if (!notifies.value || (!document.hidden && document.hasFocus())) return mention(text);
  try {
    // With a tag, several tabs raise one.
    const raised = new Notification(text, { tag: `almanac-${newest.id}`, icon: "assets/icon.svg" });
    raised.onclick = () => {
      window.focus();
      go("#inbox");
    };
  } catch {
    // Phones raise them only from a service worker.
    mention(text);
  }
}

export function Unread() {
  const loaded = useGet(can("list_inbox") && "me/inbox", { unread: true, limit: MOST_COUNTED }, ["inbox"]);
  /** @type {InboxItem[] | undefined} */
  const items = loaded.data?.items;
  const newestKnown = useRef(/** @type {number | null} */ (null));
  useEffect(() => {
    if (!items) return;
    const known = newestKnown.current;
    if (known !== null) announce(items.filter((item) => item.id > known));
    newestKnown.current = Math.max(known ?? 0, items[0]?.id ?? 0);
  }, [items]);
  const askAgain = useRef(loaded.retry);
  askAgain.current = loaded.retry;
  useEffect(() => {
    const timer = setInterval(() => document.hidden && notifies.value && askAgain.current(), ASK_EVERY_MILLIS);
    return () => clearInterval(timer);
  }, []);
  if (!items?.length) return null;
  return html`<span class="count">${items.length}${loaded.data.next_cursor && "+"}<span class="unseen"> unread</span></span>`;
}
