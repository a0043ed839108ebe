// schemathesis against /openapi.json, with a calendar, a wiki and a model so that every route is there.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { SHARED, home, scriptedModel } from "./support.js";

test("schemathesis finds no server error and no mismatch with the schema", async (t) => {
  const wiki = spawn("python3", ["bench/stand_ins/docmost.py"], { stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => wiki.kill());
  const almanac = home(t, {
    ...(await scriptedModel(t, [])),
    DOCMOST_BASE_URL: String((await once(wiki.stdout, "data"))[0]).trim(),
    DOCMOST_API_KEY: "key",
    CALENDAR_FEED_URL: `${SHARED}/ics/icloud.ics`,
    ALMANAC_TOKEN: "test-token",
    ALMANAC_LIMITS__CHATS_PER_MINUTE: "0",
  });
  const { url } = await almanac.serve();
  writeFileSync(`${almanac.cwd}/schemathesis.toml`, 'headers = { Authorization = "Bearer test-token" }');
  const checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,response_headers_conformance";
  const run = spawn("schemathesis", ["run", `${url}/openapi.json`, "--checks", checks, "--max-examples", "25", "--seed", "1"], { cwd: almanac.cwd });
  const [report, [status]] = await Promise.all([text(run.stdout), once(run, "exit")]);
  t.diagnostic(report.slice(report.lastIndexOf("Test cases:")));
  assert.equal(status, 0, report);
});
