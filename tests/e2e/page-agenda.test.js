// The agenda, in Chromium.

import assert from "node:assert/strict";

import { HOSTILE, almanac, becomes, chip, isInSight, onScreens, scrollsSideways } from "./page.js";

async function stored(api, ...fields) {
  const { events = [] } = await api("GET", "events?from=2027-03-01&to=2027-04-05");
  return events.map((event) => fields.map((name) => event[name]).join(" "));
}

/** Drags from the middle of an element, by so many pixels. */
async function drag(page, locator, right, down) {
  const { x, y, width, height } = await locator.boundingBox();
  await page.mouse.move(x + width / 2, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + width / 2 + right, y + height / 2 + down, { steps: 4 });
  await page.mouse.up();
}

onScreens("a week takes one request, and leads to its days and its month", async (t, { open }) => {
  const { url } = await almanac(t, { demo: true });
  const { page, see, press, follow } = await open(url);
  await chip(page, /Roadmap planning, 14:00–15:30, Board room, Wed 10 Mar, clashes/).waitFor();
  await see("Draft the roadmap goals");
  await see("1 overdue task");
  const asked = [];
  page.on("request", (request) => /events|briefing/.test(request.url()) && asked.push(new URL(request.url()).search));
  await press("Next week");
  await chip(page, /Dentist.*Mon 15 Mar/).waitFor();
  assert.deepEqual(asked, ["?from=2027-03-15&to=2027-03-22&limit=1000"]);
  await follow("Day");
  await page.reload();
  await see("Wed 17 Mar 2027");
  await follow("Month");
  await chip(page, /Stand-up.*Wed 17 Mar/).click();
  await see(/Every week/);
});

onScreens("an event is created, edited across a clock change, deleted and brought back", async (t, { open }) => {
  const { url, api } = await almanac(t);
  const { page, see, press, field } = await open(url);
  await press("New event");
  await field("Title").fill(HOSTILE);
  await field("Start time").fill("15:00");
  await press("Save");
  await chip(page, /img src.*15:00–16:00/).click();
  await press("Edit");
  await field("Start day").fill("2027-03-30");
  await field("Place").fill("Room 9");
  await press("Save");
  await chip(page, /15:00–16:00, Room 9, Tue 30 Mar/).click();
  assert.deepEqual(await stored(api, "start"), ["2027-03-30T15:00:00+02:00"]);
  await press("Delete");
  await see("Deleted");
  assert.deepEqual(await stored(api, "title"), []);
  await press("Undo");
  await becomes(() => stored(api, "title"), [HOSTILE]);
});

onScreens("a series shows its repeat before saving, and asks which part to delete", async (t, { open }) => {
  const { url, api } = await almanac(t);
  const { page, see, press, field } = await open(url);
  await press("New event");
  await field("Title").fill("Sync");
  await field("Repeat").fill("weekly");
  await see("Every week on Wednesday");
  await press("Save");
  await see("Created");
  await press("Next week");
  await press("Next week");
  await chip(page, /Sync.*Wed 24 Mar/).click();
  await press("Delete");
  await press("This and following");
  await becomes(async () => (await stored(api, "start")).map((start) => start.slice(0, 10)), ["2027-03-10", "2027-03-17"]);
});

