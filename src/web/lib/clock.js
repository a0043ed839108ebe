// The time now, by the server's clock and in the user's zone. The browser's own zone never counts.

import { Store } from "./store.js";

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;

let zone = "UTC";
let serverOffset = "Z";
let aheadMillis = 0;

/** The wall clock to the minute, as in `2027-03-04T09:30`. */
export const now = new Store("");
export const today = new Store("");

export function nowMillis() {
  return Date.now() + aheadMillis;
}

/** The minutes that an RFC 3339 time is ahead of UTC. @param {string} time */
export function offsetMinutes(time) {
  const match = /([+-])(\d\d):(\d\d)$/.exec(time);
  return match ? Number(`${match[1]}1`) * (Number(match[2]) * 60 + Number(match[3])) : 0;
}

/** @param {number} millis @param {Intl.DateTimeFormatOptions["timeZoneName"]} style */
function zoneNameAt(millis, style) {
  try {
    const parts = new Intl.DateTimeFormat("en-GB", { timeZone: zone, timeZoneName: style }).formatToParts(millis);
    return parts.find((part) => part.type === "timeZoneName")?.value;
  } catch {
    // The server may go by a zone that this browser does not know.
    return undefined;
  }
}

/** @param {number} millis */
function offsetAt(millis) {
  return offsetMinutes(zoneNameAt(millis, "longOffset") ?? serverOffset);
}

/** The user's wall clock at an instant. @param {number} millis */
export function wallAt(millis) {
  return new Date(millis + offsetAt(millis) * MINUTE).toISOString().slice(0, 16);
}

/** An instant as the API writes it. @param {number} millis */
export function timeAt(millis) {
  const offset = offsetAt(millis);
  const distance = new Date(Math.abs(offset) * MINUTE).toISOString().slice(11, 16);
  return `${wallAt(millis)}:00${offset < 0 ? "-" : "+"}${distance}`;
}

/**
 * The times that a wall clock can mean, the earlier first. The hour that comes twice has two. One that the clocks skip
 * is read as the time an hour on.
 * @param {string} wall
 */
export function readingsOf(wall) {
  const asUtc = Date.parse(`${wall}Z`);
  const offsets = new Set([offsetAt(asUtc - DAY), offsetAt(asUtc + DAY)]);
  const readings = [...offsets].map((offset) => timeAt(asUtc - offset * MINUTE));
  const real = readings.filter((time) => time.startsWith(wall));
  return real.length > 0 ? real : readings.slice(0, 1);
}

/** Such as `CEST`. @param {string} time */
export function zoneLabel(time) {
  return zoneNameAt(Date.parse(time), "short") ?? `UTC${time.slice(19)}`;
}

function tick() {
  const wall = wallAt(nowMillis());
  if (wall.slice(0, 10) !== today.value) today.set(wall.slice(0, 10));
  if (wall !== now.value) now.set(wall);
}

/** @param {string} name */
export function setZone(name) {
  zone = name;
  tick();
}

/** @param {string} time */
export function setServerTime(time) {
  aheadMillis = Date.parse(time) - Date.now();
  serverOffset = time;
  tick();
}

setInterval(tick, 5000);
