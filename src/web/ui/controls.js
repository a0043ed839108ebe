// The controls that every view shares.

import { useEffect, useId, useRef, useState } from "preact/hooks";

import { classes, html } from "../lib/html.js";
import { isRepeatClick } from "../lib/input.js";
import { reason, sentence } from "../lib/words.js";
import { Icon } from "./icons.js";
import { notify, notifyFailure } from "./toasts.js";

/** Runs one piece of work at a time, and keeps why the last one failed. */
export function useWork() {
  const [state, setState] = useState(/** @type {{isBusy?: boolean, error?: unknown}} */ ({}));
  // State is seen only at the next drawing, and a second click can come sooner.
  const isRunning = useRef(false);

  /** @param {() => unknown} work */
  async function run(work) {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true });
    try {
      await work();
      setState({});
    } catch (error) {
      setState({ error });
    }
    isRunning.current = false;
  }
  return { ...state, run };
}

/**
 * A button that does something once, however it is pressed, and says so if that fails.
 * It is never `disabled`, which would drop the focus.
 * @param {{run: () => unknown, onError?: (error: unknown) => void, children: Children}} props
 */
export function Action({ run, onError = notifyFailure, children, ...attributes }) {
  const work = useWork();
  const press = (/** @type {MouseEvent} */ event) => {
    if (!isRepeatClick(event)) work.run(() => Promise.resolve().then(run).catch(onError));
  };
  const ignoreHeldKey = (/** @type {KeyboardEvent} */ event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault();
  };
  return html`
    <button type="button" aria-disabled=${work.isBusy} onClick=${press} onKeyDown=${ignoreHeldKey} ...${attributes}>
      ${children}
    </button>
  `;
}

/**
 * A form that is sent once at a time, and keeps its fields and shows why if that fails.
 * @param {{onSubmit: () => unknown, submit: string, busy?: string, buttons?: Children, children: Children}} props
 */
export function Form({ onSubmit, submit, busy, buttons, children }) {
  const work = useWork();
  const form = useRef(/** @type {HTMLFormElement | null} */ (null));
  // A dialog closes once it is saved, and whatever was typed into it meanwhile would go with it.
  const isLocked = work.isBusy && Boolean(form.current?.closest("dialog"));
  const send = (/** @type {Event} */ event) => {
    event.preventDefault();
    const element = /** @type {HTMLFormElement} */ (form.current);
    if (element.closest("dialog")) /** @type {HTMLElement} */ (element.querySelector(":scope > .buttons > .primary")).focus();
    work.run(async () => {
      try {
        await onSubmit();
      } catch (error) {
        if (element.isConnected) throw error;
        notifyFailure(error);
      }
    });
  };
  return html`
    <form ref=${form} class="form" aria-busy=${isLocked} onSubmit=${send}>
      <fieldset class="lock" role="none" disabled=${isLocked}>${children}</fieldset>
      <${Failure} error=${work.error} />
      <div class="buttons">
        <fieldset class="lock" role="none" disabled=${isLocked}>${buttons}</fieldset>
        <button class="primary" aria-disabled=${work.isBusy}>${(work.isBusy && busy) || submit}</button>
      </div>
    </form>
  `;
}

/**
 * A labelled input, `textarea`, or with `options` a choice.
 * @param {object} props
 * @param {string} props.label
 * @param {(value: string) => void} props.onValue
 * @param {[string, string][]} [props.options] Each value with its label.
 * @param {number} [props.rows]
 * @param {Children} [props.hint]
 * @param {boolean} [props.hidesLabel]
 */
export function Field({ label, onValue, options, rows, hint, hidesLabel, ...attributes }) {
  const id = useId();
  const tag = options ? "select" : rows ? "textarea" : "input";
  const onInput = (/** @type {Typing} */ event) => onValue(event.currentTarget.value);
  const hintId = hint === undefined ? undefined : `${id}-hint`;
  return html`
    <div class="field">
      <label for=${id} class=${hidesLabel ? "unseen" : undefined}>${label}</label>
      <${tag} id=${id} rows=${rows} onInput=${onInput} aria-describedby=${hintId} ...${attributes}>
        ${options?.map(([value, text]) => html`<option key=${value} value=${value}>${text}</option>`)}
      <//>
      ${hintId && html`<small id=${hintId} aria-live="polite">${hint}</small>`}
    </div>
  `;
}

/**
 * Gives the function that ties a `Field` to one of a form's values.
 * @template {object} T
 * @param {T} values
 * @param {(changes: Partial<T>) => void} change
 */
export function binder(values, change) {
  return (/** @type {keyof T} */ name) => ({
    value: values[name],
    onValue: (/** @type {unknown} */ value) => change(/** @type {Partial<T>} */ ({ [name]: value })),
  });
}

