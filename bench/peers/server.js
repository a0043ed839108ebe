// The TypeScript SDK's peer: list_events from an indexed SQLite table. Usage: server.js DATABASE PORT

import { createServer } from "node:http";
import { DatabaseSync } from "node:sqlite";
import { json } from "node:stream/consumers";

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";

// Date's local methods are many times faster than Intl's formatters.
process.env.TZ = "Europe/Berlin";
const query = new DatabaseSync(process.argv[2]).prepare("SELECT uid, title, start, end, location FROM events WHERE start >= ? AND start < ? AND end > ? ORDER BY start");
const inputSchema = { from: z.string(), days: z.number().default(7) };

/** @param {Date} time */
function rfc3339(time) {
  const offset = -time.getTimezoneOffset();
  return `${new Date(time.getTime() + offset * 6e4).toISOString().slice(0, 19)}+0${offset / 60}:00`;
}

/** @param {{from: string, days: number}} window */
function listEvents({ from, days }) {
  const begin = new Date(`${from}T00:00`).getTime() / 1000;
  const events = query.all(begin - 86400, begin + days * 86400, begin).map(({ uid, title, location, ...row }) => {
    const [first, last] = [row.start, row.end].map((seconds) => new Date(Number(seconds) * 1000));
    const [start, end] = [first, last].map(rfc3339);
    const [weekday, month, day, year] = first.toDateString().split(" ");
    const when = `${weekday} ${Number(day)} ${month} ${year}, ${start.slice(11, 16)}–${end.slice(11, 16)}`;
    return { uid, title, start, end, all_day: false, when, feed: "calendar", location };
  });
  return { content: [{ type: /** @type {const} */ ("text"), text: JSON.stringify({ events }) }], structuredContent: { events } };
}

// Without sessions, the SDK wants a server and a transport for each request.
createServer(async (request, response) => {
  const server = new McpServer({ name: "peer", version: "1" });
  server.registerTool("list_events", { description: "List calendar events in a window.", inputSchema }, listEvents);
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
  response.on("close", () => server.close());
  await server.connect(transport);
  await transport.handleRequest(request, response, await json(request).catch(() => null));
}).listen(Number(process.argv[3]), "127.0.0.1");
