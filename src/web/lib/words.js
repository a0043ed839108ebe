// The API writes for programs and models. This puts what it says into a person's words.

import { Problem } from "./api.js";
import { whenLabel } from "./dates.js";

const TIME = /\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?/g;
const QUOTED = /("(?:[^"\\]|\\.)*")/;

/** Advice to call a tool, which is of no use to somebody in front of the page. */
const TOOL_ADVICE = /[;,] [^;]*`((list|get|search|resolve|docmost)_\w+|feeds|undo)`[^;]*| \(see `\w+`\)/g;

/** What a form calls the arguments whose own names would puzzle. @type {Record<string, string>} */
const FIELDS = {
  url: "address",
  feed: "calendar",
  attendees: "guests",
  timezone: "time zone",
  work_start: "start of work",
  work_end: "end of work",
  work_days: "working days",
  remind_at: "reminder",
  base_url: "“base_url”",
  reminder_minutes: "reminder",
  may_write: "may change things",
  quiet_start: "quiet from",
  quiet_end: "quiet until",
  duration_minutes: "length",
  away_words: "words for an absence",
  built_in_only: "“Almanac is my only calendar”",
};

/** The arguments that the page fills in itself, so that naming them explains nothing. */
const UNSEEN_FIELD = /^`(id|demo-person|uid|text|clear|query|approve|occurrence|\w+_id|Idempotency-Key)`: /;

/** The errors that are about an id, which no person has seen. @type {[RegExp, string][]} */
const GONE = [
  [/^`conversation_id`: you have no conversation/, "This conversation no longer exists."],
  [/^`uid`: no event|^`start`: the event has no occurrence|^`occurrence`: none starts/, "This event has been moved or deleted."],
  [/^`id`: there is no task/, "This task no longer exists."],
];

/** Some are for words that only earlier releases wrote, which the log and stored errors still hold. @type {[RegExp, string][]} */
const REWORDINGS = [
  [/their `sections` or `diff` are missing or incomplete/g, "what changed in them is not known in full"],
  [/from before the window/g, "from before this week"],
  [/no write of this step was run, because of \w+:/g, "nothing was changed, as"],
  [/; give `timezone` to go by another/g, ""],
  [/\b[a-z]+(_[a-z]+)+(?= (added |removed )?$)/g, "`$&`"],
  [/, undoing change \d+/g, " (undo)"],
  [/^Called refresh_feeds$/, "Fetched the calendars again"],
  [/^Called (\w+)$/, "Used the tool “`$1`”"],
  [/ \(os error \d+\)/g, ""],
  [/, with (a new `uid`|the `uid` given here)/g, ""],
  [/\bthis uid is also in feed\b/g, "it is also in"],
  [/; choose with `feed`/g, ""],
  [/\bno (task|change) \d+/g, "no such $1"],
  [/\btask \d+, /g, "task "],
  [/\btask \d+/g, "that task"],
  [/, by change \d+/g, ""],
  [/\bchange \d+/g, "that change"],
  [/on Almanac's web page/g, "under Me"],
  [/RFC 3339,? (or )?/g, ""],
  [/,? or an RRULE/g, ""],
  [/\bfeed\b(?!`)/g, "calendar"],
  [/\b1 (event|task|page|day|minute|second)s\b/g, "1 $1"],
];

/** @param {number} number @param {string} noun */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {string} text */
export function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** A name from the API, such as `in_progress`, as words. @param {string} name */
export function nameInWords(name) {
  return Object.hasOwn(FIELDS, name) ? FIELDS[name] : name.replaceAll("_", " ");
}

/** A value that is nothing but a day or a time, as one for people. Any other stays as it is. @param {string} value */
export function valueInWords(value) {
  return value.match(TIME)?.[0] === value && !Number.isNaN(Date.parse(value)) ? whenLabel(value) : value;
}

/** @param {string} text */
function reword(text) {
  const reworded = REWORDINGS.reduce((result, [pattern, words]) => result.replace(pattern, words), text);
  return reworded
    .replace(TIME, valueInWords)
    .replace(/`([a-z_]+)`/g, (_, name) => nameInWords(name))
    .replace(/`([^`]*)`/g, "“$1”");
}

/** What stands before a quoted value that is a time, as in `due "2027-03-04" became "2027-03-05"`. */
const BEFORE_A_TIME = /\b(due|remind_at|last_done)( added| removed)? $/;

/** A line from the server. What stands in quotes is somebody's own text, and is not reworded. @param {string} line */
export function plain(line) {
  const parts = line.replace(UNSEEN_FIELD, "").replace(TOOL_ADVICE, "").split(QUOTED);
  const inWords = (/** @type {string} */ part, /** @type {number} */ index) => {
    if (index % 2 === 0) return reword(part);
    const text = part.slice(1, -1).replace(/\\(["\\])/g, "$1");
    const lead = parts[index - 1] === " became " ? parts[index - 3] : parts[index - 1];
    return `“${BEFORE_A_TIME.test(lead) ? valueInWords(text) : text}”`;
  };
  const words = parts.map(inWords).join("");
  return /^https?:/.test(words) ? words : capital(words);
}

/** @param {string} line */
export function sentence(line) {
  return plain(line).replace(/(?<![.!?])$/, ".");
}

/** Why something failed. @param {unknown} error */
export function reason(error) {
  if (!(error instanceof Problem)) return error instanceof Error ? error.message : String(error);
  switch (error.code) {
    case "unreachable":
      return "Almanac cannot be reached. Check your connection and try again.";
    case "unanswered":
      return "Almanac cannot be reached. This may have been saved all the same, so send it again unchanged, or look first.";
    case "unauthorized":
      return "You were signed out. Try again once you have signed in.";
    case "internal":
      return "Something went wrong in Almanac. Try again, or tell whoever runs it.";
    case "rate_limited":
      if (!error.waitSeconds && error.message) return sentence(error.message);
      return `Too many requests. Try again in ${error.waitSeconds ? count(error.waitSeconds, "second") : "a moment"}.`;
    default:
      return GONE.find(([pattern]) => pattern.test(error.message))?.[1] ?? sentence(error.message);
  }
}
