// Chat, at `#chat/ID`. Plain `#chat` leads back to the conversation that was last open in this tab.

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { get, write } from "../lib/api.js";
import { classes, html } from "../lib/html.js";
import { focusOn, isPhone } from "../lib/input.js";
import { marks, recoveries } from "../lib/live.js";
import { useLoad } from "../lib/load.js";
import { go, route } from "../lib/route.js";
import { me } from "../lib/session.js";
import { useDraft, useStore } from "../lib/store.js";
import { Action, Empty, Failure, Field, Progress, Warnings } from "../ui/controls.js";
import { Icon } from "../ui/icons.js";
import { History } from "./history.js";
import { Said } from "./messages.js";
import { NEW, doubts, lastSeen, runTurn, streaming } from "./turns.js";

const EXAMPLES = ["What is on today?", "When am I free for an hour this week?", "Which tasks are overdue?"];

/** A turn that died with its server stores nothing more, so no mark tells of its end. */
const RUNNING_RECHECK_MILLIS = 3000;

/** A reader this close to the end is following it. */
const NEAR_END_PIXELS = 60;

/** The stored conversation, which is not read while this tab streams into it. @param {string} id @param {boolean} isStreaming */
function useTranscript(id, isStreaming) {
  const version = [useStore(marks).conversations, useStore(recoveries)].join();
  const [known, key] = [lastSeen.get(id), id !== NEW && !isStreaming && id];
  const load = async () => {
    const before = lastSeen.get(id);
    const transcript = await get(`conversations/${encodeURIComponent(id)}`);
    // A turn may have ended meanwhile, and left a later reading.
    if (lastSeen.get(id) === before) lastSeen.set(id, transcript);
    return true;
  };
  const loaded = useLoad(key, load, version);
  useEffect(() => {
    const timer = known?.running && setTimeout(loaded.retry, RUNNING_RECHECK_MILLIS);
    return () => clearTimeout(timer || undefined);
  }, [known]);
  return { ...loaded, data: id === NEW ? { messages: [] } : known };
}

/** Keeps the log at its end as it grows, unless the reader has scrolled away from there. */
function useFollowing() {
  const log = useRef(/** @type {HTMLElement | null} */ (null));
  const isFollowing = useRef(true);
  const lastTop = useRef(0);
  useLayoutEffect(() => {
    const element = /** @type {HTMLElement} */ (log.current);
    const observer = new ResizeObserver(() => isFollowing.current && element.scrollTo({ top: element.scrollHeight }));
    observer.observe(element);
    observer.observe(/** @type {Element} */ (element.firstElementChild));
    return () => observer.disconnect();
  }, []);
  const onScroll = () => {
    const { scrollHeight, scrollTop, clientHeight } = /** @type {HTMLElement} */ (log.current);
    // The log may have grown since it was last scrolled, so only a move upwards means that the reader has left.
    if (scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS) isFollowing.current = true;
    else if (scrollTop < lastTop.current) isFollowing.current = false;
    lastTop.current = scrollTop;
  };
  return { log, onScroll, follow: () => (isFollowing.current = true) };
}

