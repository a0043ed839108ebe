// Signing in, a person's settings, and staying live, in Chromium.

import assert from "node:assert/strict";

import { HOSTILE, almanac, becomes, ics, onScreens } from "./page.js";
import { clockAt, serve, wikiWithMember } from "./support.js";

const LOOPBACK_CALENDARS = { ALMANAC_CALENDAR__PRIVATE_NETWORKS: '["127.0.0.0/8"]' };

onScreens("a token signs in, and the page says what to set and what to copy", async (t, { open }) => {
  const { url } = await almanac(t, { settings: { ALMANAC_TOKEN: "test-token" } });
  const { page, see, press, field, follow, visit } = await open(url);
  for (const [token, outcome] of [["wrong", "wrong or revoked"], ["test-token", "CALENDAR_FEED_URL"]]) {
    await field("Token or sign-in link").fill(token);
    await page.keyboard.press("Enter");
    await see(outcome);
  }
  await follow("Chat");
  await see("ANTHROPIC_API_KEY");
  await visit("#status");
  await see("DOCMOST_BASE_URL");
  await follow("Assistants");
  await press("Copy the settings");
  await see("Copied");
  const { args, env } = JSON.parse(await page.evaluate(() => navigator.clipboard.readText())).mcpServers.almanac;
  assert.deepEqual([args[2], env.AUTH_HEADER], [`${url}/mcp`, "Bearer YOUR_TOKEN"]);
  await press("Sign out");
  await field("Token or sign-in link").waitFor();
});

onScreens("a person sets their zone and hours, revokes a token, and signs out", async (t, { open }) => {
  const server = await almanac(t);
  const ada = server.person("Ada Byron");
  await ada.api("POST", "events", { title: "Call", start: "today 15:00" });
  const { page, see, gone, press, field, follow } = await open(ada.link);
  await follow("Me");
  await field("Name").fill(HOSTILE);
  await field("Time zone").selectOption("America/New_York");
  await field("Work starts").fill("08:30");
  await field("Fri").uncheck();
  await press("Save");
  await see("Saved your profile");
  const { name, work_start, work_days } = await ada.api("GET", "me");
  assert.deepEqual([name, work_start, work_days], [HOSTILE, "08:30", ["mon", "tue", "wed", "thu"]]);
  await follow("Agenda");
  await see("09:00–10:00");

  await follow("Me");
  await follow("Assistants");
  await see("This browser");
  await press("Revoke ada@example.org script");
  await press("Revoke");
  await gone(/^ada@example.org script$/);
  await assert.rejects(ada.api("GET", "me"), /revoked/);
  await press("Sign out");
  await field("Token or sign-in link").waitFor();
  assert.equal((await page.request.get(`${server.url}/api/v1/me`)).status(), 401);
});

onScreens("a calendar is tested and added, fails in an open tab, and says when it is next tried", async (t, { open }) => {
  let isBusy = false;
  const site = await serve(t, (request, response) => {
    if (isBusy) return response.writeHead(429, { "retry-after": "7200" }).end();
    if (request.url !== "/own.ics") return response.writeHead(404).end();
    response.end(ics("UID:own|SUMMARY:Dentist|DTSTART:20270310T110000"));
  });
  const ada = (await almanac(t, { settings: LOOPBACK_CALENDARS })).person("Ada Byron");
  const { page, see, press, field, follow } = await open(ada.link);
  await follow("Add yours");
  await press("Add a calendar");
  await see("secret address in iCal format");
  await field("Name").fill("Own");
  await field("Address").fill(`${site}/wrong.ics`);
  await press("Test and add");
  await page.getByRole("alert").getByText("404").waitFor();
  await field("Address").fill(`${site}/own.ics`);
  await press("Test and add");
  await see("Added “Own”, with 1 event");
  await follow("Agenda");
  await see("Dentist");

  isBusy = true;
  await ada.api("POST", "feeds/refresh");
  await see(/Calendar “Own” failed to refresh.*from Wed 10 Mar, 10:0/);
  await follow("Me");
  await follow("Calendars");
  await press("Refresh Own");
  await see(/“Own” was not refreshed.*tries again at 12:0/);
  await press("Remove Own");
  await press("Remove");
  await becomes(async () => (await ada.api("GET", "me/calendars")).calendars ?? [], []);
});

onScreens("a subscription address works until it is replaced", async (t, { open }) => {
  const { page, see, press, visit } = await open((await almanac(t)).person("Ada Byron").link);
  await visit("#me/calendars");
  const address = () => page.getByText("subscriptions/tasks.ics").textContent();
  const first = await address();
  assert.equal((await fetch(first)).status, 200);
  await press("Replace the tasks address");
  await press("Replace");
  await see("Replaced the address");
  assert.equal((await fetch(first)).status, 404);
  await becomes(async () => (await fetch(await address())).status, 200);
});

onScreens("a session that ends in mid-edit keeps what was typed, as a reload does", async (t, { open }) => {
  const ada = (await almanac(t)).person("Ada Byron");
  const { page, see, gone, press, field } = await open(ada.link);
  await press("New event");
  await field("Title").fill("Half a thought");
  await page.reload();
  await field("Notes").fill("And the rest");
  const { connections } = await ada.api("GET", "me/connections");
  await ada.api("DELETE", `me/connections/${connections.find(({ kind }) => kind === "browser").id}`);
  await see("Your session has ended");
  await field("Token or sign-in link").fill(ada.link);
  await press("Sign in");
  await see("This link has");
  await field("Token or sign-in link").fill(ada.newLink());
  await press("Sign in");
  await gone("Your session has ended");
  assert.equal(await field("Notes").inputValue(), "And the rest");
  await press("Save");
  await see("Created “Half a thought”");
});

