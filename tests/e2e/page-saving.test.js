// What is saved is what was typed and shown, in Chromium.

import assert from "node:assert/strict";

import { almanac, becomes, chip, holdBack, onScreens } from "./page.js";
import { scriptedModel } from "./support.js";

async function spans(api) {
  const { events = [] } = await api("GET", "events?from=2027-01-01&to=2027-12-31");
  return events.map(({ start, end }) => `${start} ${end}`);
}

/** The values of a field's parts are typed over, as a person does. */
async function typeInto(page, field, keys) {
  await field.focus();
  await page.keyboard.type(keys, { delay: 20 });
}

onScreens("the end follows a start that is typed key by key", async (t, { open }) => {
  const { url, api } = await almanac(t);
  const { page, field, press } = await open(url);
  await press("New event");
  await page.keyboard.type("Typed");
  // The order of a date's parts, and whether a time has AM and PM, go by the system and not by the page's locale.
  await typeInto(page, field("Start day"), "0505");
  await typeInto(page, field("Start time"), "0230P");
  const clock = await field("Start time").inputValue();
  assert.match(clock, /^(02|14):30$/);
  await press("Save");
  const end = clock === "14:30" ? "15:30" : "03:30";
  await becomes(() => spans(api), [`2027-05-05T${clock}:00+02:00 2027-05-05T${end}:00+02:00`]);
}, ["desktop"]);

onScreens("a move by keyboard across the clock change saves what it asked about", async (t, { open }) => {
  const { url, api } = await almanac(t);
  await api("POST", "events", { title: "Night shift", start: "2027-03-26T22:00", end: "2027-03-27T06:00" });
  const { page, see } = await open(`${url}/#agenda/week/2027-03-26`);
  await chip(page, /Night shift/).focus();
  await page.keyboard.press("Shift+ArrowRight");
  await see("Move to Sat 27 Mar, 22:00 CET – Sun 28 Mar, 07:00 CEST?");
  const { release } = await holdBack(page, "**/events/*");
  await page.keyboard.press("Enter");
  await see("Moving to Sat 27 Mar");
  await release();
  await becomes(() => spans(api), ["2027-03-27T22:00:00+01:00 2027-03-28T07:00:00+02:00"]);
});

onScreens("an event in the hour that comes twice takes a later end", async (t, { open }) => {
  const { url, api } = await almanac(t);
  await api("POST", "events", { title: "Backup", start: "2027-10-31T02:30:00+01:00", duration_minutes: 15 });
  const { page, see, press, field } = await open(`${url}/#agenda/day/2027-10-31`);
  await chip(page, /Backup/).click();
  await press("Edit");
  await field("End time").fill("02:55");
  await see("This is 02:55 CET");
  await press("Save");
  await becomes(() => spans(api), ["2027-10-31T02:30:00+01:00 2027-10-31T02:55:00+01:00"]);
});

onScreens("a hidden repeat is not sent, and a reminder is set, kept and cleared", async (t, { open }) => {
  const { url, api } = await almanac(t);
  const { uid } = await api("POST", "events", { title: "Sync", start: "today 12:00", repeat: "weekly", reminder_minutes: 7 });
  const alarms = async () => (await api("GET", `events/${uid}?start=2027-03-10`)).alarm_minutes;
  const { page, see, press, field } = await open(url);
  await chip(page, /Sync/).click();
  await see("7 min before");
  await press("Edit");
  await field("Apply to").selectOption("all");
  await field("Repeat").pressSequentially("now and then");
  await field("Apply to").selectOption("this");
  await field("Place").pressSequentially("Room 3");
  await press("Save");
  await chip(page, /Sync.*Room 3/).waitFor();
  assert.deepEqual(await alarms(), [7]);
  for (const [choice, minutes] of [["1 hour before", [60]], ["At the start", [0]], ["None", undefined]]) {
    await chip(page, /Sync/).click();
    await press("Edit");
    await field("Reminder").selectOption({ label: choice });
    await press("Save");
    await becomes(alarms, minutes);
  }
});

onScreens("a habit's hint gives the day that is saved", async (t, { open }) => {
  const { url, api } = await almanac(t);
  await api("POST", "tasks", { title: "Water", due: "monday", repeat: "daily" });
  const { page, press, field } = await open(`${url}/#tasks?task=1`);
  await field("Repeat").selectText();
  await field("Repeat").pressSequentially("every sun and mon");
  const hint = await page.getByText(/, from \w+ \d+ Mar/).textContent();
  await press("Save");
  await becomes(async () => (await api("GET", "tasks/1")).repeat_means.includes("Sunday"), true);
  const { due } = await api("GET", "tasks/1");
  assert.match(hint, new RegExp(`from \\w+ ${Number(due.slice(8))} Mar`));
});

