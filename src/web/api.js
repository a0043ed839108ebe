// The public API, with the token if one is needed.

/**
 * @typedef {{name: string, scope: string, tools: string[], chat: boolean, timezone: string, public_url?: string, version: string}} Me
 * @typedef {{uid: string, title: string, start: string, end: string, all_day: boolean, when: string, feed: string, location?: string, url?: string}} CalendarEvent
 * @typedef {{id: number, title: string, status: string, priority: string, due?: string, when?: string, overdue?: boolean, area?: string,
 *   description?: string, repeat?: string, streak?: number, last_done?: string, event_title?: string, change_id?: number}} Task
 */

const TOKEN = "almanac-token";

export class Unauthorized extends Error {}

/** The token lasts as long as the tab. @param {string | null} token */
export function setToken(token) {
  if (token) sessionStorage.setItem(TOKEN, token);
  else sessionStorage.removeItem(TOKEN);
}

export function hasToken() {
  return sessionStorage.getItem(TOKEN) !== null;
}

/**
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 * @param {{accept?: string, signal?: AbortSignal}} options
 */
async function request(method, path, body, { accept = "application/json", signal } = {}) {
  const headers = new Headers({ accept, "content-type": "application/json" });
  if (hasToken()) headers.set("authorization", `Bearer ${sessionStorage.getItem(TOKEN)}`);
  const response = await fetch(`api/v1/${path}`, { method, headers, signal, body: JSON.stringify(body) }).catch(() => {
    throw new Error("Almanac cannot be reached.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  throw response.status === 401 ? new Unauthorized(problem.detail) : new Error(problem.detail);
}

/**
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function send(method, path, body) {
  return (await request(method, path, body)).json();
}

/**
 * @param {string} path
 * @param {Record<string, string>} query
 */
export function get(path, query = {}) {
  return send("GET", `${path}?${new URLSearchParams(query)}`);
}

/**
 * Up to five pages of a list, with a warning if there is more.
 * @param {string} name
 * @param {Record<string, string>} query
 * @returns {Promise<{items: any[], warnings: string[]}>}
 */
export async function all(name, query) {
  const items = [];
  for (let cursor = "", pages = 1; ; pages++) {
    const page = await get(name, { ...query, limit: "500", cursor });
    items.push(...page[name]);
    cursor = page.next_cursor;
    const cut = cursor ? [`Only the first ${items.length} ${name} are shown.`] : [];
    if (!cursor || pages === 5) return { items, warnings: [...(page.warnings ?? []), ...cut] };
  }
}

/**
 * A chat turn's events.
 * @param {unknown} body
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<[string, any]>}
 */
export async function* chat(body, signal) {
  const response = await request("POST", "chat", body, { accept: "text/event-stream", signal });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let chunk; (chunk = await reader?.read()) && !chunk.done; ) {
    const frames = (pending + chunk.value).split("\n\n");
    pending = frames.pop() ?? "";
    for (const frame of frames) {
      const match = /^event: (\w+)\ndata: (.*)$/s.exec(frame);
      if (match) yield [match[1], JSON.parse(match[2])];
    }
  }
}
