//! What a phrase names besides one moment: the parts that it leaves open, and the stretch that it covers.

use jiff::{
    ToSpan, ZonedDateTime,
    civil::{Date, DateTime},
    tz::TimeZone,
};

use super::{Lean, day::DayReader, normalize, offset::Offset, resolve_nearest, split_zone, time_of_day::split_time};
use crate::time::{Stretch, When, instant, words::weekday};

/// The hours that each part of a day covers. They overlap, since people disagree on where one ends.
const PARTS_OF_A_DAY: [(&str, i64, i64); 4] =
    [("morning", 0, 12), ("afternoon", 12, 18), ("evening", 17, 24), ("night", 17, 29)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// A time of day with no day: `4pm`.
    Clock,
    /// A weekday with no week, with or without a time of day: `friday`, `fri 4pm`.
    Weekday,
    /// A date as programs write it: `2027-03-12`.
    Date,
    /// A distance from some other time: `an hour later`, `2 days earlier`.
    Shift,
    /// A distance with a sign: `+1h`.
    Signed,
    Other,
}

impl Shape {
    pub fn of(text: &str) -> Self {
        let text = text.trim();
        if text.len() <= "2027-03-12".len() && text.parse::<Date>().is_ok() {
            return Self::Date;
        }
        let plain = normalize(split_zone(text).map_or(text, |(rest, _)| rest));
        let Ok((time, mut words)) = split_time(&Vec::from_iter(plain.split(' '))) else { return Self::Other };
        words.retain(|word| !matches!(*word, "at" | "on" | "by" | "in" | "the" | "and"));
        let is_distance = matches!(Offset::read(&words), Ok(Some(_)));
        match words[..] {
            [] if time.is_some() => Self::Clock,
            [name] if weekday(name).is_some() => Self::Weekday,
            [.., "later" | "earlier" | "sooner"] if is_distance => Self::Shift,
            ["+" | "-", ..] if is_distance => Self::Signed,
            _ => Self::Other,
        }
    }

    pub fn is_a_distance(self) -> bool {
        matches!(self, Self::Shift | Self::Signed)
    }
}

/// Whether `text` is a distance in hours or minutes.
pub fn counts_hours(text: &str) -> bool {
    matches!(Offset::read(&Vec::from_iter(normalize(text).split(' '))), Ok(Some(Offset::Clock(_))))
}

/// The zone that `text` names at its end, as in `9am America/New_York`, and the text without it.
pub fn named_zone(text: &str) -> Option<(&str, TimeZone)> {
    let text = text.trim();
    if let Some((rest, name)) = text.strip_suffix(']').and_then(|text| text.rsplit_once('[')) {
        return Some((rest, crate::time::zone(name).ok()?));
    }
    let (rest, zone) = split_zone(text).ok()?;
    Some((rest, zone?))
}

/// The time that `text` covers, if it names a period such as `november` or a part of a day such as `this afternoon`.
pub fn stretch(text: &str, now: &ZonedDateTime) -> Option<Stretch> {
    let when = resolve_nearest(text, now).ok()?;
    let (text, zone) = named_zone(text).unwrap_or((text, now.time_zone().clone()));
    let plain = normalize(text);
    let mut words: Vec<&str> = plain.split(' ').collect();
    if let When::Day(_) = when {
        words.retain(|word| !matches!(*word, "in" | "the" | "of"));
        let period = DayReader { today: now.date(), lean: Lean::Around(now.date()) }.whole_period(&words)?;
        return Some((instant(period.first.into(), &zone), instant(period.last.tomorrow().ok()?.into(), &zone)));
    }
    let (_, first_hour, last_hour) = PARTS_OF_A_DAY.into_iter().find(|(part, ..)| words.contains(part))?;
    // In "tonight at 8" the time of day takes more words than that one, and so it is a moment.
    let (_, left) = split_time(&words).ok()?;
    if left.len() + 1 < words.len() {
        return None;
    }
    let midnight = DateTime::from(when.day(&zone));
    let at = |hour: i64| instant(midnight.saturating_add(hour.hours()), &zone);
    Some((at(first_hour), at(last_hour)))
}