/** @param {{id: string, onStart: (id: string) => void}} props */
function Conversation({ id, onStart }) {
  const streamed = useStore(streaming)[id];
  const stored = useTranscript(id, Boolean(streamed));
  const draft = useDraft("message", "");
  const [refusal, setRefusal] = useState(/** @type {unknown} */ (null));
  const { log, onScroll, follow } = useFollowing();
  useEffect(() => void follow(), [id]);
  useEffect(() => void (isPhone.value || focusOn(".composer textarea")), [id]);
  const messages = streamed ?? stored.data?.messages ?? [];
  const isRunning = Boolean(streamed ?? stored.data?.running);

  async function say(/** @type {string} */ message) {
    if (isRunning || !stored.data || !message.trim()) return;
    if (message === draft.value) draft.set("");
    setRefusal(null);
    follow();
    try {
      await runTurn(id, messages, { message }, id === NEW ? onStart : undefined);
    } catch (error) {
      draft.set([message, draft.value].filter(Boolean).join("\n"));
      setRefusal(error);
    }
  }
  /** @type {import("./messages.js").Decide} */
  const decide = (approval, approve) => {
    follow();
    return runTurn(id, messages, { approve, approval_id: approval.id }, () => focusOn("[role=log]"));
  };
  const retry = () => {
    const [question, reply] = messages.slice(-2);
    // The same question again would ask for the same changes again.
    const hasActed = reply.changes?.length || reply.steps?.some((step) => step.unfinished);
    return say(hasActed ? "Go on from where you stopped, and repeat nothing that is done." : (question.text ?? ""));
  };
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    say(draft.value);
  };
  const sendOnEnter = (/** @type {KeyboardEvent} */ press) => {
    if (press.key === "Enter" && !press.shiftKey && !press.isComposing) submit(press);
  };
  const said = (/** @type {Message} */ message, /** @type {number} */ index) => {
    const present = index === messages.length - 1 ? { isRunning, decide, retry } : { isRunning: false };
    return html`<${Said} key=${`${id} ${index}`} message=${message} ...${present} />`;
  };
  const examples = EXAMPLES.map((example) => html`<${Action} run=${() => say(example)}>${example}<//>`);
  return html`
    <section class="card conversation" aria-label="Conversation">
      <div class="log" role="log" aria-label="Messages" tabindex="0" ref=${log} onScroll=${onScroll}>
        <div>
          ${id === NEW && !streamed && html`<${Empty} icon="chat" title="Ask anything">${examples}<//>`}
          ${messages.map(said)}
          <${Warnings} lines=${doubts.get(id)} />
          ${!streamed && html`<${Progress} of=${stored} />`}
        </div>
      </div>
      <form class="composer" onSubmit=${submit}>
        <${Failure} error=${refusal} retry=${() => say(draft.value)} />
        <${Field} label="Message" hidesLabel rows=${1} placeholder="Ask about your calendar, tasks or wiki"
          value=${draft.value} onValue=${(/** @type {string} */ text) => draft.set(text)} onKeyDown=${sendOnEnter} />
        ${isRunning && id !== NEW
          ? html`<${Action} run=${() => write("POST", `conversations/${id}/stop`)}>Stop<//>`
          : html`<button class="primary">Send</button>`}
      </form>
    </section>
  `;
}

/** @param {import("../lib/route.js").Route} route */
export function Chat({ parts: [asked] }) {
  const lastOpen = useDraft("conversation", NEW);
  const id = asked === "new" ? NEW : asked || lastOpen.value;
  const [showsHistory, setShowsHistory] = useState(false);
  useLayoutEffect(() => {
    lastOpen.set(id);
    if (!asked && id !== NEW) go(`#chat/${id}`, { replace: true });
  }, [id, asked]);
  if (!me().chat) {
    return html`
      <${Empty} icon="chat" title="No model yet">
        Set <code>ANTHROPIC_API_KEY</code>, or the <code>[llm]</code> settings for another model, and restart Almanac.
      <//>
    `;
  }

  const started = (/** @type {string} */ newId) => {
    // The user may have gone on to another conversation, or another view.
    if (lastOpen.value !== NEW) return;
    lastOpen.set(newId);
    if (route.value.view === "chat") go(`#chat/${newId}`, { replace: true });
  };
  const hideHistory = () => setShowsHistory(false);
  return html`
    <div class=${classes("page fills chat", { "shows-history": showsHistory })}>
      <div class="toolbar">
        <h1>Chat</h1>
        <button class="history-toggle" aria-pressed=${showsHistory} onClick=${() => setShowsHistory(!showsHistory)}>Earlier</button>
        <a class="button" href="#chat/new" onClick=${hideHistory}><${Icon} name="add" />New chat</a>
      </div>
      <${History} current=${id} onChoose=${hideHistory} />
      <${Conversation} id=${id} onStart=${started} />
    </div>
  `;
}
