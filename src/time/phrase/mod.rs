//! Reads RFC 3339, dates, and English phrases such as `next friday 9am`.

mod day;
mod offset;
mod period;
mod shape;
#[cfg(test)]
mod tests;
mod time_of_day;
mod written;

use day::DayReader;
use jiff::{
    Timestamp, ZonedDateTime,
    civil::{Date, DateTime},
    tz::TimeZone,
};
use offset::Offset;
pub use shape::{Shape, counts_hours, named_zone, stretch};
use time_of_day::split_time;
pub use time_of_day::time_of_day;

use super::{
    EARLIEST, LATEST, When, instant, timestamp,
    words::{self, digits},
};
use crate::text;

/// Wordings, and the one form in which the grammar expects each. They are applied in this order.
const SYNONYMS: [(&[&str], &str); 23] = [
    (&["tmrw", "tmr", "tmw", "tomorow", "tommorow", "tommorrow", "2moro"], "tomorrow"),
    (&["tdy"], "today"),
    (&["yday"], "yesterday"),
    (&["tonight", "tonite"], "today night"),
    (&["last night"], "yesterday night"),
    (&["right now"], "now"),
    (&["nxt"], "next"),
    (&["wk"], "week"),
    (&["of the"], "of"),
    (&["end of today"], "today eod"),
    (&["end of day", "end of business", "end of play", "close of business", "cob", "eob"], "eod"),
    (&["eow"], "end of week"),
    (&["eom"], "end of month"),
    (&["eoq"], "end of quarter"),
    (&["eoy"], "end of year"),
    (&["midweek"], "mid week"),
    (&["o'clock", "o’clock"], "oclock"),
    (&["days'", "day's"], "days"),
    (&["weeks'", "week's"], "weeks"),
    (&["a couple of", "a couple"], "2"),
    (&["half an hour", "a half hour"], "30 minutes"),
    (&["an hour and a half"], "90 minutes"),
    (&["a quarter of an hour"], "15 minutes"),
];

/// How far before its start an end without a year is taken for a slip, and not for next year.
const LIKELY_SLIP: i64 = 27 * super::DAY;

/// Which day is meant by a date that comes round again, such as `dec 14` or `the 5th`.
#[derive(Clone, Copy)]
enum Lean {
    /// The first on or after this day.
    From(Date),
    /// The nearest to this day, or the later of two that are as near.
    Around(Date),
}

impl Lean {
    fn anchor(self) -> Date {
        match self {
            Self::From(day) | Self::Around(day) => day,
        }
    }

    /// One of `days`, which are in order.
    fn choose(self, mut days: impl Iterator<Item = Date>) -> Option<Date> {
        match self {
            Self::From(anchor) => days.find(|day| *day >= anchor),
            Self::Around(anchor) => days.min_by_key(|day| (day.duration_since(anchor).abs(), *day < anchor)),
        }
    }
}

/// What `text` means at `now`, or a message that says what would work. A date without a year is the next one.
pub fn resolve(text: &str, now: &ZonedDateTime) -> Result<When, String> {
    resolve_leaning(text, now, Lean::From(now.date()))
}

/// The same where the past is as likely as the future. A date without a year is the nearest one.
pub fn resolve_nearest(text: &str, now: &ZonedDateTime) -> Result<When, String> {
    resolve_near(text, now.date(), now)
}

/// The same, where a date without a year or a month is the one nearest to `day`.
pub fn resolve_near(text: &str, day: Date, now: &ZonedDateTime) -> Result<When, String> {
    resolve_leaning(text, now, Lean::Around(day))
}

/// The end of a window that starts at the instant `from`. A date without a year is the first one from there.
pub fn resolve_end(text: &str, from: i64, now: &ZonedDateTime) -> Result<When, String> {
    let start = timestamp(from).to_zoned_datetime(now.time_zone().clone());
    // In "monday" to "friday", or "yesterday 2pm" to "5pm", the end counts from the start.
    let lies_ahead = from > now.timestamp().as_second();
    let counts_from_start = match Shape::of(text) {
        Shape::Clock => lies_ahead || start.time() != jiff::civil::Time::midnight(),
        Shape::Weekday => lies_ahead,
        _ => false,
    };
    let base = if counts_from_start { &start } else { now };
    let ahead = resolve_leaning(text, base, Lean::From(start.date()))?;
    // "Dec 19" to "dec 14" is far more likely a slip than 360 days, so it gives the end that will be refused.
    let nearest = resolve_leaning(text, base, Lean::Around(start.date())).unwrap_or(ahead);
    let is_just_before = (from - LIKELY_SLIP..from).contains(&nearest.start(now.time_zone()));
    let is_a_year_on = ahead.start(now.time_zone()) - from > 300 * super::DAY;
    Ok(if is_just_before && is_a_year_on { nearest } else { ahead })
}

fn resolve_leaning(text: &str, now: &ZonedDateTime, lean: Lean) -> Result<When, String> {
    let text = text.trim();
    let when = if text.len() > 100 {
        None
    } else {
        standard(text, now).map_or_else(|| phrase(text, now, lean), |when| Ok(Some(when)))?
    };
    when.filter(|when| (EARLIEST + 2 * super::DAY..LATEST).contains(&when.start(now.time_zone()))).ok_or_else(|| {
        let examples =
            "2027-03-04, 2027-03-04T09:00:00+01:00, or a phrase such as `tomorrow 9am`, `next friday` or `in 2 hours`";
        format!("{} is not a date or time; use {examples}", text::quote(text))
    })
}

