// Chat and the wiki, in Chromium.

import assert from "node:assert/strict";

import { HOSTILE, almanac, becomes, isInSight, onScreens, scrollsSideways } from "./page.js";
import { onePageWiki, scriptedModel } from "./support.js";

async function chat(t, open, script, settings = {}) {
  const server = await almanac(t, { settings: { ...(await scriptedModel(t, script)), ...settings } });
  const user = await open(`${server.url}/#chat`);
  async function say(message) {
    await user.field("Message").fill(message);
    await user.press("Send");
  }
  return { ...server, ...user, say };
}

const long = (ending) => `${"A paragraph.\n\n".repeat(40)}${ending}`;

onScreens("an answer is CommonMark with tables, cites its page, and stays text", async (t, { open }) => {
  const wide = Array.from({ length: 14 }, (_, n) => `Column${n}`);
  const answer = [
    `Says the Runbook ${HOSTILE} page: 2*3*4 and \`2*3*4\`.`,
    "1. One\n   - Inner\n2. Two",
    "> Quoted",
    `| a \\| b | ${wide.join(" | ")} |\n|--:|${"---|".repeat(14)}\n| 1 | 2 |`,
    "![x](https://example.org/x.png) [y](javascript:alert(1)) &lt;b&gt;",
  ].join("\n\n");
  const script = [["docmost_get_page", { page_id: "Runbook000" }], answer];
  const { page, say, see, shoot } = await chat(t, open, script, await onePageWiki(t, `Runbook ${HOSTILE}`));
  await say("How do I fix it?");
  assert.match(await page.locator(".sources a").getAttribute("href"), /\/s\/ops\/p\/.*Runbook000$/);
  await see("Read a wiki page");
  const texts = (selector) => page.locator(`.prose ${selector}`).allTextContents();
  const drawn = await Promise.all(["em", "code", "ol > li > ul > li", "blockquote", "th.right"].map(texts));
  assert.deepEqual(drawn, [["3"], ["2*3*4"], ["Inner"], ["Quoted"], ["a | b"]]);
  await see("<b>");
  assert.equal(await page.locator("main img, main a[href^='javascript']").count(), 0);
  assert.ok(await page.locator(".scrolls").evaluate((table) => table.scrollWidth > table.clientWidth));
  assert.equal(await scrollsSideways(page), false);
  await shoot("markdown");
});

onScreens("an approval shows the event, outlasts a reload, and can be retried", async (t, { open }) => {
  const script = [];
  const { page, api, say, see, press, shoot } = await chat(t, open, script);
  const { uid } = await api("POST", "events", { title: "Lunch", start: "today 12:00" });
  script.push(["update_event", { uid, start: "tomorrow 13:00" }], "Moved it.");
  await say("Move lunch");
  await see("Allow this?");
  await page.reload();
  await becomes(() => page.locator(".approval ins").allTextContents(), ["StartsThu 11 Mar, 13:00", "EndsThu 11 Mar, 14:00"]);
  assert.doesNotMatch(await page.locator(".approval").innerText(), /[{}]|DTSTART|update_event/);
  await page.route("**/api/v1/chat", (route) => route.abort(), { times: 1 });
  await press("Approve");
  await see("Almanac cannot be reached");
  await shoot("approval");
  await press("Approve");
  await see("Moved it.");
  await see("Approved");
  assert.equal((await api("GET", `events/${encodeURIComponent(uid)}`)).start, "2027-03-11T13:00:00+01:00");
});

onScreens("a decline runs nothing", async (t, { open }) => {
  const { api, say, see, press } = await chat(t, open, [["delete_task", { id: 1 }], "Left it."]);
  await api("POST", "tasks", { title: "Keep me" });
  await say("Delete it");
  await see("Delete task “Keep me”");
  await press("Decline");
  await see("Left it.");
  assert.equal((await api("GET", "tasks/1")).title, "Keep me");
});

