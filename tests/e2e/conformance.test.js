// @modelcontextprotocol/conformance. Each server scenario either passes or has a reason here.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { resolve } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { home } from "./support.js";

const NOT_OURS = [
  [/^(tools-call-|json-schema-|elicitation-|server-sse-polling)/, "calls a fixture tool, such as test_simple_text"],
  [/^resources-(read|templates-read|subscribe|unsubscribe)/, "names a fixture resource under test://"],
  [/^prompts-get-/, "asks for a fixture prompt, such as test_simple_prompt"],
  [/^completion-/, "Almanac offers no argument completion"],
  [/^logging-/, "logging is deprecated, and Almanac does not offer it"],
  [/^server-sse-multiple-streams/, "needs sessions, and /mcp has none"],
];

test("conformance", async (t) => {
  const almanac = home(t);
  const { url } = await almanac.serve("--demo");
  const run = (...args) => promisify(execFile)(resolve("node_modules/.bin/conformance"), args, { cwd: almanac.cwd });
  const scenarios = [...(await run("list", "--server")).stdout.matchAll(/^ +- (\S+)/gm)].map((match) => match[1]);
  assert.ok(scenarios.includes("server-initialize"));
  for (const scenario of scenarios) {
    await t.test(scenario, { skip: NOT_OURS.find(([names]) => names.test(scenario))?.[1] }, async () => {
      assert.match((await run("server", "--url", `${url}/mcp`, "--scenario", scenario)).stdout, /Passed: [1-9]\d*\/\d+, 0 failed/);
    });
  }
});