onScreens("the next person in a tab gets nothing of the last one's", async (t, { open }) => {
  const server = await almanac(t);
  const [ada, bo] = [server.person("Ada Byron"), server.person("Bo Chen")];
  const { page, see, press, field, follow } = await open(ada.link);
  await follow("Tasks");
  await field("New task").fill("Her secret");
  server.run("people", "remove", ada.email);
  await see("Your session has ended");
  await field("Token or sign-in link").fill(bo.link);
  await Promise.all([page.waitForEvent("load"), press("Sign in")]);
  assert.equal(await field("New task").inputValue(), "");
});

onScreens("a DocMost account signs in, is unlinked, and is linked again", async (t, { open }) => {
  const server = await almanac(t, { settings: await wikiWithMember(t, "ada@example.org", "right") });
  server.person("Ada Byron");
  const { page, see, press, field, follow } = await open(server.url);
  await field("Email").fill("ada@example.org");
  await field("Password").fill("wrong");
  await press("Sign in with DocMost");
  await page.getByRole("alert").waitFor();
  await field("Password").fill("right");
  await press("Sign in with DocMost");
  await follow("Me");
  await press("Unlink");
  await follow("Wiki");
  await follow("Link DocMost");
  await field("DocMost password").fill("right");
  await press("Link");
  await see("Your DocMost account is linked");
});

onScreens("a page of another origin can neither write with the cookie nor frame ours", async (t, { open }) => {
  const server = await almanac(t);
  const ada = server.person("Ada Byron");
  const client = { client_name: "Client", redirect_uris: ["http://127.0.0.1/back"] };
  const registered = await fetch(`${server.url}/oauth/register`, { method: "POST", body: JSON.stringify(client) });
  const consent = `${server.url}/oauth/authorize?${new URLSearchParams({
    client_id: (await registered.json()).client_id,
    redirect_uri: client.redirect_uris[0],
    response_type: "code",
    code_challenge: "c".repeat(43),
    code_challenge_method: "S256",
  })}`;
  // Another port of the same host is the hard case, since the browser does send the cookie from there.
  const other = await serve(t, (_, response) => {
    response.setHeader("content-type", "text/html").end(`<iframe src="${consent}"></iframe><iframe src="${server.url}"></iframe>`);
  });
  const tab = await (await open(ada.link)).page.context().newPage();
  await tab.goto(consent);
  await tab.getByRole("button", { name: "Allow" }).waitFor();
  await tab.goto(other);
  assert.deepEqual(tab.mainFrame().childFrames().filter((frame) => frame.url().startsWith(server.url)), []);
  const post = (url) => fetch(url, { method: "POST", mode: "no-cors", credentials: "include", body: '{"title": "Planted"}' }).then(() => {});
  await tab.evaluate(post, `${server.url}/api/v1/tasks`);
  assert.deepEqual((await ada.api("GET", "tasks")).tasks ?? [], []);
}, ["desktop"]);

onScreens("a change by another process shows in an open tab, and spares what is being typed", async (t, { open }) => {
  const server = await almanac(t);
  const { page, see, field, follow } = await open(server.url);
  server.run("create-event", "--title", "From a script", "--start", "today 13:00");
  await see("From a script");
  await follow("Tasks");
  await field("New task").fill("Half");
  server.run("create-task", "From the command line");
  await see("From the command line");
  await page.keyboard.type(" typed");
  assert.equal(await field("New task").inputValue(), "Half typed");
});

onScreens("an open tab says when the server is away, and catches up when it is back", async (t, { open }) => {
  const server = await almanac(t);
  const { see, gone } = await open(`${server.url}/#tasks`);
  await see("No open tasks");
  await server.stop();
  await see("this may be out of date");
  server.run("create-task", "Meanwhile");
  server.env.ALMANAC_SERVER__LISTEN = new URL(server.url).host;
  await server.serve();
  await see("Meanwhile");
  await gone("this may be out of date");
});

onScreens("midnight moves an open tab on to the next day", async (t, { open }) => {
  const team = ["UID:next|SUMMARY:Early bird|DTSTART:20270311T080000"];
  const { url } = await almanac(t, { feeds: { team }, settings: clockAt("2027-03-10T22:30:00Z") });
  const { page, see } = await open(`${url}/#agenda/day`);
  await page.clock.install();
  await page.reload();
  await see("Wed 10 Mar 2027");
  // The server's first word may come after the jump, and sets the page's clock back.
  await becomes(async () => {
    await page.clock.fastForward("31:00");
    return page.locator("h1").textContent();
  }, "Thu 11 Mar 2027");
  await see("Early bird");
});

onScreens("a view that cannot be read says so, and can be tried again", async (t, { open }) => {
  const { page, see, press, follow } = await open((await almanac(t)).url);
  await page.route("**/api/v1/changes?*", (route) => route.fulfill({ status: 502, body: "Bad gateway" }), { times: 1 });
  await follow("Activity");
  await see("Almanac cannot be reached");
  await press("Try again");
  await see("Nothing yet");
});
