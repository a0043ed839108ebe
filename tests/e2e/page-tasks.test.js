// Tasks and Activity, in Chromium.

import assert from "node:assert/strict";

import { HOSTILE, almanac, becomes, holdBack, isInSight, onScreens } from "./page.js";

const titles = (page) => page.locator(".task .title").allTextContents();
const opener = (page, title) => page.locator(".task .opener", { hasText: title });

async function stored(api, query = "status=open") {
  return ((await api("GET", `tasks?${query}`)).tasks ?? []).map((task) => task.title);
}

async function withTasks(t, open, ...tasks) {
  const server = await almanac(t);
  for (const task of tasks) await server.api("POST", "tasks", typeof task === "string" ? { title: task } : task);
  return { ...server, ...(await open(`${server.url}/#tasks`)) };
}

onScreens("a task is added with its phrases explained, and given to a colleague", async (t, { open }) => {
  const server = await almanac(t);
  const [ada, bo] = [server.person("Ada Byron"), server.person("Bo Chen")];
  const { page, see, press, field, follow } = await open(ada.link);
  await follow("Tasks");
  await field("New task").fill(HOSTILE);
  await field("Due").fill("friday 9am");
  await see("Fri 12 Mar, 09:00");
  await field("Repeat").fill("every other friday");
  await see("Every 2 weeks on Friday, from Fri 12 Mar, 09:00");
  await field("Repeat").fill("never");
  await field("Assignee").selectOption({ label: "Bo Chen" });
  await press("Add");
  await see("Added");
  await field("New task").fill("My own");
  await page.keyboard.press("Enter");
  await becomes(() => titles(page), ["My own"]);
  await follow("Team");
  await becomes(() => titles(page), [HOSTILE, "My own"]);
  const [given] = (await bo.api("GET", "tasks?assignee=me")).tasks;
  assert.deepEqual([given.due, given.repeat], ["2027-03-12T09:00:00+01:00", undefined]);
});

onScreens("a double-click ticks one task, and undoes one change", async (t, { open }) => {
  const { page, api, see, button, field, follow } = await withTasks(t, open, "One", "Two", "Three");
  // The second click comes only once the list has changed under the pointer, which is the worst case.
  async function doubleClick(target, hasChanged) {
    await target.click();
    await hasChanged();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
  }
  await doubleClick(field("Done: One"), () => becomes(() => titles(page), ["Two", "Three"]));
  await field("Done: Three").dblclick();
  await see("Completed “Three”");
  await button("Undo").dblclick();
  await becomes(() => titles(page), ["Two", "Three"]);
  await follow("Activity");
  await doubleClick(button("Undo: Completed task “One”"), () => see("Undone: Completed task “One”"));
  assert.deepEqual(await stored(api), ["One", "Two", "Three"]);
  assert.equal((await api("GET", "changes")).changes.length, 7);
});

onScreens("a retry after a lost reply makes one task, and a slow save keeps what was typed since", async (t, { open }) => {
  const { page, api, see, field, press } = await withTasks(t, open);
  async function loseNextReply(until) {
    const lose = async (route) => {
      await route.fetch();
      await until;
      await route.abort();
    };
    await page.route("**/api/v1/tasks", lose, { times: 1 });
  }
  await loseNextReply();
  await field("New task").fill("Once");
  await page.keyboard.press("Enter");
  await see("Almanac cannot be reached");
  assert.equal(await field("New task").inputValue(), "Once");
  await page.keyboard.press("Enter");
  await see("Added “Once”");

  const { promise: typed, resolve: hasTyped } = Promise.withResolvers();
  await loseNextReply(typed);
  await field("New task").fill("Slow");
  await page.keyboard.press("Enter");
  await page.keyboard.type("The next one");
  hasTyped();
  await press("Try again");
  await see("Added “Slow”");
  assert.equal(await field("New task").inputValue(), "The next one");
  assert.deepEqual(await stored(api), ["Once", "Slow"]);
});

