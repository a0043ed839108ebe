// Invitations, conflicts and choosing colleagues, in Chromium.

import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";

import { HOSTILE, almanac, becomes, onScreens, scrollsSideways } from "./page.js";

const chip = (page, name) => page.locator("main .event").filter({ hasText: name }).first();

onScreens("a guest answers, and the organizer's open page shows it", async (t, { open }) => {
  const server = await almanac(t);
  const [ada, bo] = [server.person("Ada Byron"), server.person("Bo Chen")];
  const attendees = [bo.email, "far@example.net"];
  await ada.api("POST", "events", { title: HOSTILE, start: "today 15:00", repeat: "daily 3 times", attendees });
  const [organizer, guest] = [await open(ada.link), await open(bo.link)];
  await chip(organizer.page, HOSTILE).click();
  await organizer.see("no answer yet · told in Almanac");

  await guest.see("and its later dates");
  await guest.shoot("waiting-invitations");
  assert.equal(await scrollsSideways(guest.page), false);
  await guest.press("Yes");
  await guest.see("Answered Yes to");
  await guest.gone("and its later dates");
  await organizer.see("going · told in Almanac");
  await chip(guest.page, HOSTILE).click();
  await guest.see("Only its organizer can change it.");
  await guest.press("No");
  const answers = async () => (await bo.api("GET", "events")).events.map((event) => event.response);
  await becomes(answers, ["declined", "accepted", "accepted"]);
  await guest.field("Answer for the whole series").check();
  await guest.press("Maybe");
  await becomes(answers, ["tentative", "tentative", "tentative"]);

  await organizer.press("Get links to pass on");
  const link = await organizer.page.locator(".copyable pre").textContent();
  await organizer.shoot("guests");
  await guest.page.goto(link);
  await guest.shoot("answer-by-link");
  await guest.press("No");
  await guest.see("The organizer now sees your answer");
  await organizer.see("not going");
});

onScreens("every waiting invitation can be reached", async (t, { open, isPhone }) => {
  const server = await almanac(t);
  const [ada, bo] = [server.person("Ada Byron"), server.person("Bo Chen")];
  const invite = (title, start, repeat) => ada.api("POST", "events", { title, start, repeat, attendees: [bo.email] });
  for (const day of [1, 2, 3]) await invite(`Call ${day}`, `2027-04-0${day} 10:00`);
  const { uid } = await invite("Review", "2027-04-08 10:00", "daily 4 times");
  await bo.api("PATCH", `events/${uid}`, { occurrence: "2027-04-09", response: "declined" });
  const { see, press } = await open(bo.link);
  await press(isPhone ? "Show 3 more invitations" : "Show 1 more invitation");
  await see("2 later dates to answer after it");
});

onScreens("the form says whom a time does not suit, before it is saved", async (t, { open }) => {
  const server = await almanac(t);
  const [ada, bo] = [server.person("Ada Byron"), server.person("Bo Chen", "--timezone", "America/Los_Angeles")];
  await bo.api("POST", "events", { title: "His reason", start: "2027-03-11", away: true });
  const { page, see, gone, press, field, shoot } = await open(ada.link);
  await press("New event");
  await field("Start day").fill("2027-03-11");
  await field("Start time").fill("18:00");
  await field("Bo Chen").check();
  await see("Bo Chen is away on Thu 11 Mar 2027, 09:00–10:00, their time");
  await shoot("conflicts");
  await field("Start day").fill("2027-03-12");
  await gone("Bo Chen is away");
  await press("Cancel");
  assert.deepEqual((await ada.api("GET", "events")).events, []);

  await press("Find a time");
  await field("Bo Chen").check();
  await see("Bo Chen is not at work");
  await see(/0\d:\d0 for Bo Chen/);
  await shoot("near-misses");
  assert.equal(await page.getByText("His reason").count(), 0);
});

onScreens("one colleague is found among two thousand", async (t, { open }) => {
  const server = await almanac(t, { settings: { ALMANAC_DATABASE__URL: "sqlite://team.db" } });
  const ada = server.person("Ada Byron");
  const database = new DatabaseSync(`${server.cwd}/team.db`, { timeout: 10_000 });
  database.exec(`
    WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 2000)
    INSERT INTO people (email, profile, created_at)
    SELECT 'p' || n || '@example.org', json_set(profile, '$.name', 'Person ' || n), 0 FROM numbers, people`);
  database.close();
  const zoe = server.person("Zoë Zed");
  const { see, press, field, shoot } = await open(ada.link);
  await press("New event");
  await see("1,993 others");
  await field("Title").fill("Hello");
  await field("Find a colleague").fill("zed zoe");
  await field("Zoë Zed").check();
  await shoot("picker");
  await press("Save");
  await becomes(async () => (await zoe.api("GET", "events")).events.map((event) => event.title), ["Hello"]);
});
