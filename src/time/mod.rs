//! Zones, days, instants and windows, as callers give them and as results show them.

pub mod clock;
mod edits;
mod hours;
mod labels;
mod phrase;
pub mod recurrence;
pub mod repeat;
mod words;

pub use edits::{Origin, Phrase, days_later, monday_of};
pub use hours::{Hours, Stretch, clock_time};
use jiff::{
    Timestamp, ToSpan, ZonedDateTime,
    civil::{Date, DateTime},
    fmt::temporal::DateTimePrinter,
    tz::{Offset, TimeZone},
};
pub use labels::{day_label, range_label};
use phrase::time_of_day;
pub use phrase::{Shape, resolve};
pub use words::weekday;

use crate::{
    error::{Error, Result},
    text,
};

pub const DAY: i64 = 86_400;

/// When working hours end unless a caller says otherwise, and so what `end of day` means.
pub const WORK_END_HOUR: i8 = 17;

/// The seconds that we handle: the years 1 to 9998.
pub const EARLIEST: i64 = -62_135_596_800;
pub const LATEST: i64 = 253_370_678_400;

pub fn now_millis() -> i64 {
    clock::now().as_millisecond()
}

pub fn now_seconds() -> i64 {
    clock::now().as_second()
}

pub fn zone(name: &str) -> Result<TimeZone, String> {
    let known = TimeZone::get(name.trim()).ok().filter(|zone| !zone.is_unknown());
    known.ok_or_else(|| format!("{} is not a time zone; use an IANA name such as Europe/Berlin", text::quote(name)))
}

/// The zone that a `timezone` argument names, else `default`.
pub fn zone_argument(name: Option<&str>, default: &TimeZone) -> Result<TimeZone> {
    name.map_or_else(|| Ok(default.clone()), zone).map_err(|problem| Error::field("timezone", problem))
}

pub fn zone_name(zone: &TimeZone) -> &str {
    zone.iana_name().unwrap_or("local time")
}

pub fn timestamp(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds.clamp(EARLIEST, LATEST)).unwrap_or_default()
}

/// A wall-clock time as a number: the seconds that it would be in UTC.
pub fn wall_seconds(wall: DateTime) -> i64 {
    Offset::UTC.to_timestamp(wall).map_or(LATEST, |instant| instant.as_second())
}

pub fn wall(seconds: i64) -> DateTime {
    Offset::UTC.to_datetime(timestamp(seconds))
}

/// The instant of a wall-clock time. As RFC 5545 has it, a time that the clocks skip takes the
/// offset from before the change, and one that they repeat means the first.
pub fn instant(wall: DateTime, zone: &TimeZone) -> i64 {
    zone.to_timestamp(wall).map_or(LATEST, |instant| instant.as_second())
}

/// RFC 3339 with the zone's offset.
pub fn rfc3339(seconds: i64, zone: &TimeZone) -> String {
    let instant = timestamp(seconds);
    let offset = zone.to_offset(instant);
    // Offsets from before standard time have seconds, which RFC 3339 cannot write.
    let offset = Offset::from_seconds(offset.seconds() / 60 * 60).unwrap_or(offset);
    DateTimePrinter::new().timestamp_with_offset_to_string(&instant, offset)
}

/// A time of record, to the second.
pub fn recorded(millis: i64, zone: &TimeZone) -> String {
    rfc3339(millis / 1000, zone)
}

/// What a time argument means: a whole day, or an instant in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum When {
    Day(Date),
    At(i64),
}

impl When {
    /// Reads the argument `field`.
    pub fn parse(field: &str, text: &str, zone: &TimeZone) -> Result<Self> {
        resolve(text, &now(zone)).map_err(|problem| Error::field(field, problem))
    }

    /// The same for an argument that may look back: a date without a year is the nearest one, and not the next.
    pub fn parse_nearest(field: &str, text: &str, zone: &TimeZone) -> Result<Self> {
        phrase::resolve_nearest(text, &now(zone)).map_err(|problem| Error::field(field, problem))
    }

