// Edits of a page that a colleague is typing on. With TEST_DOCMOST_URL, _EMAIL and _PASSWORD they run on a real DocMost.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import * as Y from "yjs";

import { IS_REAL, docmost, proxyTo } from "./docmost.js";
import { BINARY, SHARED, eventually, home } from "./support.js";

const paragraph = (text) => ({ type: "paragraph", content: [{ type: "text", text }] });
const page = (...lines) => ({ type: "doc", content: lines.map(paragraph) });

async function almanac(t, settings) {
  const own = home(t, { ALMANAC_LIMITS__TOKEN_REQUESTS_PER_MINUTE: "0", ...settings });
  const { url } = await own.serve();
  const attempt = async (tool, args) => {
    const reply = await fetch(`${url}/api/v1/tools/${tool}`, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(args) });
    return { status: reply.status, ...(await reply.json()), ok: reply.ok };
  };
  const call = async (tool, args) => {
    const reply = await attempt(tool, args);
    assert.ok(reply.ok, `${tool} ${JSON.stringify(args).slice(0, 200)}: ${reply.detail}`);
    return reply;
  };
  const doctor = async () => (await promisify(execFile)(BINARY, ["doctor"], own)).stdout;
  return { doctor, attempt, call, read: async (page_id) => (await call("docmost_get_page", { page_id })).content };
}

function seeded(seed) {
  return (below) => (seed = (seed * 48271) % 2147483647) % below;
}

test("a colleague types without pause through 200 edits and their undos, and loses no character", async (t) => {
  const wiki = await docmost(t);
  const { call, read } = await almanac(t, wiki.settings);
  const content = "# Plan\n\nShip w0 soon. Typed: ¶\n\n- [ ] Order badges\n- [ ] Boxed: ¶\n\n| Item | State |\n| --- | --- |\n| Door | c0 |\n\n# Log\n\nBegun";
  const { page_id } = await call("docmost_create_page", { title: "Kickoff", content });
  const editor = await wiki.open(page_id);

  // Each of two places has a cursor, which the editor keeps as a position between two characters.
  const cursors = ["Typed: ", "Boxed: "].map((label) => {
    const text = editor.textWith(label);
    return { label, typed: "", position: Y.createRelativePositionFromTypeIndex(text, text.length - 1) };
  });
  let strokes = 0;
  const typing = setInterval(() => {
    const [cursor, key] = [cursors[strokes % 2], [..."abc😀 def日g "][(strokes++ >> 1) % 11]];
    const { type, index } = Y.createAbsolutePositionFromRelativePosition(cursor.position, editor.document);
    type.insert(index, key, {});
    cursor.typed += key;
  }, 15);
  t.after(() => clearInterval(typing));

  const random = seeded(Number(process.env.SEED ?? 1));
  let state = { word: "w0", cell: "c0", box: "[ ]", log: ["Begun"] };
  let undos = 0;
  for (let n = 1; n <= 200; n++) {
    const word = [`w${n}`, `**w${n}** more`, `$x_{${n}}$ w${n}`][random(3)];
    const box = state.box === "[ ]" ? "[x]" : "[ ]";
    const [args, change] = [
      [{ find: `Ship ${state.word} soon`, content: `Ship ${word} soon` }, { word }],
      [{ find: `| Door | ${state.cell} |`, content: `| Door | c${n} |` }, { cell: `c${n}` }],
      [{ find: `${state.box} Boxed`, content: `${box} Boxed` }, { box }],
      [{ content: `Line ${n}` }, { log: [...state.log, `Line ${n}`] }],
      [{ section: "Log", mode: "prepend", content: `First ${n}` }, { log: [`First ${n}`, ...state.log] }],
      [{ section: "Log", mode: "replace", content: [`Anew ${n}`, ...state.log.slice(-3).reverse()].join("\n\n") }, { log: [`Anew ${n}`, ...state.log.slice(-3).reverse()] }],
    ][random(6)];
    const saved = await call("docmost_update_page", { page_id, ...args });
    assert.equal(saved.warnings?.filter((warning) => !warning.includes("removes")).length ?? 0, 0, String(saved.warnings));
    if (random(4) > 0) state = { ...state, ...change };
    else undos += Number(Boolean(await call("undo", { change_id: saved.change_id })));
  }
  clearInterval(typing);

  assert.ok(undos > 30 && strokes > 200, `${undos} undos, ${strokes} keys`);
  t.diagnostic(`${strokes} keys, ${undos} undos`);
  const [typed, boxed] = cursors.map((cursor) => `${cursor.label}${cursor.typed}¶`);
  const table = `| Item | State |\n| --- | --- |\n| Door | ${state.cell} |`;
  const want = `# Plan\n\nShip ${state.word} soon. ${typed}\n\n- [ ] Order badges\n- ${state.box} ${boxed}\n\n${table}\n\n# Log\n\n${state.log.join("\n\n")}`;
  const plain = (markdown) => markdown.replaceAll("**", "");
  await eventually(async () => assert.equal(plain(await read(page_id)), plain(want)));
  assert.ok(editor.textWith(typed) && editor.textWith(boxed));
});

