//! Times that are given to change another. What a phrase leaves open comes from the time that it changes.

use jiff::{SignedDuration, ZonedDateTime, civil::Date, tz::TimeZone};

use super::{DAY, Shape, When, day_label, instant, now, phrase, timestamp, wall, zone_name};
use crate::error::{Error, Result};

/// A time argument, with the name and the zone by which it is read.
#[derive(Clone, Copy)]
pub struct Phrase<'a> {
    pub field: &'a str,
    pub text: &'a str,
    pub zone: &'a TimeZone,
}

/// What a phrase counts from.
#[derive(Clone, Copy)]
pub enum Origin {
    Now,
    /// As if it were said at this time.
    At(When),
    /// It ends something that starts at this instant, so a date without a year is the first from there.
    After(i64),
    /// It is said now, but a date without a year or a month is the one nearest to this day.
    Near(Date),
}

/// A date without a year that lies this close to the one that it replaces is in that one's year.
const CLOSE: SignedDuration = SignedDuration::from_hours(31 * 24);

/// A date that has just passed is read as next year's, which is this far from what may have been meant.
const NEARLY_A_YEAR: SignedDuration = SignedDuration::from_hours(300 * 24);

impl Phrase<'_> {
    pub fn shape(self) -> Shape {
        Shape::of(self.text)
    }

    /// The zone that it names itself, as in `9am America/New_York`.
    pub fn named_zone(self) -> Option<TimeZone> {
        phrase::named_zone(self.text).map(|(_, zone)| zone)
    }

    /// A time that the clocks skip becomes the time an hour on.
    pub fn read(self, origin: Origin) -> Result<When> {
        let when = match origin {
            Origin::Now => phrase::resolve(self.text, &now(self.zone)),
            Origin::At(When::Day(_)) if self.shape().is_a_distance() && phrase::counts_hours(self.text) => {
                Err("there is no time of day to count from; give one, or a number of days".to_owned())
            }
            Origin::At(when) => phrase::resolve(self.text, &self.said_at(when)),
            Origin::Near(day) => phrase::resolve_near(self.text, day, &now(self.zone)),
            Origin::After(start) => phrase::resolve_end(self.text, start, &now(self.zone)),
        };
        when.map_err(|problem| Error::field(self.field, problem))
    }

    fn day_from(self, origin: Origin) -> Option<Date> {
        self.read(origin).ok().map(|when| when.day(self.zone))
    }

    /// What it counts from where it replaces a time on the day `old`, and names a day of its own. That is the present,
    /// but `16 march` for a meeting on 15 March of a later year stays in that year.
    pub fn origin_in_place_of(self, old: Date) -> Origin {
        let is_a_later_year = |(usual, near): (Date, Date)| {
            near.year() > usual.year()
                && (near.month(), near.day()) == (usual.month(), usual.day())
                && near.duration_since(old).abs() <= CLOSE
        };
        let readings = self.day_from(Origin::Now).zip(self.day_from(Origin::Near(old)));
        if readings.is_some_and(is_a_later_year) { Origin::Near(old) } else { Origin::Now }
    }

    /// A warning where it counted from today and gave `meant`, but may as well have counted from the day `old` that it
    /// replaces. `thing` is what is on that day.
    pub fn doubt(self, meant: Date, old: Date, thing: &str) -> Option<String> {
        let (origin, instead) = match self.shape() {
            Shape::Weekday => (Origin::At(When::Day(monday_of(old))), format!("for the {thing}'s own week")),
            Shape::Signed => {
                (Origin::At(When::At(When::Day(old).start(self.zone))), format!("to count from the {thing}"))
            }
            Shape::Other => (Origin::Near(old), format!("for the one nearest to the {thing}")),
            Shape::Clock | Shape::Date | Shape::Shift => return None,
        };
        let other = self.day_from(origin)?;
        let is_a_year_on = self.shape() == Shape::Other && meant.duration_since(other) > NEARLY_A_YEAR;
        let (text, meant_label, other_label) = (self.text.trim(), day_label(meant), day_label(other));
        (other > meant || is_a_year_on)
            .then(|| format!("`{text}` counts from today, so it is {meant_label}; {instead}, give {other_label}"))
    }

    /// A time of day in a zone of its own is on the day that `when` has in that zone.
    fn said_at(self, when: When) -> ZonedDateTime {
        let zone = self.named_zone().unwrap_or_else(|| self.zone.clone());
        timestamp(when.start(&zone)).to_zoned_datetime(zone)
    }

    /// Like [`Self::read`], but it refuses a time that the clocks skip. For a booking, another would be a guess.
    pub fn read_exactly(self, origin: Origin) -> Result<When> {
        let when = self.read(origin)?;
        let When::At(instant) = when else { return Ok(when) };

        let (text, zone) = phrase::named_zone(self.text).unwrap_or((self.text, self.zone.clone()));
        let offset = zone.to_offset(timestamp(instant));
        let jump = i64::from(offset.seconds() - zone.to_offset(timestamp(instant - DAY)).seconds());
        if jump <= 0 {
            return Ok(when);
        }
        // On a clock that never changes, a skipped time is not pushed forward, and so comes out earlier by the jump.
        let origin = match origin {
            Origin::At(when) if self.shape() == Shape::Clock => Origin::At(When::Day(when.day(&zone))),
            other => other,
        };
        let on_a_fixed_clock = Phrase { text, zone: &TimeZone::fixed(offset), ..self }.read(origin);
        let said = wall(instant - jump + i64::from(offset.seconds()));
        if on_a_fixed_clock.ok() == Some(When::At(instant - jump))
            && zone.to_datetime(timestamp(instant - jump)) != said
        {
            return Err(skipped(self.field, said, &zone));
        }
        Ok(when)
    }

    /// What it makes of a task's due time. A time alone keeps the day, and a day in words keeps the time.
    pub fn read_as_due(self, old: Option<When>) -> Result<When> {
        let origin = match (old, self.shape()) {
            (Some(old), Shape::Clock | Shape::Shift) => Origin::At(old),
            (Some(old), _) => self.origin_in_place_of(old.day(self.zone)),
            (None, _) => Origin::Now,
        };
        Ok(match (self.read(origin)?, old) {
            (When::Day(day), Some(When::At(old))) if self.shape() != Shape::Date => {
                When::At(instant(day.to_datetime(self.zone.to_datetime(timestamp(old)).time()), self.zone))
            }
            (when, _) => when,
        })
    }

    /// Words that will still mean the same edit on another day, where this phrase meant `when`. `None` if its own do.
    pub fn pinned(self, when: When) -> Option<String> {
        match (self.shape(), when) {
            (Shape::Clock | Shape::Shift | Shape::Date, _) => None,
            (_, When::Day(day)) => Some(in_words(day)),
            (_, When::At(_)) => Some(self.exactly(when)),
        }
    }

    /// `when` as a date or in RFC 3339, with the zone that this phrase names.
    pub fn exactly(self, when: When) -> String {
        match (when, self.named_zone()) {
            (When::At(_), Some(zone)) => format!("{}[{}]", when.value(&zone), zone_name(&zone)),
            _ => when.value(self.zone),
        }
    }
}

pub fn monday_of(day: Date) -> Date {
    day.saturating_sub(jiff::Span::new().days(day.weekday().to_monday_zero_offset()))
}

/// Unlike `2027-03-12`, this form keeps a time of day.
fn in_words(day: Date) -> String {
    day.strftime("%-d %b %Y").to_string()
}

fn skipped(field: &str, time: jiff::civil::DateTime, zone: &TimeZone) -> Error {
    let time = time.strftime("%H:%M on %-d %b %Y");
    Error::field(field, format!("the clocks skip {time} in {}; pick another time", zone_name(zone)))
}

/// The instant that is `days` after `start`, at the same time by the clock of `zone`.
pub fn days_later(field: &str, start: i64, days: i64, zone: &TimeZone) -> Result<i64> {
    if days == 0 {
        return Ok(start);
    }
    let wanted = wall(super::wall_seconds(zone.to_datetime(timestamp(start))) + days * DAY);
    let later = instant(wanted, zone);
    if zone.to_datetime(timestamp(later)) == wanted { Ok(later) } else { Err(skipped(field, wanted, zone)) }
}