onScreens("a due time keeps its hour across a clock change, and a bad one is explained", async (t, { open }) => {
  const { page, api, see, field, press } = await withTasks(t, open, { title: "Pay", due: "2027-03-20 09:00" });
  await opener(page, "Pay").click();
  await page.getByRole("dialog").waitFor();
  const shown = await field("Due").inputValue();
  await field("Due").fill("someday");
  await press("Save");
  assert.doesNotMatch(await page.getByRole("alert").textContent(), /`|RFC|_/);
  await field("Due").fill(shown.replace("Mar", "Apr"));
  await see("Tue 20 Apr, 09:00");
  await press("Save");
  await becomes(async () => (await api("GET", "tasks/1")).due, "2027-04-20T09:00:00+02:00");
});

onScreens("ticking by keyboard moves the focus to the next task", async (t, { open }) => {
  const { page, field, focused } = await withTasks(t, open, { title: "One", due: "today" }, "Two", "Three", "Four");
  await field("Done: One").focus();
  await page.keyboard.press("Space");
  await becomes(() => titles(page), ["Two", "Three", "Four"]);
  await focused(/Two/);
  for (const key of ["ArrowDown", "ArrowDown", "Space"]) await page.keyboard.press(key);
  await becomes(() => titles(page), ["Two", "Three"]);
  await focused(/Three/);
});

onScreens("a tick that fails says so, and is taken back", async (t, { open }) => {
  const { page, see, field } = await withTasks(t, open, "One");
  await page.route("**/api/v1/tasks/1", (route) => route.fulfill({ status: 429, headers: { "retry-after": "1" } }));
  await field("Done: One").click();
  await see("Too many requests. Try again in 1 second.");
  await becomes(() => field("Done: One").isChecked(), false);
});

onScreens("a tick that fails gets the focus back, and the next one's success does not hide it", async (t, { open }) => {
  const { page, see, field, focused } = await withTasks(t, open, "One", "Two");
  const { fail } = await holdBack(page, "**/api/v1/tasks/1");
  await field("Done: One").press("Space");
  await focused(/Two/);
  await fail();
  await focused(/One/);
  const { release } = await holdBack(page, "**/api/v1/tasks/2");
  await page.keyboard.press("Space");
  await page.keyboard.press("Space");
  await fail();
  await becomes(() => field("Done: One").isChecked(), false);
  await release();
  await becomes(() => titles(page), ["One"]);
  await see("“One”: Almanac cannot be reached");
});

onScreens("the toast and its Undo are those of the last tick, whichever is answered last", async (t, { open }) => {
  const { page, see, field, press } = await withTasks(t, open, "One", "Two", "Three");
  const { release } = await holdBack(page, "**/api/v1/tasks/1");
  await field("Done: One").press("Space");
  await field("Done: Two").press("Space");
  await see("Completed “Two”");
  await release();
  await becomes(() => titles(page), ["Three"]);
  await press("Undo");
  await becomes(() => titles(page), ["Two", "Three"]);
});

onScreens("the search and the filters are in the address, and an emptied area can be left", async (t, { open, isPhone }) => {
  const tasks = [{ title: "Call Ann", area: "Hiring" }, { title: "Write", area: "Docs" }, "Call Bob"];
  const { page, api, see, field, press } = await withTasks(t, open, ...tasks);
  await field("Search tasks").fill("call");
  if (isPhone) await press("Filters");
  await field("Area").selectOption("Hiring");
  await page.reload();
  await becomes(() => titles(page), ["Call Ann"]);
  assert.equal(await field("Search tasks").inputValue(), "call");
  await api("DELETE", "tasks/1");
  await see("No task matches");
  assert.equal(await field("Area").inputValue(), "Hiring");
  await field("Area").selectOption("");
  await becomes(() => titles(page), ["Call Bob"]);
});

onScreens("of 5,000 tasks only the first are drawn, all can be reached, and habits are one tap away", async (t, { open }) => {
  const { url, api } = await almanac(t);
  for (let batch = 0; batch < 50; batch++) {
    await api("POST", "tasks/batch", { tasks: Array.from({ length: 100 }, (_, n) => ({ title: `Task ${batch * 100 + n}` })) });
  }
  await api("POST", "tasks", { title: "Stretch", repeat: "daily" });
  const { page, see, field, follow } = await open(`${url}/#tasks`);
  const drawn = () => page.locator(".task").count();
  await becomes(drawn, 200);
  assert.ok(await isInSight(page.getByRole("link", { name: "Habits" })));
  for (let count = 400; count <= 5200; count += 200) {
    await page.locator("main").evaluate((main) => main.scrollTo(0, main.scrollHeight));
    await page.waitForFunction((least) => document.querySelectorAll(".task").length >= least, Math.min(count, 5001));
  }
  assert.equal(await drawn(), 5001);
  await page.locator("a[href='#tasks/habits']").click();
  await becomes(drawn, 1);
  await field("Done: Stretch").click();
  await see("1 in a row");
  await follow("All");
  await field("Search tasks").fill("Task 4999");
  await becomes(() => titles(page), ["Task 4999"]);
});

onScreens("Activity shows who changed what, with the diff in words and its undo", async (t, { open }) => {
  const server = await almanac(t);
  const [ada, bo] = [server.person("Ada Byron"), server.person("Bo Chen")];
  await bo.api("POST", "tasks", { title: "Pay", due: "today 15:00" });
  const { page, see, follow } = await open(ada.link);
  await follow("Activity");
  await bo.api("PATCH", "tasks/1", { due: "tomorrow 9am" });
  const change = page.locator(".change", { hasText: "Updated task “Pay”" }).last();
  await change.getByText("Bo Chen").click();
  await becomes(() => change.locator("del, ins").allTextContents(), ["DueWed 10 Mar, 15:00", "DueThu 11 Mar, 09:00"]);
  assert.doesNotMatch(await page.locator("main").innerText(), /2027-|task \d/);
  await change.getByRole("button", { name: /^Undo/ }).click();
  await see("Undo this change by Bo Chen?");
  await page.getByRole("button", { name: "Undo it" }).click();
  await see("Undone:");
  assert.equal((await bo.api("GET", "tasks/1")).due, "2027-03-10T15:00:00+01:00");
});
