// A conversation's messages: the steps of each answer, its approvals, its text and its sources.

import { useEffect, useState } from "preact/hooks";

import { classes, html } from "../lib/html.js";
import { conflictLines } from "../lib/people.js";
import { capital, nameInWords, plain, sentence } from "../lib/words.js";
import { Action, Failure, Warnings, useWork } from "../ui/controls.js";
import { Diff } from "../ui/diff.js";
import { Icon } from "../ui/icons.js";
import { Markdown } from "../ui/markdown.js";
import { Changes, Sources } from "./account.js";

/** The tools whose names do not read well as they are. @type {Record<string, string>} */
const STEP_NAMES = {
  docmost_search: "Search the wiki",
  docmost_get_page: "Read a wiki page",
  docmost_list_changes: "List the wiki's changes",
  get_todays_schedule: "Look at today",
  get_event_by_uid: "Read an event",
  get_briefing: "Read the day's briefing",
  refresh_feeds: "Fetch the calendars",
  list_feeds: "List the calendars",
  docmost_list_todos: "List the wiki's checkboxes",
  resolve_time: "Work out a time",
  update_me: "Update your profile",
};

/** @param {string} tool */
function stepName(tool) {
  return Object.hasOwn(STEP_NAMES, tool) ? STEP_NAMES[tool] : capital(nameInWords(tool.replace(/^docmost_/, "")));
}

/**
 * A step's icon, its label, and any words to add. The server gives an `error` for more than failures.
 * @param {Step} step @param {Message} message @param {boolean} isRunning Whether its turn is.
 */
function outcomeOf(step, { approvals = [] }, isRunning) {
  const isDeclined = approvals.some(({ approved, calls }) => approved === false && calls.some((call) => call.id === step.id));
  if (isDeclined) return { icon: "close", label: "Declined", words: "It was declined, and not run." };
  if (step.unfinished && isRunning) return { icon: "clock", label: "Running" };
  if (step.unfinished) return { icon: "warning", label: "Outcome unknown", words: "It began, and may have taken effect." };
  if (step.error) return { icon: "warning", label: "Failed", words: sentence(step.error) };
  return { icon: "done", label: "Done" };
}

/** @param {{step: Step, message: Message, isRunning: boolean}} props */
function StepLine({ step, message, isRunning }) {
  const subject = step.arguments?.query ?? step.arguments?.title;
  const { icon, label, words } = outcomeOf(step, message, isRunning);
  return html`
    <li class=${icon === "warning" ? "late" : undefined}>
      <${Icon} name=${icon} label=${label} />
      <span>${stepName(step.tool)}${typeof subject === "string" && `: “${subject}”`}${words && `. ${words}`}</span>
    </li>
  `;
}

/** A tool of another server has no preview, so its arguments are all that can be shown. @param {{value: unknown}} props @returns {Children} */
function Arguments({ value }) {
  if (value === null || typeof value !== "object") return String(value);
  const entry = (/** @type {[string, unknown]} */ [name, inner]) =>
    html`<dt>${capital(nameInWords(name))}</dt><dd><${Arguments} value=${inner} /></dd>`;
  return html`<dl>${Object.entries(value).map(entry)}</dl>`;
}

/** @param {Approval["calls"][number]} call */
function particulars({ preview, arguments: given = {} }) {
  if (preview?.rows) return html`<${Diff} rows=${preview.rows} />`;
  // A conversation that an earlier release stored has its diff only as text.
  if (preview?.diff) return html`<pre>${preview.diff}</pre>`;
  return !preview?.target && html`<${Arguments} value=${given} />`;
}

/** @param {{call: Approval["calls"][number]}} props */
function Proposal({ call }) {
  const { tool, preview, reasons = [] } = call;
  // The rows say for themselves where they are cut.
  const warnings = preview?.warnings?.filter((line) => !(preview.rows && line.startsWith("the diff has "))) ?? [];
  return html`
    <p>${plain(preview?.summary ?? stepName(tool))}</p>
    ${reasons.map((reason) => html`<p class="reason">${plain(reason)}</p>`)}
    ${particulars(call)}
    <${Warnings} lines=${[...conflictLines(preview?.conflicts), ...warnings]} />
  `;
}

