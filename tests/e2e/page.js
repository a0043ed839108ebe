// What the tests of the web page share: a server with people in it, and a watched page at each width.
//
// With SCREENSHOTS set to a folder, they leave pictures there. With PAGE_FROM_DISK set, the page's files come from
// src/web, so that an edit needs no build.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";

import { launch } from "./browser.js";
import { PATIENCE, clockAt, eventually, home } from "./support.js";

export const HOSTILE = "<img src=x onerror=alert(1)>";

/** Every test starts on Wednesday 10 March 2027, at ten in the morning in Berlin. */
const START = "2027-03-10T09:00:00Z";

const SCREENS = {
  desktop: { viewport: { width: 1280, height: 820 } },
  phone: { viewport: { width: 375, height: 740 }, isMobile: true, hasTouch: true },
};

const browser = await launch();

/** An ICS file. Each event is its lines, with `|` between them. */
export function ics(...events) {
  const blocks = events.map((lines) => `BEGIN:VEVENT\n${lines.replaceAll("|", "\n")}\nEND:VEVENT\n`);
  return `BEGIN:VCALENDAR\n${blocks.join("")}END:VCALENDAR\n`;
}

/** A running Almanac. `feeds` has each calendar's events by its name. */
export async function almanac(t, { settings = {}, feeds = {}, demo = false } = {}) {
  const place = home(t, { ...clockAt(START), ...settings });
  const sections = Object.entries(feeds).map(([name, events]) => {
    writeFileSync(`${place.cwd}/${name}.ics`, ics(...events));
    return `[[feeds]]\nname = "${name}"\nurl = "${name}.ics"\n`;
  });
  writeFileSync(`${place.cwd}/config.toml`, sections.join(""));
  const server = await place.serve(...(demo ? ["--demo"] : []));
  const caller = (token) => async (method, path, body) => {
    const headers = token ? { authorization: `Bearer ${token}` } : {};
    const request = { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(PATIENCE) };
    const response = await fetch(`${server.url}/api/v1/${path}`, request);
    assert.ok(response.ok, await response.clone().text());
    return response.json();
  };
  function person(name, ...more) {
    const email = `${name.split(" ")[0].toLowerCase()}@example.org`;
    const link = () => `${server.url}/sign-in${new URL(place.run("people", "add", email, "--name", name, ...more)).search}`;
    const first = link();
    const token = place.run("token", "create", `${email} script`, "--person", email).trim();
    return { email, link: first, newLink: link, token, api: caller(token) };
  }
  return { ...place, ...server, api: caller(), person };
}

/** A page that fails its test on a script error, a policy violation, an alert, or a request to another host. */
async function openPage(t, screen, url, options = {}) {
  // The browser's zone is far from the server's, which must make no difference.
  const context = await browser.newContext({
    ...SCREENS[screen],
    timezoneId: "Pacific/Auckland",
    locale: "en-GB",
    permissions: ["clipboard-read", "clipboard-write"],
    ...options,
  });
  if (process.env.PAGE_FROM_DISK) {
    await context.route("**/assets/**", (route) => route.fulfill({ path: `src/web/${route.request().url().split("/assets/")[1]}` }));
  }
  const page = await context.newPage();
  page.setDefaultTimeout(PATIENCE);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("console", (message) => /Content.Security|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()));
  t.after(async () => {
    if (!t.passed) t.diagnostic(`The page showed:\n${await page.locator("body").ariaSnapshot()}`);
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  await page.locator("#app h1, #app h2").first().waitFor();

  // While a dialog is open, a user can reach nothing else.
  const front = () => page.locator("dialog[open], body:not(:has(dialog[open]))").last();
  const button = (name) => front().getByRole("button", { name, exact: true }).first();
  return {
    page,
    button,
    field: (label) => front().getByLabel(label, { exact: true }).first(),
    see: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    gone: (text) => page.getByText(text).first().waitFor({ state: "detached" }),
    press: (name) => button(name).click(),
    follow: (name) => page.getByRole("link", { name, exact: true }).first().click(),
    visit: (address) => page.evaluate((hash) => (location.hash = hash), address),
    focused: (name) => eventually(async () => assert.match(await page.locator(":focus").getAttribute("aria-label"), name)),
    shoot: (name) => process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${screen}.png` }),
  };
}

/** Runs a test at each of the widths. Its `open` gives a page of that width. */
export function onScreens(name, run, screens = Object.keys(SCREENS)) {
  for (const screen of screens) {
    const open = (t) => (url, options) => openPage(t, screen, url, options);
    test(`${name} (${screen})`, (t) => run(t, { open: open(t), isPhone: screen === "phone" }));
  }
}

/** Waits until `read` gives `expected`. */
export function becomes(read, expected) {
  return eventually(async () => assert.deepEqual(await read(), expected));
}

/** Whether the middle of an element is on the screen, with nothing over it. */
export function isInSight(locator) {
  return locator.evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });
}

export function scrollsSideways(page) {
  return page.evaluate(() => [document.documentElement, document.querySelector("main")].some((it) => it.scrollWidth > it.clientWidth));
}

export const chip = (page, name) => page.locator("main").getByRole("button", { name }).first();

/**
 * Holds back the requests whose address matches. `fail` ends those that wait as a broken connection would, and `release`
 * lets them and all later ones through.
 */
export async function holdBack(page, address) {
  let [waiting, isReleased] = [[], false];
  await page.route(address, (route) => (isReleased ? route.continue() : waiting.push(route)));
  const fail = async () => {
    await eventually(() => assert.ok(waiting.length > 0, "no request waits"));
    const routes = waiting;
    waiting = [];
    await Promise.all(routes.map((route) => route.abort()));
  };
  return { fail, release: () => ((isReleased = true), Promise.all(waiting.map((route) => route.continue()))) };
}
