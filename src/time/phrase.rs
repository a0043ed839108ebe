//! Reads RFC 3339, dates, and English phrases such as `next friday 9am`.

use jiff::{
    Span, Timestamp, ToSpan, ZonedDateTime,
    civil::{Date, DateTime, Time},
    tz::TimeZone,
};

use super::{
    EARLIEST, LATEST, When, instant,
    written::{weekday, written_day},
};
use crate::text;

const NUMBERS: [&str; 12] =
    ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"];

/// What `text` means at `now`, or a message that says what would work.
pub fn resolve(text: &str, now: &ZonedDateTime) -> Result<When, String> {
    let text = text.trim();
    let when = if text.len() > 100 {
        None
    } else {
        standard(text, now).map_or_else(|| phrase(text, now), |when| Ok(Some(when)))?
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

fn phrase(text: &str, now: &ZonedDateTime) -> Result<Option<When>, String> {
    let (text, named_zone) = split_zone(text)?;
    let zone = named_zone.as_ref().unwrap_or(now.time_zone());
    let lower = text.to_lowercase().replace(',', " ").replace("a.m.", "am").replace("p.m.", "pm");
    let lower = text::one_line(&lower).replace(" am", "am").replace(" pm", "pm").replace("tonight", "today night");
    let is_filler = |word: &&str| matches!(*word, "at" | "on" | "the" | "of" | "by" | "and");
    let (mut words, mut times, mut part_of_day) = (vec![], vec![], None);
    let mut previous = "";
    for word in lower.trim_end_matches('.').split(' ') {
        match (word, clock(word), word.parse::<i8>()) {
            ("morning", ..) => part_of_day = Some(9),
            ("afternoon", ..) => part_of_day = Some(14),
            ("evening" | "night", ..) => part_of_day = Some(19),
            (_, Some(time), _) => times.push((time, word.ends_with(|c: char| c.is_ascii_digit()))),
            (_, _, Ok(hour @ 0..=23)) if previous == "at" => {
                if (1..=12).contains(&hour)
                    && !["morning", "afternoon", "evening", "night"].iter().any(|part| lower.contains(part))
                {
                    return Err(format!("`at {hour}` is ambiguous; write {hour}am, {hour}pm or {hour:02}:00"));
                }
                times.extend(Time::new(hour, 0, 0, 0).map(|time| (time, true)));
            }
            _ if is_filler(&word) => {}
            _ => words.push(word),
        }
        previous = word;
    }
    if part_of_day.is_some() {
        words.retain(|word| *word != "in" || lower.starts_with("in "));
    }
    // It takes in "midnight".
    let is_night = lower.contains("night");
    let time = match (times.as_slice(), part_of_day) {
        ([], part) => part.and_then(|hour| Time::new(hour, 0, 0, 0).ok()),
        ([(time, true)], _) if is_night && time.hour() <= 12 && time.hour() % 12 < 5 => {
            time.with().hour(time.hour() % 12).build().ok()
        }
        ([(time, true)], Some(14..)) if time.hour() < 12 => Some(time.wrapping_add(12.hours())),
        ([(time, _)], _) => Some(*time),
        _ => return Ok(None),
    };
    let day = match (words.as_slice(), offset(&words)) {
        (["now"] | ["right", "now"], _) if time.is_none() => return Ok(Some(When::At(now.timestamp().as_second()))),
        ([] | ["this"], _) if time.is_some() => Some(now.date()),
        (_, Some((span, true))) => {
            return Ok(now
                .checked_add(span)
                .ok()
                .filter(|_| time.is_none())
                .map(|then| When::At(then.timestamp().as_second())));
        }
        (_, Some((span, false))) => now.date().checked_add(span).ok(),
        _ => relative_day(&words, now.date()).map_or_else(|| written_day(&words, now.date()), |day| Ok(Some(day)))?,
    };
    // "Friday midnight" is the end of Friday, and "Friday night 1am" is after it.
    let is_past_midnight = is_night && time.is_some_and(|time| time.hour() < 5);
    let day = if is_past_midnight { day.and_then(|day| day.tomorrow().ok()) } else { day };
    Ok(day.map(|day| time.map_or(When::Day(day), |time| When::At(instant(day.to_datetime(time), zone)))))
}

/// Whether `text` is only a weekday, a time of day or both, and so names no day by itself.
pub fn is_recurring(text: &str) -> bool {
    let is_part = |word: &str| weekday(word).is_some() || clock(word).is_some() || matches!(word, "at" | "on");
    text.to_lowercase().replace(" am", "am").replace(" pm", "pm").split_whitespace().all(is_part)
}

/// `9am`, `9:30 pm`, `14:00`, `noon`, or a bare hour.
pub fn time_of_day(text: &str) -> Option<Time> {
    let word = text.to_lowercase().replace(' ', "");
    clock(&word).or_else(|| Time::new(word.parse().ok()?, 0, 0, 0).ok())
}

fn clock(word: &str) -> Option<Time> {
    let (digits, half) = match word {
        "noon" | "midday" => ("12:00", None),
        "midnight" => ("0:00", None),
        _ => (word.strip_suffix("am").map(|digits| (digits, Some(0))))
            .or_else(|| word.strip_suffix("pm").map(|digits| (digits, Some(12))))
            .or_else(|| word.contains(':').then_some((word, None)))?,
    };
    let parts: Vec<i8> = digits.split([':', '.']).map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let hour = match half {
        Some(half) => parts.first().filter(|hour| (1..=12).contains(*hour))? % 12 + half,
        None => *parts.first()?,
    };
    let part = |n: usize| parts.get(n).copied().unwrap_or(0);
    Time::new(hour, part(1), part(2), 0).ok().filter(|_| parts.len() <= 3)
}

/// `in 2 hours 30 minutes`, `3 days ago`, `a week from now`. The flag says that it moves the clock, not only the day.
fn offset(words: &[&str]) -> Option<(Span, bool)> {
    let (amounts, backwards) = match words {
        ["in", amounts @ ..] | [amounts @ .., "from", "now" | "today"] | [amounts @ .., "later"] => (amounts, false),
        [amounts @ .., "ago"] => (amounts, true),
        _ => return None,
    };
    let spelled = |word: &&str| match (*word, NUMBERS.iter().position(|number| number == word)) {
        ("a" | "an", _) => "1".to_owned(),
        (_, Some(index)) => (index + 1).to_string(),
        (word, None) => word.to_owned(),
    };
    let amounts = amounts.iter().map(spelled).collect::<Vec<_>>().join(" ").replace("half 1 hour", "30 minutes");
    let span: Span = amounts.parse().ok()?;
    let has_time = ["hour", "min", "sec"].iter().any(|unit| amounts.contains(unit))
        || span.get_hours() != 0
        || span.get_minutes() != 0
        || span.get_seconds() != 0;
    Some((if backwards { -span } else { span }, has_time))
}

fn relative_day(words: &[&str], today: Date) -> Option<Date> {
    let monday = today.checked_sub(i64::from(today.weekday().to_monday_zero_offset()).days()).ok()?;
    let step =
        |word: &str| ["last", "this", "next"].iter().position(|step| *step == word).map(|index| index as i64 - 1);
    let period = |which: &str, unit: &str| match unit {
        "week" => monday.checked_add(step(which)?.weeks()).ok(),
        "weekend" => monday.checked_add((step(which)? * 7 + 5).days()).ok(),
        "month" => today.first_of_month().checked_add(step(which)?.months()).ok(),
        "year" => today.first_of_year().checked_add(step(which)?.years()).ok(),
        _ => None,
    };
    let end = |which: &str, unit: &str| match unit {
        "week" => period(which, unit)?.checked_add(6.days()).ok(),
        "month" => Some(period(which, unit)?.last_of_month()),
        "year" => Some(period(which, unit)?.last_of_year()),
        _ => None,
    };
    match *words {
        ["today"] => Some(today),
        ["tomorrow"] => today.tomorrow().ok(),
        ["yesterday"] => today.yesterday().ok(),
        ["day", "after", "tomorrow"] => today.checked_add(2.days()).ok(),
        ["day", "before", "yesterday"] => today.checked_sub(2.days()).ok(),
        ["end", unit] => end("this", unit),
        ["end", which, unit] => end(which, unit),
        ["start" | "beginning", which, unit] => period(which, unit),
        [unit @ "weekend"] | ["start" | "beginning", unit] => period("this", unit),
        [which, unit @ ("week" | "weekend" | "month" | "year")] => period(which, unit),
        [name, which, "week"] | [which, "week", name] => {
            period(which, "week")?.checked_add(i64::from(weekday(name)?.to_monday_zero_offset()).days()).ok()
        }
        ["next", name] => today.nth_weekday(1, weekday(name)?).ok(),
        ["last", name] => today.nth_weekday(-1, weekday(name)?).ok(),
        [name] | ["this" | "coming", name] => today.yesterday().ok()?.nth_weekday(1, weekday(name)?).ok(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<String, String> {
        // A Friday, two days before the clocks go forward.
        let now: ZonedDateTime = "2027-03-26T10:30[Europe/Berlin]".parse().unwrap();
        resolve(text, &now).map(|when| when.value(now.time_zone()))
    }

    #[test]
    fn phrases_mean_what_people_mean() {
        for (text, want) in [
            ("2027-04-01", "2027-04-01"),
            ("2027-04-01T09:00:00Z", "2027-04-01T11:00:00+02:00"),
            ("2027-04-01T09:00:00 01:00", "2027-04-01T10:00:00+02:00"),
            ("2027-04-01 09:15", "2027-04-01T09:15:00+02:00"),
            ("2027-04-01 3pm", "2027-04-01T15:00:00+02:00"),
            ("2027-03-28T02:30", "2027-03-28T03:30:00+02:00"),
            ("now", "2027-03-26T10:30:00+01:00"),
            (" Tomorrow 9am ", "2027-03-27T09:00:00+01:00"),
            ("9:30 p.m. tomorrow", "2027-03-27T21:30:00+01:00"),
            ("tomorrow 9am America/New_York", "2027-03-27T14:00:00+01:00"),
            ("2027-04-01 09:00 UTC", "2027-04-01T11:00:00+02:00"),
            ("tonight 12am", "2027-03-27T00:00:00+01:00"),
            ("tonight at 12", "2027-03-27T00:00:00+01:00"),
            ("friday night at 1", "2027-03-27T01:00:00+01:00"),
            ("12am", "2027-03-26T00:00:00+01:00"),
            ("tonight at 8", "2027-03-26T20:00:00+01:00"),
            ("tomorrow at 8 in the morning", "2027-03-27T08:00:00+01:00"),
            ("friday", "2027-03-26"),
            ("friday midnight", "2027-03-27T00:00:00+01:00"),
            ("next friday", "2027-04-02"),
            ("last Tue at noon", "2027-03-23T12:00:00+01:00"),
            ("wednesday next week", "2027-03-31"),
            ("next month", "2027-04-01"),
            ("end of the month", "2027-03-31"),
            ("in 2 hours", "2027-03-26T12:30:00+01:00"),
            ("in half an hour", "2027-03-26T11:00:00+01:00"),
            ("in 48h", "2027-03-28T11:30:00+02:00"),
            ("in two days at 9am", "2027-03-28T09:00:00+02:00"),
            ("a week ago", "2027-03-19"),
            ("4 March 2028", "2028-03-04"),
            ("Jan 5th", "2028-01-05"),
            ("Fri 25 Dec 2026, 09:00", "2026-12-25T09:00:00+01:00"),
            ("25/12/2027", "2027-12-25"),
            ("12/25/2027", "2027-12-25"),
            ("2027/4/1", "2027-04-01"),
        ] {
            assert_eq!(read(text).as_deref(), Ok(want), "{text}");
        }
    }

    #[test]
    fn doubt_is_an_error_that_names_its_cause() {
        for (text, cause) in [
            ("03/04/2027", "ambiguous: it could be 2027-04-03 or 2027-03-04"),
            ("3.4.27 9am", "ambiguous"),
            ("tomorrow 9am EST", "`EST` is ambiguous"),
            ("tomorrow 9am Europe/Atlantis", "not a time zone"),
            ("tomorrow at 9", "ambiguous"),
            ("Monday 25 Dec 2026", "is a Friday"),
            ("2027-02-30", "not a date"),
            ("in 99999999 years", "not a date"),
            ("soonish", "not a date"),
            ("", "not a date"),
        ] {
            let error = read(text).unwrap_err();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