/** @typedef {(approval: Approval, approve: boolean) => Promise<void>} Decide */

/** @param {{approval: Approval, decide?: Decide}} props */
function ApprovalCard({ approval, decide }) {
  const work = useWork();
  const isWaiting = approval.approved === undefined;
  const choose = (/** @type {boolean} */ approve) => () => work.run(() => decide?.(approval, approve));
  return html`
    <div class=${classes("approval", { waiting: isWaiting })}>
      <strong>${isWaiting ? "Allow this?" : approval.approved ? "Approved" : "Declined"}</strong>
      ${approval.calls.map((call) => html`<${Proposal} key=${call.id} call=${call} />`)}
      <${Failure} error=${isWaiting && work.error} />
      ${isWaiting && decide && html`
        <div class="buttons">
          <${Action} run=${choose(false)}>Decline<//>
          <${Action} class="primary" run=${choose(true)}>Approve<//>
        </div>
      `}
    </div>
  `;
}

/** The steps, with what the model wrote before each run of them. @param {{message: Message, isRunning: boolean}} props */
function Work({ message, isRunning }) {
  const { steps = [], remarks = [] } = message;
  const line = (/** @type {Step} */ step) => html`<${StepLine} key=${step.id} step=${step} message=${message} isRunning=${isRunning} />`;
  /** @type {{text?: string, steps: Step[]}[]} */
  const runs = [{ steps: [] }];
  for (const step of steps) {
    const remark = remarks.find(({ before }) => before === step.id);
    if (remark) runs.push({ text: remark.text, steps: [] });
    runs[runs.length - 1].steps.push(step);
  }
  // A step that waits for approval is not among the steps yet.
  const waiting = remarks.filter(({ before }) => steps.every((step) => step.id !== before));
  return [...runs, ...waiting.map(({ text }) => ({ text, steps: [] }))].map((run) => html`
    ${run.text && html`<${Markdown} text=${run.text} />`}
    ${run.steps.length > 0 && html`<ul class="steps">${run.steps.map(line)}</ul>`}
  `);
}

/** The count is hidden from screen readers, which would read out each second. */
function Working() {
  const [seconds, setSeconds] = useState(0);
  useEffect(() => {
    const began = Date.now();
    const timer = setInterval(() => setSeconds(Math.round((Date.now() - began) / 1000)), 1000);
    return () => clearInterval(timer);
  }, []);
  return html`<p class="working">Working…${seconds > 0 && html` <span aria-hidden="true">${seconds} s</span>`}</p>`;
}

/** Only the last message has `decide` and `retry`. @param {{message: Message, isRunning: boolean, decide?: Decide, retry?: () => unknown}} props */
export function Said({ message, isRunning, decide, retry }) {
  if (message.role === "user") return html`<p class="question">${message.text}</p>`;
  const { approvals = [], text, error } = message;
  const card = (/** @type {Approval} */ approval) => html`<${ApprovalCard} key=${approval.id} approval=${approval} decide=${decide} />`;
  const isWaiting = (/** @type {Approval} */ approval) => approval.approved === undefined;
  return html`
    <div class="reply" aria-busy=${isRunning}>
      ${approvals.filter((approval) => !isWaiting(approval)).map(card)}
      <${Work} message=${message} isRunning=${isRunning} />
      ${text && html`<${Markdown} text=${text} />`}
      <${Changes} message=${message} />
      ${approvals.filter(isWaiting).map(card)}
      ${error && html`
        <div class="warning failed"><span>${sentence(error)}</span>${retry && !isRunning && html`<${Action} run=${retry}>Try again<//>`}</div>
      `}
      ${isRunning ? html`<${Working} />` : html`<${Sources} message=${message} />`}
    </div>
  `;
}