test("a page with every kind of content is the same after an edit, but for that word", async (t) => {
  const wiki = await docmost(t);
  const { call } = await almanac(t, wiki.settings);
  const everything = JSON.parse(readFileSync(join(SHARED, "docmost/every-node.json"), "utf8"));
  const page_id = await wiki.add("Everything", { ...everything, content: [paragraph("An aardvark"), ...everything.content] });
  const editor = await wiki.open(page_id);
  const before = editor.content();
  await call("docmost_update_page", { page_id, find: "aardvark", content: "antelope" });
  const want = JSON.parse(JSON.stringify(before).replace("aardvark", "antelope"));
  await eventually(() => assert.deepEqual(editor.content(), want));
  assert.deepEqual((await wiki.post("pages/info", { pageId: page_id })).content, want);
  await call("undo", {});
  await eventually(() => assert.deepEqual(editor.content(), before));
});

test("find, version and undo judge text that is not saved yet, and reads and search show an edit at once", async (t) => {
  const wiki = await docmost(t, { savesOnRequest: false });
  const { call, attempt, read } = await almanac(t, wiki.settings);
  const page_id = await wiki.add("Menu", page("Soup on Friday", "Bread"));
  const { version } = await call("docmost_get_page", { page_id });
  const editor = await wiki.open(page_id);
  editor.textWith("Bread").insert(5, " and olives");
  await eventually(async () => assert.match(await read(page_id), /olives/));
  assert.match((await attempt("docmost_update_page", { page_id, version, content: "Cake" })).detail, /has changed since/);

  const { change_id } = await call("docmost_update_page", { page_id, find: "Friday", content: "Saturday" });
  const last = await call("docmost_update_page", { page_id, find: "olives", content: "kumquats", title: "Lunch" });
  assert.equal(last.version, (await call("docmost_get_page", { page_id })).version);
  assert.ok((await call("docmost_search", { query: "kumquats" })).results.some((hit) => hit.page_id === page_id));
  await call("undo", { change_id });
  assert.equal(await read(page_id), "Soup on Friday\n\nBread and kumquats");

  await eventually(() => editor.textWith("kumquats").insert(18, "ade"));
  await eventually(async () => assert.match(await read(page_id), /kumquatsade/));
  assert.match((await attempt("undo", { change_id: last.change_id })).detail, /has changed since/);
  assert.match((await attempt("docmost_update_page", { page_id, content: "A claim[^1]\n\n[^1]: A source" })).detail, /has the page open/);
});

test("a page larger than a request is edited and put back", async (t) => {
  const wiki = await docmost(t);
  const { call } = await almanac(t, wiki.settings);
  const page_id = await wiki.add("Archive", page("Opening words"));
  for (const part of [1, 2]) {
    await call("docmost_update_page", { page_id, content: Array.from({ length: 700 }, (_, n) => `${part}.${n} ${"long ".repeat(180)}`).join("\n\n") });
  }
  const { version } = await call("docmost_get_page", { page_id });
  assert.equal((await call("docmost_update_page", { page_id, find: "Opening", content: "Closing" })).warnings, undefined);
  await call("undo", {});
  assert.equal((await call("docmost_get_page", { page_id })).version, version);
});

test("a connection that drops in the middle of an edit leaves it made once", async (t) => {
  const wiki = await docmost(t, { savesOnRequest: false });
  const proxy = await proxyTo(t, wiki.url);
  const { call, attempt, read } = await almanac(t, { ...wiki.settings, DOCMOST_BASE_URL: proxy.url });
  for (const [arrives, staysDown] of [[true, false], [false, false], [true, true], [false, true]]) {
    const page_id = await wiki.add("Log", page("Begun"));
    const args = { page_id, content: "Once" };
    proxy.fault = { arrives, staysDown };
    if (staysDown) {
      assert.match((await attempt("docmost_update_page", args)).detail, /may or may not have happened.*safe to repeat/);
      assert.equal((await attempt("docmost_update_page", args)).ok, false);
      assert.match(String((await call("docmost_get_page", { page_id })).warnings), /could not be reached/);
      proxy.refuses = false;
    }
    await call("docmost_update_page", args);
    assert.equal(proxy.fault, null);
    assert.equal(await read(page_id), "Begun\n\nOnce");
    await call("undo", {});
    assert.equal(await read(page_id), "Begun");
  }
});

test("behind a proxy that passes no WebSocket, edits work, and the result and doctor say what they risk", async (t) => {
  const wiki = await docmost(t);
  const proxy = Object.assign(await proxyTo(t, wiki.url), { refuses: true });
  const { call, read, doctor } = await almanac(t, { ...wiki.settings, DOCMOST_BASE_URL: proxy.url });
  const page_id = await wiki.add("Menu", page("Soup"));
  assert.equal((await call("docmost_update_page", { page_id, content: "Bread" })).warnings, undefined);
  assert.match(String((await call("docmost_update_page", { page_id, find: "Soup", content: "Stew" })).warnings), /erases what a colleague has typed/);
  assert.equal(await read(page_id), "Stew\n\nBread");
  assert.match(await doctor(), /HTTP 400.*erases what a colleague has typed/);
  proxy.refuses = false;
  assert.match(await doctor(), /edits go to the live document/);
});

test("a reader sees unsaved text, and cannot edit", { skip: IS_REAL }, async (t) => {
  const wiki = await docmost(t);
  const { attempt, read } = await almanac(t, { ...wiki.settings, DOCMOST_API_KEY: "reader" });
  const page_id = await wiki.add("Menu", page("Soup"));
  (await wiki.open(page_id)).textWith("Soup").insert(4, " today");
  await eventually(async () => assert.equal(await read(page_id), "Soup today"));
  assert.equal((await attempt("docmost_update_page", { page_id, content: "Cake" })).status, 403);
  assert.equal(await read(page_id), "Soup today");
});
