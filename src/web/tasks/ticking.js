// Ticking a row of the task view, be it a task or a checkbox in the wiki.

import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { focusOn, isRepeatClick } from "../lib/input.js";
import { reason } from "../lib/words.js";
import { notify, notifyFailure } from "../ui/toasts.js";

/** The checkboxes before and after this one. @param {Element} box */
function neighboursOf(box) {
  const boxes = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".task input")]);
  const place = boxes.indexOf(/** @type {HTMLElement} */ (box));
  return [boxes[place - 1], boxes[place + 1]];
}

/** Up and down go from one row's checkbox to the next. @param {KeyboardEvent} press */
export function walk(press) {
  const box = /** @type {Element} */ (press.target).closest(".task")?.querySelector("input");
  const direction = ["ArrowUp", "ArrowDown"].indexOf(press.key);
  if (!box || direction < 0) return;
  press.preventDefault();
  neighboursOf(box)[direction]?.focus();
}

/** @typedef {[text: string, result: Written]} Done What to tell of a tick that was saved. */

/** The ticks since the last moment at which none was on its way. Their answers come in any order, and share one toast. */
const burst = { sent: 0, waiting: 0, failures: /** @type {string[]} */ ([]) };

/**
 * Tells of every failure, or if there is none, of the tick that was pressed last. Gives whether this one was saved.
 * @param {string} name
 * @param {Promise<Done>} saving
 */
async function report(name, saving) {
  if (burst.waiting === 0) burst.failures = [];
  burst.waiting += 1;
  const number = ++burst.sent;
  try {
    const done = await saving;
    if (number === burst.sent && burst.failures.length === 0) notify(...done);
    return true;
  } catch (error) {
    burst.failures.push(`“${name}”: ${reason(error)}`);
    notifyFailure(burst.failures.join(" "));
    return false;
  } finally {
    burst.waiting -= 1;
  }
}

/**
 * A tick shows at once, as `isSaving`, and until the list has been read again after it was saved.
 * @template T
 * @param {T} thing As the server last gave it.
 * @param {string} name
 * @param {(thing: T) => Promise<Done>} save
 */
export function useTick(thing, name, save) {
  // Each answer from the server is a new object, so two are compared by their content.
  const content = JSON.stringify(thing);
  const [tickOf, setTickOf] = useState("");
  const isSaving = tickOf === content;
  const isSaved = useRef(false);
  useLayoutEffect(() => {
    if (tickOf && (isSaved.current || !isSaving)) setTickOf("");
  }, [thing]);

  async function tick(/** @type {MouseEvent} */ click) {
    if (isRepeatClick(click) || isSaving) return click.preventDefault();
    const box = /** @type {HTMLElement} */ (click.currentTarget);
    const [before, after] = neighboursOf(box);
    if (after ?? before) (after ?? before).focus({ preventScroll: click.detail > 0 });
    else focusOn("main");
    const movedTo = document.activeElement;
    setTickOf(content);
    isSaved.current = false;
    isSaved.current = await report(name, save(thing));
    if (isSaved.current) return;
    setTickOf("");
    // Pressing Space to try again would else tick the neighbour.
    if (document.activeElement === movedTo) box.focus({ preventScroll: true });
  }
  return { content, isSaving, tick };
}
