// The inbox, its count, and the settings of routines, reminders and channels, in Chromium.

import assert from "node:assert/strict";
import { createServer } from "node:http";

import { HOSTILE, almanac, becomes, holdBack, onScreens, scrollsSideways } from "./page.js";

const count = (page) => page.locator(".masthead .count").allTextContents();

onScreens("items arrive with a live count, and lead to their things", async (t, { open }) => {
  const server = await almanac(t);
  const [ada, bo] = [server.person("Ada Byron"), server.person("Bo Chen")];
  const { page, see, gone, press, field, visit, follow, shoot } = await open(bo.link);
  await ada.api("POST", "tasks", { title: HOSTILE, assignee: bo.email });
  await becomes(() => count(page), ["1 unread"]);
  await ada.api("POST", "events", { title: "Lunch", start: "tomorrow 12:00", attendees: [bo.email] });
  await see("Ada Byron invited you to “Lunch”");
  await ada.api("POST", "tasks/batch", { tasks: ["One", "Two"].map((title) => ({ title, assignee: bo.email })) });
  await becomes(() => count(page), ["3 unread"]);

  await visit("#inbox");
  await press("Show");
  await see("Two");
  await shoot("inbox");
  assert.equal(await scrollsSideways(page), false);
  await follow(`Ada Byron assigned you “${HOSTILE}”`);
  await field("Remind").fill("friday 9am");
  await press("Save");
  await see("with a reminder on Fri 12 Mar");
  await becomes(() => count(page), ["2 unread"]);

  await visit("#inbox");
  await page.locator("main").getByRole("link", { name: /invited you/ }).click();
  await press("Yes");
  await becomes(async () => (await ada.api("GET", "me/inbox")).items.map((item) => item.summary), ["Bo Chen accepted “Lunch”"]);
  await visit("#inbox");
  await press("Mark as read: Ada Byron assigned you 2 tasks");
  await see("Nothing waits for you");
  assert.deepEqual(await count(page), []);
  await follow("All");
  await gone("Nothing waits for you");
  await becomes(() => page.locator(".item").count(), 3);
});

onScreens("a briefing, reminders and a channel are set up on the page", async (t, { open }) => {
  const posts = [];
  const receiver = createServer(async (request, response) => {
    posts.push(JSON.parse(Buffer.concat(await Array.fromAsync(request))).type);
    response.end();
  });
  await new Promise((listening) => receiver.listen(0, "127.0.0.1", listening));
  t.after(() => receiver.close().closeAllConnections());
  const server = await almanac(t, { settings: { ALMANAC_DELIVERY__PRIVATE_NETWORKS: "127.0.0.0/8" } });
  const ada = server.person("Ada Byron");
  await ada.api("POST", "events", { title: "Review", start: "today 15:00" });
  const { page, see, press, field, visit, shoot } = await open(ada.link);
  await visit("#inbox/settings");

  await press("Add a channel");
  await field("Send by").selectOption("webhook");
  await field("Address").fill(`http://127.0.0.1:${receiver.address().port}/hook`);
  await field("Quiet from").fill("22:00");
  await press("Save");
  await see("need a start and another end");
  await field("Quiet until").fill("07:00");
  await field("Assignments").uncheck();
  await shoot("new-channel");
  await press("Save");
  await see("whsec_");
  await page.keyboard.press("Escape");
  await see("quiet 22:00–07:00");
  await press("Send a test over Signed webhook");

  await field("Remind me before a meeting").selectOption("15");
  await becomes(async () => (await ada.api("GET", "me")).reminder_minutes, 15);
  await press("Add a briefing");
  await field("Repeat").fill("now and then");
  await press("Save");
  await see("is not a way to repeat");
  await field("Repeat").fill("weekdays");
  await press("Save");
  await see("Next: Tomorrow");
  await press("Run Morning briefing now");
  await becomes(() => posts, ["inbox.test", "inbox.routine"]);
  await press("Pause Morning briefing");
  await see("Paused: you paused it");
  await shoot("inbox-settings");
  assert.equal(await scrollsSideways(page), false);
  await visit("#inbox");
  await press("Show");
  await see("15:00–16:00 · Review");
  await shoot("briefing");
});

onScreens("a webhook's secret is shown even if its form was closed while it was being saved", async (t, { open }) => {
  const server = await almanac(t, { settings: { ALMANAC_DELIVERY__PRIVATE_NETWORKS: "127.0.0.0/8" } });
  const { page, see, gone, press, field, visit } = await open(server.person("Ada Byron").link);
  await visit("#inbox/settings");
  await press("Add a channel");
  await field("Send by").selectOption("webhook");
  await field("Address").pressSequentially(`${server.url}/hook`);
  const { fail, release } = await holdBack(page, "**/me/channels");
  await press("Save");
  await fail();
  await see("remove it and add it again");
  await press("Save");
  await see("Saving…");
  await page.keyboard.press("Escape");
  await press("Close it");
  await gone("New channel");
  await release();
  await see("whsec_");
  await page.keyboard.press("Escape");
  await gone("whsec_");

  await press("Add a channel");
  await field("Address").pressSequentially(`${server.url}/topic`);
  const second = await holdBack(page, "**/me/channels");
  await press("Save");
  await see("Saving…");
  await page.keyboard.press("Escape");
  await see("Close while it is being saved?");
  await second.release();
  await gone("Close while it is being saved?");
});

onScreens("a tab that is not in front raises a browser notification", async (t, { open }) => {
  const server = await almanac(t);
  const [ada, bo] = [server.person("Ada Byron"), server.person("Bo Chen")];
  const { page, see, press, visit } = await open(bo.link);
  // A browser without a screen shows none, so this one only notes what it was asked to show.
  await page.evaluate(() => {
    globalThis.raised = [];
    globalThis.Notification = class {
      static requestPermission = async () => "granted";
      constructor(text) {
        globalThis.raised.push(text);
      }
    };
    document.hasFocus = () => false;
  });
  await visit("#inbox/settings");
  await press("Turn on");
  await see("This browser notifies you");
  await ada.api("POST", "tasks", { title: "Order badges", assignee: bo.email });
  await becomes(() => page.evaluate(() => globalThis.raised), ["Ada Byron assigned you “Order badges”"]);
}, ["desktop"]);