onScreens("an approval shows the user's text as it is, and a declined step has not failed", async (t, { open }) => {
  const task = { title: "2027-03-04", description: "Notes\nstatus: done", due: "2027-03-12" };
  const settings = { ...(await scriptedModel(t, [["create_task", task]])), ALMANAC_CHAT__APPROVAL: "every_write" };
  const { page, see, press, field } = await open(`${(await almanac(t, { settings })).url}/#chat`);
  await field("Message").pressSequentially("Add it");
  await press("Send");
  await see("Create task “2027-03-04”");
  const rows = await page.locator(".diff ins").evaluateAll((all) => all.map((row) => [...row.children].map((it) => it.textContent).join("|")));
  assert.deepEqual(rows, ["Title|2027-03-04", "Status|to do", "Priority|medium", "Due|Fri 12 Mar", "Description|Notes", "|status: done"]);
  await press("Decline");
  await see("Fine.");
  await page.getByRole("img", { name: "Declined" }).waitFor();
  assert.equal(await page.getByRole("img", { name: "Failed" }).count(), 0);
  assert.notEqual(await page.evaluate(() => document.activeElement.tagName), "BODY");
});

onScreens("Escape asks before it drops what was typed, and Back closes a dialog", async (t, { open }) => {
  const { url, api } = await almanac(t);
  await api("POST", "events", { title: "Review", start: "today 12:00" });
  await api("POST", "tasks", { title: "Plan" });
  const { page, see, press, field, follow } = await open(`${url}/#tasks`);
  const dialogs = () => page.locator("dialog[open]").count();
  await page.getByRole("button", { name: "Plan", exact: true }).click();
  await field("Notes").pressSequentially("Half a thought");
  await page.keyboard.press("Escape");
  await press("Keep editing");
  assert.equal(await field("Notes").inputValue(), "Half a thought");
  await page.keyboard.press("Escape");
  await press("Discard");
  await becomes(dialogs, 0);

  await follow("Agenda");
  await chip(page, /Review/).click();
  await page.getByRole("heading", { name: "Review" }).waitFor();
  await page.goBack();
  await becomes(dialogs, 0);
  await see("March 2027");
  // A dialog that was closed by its cross leaves no step for Back to spend itself on.
  for (let round = 0; round < 2; round++) {
    await chip(page, /Review/).click();
    await press("Close");
  }
  await page.goBack();
  await page.getByRole("heading", { name: "Tasks" }).waitFor();
});

onScreens("Undo is in reach in a dialog, keeps the focus, and says who was not told", async (t, { open }) => {
  const server = await almanac(t);
  const ada = server.person("Ada Byron");
  const { uid } = await ada.api("POST", "events", { title: "Visit", start: "today 12:00", attendees: ["pat@example.com"] });
  const { page, see, press, field } = await open(ada.link);
  await chip(page, /Visit/).click();
  await press("Edit");
  await field("Start time").fill("14:00");
  await press("Save");
  await chip(page, /Visit, 14:00/).click();
  await page.getByRole("dialog").getByRole("button", { name: "Undo" }).focus();
  await page.keyboard.press("Enter");
  await see("Undone");
  assert.match(await page.locator(".toast").textContent(), /pat@example.com/);
  assert.match((await ada.api("GET", `events/${uid}`)).start, /T12:00/);
  assert.notEqual(await page.evaluate(() => document.activeElement.tagName), "BODY");
});

onScreens("an end that was typed stays where it is", async (t, { open }) => {
  const { url, api } = await almanac(t);
  const { field, press } = await open(url);
  await press("New event");
  await field("Title").pressSequentially("Typed");
  await field("End time").fill("15:00");
  await field("Start time").fill("14:00");
  await field("Start day").fill("2027-03-12");
  await press("Save");
  await becomes(() => spans(api), ["2027-03-12T14:00:00+01:00 2027-03-12T15:00:00+01:00"]);
});

onScreens("a form takes in what a colleague changed meanwhile, and asks before it replaces any", async (t, { open }) => {
  const { url, api } = await almanac(t);
  const { uid } = await api("POST", "events", { title: "Plan", start: "today 12:00", description: "one", attendees: ["bo@example.com"] });
  const { page, see, field, press } = await open(url);
  await chip(page, /Plan/).click();
  await press("Edit");
  await api("PATCH", `events/${uid}`, { start: "16:00", description: "his", attendees: ["bo@example.com", "cy@example.com"] });
  await field("Notes").fill("mine");
  await field("Guests").fill("bo@example.com, pat@example.com");
  await press("Save");
  await see("changed the notes to “his”");
  await press("Save");
  await see("Saved “Plan”");
  const { start, description, attendees } = await api("GET", `events/${uid}`);
  assert.deepEqual([start.slice(11, 16), description, attendees.map(({ email }) => email.split("@")[0])], ["16:00", "mine", ["bo", "cy", "pat"]]);
});

