// Modal dialogs, and questions that are asked in one.

import { useId, useLayoutEffect, useRef } from "preact/hooks";

import { html } from "../lib/html.js";
import { isRepeatClick } from "../lib/input.js";
import { catchBack, here, route } from "../lib/route.js";
import { Store, useStore } from "../lib/store.js";
import { Icon } from "./icons.js";
import { Toasts } from "./toasts.js";

/**
 * `close`, for work that may end after its dialog has gone. It must not close one that has been opened since.
 * @param {() => void} close
 */
export function useLateClose(close) {
  const isDrawn = useRef(true);
  useLayoutEffect(() => () => void (isDrawn.current = false), []);
  return () => {
    if (isDrawn.current) close();
  };
}

/** @param {boolean} isSaving */
function mayDropEdits(isSaving) {
  if (isSaving) return ask("Close while it is being saved?", "Closing does not stop that.", { yes: "Close it" }, "Wait");
  return ask("Discard your changes?", "What you typed has not been saved.", { yes: "Discard" }, "Keep editing");
}

/**
 * It is open while it is drawn. Without `onClose` it cannot be dismissed, and hides the page.
 * With `hasEdits`, it asks before Escape or its cross drops them. One that the address does not name `catchesBack`.
 * @param {{title: string, onClose?: () => void, hasEdits?: boolean, catchesBack?: boolean, children: Children}} props
 */
export function Dialog({ title, onClose, hasEdits, catchesBack, children }) {
  const element = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const heading = useId();
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    // Closing it before it is removed gives the focus back to what opened it.
    return () => dialog?.close();
  }, []);
  // A dialog that closes by itself, as once it is saved, takes its question about closing with it.
  const ownQuestion = useRef(/** @type {Question | null} */ (null));
  useLayoutEffect(() => () => void (question.value === ownQuestion.current && question.value?.answer()), []);
  const dismiss = async () => {
    if (!hasEdits) return onClose?.();
    const answer = mayDropEdits(Boolean(element.current?.querySelector("form[aria-busy=true]")));
    ownQuestion.current = question.value;
    if (await answer) onClose?.();
  };
  const latestDismiss = useRef(dismiss);
  latestDismiss.current = dismiss;
  useLayoutEffect(() => (catchesBack ? catchBack(() => latestDismiss.current()) : undefined), []);
  const cancelled = (/** @type {Event} */ event) => {
    if (event.target !== element.current || !event.cancelable || !hasEdits) return;
    event.preventDefault();
    dismiss();
  };
  // A browser may close it without letting that be prevented.
  const closed = () => {
    if (!element.current?.isConnected) return;
    if (!onClose || hasEdits) element.current.showModal();
    dismiss();
  };
  // The second half of a double-click was meant for whatever opened the dialog.
  const shield = (/** @type {MouseEvent} */ event) => {
    if (!isRepeatClick(event) || !(/** @type {Element} */ (event.target).closest("button"))) return;
    event.preventDefault();
    event.stopPropagation();
  };
  return html`
    <dialog ref=${element} class=${onClose ? undefined : "veiling"} aria-labelledby=${heading}
      onCancel=${cancelled} onClose=${closed} onClickCapture=${shield}>
      <header>
        <h2 id=${heading}>${title}</h2>
        ${onClose && html`<button class="quiet square" aria-label="Close" onClick=${dismiss}><${Icon} name="close" /></button>`}
      </header>
      ${onClose && html`<${Toasts} isInDialog />`}
      ${children}
    </dialog>
  `;
}

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} text
 * @property {Record<string, string>} choices
 * @property {string} refusal
 * @property {(choice?: string) => void} answer
 * @property {string} askedAt The address at which it was asked.
 */

const question = new Store(/** @type {Question | null} */ (null));

/**
 * Asks before something that removes or ends a thing. Gives the key of the choice, or nothing for the `refusal`.
 * @param {string} title
 * @param {string} text
 * @param {Record<string, string>} choices
 * @returns {Promise<string | undefined>}
 */
export function ask(title, text, choices, refusal = "Cancel") {
  return new Promise((resolve) => {
    const answer = (/** @type {string | undefined} */ choice) => {
      question.set(null);
      resolve(choice);
    };
    question.set({ title, text, choices, refusal, answer, askedAt: here({}) });
  });
}

// A question is about what was on the screen when it was asked.
route.listen(() => {
  if (question.value?.askedAt !== here({})) question.value?.answer();
});

export function Questions() {
  const asked = useStore(question);
  if (!asked) return null;
  const choice = (/** @type {[string, string]} */ [key, label]) =>
    html`<button class="danger" onClick=${() => asked.answer(key)}>${label}</button>`;
  return html`
    <${Dialog} title=${asked.title} onClose=${() => asked.answer()}>
      <p>${asked.text}</p>
      <div class="buttons">
        <button autofocus onClick=${() => asked.answer()}>${asked.refusal}</button>
        ${Object.entries(asked.choices).map(choice)}
      </div>
    <//>
  `;
}
