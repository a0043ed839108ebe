// Days and times as the API writes them.
//
// A day is `2027-03-04`. A time starts with its day and wall clock in the user's zone, as in `2027-03-04T09:30`, so
// both are read straight from the text, and reckoned with as if they were UTC.

import { nowMillis, offsetMinutes, readingsOf, today, zoneLabel } from "./clock.js";

export const DAY_MINUTES = 1440;
const MINUTE = 60_000;

const WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const MONTHS = "January February March April May June July August September October November December".split(" ");

/** @param {string} time */
export const dayOf = (time) => time.slice(0, 10);

/** @param {string} time */
export const clockOf = (time) => time.slice(11, 16);

/** @param {string} time */
export const wallOf = (time) => time.slice(0, 16);

/** @param {string} time */
export const minuteOf = (time) => Number(time.slice(11, 13)) * 60 + Number(time.slice(14, 16));

/** @param {string} time */
const millisOf = (time) => Date.parse(dayOf(time)) + minuteOf(time) * MINUTE;

/** @param {string | undefined} text @returns {text is string} */
export const isDay = (text) => /^[1-8]\d{3}-\d\d-\d\d$/.test(text ?? "") && !Number.isNaN(Date.parse(text ?? ""));

/** @param {string} time @param {number} minutes */
export const addMinutes = (time, minutes) => wallOf(new Date(millisOf(time) + minutes * MINUTE).toISOString());

/** @param {string} day @param {number} days */
export const addDays = (day, days) => dayOf(addMinutes(day, days * DAY_MINUTES));

/** @param {string} from @param {string} to */
export const minutesBetween = (from, to) => (millisOf(to) - millisOf(from)) / MINUTE;

/** @param {string} from @param {string} to */
export const daysBetween = (from, to) => minutesBetween(dayOf(from), dayOf(to)) / DAY_MINUTES;

/** The time that a wall clock means. In the hour that comes twice, it is on the same side as `like`. @param {string} wall @param {string} like */
export function timeLike(wall, like) {
  const readings = readingsOf(wall);
  return readings.find((time) => offsetMinutes(time) === offsetMinutes(like)) ?? readings[0];
}

/** @param {string} time */
export const comesTwice = (time) => readingsOf(wallOf(time)).length > 1;

/** A time to send. It has an offset only where it needs one, so that the server reads it by the user's zone. @param {string} time */
export const asArgument = (time) => (clockOf(time) && !comesTwice(time) ? wallOf(time) : time);

/** Monday is 0. @param {string} day */
export const weekdayOf = (day) => (new Date(dayOf(day)).getUTCDay() + 6) % 7;

/** @param {string} day */
export const mondayOf = (day) => addDays(day, -weekdayOf(day));

/** The first day of a later or an earlier month. @param {string} day @param {number} months */
export function addMonths(day, months) {
  const first = new Date(`${day.slice(0, 7)}-01`);
  first.setUTCMonth(first.getUTCMonth() + months);
  return dayOf(first.toISOString());
}

/** @param {string} first @param {number} count */
export const daysFrom = (first, count) => Array.from({ length: count }, (_, index) => addDays(first, index));

/** @param {string} day */
export const weekdayName = (day) => WEEKDAYS[weekdayOf(day)];

/** @param {string} day */
export const monthName = (day) => MONTHS[Number(day.slice(5, 7)) - 1];

/** @param {string} day */
export const dayNumber = (day) => Number(day.slice(8, 10));

/** Such as `Thu 4 Mar`, with the year unless it is this one. @param {string} day */
export function dayLabel(day) {
  const year = day.slice(0, 4) === today.value.slice(0, 4) ? "" : ` ${day.slice(0, 4)}`;
  return `${weekdayName(day).slice(0, 3)} ${dayNumber(day)} ${monthName(day).slice(0, 3)}${year}`;
}

/** A day, or a day and its time. @param {string} value */
export function whenLabel(value) {
  return clockOf(value) ? `${dayLabel(value)}, ${clockOf(value)}` : dayLabel(value);
}

/** The same, with `Today` and its neighbours by name. @param {string} value */
export function nearLabel(value) {
  const name = ["Yesterday", "Today", "Tomorrow"][daysBetween(today.value, value) + 1];
  return name ? whenLabel(value).replace(dayLabel(value), name) : whenLabel(value);
}

/** The clocks of a start and an end. Where the clocks change in between, each names its zone. @param {string[]} times */
export function clockLabels(...times) {
  const crossesChange = new Set(times.map(offsetMinutes)).size > 1;
  return times.map((time) => (crossesChange ? `${clockOf(time)} ${zoneLabel(time)}` : clockOf(time)));
}

/** @param {{start: string, end: string}} span */
export function spanLabel({ start, end }) {
  if (!clockOf(start)) {
    const last = addDays(end, -1);
    return last > start ? `${dayLabel(start)} – ${dayLabel(last)}` : `${dayLabel(start)}, all day`;
  }
  const [from, to] = clockLabels(start, end);
  if (start === end) return whenLabel(start);
  if (dayOf(start) === dayOf(end)) return `${dayLabel(start)}, ${from}–${to}`;
  return `${dayLabel(start)}, ${from} – ${dayLabel(end)}, ${to}`;
}

/** @param {string} time */
export function agoLabel(time) {
  const minutes = Math.floor((nowMillis() - Date.parse(time)) / MINUTE);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return nearLabel(time).replace(/^(Today|Yesterday)/, (word) => word.toLowerCase());
}

/** Such as `10 min` or `2 hours`. @param {number} minutes */
function lengthLabel(minutes) {
  const [unit, size] = /** @type {const} */ ([["day", DAY_MINUTES], ["hour", 60]]).find(([, it]) => minutes % it === 0) ?? [];
  return size ? `${minutes / size} ${unit}${minutes === size ? "" : "s"}` : `${minutes} min`;
}

/** When an alarm rings. @param {number} minutesBefore */
export function alarmLabel(minutesBefore) {
  if (minutesBefore === 0) return "At the start";
  return `${lengthLabel(Math.abs(minutesBefore))} ${minutesBefore > 0 ? "before" : "after the start"}`;
}