onScreens("the pointer draws, moves and stretches an event", async (t, { open }) => {
  const { url, api } = await almanac(t);
  const { page, press, field, follow } = await open(url);
  const column = await page.getByRole("group", { name: "Thu 11 Mar" }).boundingBox();
  const hour = column.height / 24;
  await page.mouse.move(column.x + 20, column.y + 9.05 * hour);
  await page.mouse.down();
  await page.mouse.move(column.x + 20, column.y + 10.5 * hour, { steps: 4 });
  await page.mouse.up();
  await field("Title").pressSequentially("Drawn");
  await press("Save");
  await becomes(() => stored(api, "title"), ["Drawn"]);
  await drag(page, chip(page, /Drawn, 09:00–10:30, Thu 11 Mar/), column.width, 2 * hour);
  await drag(page, chip(page, /Drawn, 11:00–12:30, Fri 12 Mar/).locator(".handle"), 0, hour);
  await chip(page, /Drawn, 11:00–13:30, Fri 12 Mar/).waitFor();
  await follow("Month");
  const cell = await page.getByRole("group", { name: "Fri 19 Mar" }).boundingBox();
  await drag(page, chip(page, /Drawn/), 0, cell.height);
  await becomes(() => stored(api, "start", "end"), ["2027-03-19T11:00:00+01:00 2027-03-19T13:30:00+01:00"]);
  assert.equal(await page.getByRole("dialog").count(), 0);
}, ["desktop"]);

onScreens("the keyboard creates, moves and deletes an event, and keeps its focus", async (t, { open }) => {
  const { url, api } = await almanac(t);
  const { page, see, field, focused } = await open(url);
  await page.keyboard.press("c");
  await field("Start time").fill("12:00");
  await field("Title").fill("Typed");
  await page.keyboard.press("Enter");
  await chip(page, /Typed/).focus();
  for (const key of ["Shift+ArrowRight", "Shift+ArrowDown", "Shift+ArrowDown"]) await page.keyboard.press(key);
  await see("Move to Thu 11 Mar, 12:30–13:30?");
  assert.deepEqual(await stored(api, "start"), ["2027-03-10T12:00:00+01:00"]);
  await page.keyboard.press("Enter");
  await focused(/Typed, 12:30–13:30, Thu 11 Mar/);
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Typed" }).waitFor();
  await page.keyboard.press("Escape");
  await focused(/Typed/);
  await page.keyboard.press("Delete");
  await becomes(() => stored(api, "title"), []);
});

onScreens("a time is found with a colleague in another zone, and booked", async (t, { open }) => {
  const server = await almanac(t);
  const [ada, bo] = [server.person("Ada Byron"), server.person("Bo Chen", "--timezone", "Europe/London")];
  await ada.api("POST", "events", { title: "Mine", start: "today 10:00", end: "today 12:00" });
  await bo.api("POST", "events", { title: "His secret", start: "today 11:00", end: "today 13:00" });
  const { page, see, press, field } = await open(ada.link);
  await press("Find a time");
  await field("Bo Chen").check();
  await see("13:00 for Bo Chen");
  const first = page.locator(".offers button").first();
  assert.match(await first.textContent(), /Wed 10 Mar at 14:00/);
  await first.click();
  await field("Title").fill("Catch-up");
  await press("Save");
  await see("It shows in Almanac for bo@example.org");
  assert.equal((await stored(ada.api, "title", "start", "attendee_count"))[1].slice(0, 25), "Catch-up 2027-03-10T14:00");
  assert.equal(await page.getByText("His secret").count(), 0);
});

onScreens("an invitation is answered", async (t, { open }) => {
  const ada = (await almanac(t)).person("Ada Byron");
  await ada.api("POST", "events", { title: "Party", start: "today 15:00", attendees: [ada.email, "cy@example.org"] });
  const { page, press, button, shoot } = await open(ada.link);
  await chip(page, /Party/).click();
  await press("No");
  await becomes(() => button("No").getAttribute("aria-pressed"), "true");
  await shoot("invitation");
  assert.deepEqual(await stored(ada.api, "response", "busy"), ["declined false"]);
});

onScreens("a uid in two calendars opens each one's own details", async (t, { open }) => {
  const copy = (name) => [`UID:same|SUMMARY:In ${name}|DTSTART:20270310T110000|DTEND:20270310T120000|DESCRIPTION:Join https://meet.google.com/${name}`];
  const { url } = await almanac(t, { feeds: { aaa: copy("aaa-aaaa-aaa"), bbb: copy("bbb-bbbb-bbb") } });
  const { page, press } = await open(url);
  for (const name of ["bbb-bbbb-bbb", "aaa-aaaa-aaa"]) {
    await chip(page, new RegExp(name)).click();
    assert.equal(await page.getByRole("link", { name: "Join" }).getAttribute("href"), `https://meet.google.com/${name}`);
    await press("Close");
  }
});