onScreens("a slow save takes no typing, and closes no later form", async (t, { open }) => {
  const { page, see, field, press } = await open((await almanac(t)).url);
  const saving = await holdBack(page, "**/api/v1/events");
  await press("New event");
  await field("Title").pressSequentially("First");
  await press("Save");
  await becomes(() => field("Title").isDisabled(), true);
  await saving.fail();
  await see("may have been saved all the same");
  await press("Save");
  await press("Close");
  await press("Close it");
  await press("New event");
  await field("Title").pressSequentially("Second");
  await saving.release();
  await see("Created “First”");
  assert.equal(await field("Title").inputValue(), "Second");
  await page.goBack();
  await press("Discard");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await see("March 2027");
});

onScreens("a time that is found in the night of a clock change is the one that is booked", async (t, { open }) => {
  const ada = (await almanac(t)).person("Ada Byron");
  await ada.api("PATCH", "me", { work_start: "01:00", work_end: "04:00", work_days: ["sunday"], built_in_only: true });
  const { page, field, press, visit } = await open(ada.link);
  const offers = async () => (await page.locator(".offers button").allTextContents()).map((text) => text.split(" at ")[1].trim());
  await visit("#agenda?find=60&from=2027-03-28");
  await becomes(offers, ["01:00", "01:30", "03:00"]);
  await visit("#agenda?find=60&from=2027-10-31");
  await becomes(offers, ["01:00", "01:30", "02:00 CEST", "02:30 CEST", "02:00 CET", "02:30 CET", "03:00"]);
  await press(/02:30 CET/);
  await field("Title").pressSequentially("Night");
  await press("Save");
  await becomes(() => spans(ada.api), ["2027-10-31T02:30:00+01:00 2027-10-31T03:30:00+01:00"]);
});

onScreens("what a repeat will do is said before it is saved", async (t, { open }) => {
  const team = ["UID:la|SUMMARY:West|DTSTART;TZID=America/Los_Angeles:20270301T170000|DURATION:PT1H|RRULE:FREQ=WEEKLY;BYDAY=MO"];
  const { url, api } = await almanac(t, { feeds: { team } });
  await api("POST", "events", { title: "Sync", start: "2027-03-03T12:00", repeat: "weekly" });
  const { page, see, field, press, visit } = await open(url);
  await chip(page, /West.*Tue 9 Mar/).click();
  await see("on Monday by its own time zone, where this one is on Mon 8 Mar, 17:00");
  await press("Close");
  await chip(page, /Sync/).click();
  await press("Edit");
  await field("Apply to").selectOption("all");
  await field("Repeat").pressSequentially("never");
  await see("This removes occurrences");
  await press("Cancel");
  await press("New event");
  await field("Repeat").pressSequentially("every friday");
  await see("does not fall on the start");
  await press("Cancel");
  await visit("#tasks");
  await field("New task").pressSequentially("Rent");
  await field("Due").pressSequentially("31 mar");
  await field("Repeat").pressSequentially("monthly");
  await see("or the last day of a shorter month");
});

onScreens("saving a task sends the comment that was typed", async (t, { open }) => {
  const { url, api } = await almanac(t);
  await api("POST", "tasks", { title: "Plan" });
  const { field, press } = await open(`${url}/#tasks?task=1`);
  await field("New comment").pressSequentially("Soon");
  await press("Save");
  await becomes(async () => (await api("GET", "tasks/1")).comments?.map(({ text }) => text), ["Soon"]);
});

onScreens("a routine that is saved late closes no later form", async (t, { open }) => {
  const ada = (await almanac(t)).person("Ada Byron");
  const { page, see, field, press, visit } = await open(ada.link);
  await visit("#inbox/settings");
  const saving = await holdBack(page, "**/api/v1/me/routines/*");
  await press(/Add a briefing/);
  await field("Name").fill("First");
  await press("Save");
  await press("Close");
  await press("Close it");
  await press(/Add a briefing/);
  await field("Name").fill("Second");
  await saving.release();
  await see("It runs next");
  assert.equal(await field("Name").inputValue(), "Second");
});
