// Importing a file that is chosen, or dropped on the page. Nothing is added before its preview has been seen.

import { useEffect, useRef, useState } from "preact/hooks";

import { sendFile } from "../lib/api.js";
import { html } from "../lib/html.js";
import { useLoad } from "../lib/load.js";
import { nameOf } from "../lib/people.js";
import { capital, count, sentence } from "../lib/words.js";
import { Field, Form, Progress, Warnings } from "../ui/controls.js";
import { Dialog, useLateClose } from "../ui/dialog.js";
import { notify } from "../ui/toasts.js";

const FIELDS = [
  ["none", "Leave out"],
  ...["title", "description", "status", "done", "priority", "due", "repeat", "area", "assignee", "private", "parent", "comment"].map(
    (field) => [field, capital(field)],
  ),
];

const DATE_ORDERS = [["", "As the other dates show"], ["dmy", "3 April: the day is first"], ["mdy", "March 4: the month is first"]];

const MOST_SHOWN = 10;

/** The server's advice names arguments, for which the dialog has its own controls. @param {string} line */
function withoutArguments(line) {
  return line.replace(/; (give `date_order`|to keep one, give `columns`).*/, "");
}

/** @param {{file: File, onClose: () => void}} props */
function Preview({ file, onClose }) {
  const [chosen, setChosen] = useState(/** @type {Record<string, string>} */ ({}));
  const [order, setOrder] = useState("");
  const done = useLateClose(onClose);
  const query = new URLSearchParams(Object.entries(chosen).map(([heading, field]) => ["columns", `${heading}=${field}`]));
  if (order) query.set("date_order", order);
  const loaded = useLoad(`?${query}`, () => sendFile(`tasks/import?preview=true&${query}`, file, false));
  /** @type {ImportReport | undefined} */
  const report = loaded.data;
  const problems = report?.problems ?? [];
  const isReady = !loaded.error && problems.length === 0 && Boolean(report?.added);
  // A choice that leaves no title gets no report, and must still be open to change.
  const columns = useRef(/** @type {NonNullable<ImportReport["columns"]>} */ ([]));
  if (report) columns.current = report.columns ?? [];

  async function submit() {
    if (!report && !loaded.error) return;
    if (isReady) {
      const saved = await sendFile(`tasks/import?${query}`, file, true);
      notify(saved.summary, { change_id: saved.change_id });
    }
    done();
  }
  const column = (/** @type {{heading: string, field: string}} */ { heading, field }) => html`
    <${Field} key=${heading} label=${heading || "No heading"} value=${chosen[heading] ?? field}
      options=${report?.format === "todoist" ? FIELDS.filter(([name]) => name === "none" || name === field) : FIELDS}
      onValue=${(/** @type {string} */ value) => setChosen({ ...chosen, [heading]: value })} />
  `;
  const task = (/** @type {ImportReport["tasks"][number]} */ { title, when, area, assignee }) =>
    html`<li>${title} <small>${[when, area, assignee && nameOf(assignee)].filter(Boolean).join(" · ")}</small></li>`;
  const asksOfDates = order || problems.some((problem) => problem.includes("`date_order`"));
  const cancel = isReady && html`<button type="button" onClick=${onClose}>Cancel</button>`;
  return html`
    <${Dialog} title=${`Import ${file.name}`} onClose=${onClose}>
      <${Form} onSubmit=${submit} submit=${isReady ? `Import ${count(report?.added ?? 0, "task")}` : "Close"} busy="Importing…" buttons=${cancel}>
        <${Progress} of=${loaded} />
        ${report && html`<p role="status">${sentence(report.summary)}</p>`}
        ${problems.length > 0 && html`<ul class="warning failed problems">${problems.map((line) => html`<li>${sentence(withoutArguments(line))}</li>`)}</ul>`}
        ${asksOfDates && html`<${Field} label="What 03/04 means" options=${DATE_ORDERS} value=${order} onValue=${setOrder} />`}
        <div class="import-columns">${columns.current.map(column)}</div>
        <${Warnings} lines=${report?.warnings?.map(withoutArguments)} />
        <ul class="imported">${report?.tasks.slice(0, MOST_SHOWN).map(task)}</ul>
        ${report && report.added > MOST_SHOWN && html`<small>and ${count(report.added - MOST_SHOWN, "more task")}</small>`}
      <//>
    <//>
  `;
}

/** The button. While it is drawn, a file can be dropped anywhere on the page too. */
export function Import() {
  const [picked, setPicked] = useState(/** @type {{file: File, number: number} | null} */ (null));
  const input = useRef(/** @type {HTMLInputElement | null} */ (null));
  const pick = (/** @type {FileList | null | undefined} */ files) => {
    if (files?.length) setPicked({ file: files[0], number: performance.now() });
  };
  useEffect(() => {
    const take = (/** @type {DragEvent} */ event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      if (event.type === "drop") pick(event.dataTransfer.files);
    };
    const stop = new AbortController();
    addEventListener("dragover", take, { signal: stop.signal });
    addEventListener("drop", take, { signal: stop.signal });
    return () => stop.abort();
  }, []);
  const chosen = () => {
    pick(input.current?.files);
    // The same file can then be chosen again, once it has been put right.
    if (input.current) input.current.value = "";
  };
  return html`
    <button class="quiet" onClick=${() => input.current?.click()}>Import</button>
    <input ref=${input} type="file" hidden accept=".csv,.tsv,.txt,.ics,.json" onChange=${chosen} />
    ${picked && html`<${Preview} key=${picked.number} file=${picked.file} onClose=${() => setPicked(null)} />`}
  `;
}
