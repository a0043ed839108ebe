// Ticking a row of the task view, be it a task or a checkbox in the wiki.

import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { focusOn, isRepeatClick } from "../lib/input.js";
import { notifyFailure } from "../ui/toasts.js";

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

/**
 * A tick shows at once, as `isSaving`, and until the list has been read again after it was saved.
 * @template T
 * @param {T} thing As the server last gave it.
 * @param {(thing: T) => Promise<void>} save
 */
export function useTick(thing, save) {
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
    const [before, after] = neighboursOf(/** @type {Element} */ (click.currentTarget));
    if (after ?? before) (after ?? before).focus({ preventScroll: click.detail > 0 });
    else focusOn("main");
    setTickOf(content);
    isSaved.current = false;
    try {
      await save(thing);
      isSaved.current = true;
    } catch (error) {
      notifyFailure(error);
      setTickOf("");
    }
  }
  return { content, isSaving, tick };
}
