// Who is using the page, and the ways to sign in and out.

import { Problem, SAMPLE_PERSON, answered, expectedSession, get, hasToken, needsSignIn, setToken } from "./api.js";
import { setZone } from "./clock.js";
import { Store, forgetDrafts } from "./store.js";

/** Whose drafts the tab holds. */
const DRAFTS_OF = "almanac-drafts-of";

/** The mark of the last session that was signed out of. While the server was out of reach, it may not have ended. */
const LEFT_SESSION = "almanac-left-session";

const otherTabs = new BroadcastChannel("almanac-sign-out");

/** Set once the user has signed out, in this tab or another. It is `untold` while the server does not know. */
export const departure = new Store(/** @type {"" | "told" | "untold"} */ (""));

export const session = new Store(/** @type {Me | null} */ (null));

/** Views are drawn only once there is a session. */
export function me() {
  return /** @type {Me} */ (session.value);
}

/** Whether the server offers this caller a tool. @param {string} tool */
export function can(tool) {
  return me().tools.includes(tool);
}

/** The demo opens as the sample person who has the server's zone. @returns {Promise<Me>} */
async function whoAmI() {
  const hasChosen = sessionStorage.getItem(SAMPLE_PERSON) !== null;
  /** @type {Me} */
  const caller = await get("me").catch((error) => {
    // A real server may have taken the demo's place.
    if (!hasChosen || error.code !== "forbidden") throw error;
    sessionStorage.removeItem(SAMPLE_PERSON);
    return get("me");
  });
  if (!caller.demo || hasChosen) return caller;
  /** @type {Person[]} */
  const samples = caller.tools.includes("list_people") ? (await get("directory")).people : [];
  sessionStorage.setItem(SAMPLE_PERSON, samples.find((person) => person.timezone === caller.timezone)?.email ?? "");
  return get("me");
}

/** @param {string} email */
export function actAsSample(email) {
  sessionStorage.setItem(SAMPLE_PERSON, email);
  location.reload();
}

export async function loadSession() {
  const caller = await whoAmI();
  if (caller.session && caller.session === localStorage.getItem(LEFT_SESSION) && !hasToken()) {
    needsSignIn.set(true);
    await endSession();
    throw new Problem("unauthorized", "");
  }
  // Nothing that was read before signing out may stay, even unseen.
  if (departure.value) return location.reload();
  const [identity, earlier] = [caller.email ?? caller.name, sessionStorage.getItem(DRAFTS_OF)];
  sessionStorage.setItem(DRAFTS_OF, identity);
  if (earlier && earlier !== identity) {
    // Nothing that one person read or typed may stay for the next.
    forgetDrafts();
    if (session.value) return location.reload();
  }
  expectedSession.set(caller.session ?? "");
  setZone(caller.timezone);
  if (JSON.stringify(caller) !== JSON.stringify(session.value)) session.set(caller);
  needsSignIn.set(false);
}

const AS_JSON = { accept: "application/json" };

export async function takesDocmostAccounts() {
  const response = await answered(fetch("sign-in", { headers: AS_JSON }));
  return Boolean((await response.json()).docmost);
}

/** @param {{code: string} | {email: string, password: string}} proof */
export async function signIn(proof) {
  await answered(fetch("sign-in", { method: "POST", headers: AS_JSON, body: new URLSearchParams(proof) }));
  setToken(null);
  await loadSession();
}

/** @param {string} token */
export async function signInWithToken(token) {
  setToken(token);
  try {
    await loadSession();
  } catch (error) {
    setToken(null);
    throw error;
  }
}

/** An open server on loopback has nobody to sign out. */
export function isSignedIn() {
  return hasToken() || Boolean(me().email && !me().demo);
}

/** Takes all that the tab shows and holds away. It needs no server. */
function leave() {
  forgetDrafts();
  sessionStorage.clear();
  history.replaceState(null, "", location.pathname);
  departure.set("told");
  needsSignIn.set(true);
}

otherTabs.addEventListener("message", leave);

/** Only the server can end the cookie, which no script can reach. */
async function endSession() {
  await answered(fetch("sign-out", { method: "POST" }));
  if (departure.value) departure.set("told");
}

export async function signOut() {
  const mark = me().session;
  if (mark) localStorage.setItem(LEFT_SESSION, mark);
  otherTabs.postMessage("");
  leave();
  await endSession().catch(() => mark && departure.set("untold"));
}
