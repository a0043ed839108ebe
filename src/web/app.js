// The shell: signs in, and shows the view that the address names.

import { agenda } from "./agenda.js";
import { Unauthorized, get, hasToken, setToken } from "./api.js";
import { chat } from "./chat.js";
import { button, code, empty, fill, guarded, h, reason } from "./dom.js";
import { status } from "./status.js";
import { tasks } from "./tasks.js";

/** @type {Record<string, (me: import("./api.js").Me, parts: string[]) => Promise<HTMLElement>>} */
const VIEWS = { agenda, tasks, chat, status };
const view = /** @type {HTMLElement} */ (document.getElementById("view"));
const account = /** @type {HTMLElement} */ (document.getElementById("account"));
let latest = 0;

async function show() {
  const turn = ++latest;
  const [asked, ...parts] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(VIEWS, asked) ? asked : "agenda";
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.getAttribute("href") === `#${name}` ? "page" : null;
    if (tab.ariaCurrent) document.title = `${tab.textContent} · Almanac`;
  }
  let content;
  try {
    const me = await get("me");
    fill(account, hasToken() && [`${me.name}${me.scope === "read" ? " (read only)" : ""}`, button("Sign out", signOut, { class: "quiet" })]);
    content = await VIEWS[name](me, parts);
  } catch (error) {
    content = error instanceof Unauthorized ? signIn() : empty("That did not work", reason(error), " ", button("Try again", show));
  }
  if (turn !== latest) return;
  fill(view, content);
  /** @type {HTMLElement | null} */ (view.querySelector("[autofocus]"))?.focus();
}

function signOut() {
  setToken(null);
  location.reload();
}

function signIn() {
  const wasRefused = hasToken();
  setToken(null);
  fill(account);
  const token = h("input", { type: "password", required: true, autofocus: true, autocomplete: "current-password", pattern: "[ -~]+" });
  const submit = () => {
    setToken(token.value.trim());
    return show();
  };
  return h(
    "form",
    { class: "card sign-in", onsubmit: guarded(submit) },
    h("h1", {}, "Sign in"),
    h("p", { class: "muted" }, "Use ", code("ALMANAC_TOKEN"), ", or make a token with ", code("almanac token create NAME"), "."),
    h("label", {}, "Token", token),
    wasRefused && h("p", { class: "warning", role: "alert" }, "That token is wrong or revoked."),
    h("button", { class: "primary" }, "Sign in"),
  );
}

addEventListener("hashchange", show);
show();
