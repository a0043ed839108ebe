// Moving, stretching and drawing events, by pointer and by keyboard.
//
// Either way a ghost shows where the event would go, and nothing is written before the drop or Enter.

import { DAY_MINUTES, addMinutes, asArgument, daysBetween, minutesBetween } from "../lib/dates.js";
import { Store } from "../lib/store.js";
import { notifyFailure } from "../ui/toasts.js";
import { keyOf, moved, stretched } from "./layout.js";
import { updateEvent } from "./writes.js";

const STEP_MINUTES = 15;

/** A pointer that has moved less than this is clicking. */
const DRAG_PIXELS = 5;

/** @typedef {{event: CalendarEvent, original?: CalendarEvent, byKeyboard?: boolean, minutes?: number, isSaving?: boolean}} Ghost */

export const ghost = new Store(/** @type {Ghost | null} */ (null));

/** The key of the event that takes the focus when it is next drawn, since a move makes it a new element. */
export const awaitedFocus = new Store("");

/** The day under the pointer, and the minute where the day has a clock. @param {{clientX: number, clientY: number}} pointer */
function spotAt({ clientX, clientY }) {
  const cell = document.elementsFromPoint(clientX, clientY).find((element) => element.hasAttribute("data-day"));
  if (!cell) return undefined;
  const { top, height } = cell.getBoundingClientRect();
  const minute = cell.hasAttribute("data-timed") ? ((clientY - top) / height) * DAY_MINUTES : undefined;
  return { day: cell.getAttribute("data-day") ?? "", minute };
}

/** @typedef {NonNullable<ReturnType<typeof spotAt>>} Spot */

/**
 * Follows a drag from `down` until it is dropped, or given up with Escape. A finger scrolls instead.
 * @param {PointerEvent} down
 * @param {(from: Spot, to: Spot) => Ghost} ghostFor
 * @param {(dropped: Ghost) => void} drop
 */
function drag(down, ghostFor, drop) {
  const from = spotAt(down);
  if (!from || down.button !== 0 || down.pointerType === "touch" || ghost.value?.isSaving) return;
  const listening = new AbortController();
  const options = { signal: listening.signal, capture: true };
  let [isDragging, isGivenUp] = [false, false];
  const move = (/** @type {PointerEvent} */ pointer) => {
    isDragging ||= Math.hypot(pointer.clientX - down.clientX, pointer.clientY - down.clientY) > DRAG_PIXELS;
    const to = isDragging && !isGivenUp && spotAt(pointer);
    if (to) ghost.set(ghostFor(from, to));
  };
  const giveUp = () => {
    isGivenUp = true;
    ghost.set(null);
  };
  const release = () => {
    // The click that ends a drag comes at once, and must open nothing.
    if (isDragging) addEventListener("click", (click) => click.stopPropagation(), options);
    if (isDragging && ghost.value) drop(ghost.value);
    isGivenUp = true;
    setTimeout(() => listening.abort());
  };
  addEventListener("pointermove", move, options);
  addEventListener("keydown", (key) => key.key === "Escape" && giveUp(), options);
  addEventListener("pointercancel", () => (giveUp(), listening.abort()), options);
  addEventListener("pointerup", release, options);
}

/** @param {number} minutes */
const snapped = (minutes) => Math.round(minutes / STEP_MINUTES) * STEP_MINUTES;

/** @param {Ghost} dropped */
async function save(dropped) {
  const { event, original = event } = dropped;
  if (event.start === original.start && event.end === original.end) return ghost.set(null);
  ghost.set({ ...dropped, isSaving: true });
  try {
    // The end is sent with the start, so that what is saved is what the ghost showed. Whole days keep their number anyway.
    const [start, end] = [asArgument(event.start), event.all_day ? undefined : asArgument(event.end)];
    const [fields, verb] = event.start === original.start ? [{ end }, "Saved"] : [{ start, end }, "Moved"];
    const saved = await updateEvent(original, fields, verb);
    if (dropped.byKeyboard) awaitedFocus.set(keyOf(saved));
  } catch (error) {
    notifyFailure(error);
  }
  ghost.set(null);
}

/** @param {PointerEvent} down @param {CalendarEvent} original @param {boolean} stretches Only its end moves. */
export function dragEvent(down, original, stretches) {
  /** @param {Spot} from @param {Spot} to */
  const ghostFor = (from, to) => {
    const alongClock = from.minute === undefined || to.minute === undefined ? 0 : snapped(to.minute - from.minute);
    const minutes = daysBetween(from.day, to.day) * DAY_MINUTES + (original.all_day ? 0 : alongClock);
    if (!stretches) return { original, event: moved(original, minutes) };
    const shortest = STEP_MINUTES - minutesBetween(original.start, original.end);
    return { original, event: stretched(original, Math.max(minutes, shortest)) };
  };
  drag(down, ghostFor, save);
}

/** @param {PointerEvent} down @param {(span: {start: string, end: string}) => void} create */
export function drawEvent(down, create) {
  /** @param {Spot} from @param {Spot} to */
  const ghostFor = (from, to) => {
    const minutes = [from.minute ?? 0, to.minute ?? from.minute ?? 0];
    const first = Math.floor(Math.min(...minutes) / STEP_MINUTES) * STEP_MINUTES;
    const last = Math.max(snapped(Math.max(...minutes)), first + STEP_MINUTES);
    const [start, end] = [addMinutes(from.day, first), addMinutes(from.day, last)];
    return { event: { uid: "", feed: "", title: "New event", all_day: false, busy: false, start, end } };
  };
  drag(down, ghostFor, ({ event }) => {
    ghost.set(null);
    create({ start: event.start, end: event.end });
  });
}

/** The half hour that was clicked. @param {MouseEvent} click */
export function clickedTime(click) {
  const spot = spotAt(click);
  return spot && addMinutes(spot.day, Math.floor((spot.minute ?? 0) / 30) * 30);
}

/** @param {KeyboardEvent} press @param {CalendarEvent} original @param {boolean} hasClock Whether up means earlier, and not a week back. */
export function moveByKey(press, original, hasClock) {
  if (ghost.value?.isSaving) return;
  const down = hasClock ? (original.all_day ? 0 : STEP_MINUTES) : 7 * DAY_MINUTES;
  const minutes = { ArrowUp: -down, ArrowDown: down, ArrowLeft: -DAY_MINUTES, ArrowRight: DAY_MINUTES }[press.key];
  if (minutes && press.shiftKey) {
    // It counts from the original, so that passing over a skipped hour does not shift every later step.
    const total = (ghost.value?.minutes ?? 0) + minutes;
    ghost.set({ original, event: moved(original, total), minutes: total, byKeyboard: true });
  } else if (ghost.value?.byKeyboard && press.key === "Enter") {
    save(ghost.value);
  } else if (ghost.value?.byKeyboard && press.key === "Escape") {
    ghost.set(null);
  } else {
    return;
  }
  press.preventDefault();
}

export function cancelMoveByKey() {
  if (ghost.value?.byKeyboard && !ghost.value.isSaving) ghost.set(null);
}