/** @param {{label: Children, value: boolean, onValue: (value: boolean) => void, type?: string}} props */
export function Check({ label, value, onValue, type = "checkbox", ...attributes }) {
  const onChange = (/** @type {Typing} */ event) => onValue(event.currentTarget.checked);
  return html`
    <label class="check"><input type=${type} checked=${value} onChange=${onChange} ...${attributes} />${label}</label>
  `;
}

/** @param {{label: string, value: string, onValue: (value: string) => void}} props */
export function SearchBox({ label, ...attributes }) {
  return html`
    <div class="search">
      <${Icon} name="search" />
      <${Field} label=${label} hidesLabel type="search" placeholder=${label} ...${attributes} />
    </div>
  `;
}

/** Links of which one is current. @param {{label: string, tabs: [string, string, boolean][]}} props */
export function Tabs({ label, tabs }) {
  const tab = (/** @type {[string, string, boolean]} */ [text, href, isCurrent]) =>
    html`<a key=${text} href=${href} aria-current=${isCurrent ? "true" : undefined}>${text}</a>`;
  return html`<nav class="tabs" aria-label=${label}>${tabs.map(tab)}</nav>`;
}

/** A long form's failure would else stand below the fold. @param {Element | null} element */
function revealInDialog(element) {
  if (element?.closest("dialog")) element.scrollIntoView({ block: "center" });
}

/** @param {{error?: unknown, retry?: () => void}} props */
export function Failure({ error, retry }) {
  if (!error) return null;
  return html`
    <div class="warning failed" role="alert" ref=${revealInDialog}>
      <span>${reason(error)}</span>
      ${retry && html`<button type="button" onClick=${retry}>Try again</button>`}
    </div>
  `;
}

/** @param {{lines?: string[]}} props */
export function Warnings({ lines = [] }) {
  return lines.map((line) => html`<p class="warning">${sentence(line)}</p>`);
}

/** What to show of a load that has failed, or has given nothing yet. @param {{of: import("../lib/load.js").Loaded<unknown>}} props */
export function Progress({ of }) {
  if (of.error) return html`<${Failure} error=${of.error} retry=${of.retry} />`;
  return of.data === undefined && html`<p class="loading">Loading…</p>`;
}

/** @param {{icon: string, title: string, children: Children}} props */
export function Empty({ icon, title, children }) {
  return html`<div class="empty"><${Icon} name=${icon} /><h2>${title}</h2><div>${children}</div></div>`;
}

/** The end of a list that goes on. Scrolling near it is enough. @param {{of: ReturnType<typeof import("../lib/load.js").useList>}} props */
export function More({ of }) {
  const button = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => {
    if (!button.current) return;
    const observer = new IntersectionObserver(([entry]) => entry.isIntersecting && of.showMore());
    observer.observe(button.current);
    return () => observer.disconnect();
  }, [of.data]);
  return of.data?.cursor && html`<button ref=${button} class="quiet more" onClick=${of.showMore}>Show more</button>`;
}

/** A link to another site. An address that could run a script is shown as text. @param {{href: string, children: Children}} props */
export function OutLink({ href, children, ...attributes }) {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return html`<span>${children}</span>`;
  return html`<a href=${href} target="_blank" rel="noopener noreferrer" ...${attributes}>${children}</a>`;
}

/** Text to take elsewhere. @param {{label: string, text: string}} props */
export function Copyable({ label, text }) {
  const shown = useRef(/** @type {HTMLElement | null} */ (null));
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      notify("Copied");
    } catch {
      // The clipboard needs https or loopback, and the browser's leave.
      if (shown.current) getSelection()?.selectAllChildren(shown.current);
      notify("Selected. Now copy it.");
    }
  }
  return html`
    <div class="copyable">
      <pre ref=${shown}>${text}</pre>
      <${Action} run=${copy} aria-label=${`Copy ${label}`}>Copy<//>
    </div>
  `;
}

/** @param {{name: string, isLarge?: boolean}} props */
export function Avatar({ name, isLarge }) {
  const initials = name.replace(/ \(.*\)$/, "").split(/\s+/).slice(0, 2).map((word) => [...word][0]).join("").toUpperCase();
  const look = classes(`avatar ${tint(name)}`, { large: isLarge });
  return html`<span class=${look} title=${name} aria-hidden="true">${initials}</span>`;
}

export const TINTS = 8;

/** The class of a colour, which is always the same for a name. @param {string} name */
export function tint(name) {
  return `tint-${[...name].reduce((sum, letter) => sum + letter.charCodeAt(0), 0) % TINTS}`;
}
