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
 * A hint for a field: what `explain` makes of its phrase, or why it will be refused.
 * @param {string} typed All that the answer depends on, or nothing while the field is empty.
 * @param {() => Promise<string>} explain
 */
function useMeaning(typed, explain) {
  const isSettled = useSettled(typed) === typed;
  const { data, error, isCurrent } = useLoad(typed !== "" && isSettled && typed, explain);
  if (!typed || !isCurrent) return "";
  // The hint stands under its field, so it need not name that.
  if (error) return html`<span class="late">${capital(reason(error).replace(/^(Due|Repeat): /, ""))}</span>`;
  return html`<span class="understood">${data}</span>`;
}

/** The due time that a task with these fields would get. @param {{due?: string, repeat?: string}} fields */
export async function dueOf(fields) {
  const { diff = "" } = await preview("POST", "tasks", { title: "Preview", ...fields });
  return /^\+due: (.*)$/m.exec(diff)?.[1] ?? "";
}

/** @param {string} phrase */
export function useDueHint(phrase) {
  const due = meant(phrase);
  return useMeaning(due, async () => whenLabel(await dueOf({ due })));
}

/** @param {string} phrase @param {string} duePhrase */
export function useHabitHint(phrase, duePhrase) {
  const [repeat, due] = [meant(phrase), meant(duePhrase)];
  return useMeaning(repeat && `${repeat}\n${due}`, async () => {
    const first = await dueOf({ repeat, due });
    const { means } = await get("repeat", { text: repeat, from: first });
    return `${capital(means)}, from ${whenLabel(first)}`;
  });
}

/** @param {string} phrase @param {string} firstDay */
export function useSeriesHint(phrase, firstDay) {
  const text = meant(phrase);
  return useMeaning(text && `${text}\n${firstDay}`, async () => {
    return capital((await get("repeat", { text, from: firstDay })).means);
  });
}

/** An RRULE in words. @param {{rule: string, from?: string}} props */
export function RepeatInWords({ rule, from }) {
  // The days that a rule leaves open come from its start. Where that is not known, only its pace is.
  const { data, error } = useGet("repeat", { text: rule, from });
  if (!data) return error ? rule : "";
  const words = from || /BY/.test(rule) ? data.means : data.means.replace(/ on [^,]*/, "");
  return capital(words);
}
