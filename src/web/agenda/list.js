// Days as a list, for a screen that is too narrow for their columns.

import { useLayoutEffect, useRef } from "preact/hooks";

import { today } from "../lib/clock.js";
import { dayLabel, dayNumber, weekdayName } from "../lib/dates.js";
import { classes, html } from "../lib/html.js";
import { DueChips, EventChip } from "./chips.js";

/** @param {import("./chips.js").Board} board */
export function DayList({ days, parts, due, overdue, feeds, unknown, isSettled }) {
  const scroller = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    const present = /** @type {HTMLElement | null | undefined} */ (scroller.current?.querySelector("section.today"));
    scroller.current?.scrollTo({ top: present?.offsetTop ?? 0 });
  }, [days[0], unknown, isSettled]);

  const section = (/** @type {string} */ day) => {
    const isToday = day === today.value;
    const entries = parts.get(day) ?? [];
    return html`
      <section key=${day} class=${classes("listed-day", { today: isToday })} role="group" aria-label=${dayLabel(day)}>
        <a class=${classes("day-name", { today: isToday })} href=${`#agenda/day/${day}`}
          aria-current=${isToday ? "date" : undefined}>
          ${weekdayName(day).slice(0, 3)} <b>${dayNumber(day)}</b>
        </a>
        <div>
          ${entries.map((part) => html`<${EventChip} key=${part.key} part=${part} feeds=${feeds} shape="entry" />`)}
          ${entries.length === 0 && html`<p class="muted">${unknown || "No events"}</p>`}
          <${DueChips} tasks=${due.get(day)} overdue=${isToday ? overdue : 0} />
        </div>
      </section>
    `;
  };
  return html`<div class="card day-list" ref=${scroller}>${days.map(section)}</div>`;
}
