// The page hides nothing and says nothing untrue, with slow and failed requests too. In Chromium.

import assert from "node:assert/strict";

import { almanac, becomes, chip, holdBack, ics, isInSight, onScreens, scrollsSideways } from "./page.js";
import { scriptedModel, serve } from "./support.js";

const at = (uid, title, start, more = "DURATION:PT1H") => `UID:${uid}|SUMMARY:${title}|DTSTART:202703${start}00|${more}`;

onScreens("days that are loading or have failed are not called empty", async (t, { open, isPhone }) => {
  const { page, see, press } = await open((await almanac(t, { feeds: { team: [at("a", "Later", "16T1000")] } })).url);
  const events = await holdBack(page, "**/events?*");
  await press("Next week");
  await see("Loading…");
  assert.equal(await page.getByText("No events").count(), 0);
  await events.fail();
  await see("Almanac cannot be reached");
  if (isPhone) await see("Not loaded");
  assert.equal(await page.getByText("No events").count(), 0);
  await events.release();
  await press("Try again");
  await chip(page, /Later/).waitFor();
});

onScreens("a day opens at its first meeting, and cues lead to what is out of sight", async (t, { open }) => {
  const allDay = Array.from({ length: 14 }, (_, n) => `UID:a${n}|SUMMARY:Away ${n}|DTSTART;VALUE=DATE:20270310`);
  const team = [at("e", "Early", "10T0500"), at("l", "Late", "10T2300"), ...allDay];
  const { page, press } = await open(`${(await almanac(t, { feeds: { team } })).url}/#agenda/day`);
  await becomes(() => isInSight(chip(page, /Early/)), true);
  await chip(page, /\d more all-day items/).waitFor();
  await press("1 later event");
  await becomes(() => isInSight(chip(page, /Late,/)), true);
  await press("1 earlier event");
  await becomes(() => isInSight(chip(page, /Early/)), true);
});

onScreens("a crowded week opens with today in sight", async (t, { open }) => {
  const crowd = ["08", "09"].flatMap((day) => Array.from({ length: 9 }, (_, n) => at(`${day}${n}`, `Busy ${n}`, `${day}T1000`)));
  const { page } = await open((await almanac(t, { feeds: { team: [...crowd, at("t", "Mine", "10T1000")] } })).url);
  await becomes(() => isInSight(chip(page, /Mine/)), true);
});

onScreens("two calendars that share a uid clash, and the details say with what", async (t, { open }) => {
  const feeds = { one: [at("1", "Dentist", "10T1100"), at("2", "Copied", "11T1100")], two: [at("1", "Board", "10T1130"), at("2", "Copied", "11T1100")] };
  const { page, see } = await open((await almanac(t, { feeds })).url);
  await chip(page, /Dentist.*clashes/).click();
  await see("Clashes with “Board”");
  assert.equal(await page.locator("[aria-label^=Copied][aria-label$=clashes]").count(), 0);
});

onScreens("status lists the calendars and checks again, and a new calendar changes no colour", async (t, { open }) => {
  let status = 200;
  const site = await serve(t, (_, response) => response.writeHead(status).end(ics(at("a", "Sync", "10T1100"))));
  const settings = { ALMANAC_CALENDAR__PRIVATE_NETWORKS: '["127.0.0.0/8"]' };
  const ada = (await almanac(t, { settings })).person("Ada Byron");
  await ada.api("POST", "me/calendars", { name: "Work", url: site });
  const { page, see, press, visit } = await open(ada.link);
  const colourOf = async (name) => page.locator(".legend button", { hasText: name }).locator("i").getAttribute("class");
  const before = await colourOf("Work");
  await ada.api("POST", "events", { title: "Lunch", start: "today 12:00" });
  await ada.api("POST", "me/calendars", { name: "Art", url: `${site}/art` });
  assert.notEqual(await colourOf("Art"), before);
  assert.equal(await colourOf("Work"), before);
  await visit("#me/status");
  await see("Up to date");
  status = 500;
  await press("Check again");
  await see("HTTP 500");
  assert.equal(await page.getByText("Microsoft").count(), 0);
  await visit("#activity");
  await see("Fetched the calendars again");
});

onScreens("an old result does not stand under a new query", async (t, { open }) => {
  const { page, see, gone, field } = await open(`${(await almanac(t, { demo: true })).url}/#wiki?q=leave`);
  await see("Annual leave");
  const search = await holdBack(page, "**/search/pages?*");
  await field("Search the wiki").selectText();
  await field("Search the wiki").pressSequentially("outage");
  await gone("Annual leave");
  await search.release();
  await see("Database outage runbook");
});

onScreens("chat keeps line breaks, shows time passing, and tries a failed turn again", async (t, { open }) => {
  const slow = Promise.withResolvers();
  const { page, see, press, field } = await open(`${(await almanac(t, { settings: await scriptedModel(t, [400, slow.promise]) })).url}/#chat`);
  await field("Message").pressSequentially("Hello");
  await press("Send");
  await press("Try again");
  await see(/Working… \d s/);
  slow.resolve("One\nTwo");
  await see("Two");
  assert.equal(await page.locator(".prose").last().innerText(), "One\nTwo");
});

onScreens("a turned phone and large text leave room for everything", async (t, { open }) => {
  const server = await almanac(t, { feeds: { team: [at("a", "Sync", "10T1100"), "UID:bad|SUMMARY:Broken|DTSTART:soon"] } });
  const { page, visit, press, field, button } = await open(server.person("Ada Byron").link, { viewport: { width: 667, height: 320 } });
  await visit("#agenda/month");
  await chip(page, /Sync/).scrollIntoViewIfNeeded();
  assert.ok(await isInSight(chip(page, /Sync/)));
  const tab = (name) => page.getByRole("link", { name, exact: true });
  await tab("Week").scrollIntoViewIfNeeded();
  assert.ok(await isInSight(tab("Week")));

  await page.setViewportSize({ width: 320, height: 640 });
  await page.evaluate(() => (document.documentElement.style.fontSize = "200%"));
  await visit("#me/status");
  for (const name of ["Profile", "Calendars", "Assistants", "Status", "Agenda", "Me"]) {
    await tab(name).scrollIntoViewIfNeeded();
    assert.ok(await isInSight(tab(name)), name);
  }
  assert.equal(await scrollsSideways(page), false);

  await visit("#agenda");
  await press("New event");
  await field("Title").pressSequentially("Beside the other");
  await field("Start time").fill("11:00");
  assert.ok((await field("Start day").boundingBox()).width > 200);
  await press("Save");
  await becomes(() => isInSight(button("Dismiss")), true);
}, ["phone"]);

onScreens("the server's words are put into a person's", async (t, { open }) => {
  const { page } = await open((await almanac(t)).url);
  const lines = {
    "`parent_id`: there is no task 7": "There is no such task",
    "cannot connect: Connection refused (os error 111)": "Cannot connect: Connection refused",
    "from this occurrence on it is a series of its own, with a new `uid`": "From this occurrence on it is a series of its own",
    'Updated task 7, "2027-03-04": due "2027-03-04" became "2027-03-05"': "Updated task “2027-03-04”: due “Thu 4 Mar” became “Fri 5 Mar”",
    'Updated your profile: work_days "mon, tue" became "mon"': "Updated your profile: working days “mon, tue” became “mon”",
    'Updated task 7, "A": title "2027-03-04" became "A"': "Updated task “A”: title “2027-03-04” became “A”",
  };
  const said = await page.evaluate(async (given) => given.map((await import("/assets/lib/words.js")).plain), Object.keys(lines));
  assert.deepEqual(said, Object.values(lines));
}, ["desktop"]);
