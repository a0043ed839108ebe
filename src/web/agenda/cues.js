// Tells of the events that the grid has scrolled out of sight, and leads to them.

import { useLayoutEffect, useState } from "preact/hooks";

import { html } from "../lib/html.js";
import { count } from "../lib/words.js";

/** An event of which less than this shows cannot be read. */
const SLIVER_PIXELS = 12;

/** Each way that events can be out of sight, with its sign and its words. */
const WAYS = {
  above: ["↑", "earlier event"],
  below: ["↓", "later event"],
  left: ["←", "event", " on earlier days"],
  right: ["→", "event", " on later days"],
  folded: ["+", "more all-day item"],
};

/** The elements that are out of sight, by the way. @param {HTMLElement} grid */
function outOfSight(grid) {
  const boxOf = (/** @type {string} */ selector) => /** @type {Element} */ (grid.querySelector(selector)).getBoundingClientRect();
  const [frame, head, gutter] = [grid.getBoundingClientRect(), boxOf(".all-days"), boxOf(".grid-body .corner")];
  const wayOf = (/** @type {Element} */ element) => {
    const box = element.getBoundingClientRect();
    if (box.right < gutter.right + SLIVER_PIXELS) return "left";
    if (box.left > frame.right - SLIVER_PIXELS) return "right";
    if (element.closest(".all-days")) return box.top > head.bottom - SLIVER_PIXELS || box.bottom < head.top + SLIVER_PIXELS ? "folded" : "";
    if (box.bottom < head.bottom + SLIVER_PIXELS) return "above";
    return box.top > frame.bottom - SLIVER_PIXELS ? "below" : "";
  };
  return { hidden: Map.groupBy(grid.querySelectorAll("button.event, .due"), wayOf), headPixels: head.bottom - frame.top };
}

/** @param {{grid: {current: HTMLElement | null}, content: unknown[]}} props `content` is all that the grid is drawn from. */
export function Cues({ grid, content }) {
  const [sight, setSight] = useState(/** @type {ReturnType<typeof outOfSight> | null} */ (null));
  useLayoutEffect(() => {
    const element = /** @type {HTMLElement} */ (grid.current);
    const look = () => setSight(outOfSight(element));
    // It also looks once at the start.
    const observer = new ResizeObserver(look);
    observer.observe(element);
    element.addEventListener("scroll", look, { capture: true });
    return () => {
      observer.disconnect();
      element.removeEventListener("scroll", look, { capture: true });
    };
  }, content);

  const cue = (/** @type {[string, string[]]} */ [way, [sign, noun, where = ""]]) => {
    const hidden = sight?.hidden.get(/** @type {keyof typeof WAYS} */ (way));
    if (!hidden) return null;
    const words = count(hidden.length, noun) + where;
    const nearest = () => {
      const middle = /** @type {HTMLElement} */ (grid.current).getBoundingClientRect();
      const distance = (/** @type {Element} */ element) => {
        const { x, y } = element.getBoundingClientRect();
        return ["left", "right"].includes(way) ? Math.abs(x - middle.x - middle.width / 2) : Math.abs(y - middle.y - middle.height / 2);
      };
      return /** @type {HTMLElement} */ (hidden.toSorted((a, b) => distance(a) - distance(b))[0]);
    };
    const reveal = () => {
      const element = nearest();
      element.scrollIntoView({ block: way === "folded" ? "nearest" : "center", inline: "center" });
      element.focus({ preventScroll: true });
    };
    return html`<button key=${way} class=${`cue ${way}`} aria-label=${words} title=${words} onClick=${reveal}>${sign}${hidden.length}</button>`;
  };
  return html`<div class="cues" style=${{ "--head": `${sight?.headPixels ?? 0}px` }}>${Object.entries(WAYS).map(cue)}</div>`;
}
