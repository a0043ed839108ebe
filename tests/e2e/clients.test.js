// The official TypeScript client, directly and through the real mcp-remote, on real exports.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ResourceUpdatedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";

import { BINARY, SHARED, eventually, home, serve } from "./support.js";

const EXPORTS = ["icloud", "google-recurrence-order", "recurrenceid-ms", "issue-223-thunderbird", "sabredav-school-holidays", "meetup-timed-tz"];

async function connect(t, transport) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(transport);
  t.after(() => client.close());
  // After this the client checks each result against its tool's output schema.
  await client.listTools();
  const call = async (name, args = {}) => {
    const result = await client.callTool({ name, arguments: args });
    assert.ok(!result.isError, JSON.stringify(result));
    return result.structuredContent;
  };
  return { client, call };
}

test("real exports come back right through mcp-remote, and a linked task outlives a restart", async (t) => {
  let served = EXPORTS[0];
  const site = await serve(t, (_, response) => response.end(readFileSync(`${SHARED}/ics/${served}.ics`)));
  const almanac = home(t, { CALENDAR_FEED_URL: `${site}/team.ics`, ALMANAC_CALENDAR__REFRESH: "1s", ALMANAC_TOKEN: "test-token" });
  const first = await almanac.serve();
  // The arguments that the README publishes.
  const args = [`${first.url}/mcp`, "--header", "Authorization:${AUTH_HEADER}"];
  const env = { HOME: almanac.cwd, PATH: process.env.PATH, AUTH_HEADER: "Bearer test-token" };
  const { call, client } = await connect(t, new StdioClientTransport({ command: resolve("node_modules/.bin/mcp-remote"), args, env, stderr: "ignore" }));

  const utc = (time) => (time.length === 10 ? time : new Date(time).toISOString().replace(".000", ""));
  let events;
  for (served of EXPORTS) {
    const { from, to, timezone, occurrences } = JSON.parse(readFileSync(`${SHARED}/ics/${served}.json`));
    await eventually(async () => {
      ({ events } = await call("list_events", { from, to, timezone, limit: "1000" }));
      assert.deepEqual(events.map((event) => [utc(event.start), utc(event.end), event.title.replace(/\s+/g, " ")]).sort(), occurrences.sort());
    });
  }
  const task = await call("create_task", { title: "Prepare", event_uid: events[0].uid, due: "next friday" });
  await client.close();
  await first.stop();

  const second = await almanac.serve();
  const overRest = await (await fetch(`${second.url}/api/v1/tasks/${task.id}`, { headers: { authorization: "Bearer test-token" } })).json();
  assert.deepEqual([overRest.title, overRest.event_uid], ["Prepare", events[0].uid]);
  assert.deepEqual(JSON.parse(almanac.run("get-task", String(task.id), "--json")), overRest);
});

const TRANSPORTS = {
  stdio: async ({ cwd, env }) => new StdioClientTransport({ command: BINARY, args: ["mcp", "--demo"], cwd, env, stderr: "ignore" }),
  sse: async (almanac) => new SSEClientTransport(new URL(`${(await almanac.serve("--demo")).url}/sse`)),
};

for (const [name, transport] of Object.entries(TRANSPORTS)) {
  test(`over ${name}, every result fits its schema and a subscriber hears of a change`, async (t) => {
    const { client, call } = await connect(t, await transport(home(t)));
    const { uid } = await call("create_event", { title: "Talk", start: "tomorrow 8am" });
    const [{ page_id }] = (await call("docmost_search", { query: "deploy" })).results;
    const given = { uid, page_id, name: "b", query: "review", duration_minutes: 30, title: "New", start: "friday", id: 5, ids: [4], tasks: [{ title: "One" }] };
    const changes = { create_task: { title: "New" }, update_event: { location: "Hall" }, update_tasks: { priority: "urgent" } };
    // The sample wiki has no files.
    for (const tool of (await client.listTools()).tools.filter(({ name }) => name !== "docmost_get_attachment")) {
      const required = Object.fromEntries((tool.inputSchema.required ?? []).map((field) => [field, given[field]]));
      await call(tool.name, { ...required, ...changes[tool.name] });
    }
    const heard = new Promise((done) => client.setNotificationHandler(ResourceUpdatedNotificationSchema, done));
    await client.subscribeResource({ uri: "almanac://calendar/today" });
    await call("create_task", { title: "Due now", due: "today" });
    assert.equal((await heard).params.uri, "almanac://calendar/today");
  });
}
