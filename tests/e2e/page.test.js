// The web page in real Chromium. With SCREENSHOTS set to a folder, it leaves pictures there.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";

import { chromium } from "playwright-core";

import { home, onePageWiki, scriptedModel } from "./support.js";

const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking", "--disable-component-update"] });
after(() => browser.close());

const HOSTILE = "<img src=x onerror=alert(1)>";

/** A page that fails its test on a script error, a policy violation, a dialog, or a request to another host. */
async function open(t, url, options = {}) {
  // A zone far from the server's, which must make no difference.
  const context = await browser.newContext({ viewport: { width: 1280, height: 820 }, timezoneId: "Pacific/Auckland", permissions: ["clipboard-read", "clipboard-write"], ...options });
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("console", (message) => /Content.Security|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  const see = (text) => page.getByText(text).first().waitFor();
  const press = (name) => page.getByRole("button", { name, exact: true }).first().click();
  const tab = (name) => page.getByRole("navigation").getByRole("link", { name }).click();
  const shoot = (name) => process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
  return { page, see, press, tab, shoot };
}

test("the agenda draws events at their times, with clashes and due tasks", async (t) => {
  const { page, see, press, shoot } = await open(t, (await home(t).serve("--demo")).url);
  const today = page.locator(".today");
  const box = (name) => today.getByRole("button", { name }).boundingBox();
  const [review, roadmap, vendor] = [await box(/Design review.*11:00–12:00$/), await box(/Roadmap.*clashes/), await box(/Vendor.*clashes/)];
  assert.ok(Math.abs((roadmap.y - review.y) / (review.height + 2) - 3) < 0.05, "14:00 lies three hours below 11:00");
  assert.ok(vendor.x >= roadmap.x + roadmap.width, "a clash is drawn side by side");
  assert.equal(await page.locator(".day").count(), 7);
  await today.getByText("Draft the roadmap goals").waitFor();
  await shoot("agenda");
  await today.getByRole("button", { name: /Roadmap/ }).press("Enter");
  await see("three goals");
  await page.keyboard.press("Escape");
  await press("Day");
  await press("Next day");
  await page.locator(".day:only-of-type").getByText("Budget review").waitFor();
});

test("tasks are added by keyboard, edited, completed, filtered and undone", async (t) => {
  const { page, see, press, tab, shoot } = await open(t, `${(await home(t).serve("--demo")).url}/#tasks`, { colorScheme: "dark" });
  await see("1 in a row");
  await shoot("tasks-dark");
  await page.getByLabel("New task").focus();
  await page.keyboard.type("Order cake");
  await page.keyboard.press("Tab");
  await page.keyboard.type("4 March 2031 9am");
  await see("Tue 4 Mar 2031, 09:00");
  await page.keyboard.press("Enter");
  await press("Edit Order cake");
  await page.getByLabel("Title").fill("Order pie");
  await page.getByRole("dialog").getByLabel("Due").fill("03/04/2031");
  await press("Save");
  await page.getByRole("alert").getByText("ambiguous").waitFor();
  await shoot("editor-dark");
  await page.getByRole("dialog").getByLabel("Due").fill("");
  await press("Save");
  await page.getByLabel("Done: Order pie").click();
  await page.getByLabel("Done: Order pie").waitFor({ state: "detached" });
  await page.getByRole("search").getByLabel("Status").selectOption("done");
  assert.doesNotMatch(await page.locator(".task", { hasText: "Order pie" }).innerText(), /2031/);
  await tab("Status");
  await page.getByRole("button", { name: /^Undo: Completed task 7/ }).first().click();
  await see("undoing change");
  await press("Refresh team");
  await see("Refreshed team");
  await shoot("status-dark");
});

test("chat shows steps, sources, the inferred flag and approvals, and outside text stays text", async (t) => {
  const answer = `**Restart** it, says the Runbook ${HOSTILE} page.\n\n- ![x](https://example.org/x.png)\n- [y](javascript:alert)`;
  const script = [["docmost_get_page", { page_id: "Runbook000" }], answer, ["delete_task", { id: 1 }], "Deleted."];
  const almanac = home(t, { ...(await scriptedModel(t, script)), ...(await onePageWiki(t, `Runbook ${HOSTILE}`)), CALENDAR_FEED_URL: "feed.ics" });
  writeFileSync(`${almanac.cwd}/feed.ics`, `BEGIN:VEVENT\nSUMMARY:${HOSTILE}\nDTSTART:20200101T100000\nRRULE:FREQ=DAILY\nEND:VEVENT\n`);
  almanac.run("create-task", HOSTILE);
  const { page, see, press, tab, shoot } = await open(t, (await almanac.serve()).url);
  await see(HOSTILE);
  await tab("Chat");
  await page.getByLabel("Message").fill("How do I fix it?");
  await page.keyboard.press("Enter");
  assert.match(await page.locator(".sources a").getAttribute("href"), /\/s\/ops\/p\/.*Runbook000$/);
  await page.locator(".steps .worked").getByText("docmost_get_page").waitFor();
  await page.locator(".earlier li").waitFor();
  await page.getByLabel("Message").fill("Delete the task");
  await press("Send");
  await see("Allow this?");
  await shoot("chat");
  assert.equal(await page.locator("main img, main a[href^='javascript']").count(), 0);
  await page.reload();
  await press("Approve");
  await see("Inferred");
  assert.deepEqual(JSON.parse(almanac.run("list-tasks", "--json")).tasks, []);
});

test("it asks for a token, says what to set, and gives settings to copy", async (t) => {
  const { url } = await home(t, { ALMANAC_TOKEN: "test-token" }).serve();
  const { page, see, press, tab, shoot } = await open(t, url);
  for (const [token, outcome] of [["wrong", "wrong or revoked"], ["test-token", "CALENDAR_FEED_URL"]]) {
    await page.getByLabel("Token").fill(token);
    await page.keyboard.press("Enter");
    await see(outcome);
  }
  await tab("Chat");
  await see("ANTHROPIC_API_KEY");
  await tab("Status");
  await see("DOCMOST_BASE_URL");
  await press("Copy");
  await see("Copied");
  const { args, env } = JSON.parse(await page.evaluate(() => navigator.clipboard.readText())).mcpServers.almanac;
  assert.deepEqual([args[2], env.AUTH_HEADER], [`${url}/mcp`, "Bearer YOUR_TOKEN"]);
  await shoot("status-empty");
});

test("every view fits a phone", async (t) => {
  const { url } = await home(t, await scriptedModel(t, [])).serve("--demo");
  const { page, see, tab, shoot } = await open(t, url, { viewport: { width: 375, height: 740 }, isMobile: true });
  for (const [name, text] of [["Agenda", "Stand-up"], ["Tasks", "Habits"], ["Chat", "Ask anything"], ["Status", "refreshed"]]) {
    await tab(name);
    await see(text);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375, name);
    await shoot(`phone-${name}`);
  }
});