onScreens("seven all-day events, one at 23:50 and five that overlap can all be read", async (t, { open }) => {
  const team = [
    ...Array.from({ length: 7 }, (_, n) => `UID:a${n}|SUMMARY:Away ${n}|DTSTART;VALUE=DATE:20270310`),
    ...Array.from({ length: 5 }, (_, n) => `UID:o${n}|SUMMARY:Overlap ${n}|DTSTART:20270310T1${n}0000|DTEND:20270310T160000`),
    "UID:late|SUMMARY:Late|DTSTART:20270310T235000|DTEND:20270310T235500",
  ];
  const { page, follow, shoot } = await open((await almanac(t, { feeds: { team } })).url);
  for (const range of ["Week", "Day"]) {
    await follow(range);
    await becomes(() => page.locator(".event").count(), 13);
    await shoot(`crowded-${range}`);
    for (const title of await page.locator(".event .title").all()) {
      await title.evaluate((element) => element.scrollIntoView({ block: "end", inline: "center" }));
      const isWhole = await title.evaluate((it) => it.scrollWidth <= it.clientWidth && it.scrollHeight <= it.clientHeight + 1);
      assert.ok(isWhole && (await isInSight(title)), `${range}: ${await title.textContent()}`);
    }
    assert.equal(await scrollsSideways(page), false);
  }
});

onScreens("a long event is one bar, or a part in each listed day, and a clock change shows the zones", async (t, { open, isPhone }) => {
  const team = [
    "UID:long|SUMMARY:Offsite|DTSTART:20271026T140000|DTEND:20271028T110000",
    "UID:change|SUMMARY:Night job|DTSTART:20271031T003000Z|DTEND:20271031T011500Z",
  ];
  const { page, follow } = await open(`${(await almanac(t, { feeds: { team } })).url}/#agenda/week/2027-10-27`);
  const labels = () => page.locator(".event").evaluateAll((all) => all.map((it) => it.ariaLabel).sort());
  const parts = ["Offsite, all day, Wed 27 Oct", "Offsite, from 14:00, Tue 26 Oct", "Offsite, until 11:00, Thu 28 Oct"];
  const bar = ["Offsite, Tue 26 Oct, 14:00 – Thu 28 Oct, 11:00"];
  await becomes(labels, ["Night job, 02:30 CEST–02:15 CET, Sun 31 Oct", ...(isPhone ? parts : bar)]);
  if (isPhone) return;
  for (const range of ["Week", "Month"]) {
    await follow(range);
    const [drawn, day] = [await chip(page, /Offsite/).boundingBox(), await page.getByRole("group", { name: "Tue 26 Oct" }).boundingBox()];
    assert.ok(Math.abs(drawn.x - day.x) < 8 && Math.round(drawn.width / day.width) === 3, range);
  }
});

onScreens("a week with 300 events shows them all", async (t, { open }) => {
  const two = (number) => String(number).padStart(2, "0");
  const event = (_, n) => `UID:${n}|SUMMARY:Meeting ${n}|DTSTART:202703${two(8 + (n % 7))}T${two(7 + (n % 12))}${two((n % 4) * 15)}00|DURATION:PT45M`;
  const { page, shoot } = await open((await almanac(t, { feeds: { team: Array.from({ length: 300 }, event) } })).url);
  await becomes(() => page.locator(".event").count(), 300);
  await shoot("300-events");
  await chip(page, /Meeting 299,/).click();
  await page.getByRole("heading", { name: "Meeting 299" }).waitFor();
});
