// A month. A phone shows dots in it, and the chosen day's events under it.

import { today } from "../lib/clock.js";
import { dayLabel, dayNumber, weekdayName } from "../lib/dates.js";
import { classes, html } from "../lib/html.js";
import { isPhone } from "../lib/input.js";
import { count } from "../lib/words.js";
import { DueChips, EventChip, GhostChip, SpanChips } from "./chips.js";
import { inSpans } from "./layout.js";
import { DayList } from "./list.js";
import { feedTint } from "./tints.js";

const MOST_IN_A_CELL = 4;

/** @param {import("./chips.js").Board & {chosen: string}} board */
export function Month(board) {
  const { days, parts, due, feeds, create, chosen, unknown } = board;
  const lookOf = (/** @type {string} */ day) =>
    classes("cell", { today: day === today.value, outside: day.slice(0, 7) !== chosen.slice(0, 7) });

  const dots = (/** @type {string} */ day) => {
    const all = parts.get(day) ?? [];
    return html`
      <a key=${day} class=${lookOf(day)} href=${`#agenda/month/${day}`} aria-current=${day === chosen ? "true" : undefined}
        aria-label=${`${dayLabel(day)}, ${unknown || count(all.length, "event")}`}>
        <b>${dayNumber(day)}</b>
        <span class="dots">
          ${all.slice(0, MOST_IN_A_CELL).map(({ event }) => html`<i class=${`dot ${feedTint(feeds, event.feed)}`} />`)}
        </span>
      </a>
    `;
  };
  /** @param {string} day @param {import("./layout.js").Part[]} all @param {object} style */
  const chips = (day, all, style) => {
    const shown = all.length > MOST_IN_A_CELL ? all.slice(0, MOST_IN_A_CELL - 1) : all;
    const onClick = (/** @type {Event} */ click) => click.target === click.currentTarget && create?.({ start: day });
    return html`
      <div key=${day} class=${lookOf(day)} style=${style} data-day=${day} role="group" aria-label=${dayLabel(day)} onClick=${onClick}>
        <a class="date" href=${`#agenda/day/${day}`} aria-label=${dayLabel(day)}><b>${dayNumber(day)}</b></a>
        ${shown.map((part) => html`
          <${EventChip} key=${part.key} part=${part} feeds=${feeds} shape=${part.isBar ? "bar" : "line"} inMonth />
        `)}
        <${GhostChip} day=${day} inMonth />
        ${shown !== all && html`<a class="due" href=${`#agenda/day/${day}`}>${all.length - shown.length} more</a>`}
        <${DueChips} tasks=${due.get(day)} overdue=${0} />
      </div>
    `;
  };
  const week = (/** @type {number} */ first) => {
    const own = days.slice(first, first + 7);
    const { spans, lanes, rest } = inSpans(own, parts);
    return html`
      <div key=${own[0]} class="week">
        <${SpanChips} spans=${spans} feeds=${feeds} firstColumn=${1} inMonth />
        ${own.map((day, index) => chips(day, rest[index], { gridColumn: index + 1, "--lanes": lanes[index] }))}
      </div>
    `;
  };
  const mondays = [...days.keys()].filter((index) => index % 7 === 0);
  return html`
    <div class="card month">
      ${days.slice(0, 7).map((day) => html`<span class="weekday">${weekdayName(day).slice(0, 3)}</span>`)}
      ${isPhone.value ? days.map(dots) : mondays.map(week)}
    </div>
    ${isPhone.value && html`<${DayList} ...${board} days=${[chosen]} />`}
  `;
}
