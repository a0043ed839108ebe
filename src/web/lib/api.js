// Requests to the public API, with the cookie or a pasted token.

import { withQuery } from "./route.js";
import { Store } from "./store.js";

const TOKEN = "almanac-token";

/** In the demo, the email of the sample person whom this tab acts as. It is empty for a script. */
export const SAMPLE_PERSON = "almanac-demo-person";

/** How long the same write counts as the retry of one that got no answer. */
const RETRY_MILLIS = 15 * 60_000;

/** Whether the server has refused the credential, or asks for one. */
export const needsSignIn = new Store(false);

/** It grows with each write from this tab, so that views read again without waiting for the server's word. */
export const ownWrites = new Store(0);

/** The mark of the browser's session as this tab knows it. */
export const expectedSession = new Store("");

export class Problem extends Error {
  /** @param {string} code @param {string} detail @param {number} [waitSeconds] */
  constructor(code, detail, waitSeconds) {
    super(detail);
    this.code = code;
    this.waitSeconds = waitSeconds;
  }
}

/** The token lasts as long as the tab. @param {string | null} token */
export function setToken(token) {
  if (token) sessionStorage.setItem(TOKEN, token);
  else sessionStorage.removeItem(TOKEN);
}

export function hasToken() {
  return sessionStorage.getItem(TOKEN) !== null;
}

/** @returns {never} */
function unreachable() {
  throw new Problem("unreachable", "");
}

/** The response if it is a good one. Anything else is thrown as a `Problem`. @param {Promise<Response>} sent */
export async function answered(sent) {
  const response = await sent.catch(unreachable);
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  // Only a proxy answers without a code, and then Almanac may not have been reached.
  const code = problem.code ?? (response.status === 429 ? "rate_limited" : "unreachable");
  throw new Problem(code, problem.detail ?? "", Number(response.headers.get("retry-after")) || undefined);
}

/**
 * @param {string} method
 * @param {string} path
 * @param {{body?: unknown, headers?: Record<string, string>, signal?: AbortSignal}} options
 */
async function request(method, path, { body, headers, signal } = {}) {
  const all = new Headers({ accept: "application/json", "content-type": "application/json", ...headers });
  if (hasToken()) all.set("authorization", `Bearer ${sessionStorage.getItem(TOKEN)}`);
  // Asking who the caller is, is how the tab learns of a new session.
  if (expectedSession.value && !(method === "GET" && path === "me")) all.set("expected-session", expectedSession.value);
  const samplePerson = sessionStorage.getItem(SAMPLE_PERSON);
  if (samplePerson) all.set("demo-person", samplePerson);
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  try {
    return await answered(fetch(`api/v1/${path}`, { method, headers: all, signal, body: sent }));
  } catch (error) {
    if (error instanceof Problem && error.code === "unauthorized") needsSignIn.set(true);
    throw error;
  }
}

/** @param {string} path @param {Query} [query] @returns {Promise<any>} */
export async function get(path, query) {
  const response = await request("GET", withQuery(path, query));
  return response.json().catch(unreachable);
}

/** What a write would do. @param {string} method @param {string} path @param {object} body @returns {Promise<Preview>} */
export async function preview(method, path, body) {
  const response = await request(method, path, { body: { ...body, preview: true } });
  return (await response.json().catch(unreachable)).preview;
}

/** Posts a file to a route that adds nothing twice. @param {string} path @param {Blob} file @param {boolean} writes @returns {Promise<any>} */
export async function sendFile(path, file, writes) {
  const response = await request("POST", path, { body: file, headers: { "content-type": "application/octet-stream" } });
  if (writes) ownWrites.set(ownWrites.value + 1);
  return response.json().catch(unreachable);
}

/** The keys of the writes whose outcome is not known, by request. @type {Map<string, {key: string, at: number}>} */
const inDoubt = new Map();

/** `crypto.randomUUID` is missing on plain http. */
function newKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

/** @param {unknown} error */
function leavesDoubt(error) {
  if (!(error instanceof Problem)) return true;
  const isStillRunning = error.code === "conflict" && error.waitSeconds !== undefined;
  return isStillRunning || ["unanswered", "upstream", "internal"].includes(error.code);
}

/**
 * Sends a write. Sent again after its answer was lost, it has the same `Idempotency-Key`, and so happens once.
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function write(method, path, body) {
  const call = JSON.stringify([method, path, body]);
  const earlier = inDoubt.get(call);
  const key = earlier && Date.now() - earlier.at < RETRY_MILLIS ? earlier.key : newKey();
  try {
    const response = await request(method, path, { body, headers: { "idempotency-key": key } });
    const result = await response.json().catch(unreachable);
    inDoubt.delete(call);
    ownWrites.set(ownWrites.value + 1);
    return result;
  } catch (error) {
    if (error instanceof Problem && error.code === "unreachable") error.code = "unanswered";
    if (leavesDoubt(error)) inDoubt.set(call, { key, at: Date.now() });
    // A refusal at the door says nothing of an earlier attempt.
    else if (!["unauthorized", "rate_limited"].includes(/** @type {Problem} */ (error).code)) inDoubt.delete(call);
    throw error;
  }
}

/**
 * Server-sent events, each as its name and its data. `EventSource` can send neither a token nor a body.
 * @param {string} method
 * @param {string} path
 * @param {{body?: unknown, signal?: AbortSignal}} options
 * @returns {AsyncGenerator<[string, any]>}
 */
export async function* events(method, path, options) {
  const response = await request(method, path, { ...options, headers: { accept: "text/event-stream" } });
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (;;) {
    const chunk = await reader.read().catch(unreachable);
    if (chunk.done) return;
    const frames = (unread + chunk.value).split("\n\n");
    unread = frames.pop() ?? "";
    for (const frame of frames) {
      const match = /^event: (\w+)\ndata: (.*)$/s.exec(frame);
      if (match) yield [match[1], JSON.parse(match[2])];
    }
  }
}