onScreens("a card says why it asks, and the reply keeps the reason, the changes and the sources", async (t, { open }) => {
  const script = [["list_tasks", {}], ["delete_task", { id: 2 }, "The second is a duplicate."], "All is well."];
  const { page, api, say, see, press, shoot } = await chat(t, open, script);
  await api("POST", "tasks/batch", { tasks: Array.from({ length: 6 }, (_, n) => ({ title: `Task ${n} ${HOSTILE}` })) });
  await say("Tidy up");
  await see("Edits, deletions and undos always wait for approval.");
  await see("The second is a duplicate.");
  await press("Approve");
  await see("All is well.");
  await page.reload();
  await see("The second is a duplicate.");
  await see("Deleted task “Task 1");
  await see("2 more sources");
  assert.equal(await scrollsSideways(page), false);
  await shoot("account");
  await page.locator(".sources a").first().click();
  await page.getByRole("dialog").waitFor();
});

onScreens("the page asks carefully", async (t, { open }) => {
  const script = [["create_event", { title: "Plan", start: "tomorrow 9am", attendees: ["guest@outside.example"] }]];
  const { say, see } = await chat(t, open, script);
  await say("Book it");
  await see("It can reach guest@outside.example, outside the team.");
});

onScreens("leaving or reloading in mid-answer loses nothing, and an error stays", async (t, { open }) => {
  const [first, second] = [Promise.withResolvers(), Promise.withResolvers()];
  const script = [["list_tasks", {}], first.promise, ["list_areas", {}], second.promise, 400];
  const { page, say, see, follow } = await chat(t, open, script);
  await say("First");
  await see("List tasks");
  await follow("Tasks");
  await follow("Chat");
  await see("Working…");
  first.resolve("The first answer.");
  await see("No page, event or task backs this answer.");

  await say("Second");
  await see("List areas");
  await page.reload();
  await see("Working…");
  second.resolve(long("The second answer."));
  await becomes(() => isInSight(page.getByText("The second answer.")), true);

  await say("Third");
  await page.locator(".reply .failed").waitFor();
  await page.reload();
  await becomes(() => isInSight(page.locator(".reply .failed")), true);
  assert.deepEqual(await page.locator(".steps li").allTextContents(), ["List tasks", "List areas"]);
});

onScreens("Stop ends a turn, after a reload too", async (t, { open }) => {
  const { page, say, see, press, button } = await chat(t, open, [new Promise(() => {})]);
  await say("Think for ever");
  await button("Stop").waitFor();
  await page.reload();
  await press("Stop");
  await see("Stopped");
  await say("Again");
  await see("Fine.");
});

onScreens("with 60 conversations the answer is in view, all are listed, and deleting asks first", async (t, { open, isPhone }) => {
  const script = [];
  const { page, api, say, see, gone, press } = await chat(t, open, script);
  for (let n = 0; n < 60; n++) await api("POST", "chat", { message: `Question ${n}.` });
  script.push(long("The end."));
  await say("One more");
  await becomes(() => isInSight(page.getByText("The end.")), true);
  await page.getByRole("log").evaluate((log) => log.scrollTo(0, 0));
  await api("POST", "chat", { message: "From elsewhere" });
  await page.getByText("From elsewhere").waitFor({ state: "attached" });
  assert.equal(await page.getByRole("log").evaluate((log) => log.scrollTop), 0);

  if (isPhone) await press("Earlier");
  await page.locator(".history").evaluate((list) => list.scrollTo(0, list.scrollHeight));
  await press("Delete Question 0.");
  await press("Cancel");
  assert.equal((await api("GET", "conversations?limit=200")).conversations.length, 62);
  await press("Delete Question 0.");
  await press("Delete");
  await see("Deleted the conversation");
  await gone("Question 0.");
});

onScreens("the wiki is searched with passages, and the search is in the address", async (t, { open }) => {
  const { page, see, field } = await open(`${(await almanac(t, { demo: true })).url}/#wiki`);
  await see("Changed this week");
  await field("Search the wiki").fill("when do we deploy");
  await page.locator("blockquote mark").first().waitFor();
  await page.reload();
  assert.match(await page.locator("blockquote mark").first().textContent(), /^deploy/i);
  assert.equal(await field("Search the wiki").inputValue(), "when do we deploy");
  assert.match(await page.locator(".wiki-page a").first().getAttribute("href"), /\/p\//);
});