fn standard(text: &str, now: &ZonedDateTime) -> Option<When> {
    // In a query string, an offset's unescaped `+` arrives as a space.
    let text = if text.contains('T') { text.replace(' ', "+") } else { text.to_owned() };
    if let Ok(instant) = text.parse::<Timestamp>() {
        return Some(When::At(instant.as_second()));
    }
    if text.contains('[') {
        return Some(When::At(text.parse::<ZonedDateTime>().ok()?.timestamp().as_second()));
    }
    let wall: DateTime = text.parse().ok()?;
    // A bare hour after a date, as in `2027-03-04 09`, is left to the phrase reader.
    match text.len() {
        ..=10 => Some(When::Day(wall.date())),
        11..=13 => None,
        _ => Some(When::At(instant(wall, now.time_zone()))),
    }
}

/// The text without a zone named at its end, and that zone.
fn split_zone(text: &str) -> Result<(&str, Option<TimeZone>), String> {
    // Writers use these in summer and winter alike, and several stand for more than one zone.
    const SHORT_NAMES: [&str; 18] = [
        "ET", "EST", "EDT", "CT", "CST", "CDT", "MT", "MST", "MDT", "PT", "PST", "PDT", "CET", "CEST", "BST", "IST",
        "JST", "AEST",
    ];
    let Some((rest, last)) = text.rsplit_once(' ') else { return Ok((text, None)) };
    match last.to_uppercase().as_str() {
        "UTC" | "GMT" => Ok((rest, Some(TimeZone::UTC))),
        short if SHORT_NAMES.contains(&short) => {
            Err(format!("`{last}` is ambiguous; name the zone as in `9am America/New_York`"))
        }
        name if name.contains('/')
            && name.starts_with(char::is_alphabetic)
            && !name.ends_with(|c: char| c.is_ascii_digit()) =>
        {
            Ok((rest, Some(super::zone(last)?)))
        }
        _ => Ok((text, None)),
    }
}

fn phrase(text: &str, now: &ZonedDateTime, lean: Lean) -> Result<Option<When>, String> {
    let (text, named_zone) = split_zone(text)?;
    let zone = named_zone.as_ref().unwrap_or(now.time_zone());
    let plain = normalize(text);
    let (time, mut words) = split_time(&Vec::from_iter(plain.split(' ')))?;
    words.retain(|word| !matches!(*word, "at" | "on" | "the" | "of" | "by" | "and"));
    // Only a leading "in" has a meaning, and only before a distance.
    let without_in: Vec<&str> = words.iter().copied().filter(|word| *word != "in").collect();

    let day = match (without_in.as_slice(), Offset::read(&words)?) {
        (["now"], _) if time.is_none() => return Ok(Some(When::At(now.timestamp().as_second()))),
        ([] | ["this"], _) if time.is_some() => Some(now.date()),
        (_, Some(Offset::Clock(span))) => {
            let then = now.checked_add(span).ok().filter(|_| time.is_none());
            return Ok(then.map(|then| When::At(then.timestamp().as_second())));
        }
        (_, Some(offset)) => offset.day_from(now.date()),
        (words, None) => {
            if time.is_none() && !text.ends_with('.') {
                words.iter().try_for_each(|word| refuse_a_dotted_time(word))?;
            }
            DayReader { today: now.date(), lean }.read(words)?
        }
    };
    let Some((day, time)) = day.zip(time) else { return Ok(day.map(When::Day)) };
    let day = if time.is_next_day { day.tomorrow().ok() } else { Some(day) };
    Ok(day.map(|day| When::At(instant(day.to_datetime(time.time), zone))))
}

/// `9.30` is a time of day to some, and 30 September to others.
fn refuse_a_dotted_time(word: &str) -> Result<(), String> {
    let Some((hour, minute)) = word.split_once('.').filter(|(_, minute)| minute.len() == 2) else { return Ok(()) };
    match digits::<u8>(hour).zip(digits::<u8>(minute)) {
        Some((..24, ..60)) => {
            Err(format!("`{word}` is ambiguous; write {hour}:{minute} for a time, or a day with its month's name"))
        }
        _ => Ok(()),
    }
}

/// Lower-case words with single spaces between them, in the forms that the grammar expects.
fn normalize(text: &str) -> String {
    let lower = text.to_lowercase().replace("a.m.", "am").replace("p.m.", "pm").replace(',', " ").replace('@', " at ");
    let lower = lower.trim().trim_end_matches('.');
    let (sign, rest) = lower.split_at(usize::from(lower.starts_with(['+', '-'])));
    let spaced: Vec<String> = rest.split_whitespace().map(split_word).collect();
    words::normalize(&format!("{sign} {}", spaced.join(" ")), &SYNONYMS)
}

/// Opens up `mid-april`, `2027-q2`, `2027w20`, `2027-04` and `7p`. Any other dash may be a date's, and stays.
fn split_word(word: &str) -> String {
    if let Some((year, rest)) = word.split_at_checked(4).filter(|(year, _)| period::year(year).is_some()) {
        let name = rest.trim_start_matches('-');
        let month = digits::<usize>(name).filter(|_| rest.len() == 3 && name.len() == 2);
        if let Some(month) = month.and_then(|month| words::MONTHS.get(month.checked_sub(1)?)) {
            return format!("{} {year}", month.to_lowercase());
        }
        if name.starts_with(['w', 'q']) && name[1..].starts_with(|c: char| c.is_ascii_digit()) && name.len() <= 5 {
            return format!("{year} {}", name.replace('-', " "));
        }
    }
    match word.strip_suffix(['a', 'p']) {
        Some(hour) if digits::<u8>(hour).is_some() => format!("{word}m"),
        _ if word == "-" || word.contains(|c: char| c.is_ascii_digit()) => word.to_owned(),
        _ => word.replace('-', " "),
    }
}
