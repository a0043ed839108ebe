// Coming and going: the demo, a first visit, links, consent and signing out. In Chromium.

import assert from "node:assert/strict";

import { almanac, becomes, chip, onScreens } from "./page.js";

onScreens("in the demo one answers an invitation, and sees that as its organizer", async (t, { open }) => {
  const { page, see, field, follow } = await open((await almanac(t, { demo: true })).url);
  assert.equal(await field("Demo. You are").inputValue(), "lead@example.org");
  await page.getByRole("listitem", { name: "Invitation to Prototype walk-through" }).getByRole("button", { name: "Yes" }).click();
  await see("Answered Yes");
  await follow("Tasks");
  await see("Share the three goals");
  await Promise.all([page.waitForEvent("load"), field("Demo. You are").selectOption("designer@example.org")]);
  await see("Sketch the screen");
  await page.getByRole("link", { name: /^Inbox/ }).click();
  await see(/Product lead \(sample\).*Prototype walk-through/);
});

onScreens("a first visit offers the device's zone by its present name, and ends for good", async (t, { open }) => {
  const ada = (await almanac(t)).person("Ada Byron");
  const { page, see, press, field } = await open(ada.link, { timezoneId: "Asia/Calcutta" });
  const zones = await field("Which time zone are you in?").locator("option").allTextContents();
  assert.ok(zones.includes("Europe/Kyiv") && !zones.some((zone) => /Kiev|Calcutta/.test(zone)));
  await press("Use this zone");
  await press("I have no other");
  await press("Connect an assistant");
  await see("claude_desktop_config.json");
  const { timezone, built_in_only, first_visit } = await ada.api("GET", "me");
  assert.deepEqual([timezone, built_in_only, first_visit], ["Asia/Kolkata", true, undefined]);
  await page.goBack();
  await see("March 2027");
  assert.equal(await page.getByText("Welcome").count(), 0);
});

onScreens("a first visit can be skipped, and then changes nothing", async (t, { open }) => {
  const ada = (await almanac(t)).person("Ada Byron");
  const { gone, press } = await open(ada.link);
  await press("Skip all this");
  await gone("Welcome");
  assert.equal((await ada.api("GET", "me")).timezone, "Europe/Berlin");
});

onScreens("another person's link asks before it swaps", async (t, { open }) => {
  const server = await almanac(t);
  const [ada, bo] = [server.person("Ada Byron"), server.person("Bo Chen")];
  const { page, see, press, follow, visit } = await open(ada.link);
  const second = await page.context().newPage();
  await second.goto(`${server.url}/#me`);
  await second.getByRole("heading", { name: "Ada Byron" }).waitFor();
  for (const [choose, name] of [[() => follow(`Stay as ${ada.email}`), "Ada Byron"], [() => press(`Switch to ${bo.email}`), "Bo Chen"]]) {
    await page.goto(bo.link);
    await choose();
    await see("March 2027");
    await visit("#me");
    for (const tab of [page, second]) await tab.getByRole("heading", { name }).waitFor();
  }
});

onScreens("consent can change account, and a double click connects once", async (t, { open }) => {
  const server = await almanac(t);
  const [ada, bo] = [server.person("Ada Byron"), server.person("Bo Chen")];
  const client = { client_name: "Helper", redirect_uris: [`${server.url}/healthz`] };
  const { client_id } = await (await fetch(`${server.url}/oauth/register`, { method: "POST", body: JSON.stringify(client) })).json();
  const query = new URLSearchParams({ client_id, response_type: "code", code_challenge: "a".repeat(43), code_challenge_method: "S256" });
  const { page, see, press, follow, field, button } = await open(ada.link);
  await page.goto(`${server.url}/oauth/authorize?${query}`);
  await follow("Use another account");
  await field("Link").fill(bo.link);
  await press("Use the link");
  await see(bo.email);
  let consents = 0;
  await page.route("**/oauth/authorize", (route) => (consents++, setTimeout(() => route.continue().catch(() => {}), 500)));
  await button("Allow").evaluate((allow) => [0, 100].forEach((pause) => setTimeout(() => allow.click(), pause)));
  await page.waitForURL(/code=/);
  assert.equal(consents, 1);
});

onScreens("signing out empties every tab, and holds while the server is out of reach", async (t, { open }) => {
  const server = await almanac(t);
  const ada = server.person("Ada Byron");
  await ada.api("POST", "events", { title: "Secret", start: "today 12:00" });
  const { page, see, press, visit } = await open(ada.link);
  const second = await page.context().newPage();
  await second.goto(server.url);
  await chip(second, /Secret/).waitFor();
  await visit("#me");
  await page.route("**/sign-out", (route) => route.abort());
  await press("Sign out");
  await see("your session ends when this page next reaches it");
  await second.getByRole("heading", { name: "Sign in" }).waitFor();
  assert.doesNotMatch(await second.content(), /Secret|Ada/);

  const browsers = async () => (await ada.api("GET", "me/connections")).connections.filter(({ kind }) => kind === "browser").length;
  await page.unroute("**/sign-out");
  await page.reload();
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
  await becomes(browsers, 0);
  await page.goto(ada.newLink());
  await chip(page, /Secret/).waitFor();
});

onScreens("a sign-in that can only read says so", async (t, { open }) => {
  const server = await almanac(t);
  const token = server.run("token", "create", "viewer", "--scope", "read").trim();
  const { see, press, field } = await open(server.url);
  await field("Token or sign-in link").fill(token);
  await press("Sign in");
  await see("This sign-in can only read");
});