    /// The instant, which for a day is its midnight.
    pub fn start(self, zone: &TimeZone) -> i64 {
        match self {
            Self::Day(day) => instant(day.into(), zone),
            Self::At(seconds) => seconds,
        }
    }

    pub fn day(self, zone: &TimeZone) -> Date {
        match self {
            Self::Day(day) => day,
            Self::At(seconds) => zone.to_datetime(timestamp(seconds)).date(),
        }
    }

    /// A date, or RFC 3339.
    pub fn value(self, zone: &TimeZone) -> String {
        match self {
            Self::Day(day) => day.to_string(),
            Self::At(seconds) => rfc3339(seconds, zone),
        }
    }

    pub fn label(self, zone: &TimeZone) -> String {
        match self {
            Self::Day(day) => day_label(day),
            Self::At(seconds) => range_label(seconds, seconds, zone),
        }
    }
}

pub fn now(zone: &TimeZone) -> ZonedDateTime {
    clock::now().to_zoned_datetime(zone.clone())
}

/// How long a window is whose end is not given.
#[derive(Clone, Copy)]
pub enum Length {
    Days(i64),
    /// The period that its start names, or so many days if that names none.
    PeriodOr(i64),
}

/// `[from, to)` in seconds, and the zone in which dates and floating times are placed.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub from: i64,
    pub to: i64,
    pub zone: TimeZone,
}

impl Window {
    pub fn all_time(zone: &TimeZone) -> Self {
        Self { from: EARLIEST, to: LATEST, zone: zone.clone() }
    }

    /// `days` calendar days, whatever the clocks do in between.
    pub fn days(from: When, days: i64, zone: &TimeZone) -> Self {
        let first = match from {
            When::Day(day) => day.into(),
            When::At(seconds) => zone.to_datetime(timestamp(seconds)),
        };
        let last = first.saturating_add(days.clamp(0, 4_000_000).days());
        Self { from: from.start(zone), to: instant(last, zone), zone: zone.clone() }
    }

    /// The period that `text` names, such as `november` or `this afternoon`.
    pub fn of_period(text: &str, zone: &TimeZone) -> Option<Self> {
        phrase::stretch(text, &now(zone)).map(|(from, to)| Self { from, to, zone: zone.clone() })
    }

    /// From the arguments `from` (default: `start`) and `to` (default: as `length` says).
    pub fn parse(
        range: [Option<&str>; 2],
        start: When,
        length: Length,
        zone: &TimeZone,
        max_years: u16,
    ) -> Result<Self> {
        let period = range[0].and_then(|text| Self::of_period(text, zone));
        let from = match (&period, range[0]) {
            (Some(period), _) => When::At(period.from),
            (None, Some(text)) => When::parse_nearest("from", text, zone)?,
            (None, None) => start,
        };
        let mut window = match (period, length) {
            (Some(period), Length::PeriodOr(_)) => period,
            (_, Length::Days(days) | Length::PeriodOr(days)) => Self::days(from, days, zone),
        };
        if let Some(text) = range[1] {
            window.to = Phrase { field: "to", text, zone }.read(Origin::After(window.from))?.start(zone);
        }
        if window.to <= window.from {
            let [from, to] = [window.from, window.to].map(|seconds| rfc3339(seconds, zone));
            return Err(Error::field("to", format!("{to} must be later than `from`, {from}; the end is not included")));
        }
        if window.to - window.from > i64::from(max_years) * 366 * DAY {
            let field = if range[1].is_some() { "to" } else { "days" };
            return Err(Error::field(field, format!("a window can be at most {max_years} years long; ask for less")));
        }
        Ok(window)
    }

    /// Whether something from `start` to `end` overlaps. What has no length counts where it starts.
    pub fn holds(&self, start: i64, end: i64) -> bool {
        start < self.to && (end > self.from || start >= self.from)
    }
}
