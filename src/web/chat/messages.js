// A conversation's messages: the steps of each answer, its approvals, its text and its sources.

import { classes, html } from "../lib/html.js";
import { conflictLines } from "../lib/people.js";
import { capital, nameInWords, plain, sentence, valueInWords } from "../lib/words.js";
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
  resolve_time: "Work out a time",
  update_me: "Update your profile",
};

/** @param {string} tool */
function stepName(tool) {
  return Object.hasOwn(STEP_NAMES, tool) ? STEP_NAMES[tool] : capital(nameInWords(tool.replace(/^docmost_/, "")));
}

/** @param {{step: Step}} props */
function StepLine({ step }) {
  const subject = step.arguments?.query ?? step.arguments?.title;
  const [icon, label] = step.error ? ["warning", "Failed"] : step.isRunning ? ["clock", "Running"] : ["done", "Done"];
  return html`
    <li class=${step.error ? "late" : undefined}>
      <${Icon} name=${icon} label=${label} />
      <span>${stepName(step.tool)}${typeof subject === "string" && `: “${subject}”`}${step.error && `. ${sentence(step.error)}`}</span>
    </li>
  `;
}

/** A tool of another server has no preview, so its arguments are all that can be shown. @param {{value: unknown}} props @returns {Children} */
function Arguments({ value }) {
  if (value === null || typeof value !== "object") return valueInWords(String(value));
  const entry = (/** @type {[string, unknown]} */ [name, inner]) =>
    html`<dt>${capital(nameInWords(name))}</dt><dd><${Arguments} value=${inner} /></dd>`;
  return html`<dl>${Object.entries(value).map(entry)}</dl>`;
}

/** @param {{call: Approval["calls"][number]}} props */
function Proposal({ call: { tool, preview, reasons = [], arguments: given = {} } }) {
  const summary = preview?.summary ?? stepName(tool);
  return html`
    <p>${plain(summary)}</p>
    ${reasons.map((reason) => html`<p class="reason">${plain(reason)}</p>`)}
    ${preview?.diff ? html`<${Diff} diff=${preview.diff} tool=${tool} summary=${summary} />` : html`<${Arguments} value=${given} />`}
    <${Warnings} lines=${[...conflictLines(preview?.conflicts), ...(preview?.warnings ?? [])]} />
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

/** The steps, with what the model wrote before each run of them. @param {{message: Message}} props */
function Work({ message: { steps = [], remarks = [] } }) {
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
    ${run.steps.length > 0 && html`<ul class="steps">${run.steps.map((step) => html`<${StepLine} key=${step.id} step=${step} />`)}</ul>`}
  `);
}

/** @param {{message: Message, isRunning: boolean, decide?: Decide}} props */
export function Said({ message, isRunning, decide }) {
  if (message.role === "user") return html`<p class="question">${message.text}</p>`;
  const { approvals = [], text, error } = message;
  const card = (/** @type {Approval} */ approval) => html`<${ApprovalCard} key=${approval.id} approval=${approval} decide=${decide} />`;
  const isWaiting = (/** @type {Approval} */ approval) => approval.approved === undefined;
  return html`
    <div class="reply" aria-busy=${isRunning}>
      ${approvals.filter((approval) => !isWaiting(approval)).map(card)}
      <${Work} message=${message} />
      ${text && html`<${Markdown} text=${text} />`}
      <${Changes} message=${message} />
      ${approvals.filter(isWaiting).map(card)}
      ${error && html`<p class="warning failed">${sentence(error)}</p>`}
      ${isRunning ? html`<p class="working">Working…</p>` : html`<${Sources} message=${message} />`}
    </div>
  `;
}
