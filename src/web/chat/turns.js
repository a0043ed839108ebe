// The turns that this tab has asked for. They live outside the view, so leaving it interrupts nothing.
//
// The server is told to keep a turn running, so after a reload the stored conversation shows how it went on.

import { Problem, events, get } from "../lib/api.js";
import { me } from "../lib/session.js";
import { Store } from "../lib/store.js";

/** The key of a turn whose conversation has no id yet. */
export const NEW = "";

/** By conversation, all its messages while a turn streams into the last of them. */
export const streaming = new Store(/** @type {Record<string, Message[]>} */ ({}));

/** By conversation, how this tab last saw it, to show until it has been read again. @type {Map<string, Transcript>} */
export const lastSeen = new Map();

/** By conversation, why its last answer may not be sound. The server does not store that. @type {Map<string, string[]>} */
export const doubts = new Map();

/** @param {string} id @param {Message[]} [messages] */
function publish(id, messages) {
  const all = { ...streaming.value };
  if (messages) all[id] = messages;
  else delete all[id];
  streaming.set(all);
}

/** The text so far turns out to have led up to the step `before`. @param {Message} reply @param {string} before @returns {Message} */
function withRemark(reply, before) {
  const text = reply.text?.trim();
  return text ? { ...reply, text: "", remarks: [...(reply.remarks ?? []), { text, before }] } : reply;
}

/** @param {Message} reply @param {string} kind @param {any} data @returns {Message} */
function advanced(reply, kind, data) {
  const steps = reply.steps ?? [];
  switch (kind) {
    case "text":
      return { ...reply, text: (reply.text ?? "") + data.text };
    case "tool_call":
      return { ...withRemark(reply, data.id), steps: [...steps, { ...data, unfinished: true }] };
    case "tool_result":
      return { ...withRemark(reply, data.id), steps: [...steps.filter((step) => step.id !== data.id), data] };
    default:
      return reply;
  }
}

/**
 * Runs a turn. It throws only if the server never took it. What goes wrong later is in the stored conversation.
 * @param {string} id
 * @param {Message[]} earlier
 * @param {{message: string} | {approve: boolean, approval_id: string}} request
 * @param {(id: string) => void} [onStart]
 */
export async function runTurn(id, earlier, request, onStart) {
  const isQuestion = "message" in request;
  /** @type {Message[]} */
  const settled = isQuestion ? [...earlier, { role: "user", text: request.message }] : earlier.slice(0, -1);
  /** @type {Message} */
  let reply = isQuestion ? { role: "assistant" } : { ...earlier[earlier.length - 1], text: "", stop_reason: undefined };
  let hasStarted = false;
  // A decision keeps its buttons until the server has taken it.
  if (isQuestion) publish(id, [...settled, reply]);
  doubts.delete(id);
  try {
    const approval = me().chat_approval === "every_write" ? "every_write" : "careful";
    const body = { ...request, approval, conversation_id: id || undefined, keep_running: true };
    for await (const [kind, data] of events("POST", "chat", { body })) {
      if (kind === "start") {
        publish(id);
        [id, hasStarted] = [data.conversation_id, true];
        if (!isQuestion) reply.approvals = reply.approvals?.map((asked) => ({ approved: request.approve, ...asked }));
      }
      if (kind === "done") doubts.set(id, data.warnings ?? []);
      reply = advanced(reply, kind, data);
      publish(id, [...settled, reply]);
      if (kind === "start") onStart?.(id);
    }
    if (!hasStarted) throw new Problem("unreachable", "");
  } catch (error) {
    if (!hasStarted) {
      publish(id);
      throw error;
    }
  }
  const asStreamed = { messages: [...settled, reply], running: true };
  lastSeen.set(id, await get(`conversations/${id}`).catch(() => asStreamed));
  publish(id);
}
