// An instant stand-in for Anthropic's API: two tool calls and then an answer. Usage: model.js PORT [HOLD]
// With HOLD, it starts each answer and ends none until that many are open, and a second more.

import { createServer } from "node:http";

const [port, hold = 0] = process.argv.slice(2).map(Number);

/** @param {Record<string, unknown>[]} events */
const encode = (events) => events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");

/** The start and the end of a reply. @param {object} block @param {string} stop */
const reply = (block, stop) => [
  encode([{ type: "message_start", message: { usage: { input_tokens: 1 } } }, { type: "content_block_start", index: 0, content_block: block }]),
  encode([{ type: "message_delta", delta: { stop_reason: stop }, usage: { output_tokens: 1 } }, { type: "message_stop" }]),
];

const STEPS = [
  reply({ type: "tool_use", id: "one", name: "list_events", input: { from: "2027-01-04" } }, "tool_use"),
  reply({ type: "tool_use", id: "two", name: "list_tasks", input: {} }, "tool_use"),
  reply({ type: "text", text: "Fifty events, and no tasks. " }, "end_turn"),
];

/** @type {(() => void)[]} */
const held = [];

createServer((request, response) => {
  /** @type {Buffer[]} */
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    const body = Buffer.concat(chunks);
    const step = body.includes('"tool_use_id":"two"') ? 2 : body.includes('"tool_use_id":"one"') ? 1 : 0;
    const [start, end] = STEPS[step];
    if (step < 2 || !hold) return response.end(start + end);
    response.write(start);
    if (held.push(() => response.end(end)) === hold) setTimeout(() => held.splice(0).forEach((finish) => finish()), 1000);
  });
}).listen(port, "127.0.0.1");
