// Talk on a task, importing, and the wiki's checkboxes, in Chromium.

import assert from "node:assert/strict";

import { docmost } from "./docmost.js";
import { HOSTILE, almanac, becomes, holdBack, onScreens, scrollsSideways } from "./page.js";

onScreens("a task gets a comment, a subtask and a block of time, and its notes are not overwritten", async (t, { open }) => {
  const server = await almanac(t);
  const [ada, bo] = [server.person("Ada Byron"), server.person("Bo Chen")];
  await ada.api("POST", "tasks", { title: "Plan", description: "Old" });
  const { page, see, press, field, visit, shoot } = await open(ada.link);
  await visit("#tasks?task=1");
  await field("New comment").fill(`@Bo ${HOSTILE}`);
  await press("Comment");
  await becomes(() => page.locator(".task-comments p").allTextContents(), [`@Bo ${HOSTILE}`]);
  assert.equal((await bo.api("GET", "me/inbox")).items[0].kind, "mention");
  await field("New subtask").fill("Book a room");
  await page.keyboard.press("Enter");
  await field("Done: Book a room").click();
  await becomes(async () => (await ada.api("GET", "tasks/1")).subtasks[0].status, "done");
  await field("Start of the block").fill("friday 2pm");
  await press("Block an hour");
  await see("Fri 12 Mar 2027, 14:00");
  await shoot("task-around");

  await field("Notes").fill("Mine");
  await bo.api("PATCH", "tasks/1", { description: "His", comment: "Changed the notes" });
  await see("Changed the notes");
  await press("Save");
  await see("They now read: His");
  assert.equal((await ada.api("GET", "tasks/1")).description, "His");
  await press("Save");
  await becomes(async () => (await ada.api("GET", "tasks/1")).description, "Mine");
});

onScreens("a dropped file is previewed, asked about, imported and undone", async (t, { open }) => {
  const server = await almanac(t);
  const { page, see, press, field, shoot } = await open(`${server.url}/#tasks`);
  const file = `Task;Due;Cost\n${HOSTILE};03/04/2027;12\nPay;;\n`;
  await see("No open tasks");
  const dataTransfer = await page.evaluateHandle((text) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([text], "list.csv"));
    return transfer;
  }, file);
  await page.dispatchEvent("main", "drop", { dataTransfer });
  await see("is ambiguous");
  await shoot("import");
  await field("What 03/04 means").selectOption("dmy");
  await field("Cost").selectOption("description");
  await see("Sat 3 Apr 2027");
  assert.equal(await scrollsSideways(page), false);
  await press("Import 2 tasks");
  await see("Imported 2 tasks");
  const [first] = (await server.api("GET", "tasks")).tasks;
  assert.deepEqual([first.title, first.due, first.description], [HOSTILE, "2027-04-03", "12"]);

  await page.locator("input[type=file]").setInputFiles({ name: "again.csv", mimeType: "text/csv", buffer: Buffer.from("Task\nPay") });
  await see("1 of the file's is here already");
  await page.keyboard.press("Escape");
  await press("Undo");
  await see("No open tasks");
});

/** Ada has a checkbox on a page that a colleague has open. */
async function withACheckbox(t) {
  const wiki = await docmost(t);
  const server = await almanac(t, { settings: wiki.settings });
  const ada = server.person("Ada Byron");
  const mention = { type: "mention", attrs: { entityType: "user", entityId: (await wiki.post("users/me")).user.id, label: "Ada" } };
  const line = { type: "paragraph", attrs: { id: "box" }, content: [{ type: "text", text: "Order badges " }, mention] };
  const id = await wiki.add("Kickoff", { type: "doc", content: [{ type: "taskList", content: [{ type: "taskItem", content: [line] }] }] });
  await ada.api("PUT", "me/docmost", { api_key: wiki.settings.DOCMOST_API_KEY });
  const editor = await wiki.open(id);
  return { ada, editor, isTicked: () => editor.blocks.get(0).get(0).getAttribute("checked") === true };
}

onScreens("a person's checkbox is ticked by keyboard, after a request that failed, and that is undone", async (t, { open }) => {
  const { ada, editor, isTicked } = await withACheckbox(t);
  const { page, press, field, follow, see, gone } = await open(ada.link);
  await follow("Tasks");
  const box = field("Tick: Order badges @Ada");
  const { fail, release } = await holdBack(page, "**/todos/*");
  await box.press("Space");
  await becomes(() => box.isChecked(), true);
  await fail();
  await see("cannot be reached");
  await becomes(() => box.isChecked(), false);

  await release();
  editor.textWith("badges").insert(0, "Unsaved: ");
  await box.press("Space");
  await gone("Your checkboxes in the wiki");
  await becomes(isTicked, true);
  await see("Ticked “Unsaved: Order badges @Ada”");
  await see("Somebody has reworded it");
  await press("Undo");
  await becomes(isTicked, false);
  await becomes(() => field("Tick: Unsaved: Order badges @Ada").isChecked(), false);
  assert.deepEqual((await ada.api("GET", "tasks")).tasks, []);
});

onScreens("a person's checkbox becomes a task, which ticks it while a colleague has the page open", async (t, { open }) => {
  const { ada, editor, isTicked } = await withACheckbox(t);
  const { press, field, follow, see, gone, shoot } = await open(ada.link);
  await follow("Tasks");
  await see("Your checkboxes in the wiki");
  await shoot("checkboxes");
  await press("Make a task: Order badges @Ada");
  await gone("Your checkboxes in the wiki");
  editor.textWith("badges").insert(0, "Unsaved: ");
  await field("Done: Order badges @Ada").click();
  await becomes(isTicked, true);
  assert.ok(editor.textWith("Unsaved: Order badges"));
});
