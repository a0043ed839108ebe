// A day or a week against the clock.

import { useLayoutEffect, useMemo, useRef } from "preact/hooks";

import { now, today } from "../lib/clock.js";
import { DAY_MINUTES, dayLabel, dayNumber, dayOf, minuteOf, weekdayName } from "../lib/dates.js";
import { classes, html } from "../lib/html.js";
import { useStore } from "../lib/store.js";
import { DueChips, EventChip, GhostChip, SpanChips } from "./chips.js";
import { Cues } from "./cues.js";
import { clickedTime, drawEvent } from "./gestures.js";
import { inLanes, inSpans } from "./layout.js";

/** A day grows wider with its lanes, so that no title is squeezed to nothing. A crowded week scrolls sideways. */
const LANE_REM = 5.25;
const LEAST_DAY_REM = 6.5;

const USUAL_FIRST_MINUTE = 450;
const LEAD_MINUTES = 30;
const HOURS = Array.from({ length: 23 }, (_, index) => index + 1);

function NowLine() {
  return html`<div class="now" style=${{ "--from": minuteOf(useStore(now)) }} />`;
}

/** The minute at the top of the view: before the first meeting of today, or else of all these days. @param {import("./layout.js").Part[]} timed */
function firstMinuteOf(timed) {
  const starting = timed.filter((part) => part.day === dayOf(part.event.start));
  const todays = starting.filter((part) => part.day === today.value);
  return Math.min(USUAL_FIRST_MINUTE, ...(todays.length > 0 ? todays : starting).map((part) => part.from - LEAD_MINUTES));
}

/** @param {HTMLElement} grid @param {number} minute */
function openAt(grid, minute) {
  const [clock, present] = [".hours", ".day.today"].map((selector) => grid.querySelector(selector)?.getBoundingClientRect());
  const frame = grid.getBoundingClientRect();
  const toMiddle = present ? present.x + present.width / 2 - (frame.x + frame.width / 2) : -grid.scrollLeft;
  grid.scrollTo({ top: ((clock?.height ?? 0) * minute) / DAY_MINUTES, left: grid.scrollLeft + toMiddle });
}

/** @param {import("./chips.js").Board} board */
export function Grid({ days, parts, due, overdue, feeds, create, unknown }) {
  const scroller = useRef(/** @type {HTMLElement | null} */ (null));
  const timed = useMemo(() => days.map((day) => inLanes((parts.get(day) ?? []).filter((part) => !part.isBar))), [parts]);
  const { spans, lanes, rest } = useMemo(() => inSpans(days, parts), [parts]);
  useLayoutEffect(() => {
    if (scroller.current) openAt(scroller.current, firstMinuteOf(timed.flat().map(({ part }) => part)));
  }, [days, unknown]);
  const widths = timed.map((placed) => Math.max(LEAST_DAY_REM, ...placed.map((place) => place.lanes * LANE_REM)));
  const columns = {
    "--columns": widths.map((width) => `minmax(${width}rem, 1fr)`).join(" "),
    "--least": `${widths.reduce((sum, width) => sum + width)}rem`,
  };
  const isBackground = (/** @type {Event} */ event) => create && event.target === event.currentTarget;

  const heading = (/** @type {string} */ day) => html`
    <a key=${day} class=${classes("day-name", { today: day === today.value })} href=${`#agenda/day/${day}`}
      aria-current=${day === today.value ? "date" : undefined}>
      ${weekdayName(day).slice(0, 3)} <b>${dayNumber(day)}</b>
    </a>
  `;
  const allDay = (/** @type {string} */ day, /** @type {number} */ index) => html`
    <div key=${day} class="all-day" data-day=${day} style=${{ gridColumn: index + 2, "--lanes": lanes[index] }}
      onClick=${(/** @type {Event} */ click) => isBackground(click) && create?.({ start: day })}>
      ${rest[index].filter((part) => part.isBar).map((part) => html`
        <${EventChip} key=${part.key} part=${part} feeds=${feeds} shape="bar" />
      `)}
      <${GhostChip} day=${day} />
      <${DueChips} tasks=${due.get(day)} overdue=${day === today.value ? overdue : 0} />
    </div>
  `;
  const createAtClick = (/** @type {MouseEvent} */ click) => {
    const start = isBackground(click) && clickedTime(click);
    if (start) create?.({ start });
  };
  const column = (/** @type {string} */ day, /** @type {number} */ index) => html`
    <div key=${day} class=${classes("day", { today: day === today.value })} data-day=${day} data-timed
      role="group" aria-label=${dayLabel(day)} onClick=${createAtClick}
      onPointerDown=${(/** @type {PointerEvent} */ down) => create && isBackground(down) && drawEvent(down, create)}>
      ${timed[index].map(({ part, bottom, ...place }) => html`
        <${EventChip} key=${part.key} part=${part} feeds=${feeds} shape="block"
          style=${{ "--from": part.from, "--to": bottom, "--lane": place.lane, "--lanes": place.lanes }} />
      `)}
      <${GhostChip} day=${day} isTimed />
      ${day === today.value && html`<${NowLine} />`}
    </div>
  `;
  const hour = (/** @type {number} */ number) =>
    html`<span style=${{ "--from": number * 60 }}>${String(number).padStart(2, "0")}:00</span>`;
  return html`
    <div class="grid-frame">
      <div class="card grid" ref=${scroller} style=${columns} tabindex="0" role="group" aria-label="Calendar">
        <div class="grid-head">
          <div class="grid-row"><div class="corner" />${days.map(heading)}</div>
          <div class="grid-row all-days">
            <div class="corner" />
            <${SpanChips} spans=${spans} feeds=${feeds} firstColumn=${2} />
            ${days.map(allDay)}
          </div>
        </div>
        <div class="grid-row grid-body">
          <div class="corner"><div class="hours" aria-hidden="true">${HOURS.map(hour)}</div></div>
          ${days.map(column)}
        </div>
      </div>
      <${Cues} grid=${scroller} content=${[parts, due]} />
    </div>
  `;
}
