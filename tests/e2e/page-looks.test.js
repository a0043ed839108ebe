// Every view and dialog, light and dark: axe finds no serious fault, and nothing is wider than the screen.

import assert from "node:assert/strict";

import axe from "axe-core";

import { almanac, onScreens, scrollsSideways } from "./page.js";
import { scriptedModel } from "./support.js";

/** Gives the function that checks the page as it then stands, in both schemes. */
function inspector({ page, shoot }) {
  const faults = [];
  async function inspect(name) {
    await page.locator(".loading").first().waitFor({ state: "detached" });
    await page.evaluate(`globalThis.axe || (() => {${axe.source}})()`);
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      await shoot(`${name}-${colorScheme}`);
      const { violations } = await page.evaluate(() => globalThis.axe.run({ resultTypes: ["violations"], preload: false }));
      for (const { id, impact, nodes } of violations) {
        if (["serious", "critical"].includes(impact)) faults.push(`${name}, ${colorScheme}: ${id} at ${nodes[0].html}`);
      }
    }
    if (await scrollsSideways(page)) faults.push(`${name} is wider than the screen`);
  }
  return { faults, inspect };
}

onScreens("the views over the sample data", async (t, { open }) => {
  const script = [["list_tasks", {}], "Two are **due**:\n\n- Renew the TLS certificate\n- Draft the roadmap goals", ["delete_task", { id: 4 }]];
  const user = await open((await almanac(t, { demo: true, settings: await scriptedModel(t, script) })).url);
  const { page, see, press, field, visit } = user;
  const { faults, inspect } = inspector(user);
  for (const [name, address, text] of [
    ["week", "#agenda", "Design review"],
    ["day", "#agenda/day", "Design review"],
    ["month", "#agenda/month", "Design review"],
    ["event", "#agenda?event=roadmap@demo", "three goals"],
    ["tasks", "#tasks", "Book the offsite"],
    ["task", "#tasks?task=1", "Notes"],
    ["wiki", "#wiki", "Changed this week"],
    ["wiki-search", "#wiki?q=deploy", /^deploy/i],
    ["status", "#me/status", "Chat model"],
    ["new-chat", "#chat", "Ask anything"],
  ]) {
    await visit(address);
    await see(text);
    await inspect(name);
  }
  await visit("#wiki");
  await press("Changes to Roadmap planning (sample)");
  await see("Halve the time");
  await inspect("versions");
  await visit("#chat");
  for (const [message, outcome] of [["What is due?", "Looked at"], ["Drop the offsite task", "Allow this?"]]) {
    await field("Message").fill(message);
    await press("Send");
    await see(outcome);
  }
  await inspect("chat");
  await visit("#activity");
  await page.locator(".change .opener", { hasText: "Created task" }).first().click();
  await page.locator(".diff").waitFor();
  await inspect("activity");
  assert.deepEqual(faults, []);
});

onScreens("the views of a person in a team", async (t, { open }) => {
  const server = await almanac(t, { feeds: { team: ["UID:a|SUMMARY:Stand-up|DTSTART:20270310T110000|DURATION:PT1H|RRULE:FREQ=DAILY"] } });
  const [ada, bo] = [server.person("Ada Byron"), server.person("Bo Chen", "--timezone", "America/New_York")];
  await bo.api("POST", "tasks", { title: "Review the plan", assignee: ada.email, due: "tomorrow", priority: "high" });
  await bo.api("POST", "events", { title: "Lunch", start: "today 12:00", attendees: [ada.email] });
  const user = await open(server.url);
  const { see, press, field, visit } = user;
  const { faults, inspect } = inspector(user);
  await inspect("sign-in");
  await field("Token or sign-in link").fill(ada.link);
  await press("Sign in");
  await see("Maybe");
  await inspect("invitations");
  for (const [step, choice] of ["Keep Europe/Berlin", "Later", "Later"].entries()) {
    await see(`Step ${step + 1} of 3`);
    if (step > 0) await inspect(`first-visit-${step}`);
    await press(choice);
  }
  await press("New event");
  await inspect("new-event");
  await field("Title").press("a");
  await press("Close");
  await inspect("discard");
  await press("Discard");
  for (const [name, address, text] of [
    ["find-time", `#agenda?find=60&with=${bo.email}`, "for Bo Chen"],
    ["inbox", "#inbox", "invited you"],
    ["inbox-settings", "#inbox/settings", "Add a channel"],
    ["profile", "#me", "Working days"],
    ["assistants", "#me/assistants", "This browser"],
    ["calendars", "#me/calendars", "Up to date"],
  ]) {
    await visit(address);
    await see(text);
    await inspect(name);
  }
  await press("Add a calendar");
  await inspect("add-calendar");
  await press("Cancel");
  await visit("#tasks/team");
  await field("Done: Review the plan").click();
  await press("Undo");
  await field("New task").fill("Order badges");
  await field("Due").fill("friday");
  await see("Fri 12 Mar");
  await inspect("new-task");
  await user.page.goto(`${server.url}/sign-in`);
  await inspect("door");
  await user.page.goto(bo.link);
  await inspect("swap");
  assert.deepEqual(faults, []);
});
