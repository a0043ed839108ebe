// What a typed phrase will become. The server says so, since it is the one that reads the phrase when it is saved.

import { get, preview } from "../lib/api.js";
import { whenLabel } from "../lib/dates.js";
import { html } from "../lib/html.js";
import { useGet, useLoad, useSettled } from "../lib/load.js";
import { capital, reason } from "../lib/words.js";

/** The words that people write for an empty due time or repeat. */
const NOTHING = /^(|never|none|no|no date|once|does not repeat)$/i;

/** @param {string} phrase */
export function meant(phrase) {
  return NOTHING.test(phrase.trim()) ? "" : phrase.trim();
}

/**
 * What `explain` makes of what has been typed, once the typing has stopped.
 * @template T
 * @param {string} typed All that the answer depends on, or nothing while there is nothing to explain.
 * @param {() => Promise<T>} explain
 */
function useMeaning(typed, explain) {
  const isSettled = useSettled(typed) === typed;
  return useLoad(typed !== "" && isSettled && typed, explain);
}

/** @param {string | undefined} words */
const understood = (words) => (words ? html`<span class="understood">${words}</span>` : "");

/** The hint stands under its field, so it need not name that. @param {unknown} error */
const refused = (error) => html`<span class="late">${capital(reason(error).replace(/^(Due|Repeat): /, ""))}</span>`;

/** The due time that a write to a task would set, if it sets one. @param {string} method @param {string} path @param {object} body */
export async function dueSetBy(method, path, body) {
  const { rows = [] } = await preview(method, path, body);
  return rows.find(({ kind, field }) => kind === "added" && field === "due")?.text;
}

/**
 * The hints for a task's due time and its repeat. Each bears on the other, so both come from a trial of the very write
 * that saving would make.
 * @param {{due: string, repeat: string}} typed With whatever else that write depends on.
 * @param {() => Promise<string | undefined>} dueIfSaved
 */
export function useScheduleHints(typed, dueIfSaved) {
  const [due, repeat] = [meant(typed.due), meant(typed.repeat)];
  const { data, error } = useMeaning((due || repeat) && JSON.stringify(typed), async () => {
    const first = await dueIfSaved();
    const means = repeat && (await get("repeat", { text: repeat, from: first, habit: true })).means;
    return first ? { due: due && whenLabel(first), repeat: means && `${capital(means)}, from ${whenLabel(first)}` } : {};
  });
  if (!error) return { due: understood(data?.due), repeat: understood(data?.repeat) };
  const isOfRepeat = !due || (error instanceof Error && /^`(repeat|text)`/.test(error.message));
  return isOfRepeat ? { due: "", repeat: refused(error) } : { due: refused(error), repeat: "" };
}

/** @param {string} phrase @param {string} firstDay */
export function useSeriesHint(phrase, firstDay) {
  const text = meant(phrase);
  const { data, error } = useMeaning(text && `${text}\n${firstDay}`, () => get("repeat", { text, from: firstDay }));
  return error ? refused(error) : understood(data && capital(data.means));
}

/** An RRULE in words. @param {{rule: string, from?: string}} props */
export function RepeatInWords({ rule, from }) {
  // The days that a rule leaves open come from its start. Where that is not known, only its pace is.
  const { data, error } = useGet("repeat", { text: rule, from });
  if (!data) return error ? rule : "";
  const words = from || /BY/.test(rule) ? data.means : data.means.replace(/ on [^,]*/, "");
  return capital(words);
}

/** How an event repeats. Its rule names the days of its own zone, which need not be the user's. @param {{event: FullEvent}} props */
export function SeriesInWords({ event: { repeats, start, own_clock: own } }) {
  return html`<${RepeatInWords} rule=${repeats} from=${own ?? start} />${own && ` by its own time zone, where this one is on ${whenLabel(own)}`}`;
}
