// The binary named by ALMANAC, and small servers for it to talk to.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";

export const BINARY = resolve(process.env.ALMANAC ?? "target/debug/almanac");
export const SHARED = resolve("../shared");

/** How many milliseconds a test waits for something before it fails. */
export const PATIENCE = Number(process.env.PATIENCE ?? 60_000);

// Almanac's clock starts at ten in the morning in UTC, so that no run crosses midnight.
const CLOCK_OFFSET = String(Math.round((new Date().setUTCHours(10, 0, 0, 0) - Date.now()) / 1000));

/** The setting that starts Almanac's clock at another time. */
export function clockAt(time) {
  return { ALMANAC_CLOCK_OFFSET: String(Math.round((Date.parse(time) - Date.now()) / 1000)) };
}

export function home(t, settings = {}) {
  const cwd = mkdtempSync(join(tmpdir(), "almanac-"));
  const env = { HOME: cwd, ALMANAC_CLOCK_OFFSET: CLOCK_OFFSET, ALMANAC_TIMEZONE: "Europe/Berlin", ALMANAC_SERVER__LISTEN: "127.0.0.1:0", ...settings };
  const stops = [];
  t.after(async () => {
    await Promise.all(stops.map((stop) => stop()));
    rmSync(cwd, { recursive: true, force: true });
  });
  return {
    cwd,
    env,
    run: (...args) => execFileSync(BINARY, args, { cwd, env, encoding: "utf8", stdio: "pipe" }),
    async serve(...args) {
      const child = spawn(BINARY, ["serve", ...args], { cwd, env, stdio: ["ignore", "pipe", "ignore"] });
      const exited = once(child, "exit");
      const stop = () => (child.kill(), exited);
      stops.push(stop);
      const [line] = await Promise.race([once(createInterface(child.stdout), "line"), exited]);
      return { url: /http:\S+/.exec(line)[0], stop };
    },
  };
}

export async function serve(t, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Settings for a model that gives `script`'s replies in turn: text, a tool with its arguments and any words before it, a status, or a promise of one. */
export async function scriptedModel(t, script) {
  const url = await serve(t, async (request, response) => {
    const reply = (request.method === "POST" && (await script.shift())) || "Fine.";
    if (typeof reply === "number") return response.writeHead(reply).end();
    const delta = Array.isArray(reply) ? { content: reply[2], tool_calls: [{ index: 0, function: { name: reply[0], arguments: JSON.stringify(reply[1]) } }] } : { content: reply };
    response.end(`data: ${JSON.stringify({ choices: [{ delta, finish_reason: "stop" }] })}\n\n`);
  });
  return { ALMANAC_LLM__PROVIDER: "openai", ALMANAC_LLM__BASE_URL: url, ALMANAC_LLM__MODEL: "scripted" };
}

/** Settings for a wiki with one page, whose slug id is Runbook000. */
export async function onePageWiki(t, title) {
  const page = { id: "1", slugId: "Runbook000", title, space: { id: "2", slug: "ops" } };
  const url = await serve(t, async (request, response) => {
    await json(request);
    response.end(JSON.stringify({ data: request.url.endsWith("/info") ? page : { items: [], meta: {} } }));
  });
  return { DOCMOST_BASE_URL: url, DOCMOST_API_KEY: "key" };
}

/** Settings for an empty wiki that one member can sign in to. */
export async function wikiWithMember(t, email, password) {
  const url = await serve(t, async (request, response) => {
    const body = await json(request).catch(() => ({}));
    if (request.url.endsWith("/auth/login")) {
      if (body.email !== email || body.password !== password) return response.writeHead(401).end("{}");
      response.setHeader("set-cookie", "authToken=session; Path=/");
    }
    const data = request.url.endsWith("/users/me") ? { user: { id: "1", email } } : { items: [], meta: {} };
    response.end(JSON.stringify({ data }));
  });
  return { DOCMOST_BASE_URL: url, DOCMOST_API_KEY: "key" };
}

export async function eventually(check) {
  for (let tries = 0; ; tries++) {
    try {
      return await check();
    } catch (error) {
      if (tries >= PATIENCE / 100) throw error;
      await new Promise((done) => setTimeout(done, 100));
    }
  }
}
