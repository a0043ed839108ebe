//! Turns a caller's `start`, `end`, `last_day`, `duration_minutes` and `all_day` into the time of an event.
//!
//! Whatever they leave open comes from the time that the event has.

use jiff::{civil::Date, tz::TimeZone};
use serde_json::{Map, Value};

use super::Wishes;
use crate::{
    error::{Error, Result},
    ical::{Frame, Span},
    time::{self, DAY, Origin, Phrase, Shape, When, recurrence::Rule},
};

/// The length of a timed event for which none is given.
const USUAL_SECONDS: i64 = 3600;

/// An end by the clock alone that comes before its start is on the next day, if the event is then shorter than this.
const LONGEST_NIGHT: i64 = 12 * 3600;

/// The time that an event has, as days or as instants.
#[derive(Clone, Copy, PartialEq)]
pub struct Old {
    start: When,
    end: When,
}

/// Reads the times of one call.
pub struct Timing<'a> {
    wishes: &'a Wishes,
    zone: &'a TimeZone,
    /// What `start` counts from, unless it counts from the event's own.
    origin: Origin,
    /// Words that fix what each phrase meant.
    pub pinned: Map<String, Value>,
    pub warnings: Vec<String>,
}

fn number(when: When) -> (Frame, i64) {
    match when {
        When::Day(day) => (Frame::Day, time::wall_seconds(day.into())),
        When::At(instant) => (Frame::Instant, instant),
    }
}

fn days_between(first: Date, last: Date) -> i64 {
    last.duration_since(first).as_secs() / DAY
}

impl Old {
    pub fn of(span: Span, zone: &TimeZone) -> Self {
        let [start, end] = match span.frame {
            Frame::Day => [span.start, span.end].map(|wall| When::Day(time::wall(wall).date())),
            Frame::Instant | Frame::Floating => <[i64; 2]>::from(span.place(zone)).map(When::At),
        };
        Self { start, end }
    }

    pub fn start(self) -> When {
        self.start
    }

    fn is_all_day(self) -> bool {
        matches!(self.start, When::Day(_))
    }

    fn last_day(self, zone: &TimeZone) -> Date {
        When::At(self.end.start(zone) - 1).day(zone).max(self.start.day(zone))
    }

    fn length(self) -> i64 {
        number(self.end).1 - number(self.start).1
    }
}

impl<'a> Timing<'a> {
    pub fn new(wishes: &'a Wishes, zone: &'a TimeZone) -> Self {
        Self { wishes, zone, origin: Origin::Now, pinned: Map::new(), warnings: vec![] }
    }

    fn phrase(&self, field: &'a str, text: &'a Option<String>) -> Option<Phrase<'a>> {
        Some(Phrase { field, text: text.as_deref()?, zone: self.zone })
    }

    pub fn start_phrase(&self) -> Option<Phrase<'a>> {
        self.phrase("start", &self.wishes.start)
    }

    fn gives_a_length(&self) -> bool {
        self.wishes.end.is_some() || self.wishes.last_day.is_some() || self.wishes.minutes.is_some()
    }

    pub fn is_asked_for(&self) -> bool {
        self.wishes.start.is_some() || self.wishes.all_day.is_some() || self.gives_a_length()
    }

    /// Whether `start` states a time of day.
    pub fn gives_a_clock(&self) -> bool {
        let phrase = self.start_phrase().filter(|phrase| !phrase.shape().is_a_distance());
        phrase.is_some_and(|phrase| matches!(phrase.read(Origin::Now), Ok(When::At(_))))
    }

    /// The zone that the caller named for the time of day of `start`.
    pub fn stated_zone(&self) -> Option<TimeZone> {
        let named = self.start_phrase().filter(|_| self.gives_a_clock())?.named_zone();
        named.or_else(|| self.wishes.is_zone_stated.then(|| self.zone.clone()))
    }

    /// The rule that `repeat` asks for, in a series that counts from `start` and has the RRULE `old`.
    pub fn rule(&self, start: Span, old: Option<&str>) -> Result<Option<Rule>> {
        let Some(Some(wording)) = &self.wishes.repeat else { return Ok(None) };
        let series = time::repeat::Occasion { start: Old::of(start, self.zone).start, zone: self.zone, rule: old };
        time::repeat::read_with_ending(wording, &series).map(Some).map_err(|problem| Error::field("repeat", problem))
    }

    /// The time of a new event, or the new time of one event or occurrence.
    pub fn span(&mut self, old: Option<Old>) -> Result<Span> {
        let span = self.span_by(old, self.zone)?;
        if let Some(old) = old {
            self.warn_of_a_far_day(old, span);
        }
        Ok(span)
    }

    /// The new times of a series' occurrence: the one that the series gives it, and its own. They differ where it has
    /// been moved by itself. `clock` is the zone by which the series repeats.
    pub fn series_spans(&mut self, usual: Old, own: Old, clock: &TimeZone) -> Result<(Span, Span)> {
        // Counted from today, a weekday would move the whole series by as many weeks as it is away.
        if let Some(phrase) = self.start_phrase().filter(|phrase| phrase.shape() == Shape::Weekday) {
            let (today, monday) = (time::now(self.zone).date(), When::Day(time::monday_of(own.start.day(self.zone))));
            let in_its_week = phrase.read(Origin::At(monday))?.day(self.zone);
            if in_its_week >= today || own.start.day(self.zone) < today {
                self.origin = Origin::At(monday);
            }
        }
        let own_span = self.span_by(Some(own), if usual == own { clock } else { self.zone })?;
        self.warn_of_a_far_day(own, own_span);
        if usual == own {
            return Ok((own_span, own_span));
        }
        let start = self.start(Some(usual), clock)?;
        let length = match number(start).0 {
            _ if !self.gives_a_length() => self.kept_length(start, Some(usual)),
            frame if frame == own_span.frame => own_span.end - own_span.start,
            _ => {
                let problem = "only one of this occurrence and its series is all-day, so name another, or give `start`";
                return Err(Error::field("occurrence", problem));
            }
        };
        Ok((span_of(start, length)?, own_span))
    }

    fn warn_of_a_far_day(&mut self, old: Old, span: Span) {
        let Some(phrase) = self.start_phrase().filter(|phrase| !phrase.shape().is_a_distance()) else { return };
        let [meant, was] = [Old::of(span, self.zone), old].map(|time| time.start.day(self.zone));
        self.warnings.extend(phrase.doubt(meant, was, "event"));
    }

    fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// A day in words keeps the time of day that `clock` shows.
    fn span_by(&mut self, old: Option<Old>, clock: &TimeZone) -> Result<Span> {
        let wishes = self.wishes;
        let start = self.start(old, clock)?;
        let length = match (self.phrase("end", &wishes.end), self.phrase("last_day", &wishes.last_day), wishes.minutes)
        {
            (Some(end), None, None) => self.length_until(end, start, old)?,
            (None, Some(last_day), None) => self.length_through(last_day, start, old)?,
            (None, None, Some(minutes)) if matches!(start, When::Day(_)) && minutes * 60 % DAY != 0 => {
                let problem =
                    "a date as `start` makes an all-day event; give `start` a time, or whole days of 1440 minutes";
                return Err(Error::field("duration_minutes", problem));
            }
            (None, None, Some(minutes)) => minutes * 60,
            (None, None, None) => self.kept_length(start, old),
            (_, None, _) => return Err(Error::field("end", "give it or `duration_minutes`, and not both")),
            _ => return Err(Error::field("last_day", "give it, `end` or `duration_minutes`, and only one")),
        };
        span_of(start, length)
    }

    fn start(&mut self, old: Option<Old>, clock: &TimeZone) -> Result<When> {
        let wants_all_day = match (self.wishes.all_day, &self.wishes.last_day) {
            (Some(false), Some(_)) => return Err(Error::field("last_day", "is for all-day events; give `end`")),
            (_, Some(_)) => Some(true),
            (stated, None) => stated,
        };
        let needs_a_time = || Error::field("start", "needs a time of day, as `all_day` is false");
        let Some(phrase) = self.start_phrase() else {
            return match (old.ok_or_else(|| Error::field("start", "is required"))?.start, wants_all_day) {
                (When::Day(_), Some(false)) => Err(needs_a_time()),
                (start, Some(true)) => Ok(When::Day(start.day(self.zone))),
                (start, _) => Ok(start),
            };
        };

        let counts_from_old = matches!(phrase.shape(), Shape::Clock | Shape::Shift | Shape::Signed);
        let origin = match old {
            Some(old) if counts_from_old => Origin::At(old.start),
            Some(old) if phrase.shape() == Shape::Other => phrase.origin_in_place_of(old.start.day(self.zone)),
            _ => self.origin,
        };
        let said = phrase.read_exactly(origin)?;
        let day = said.day(self.zone);
        let start = match (said, old.map(|old| old.start), wants_all_day) {
            (When::At(instant), _, Some(true)) if instant != When::Day(day).start(self.zone) => {
                return Err(Error::field("start", "has a time of day, which an all-day event has not; give a day"));
            }
            (_, _, Some(true)) => When::Day(day),
            (When::At(_), ..) => said,
            (When::Day(_), Some(When::At(_)), None) if phrase.shape() == Shape::Date || self.ends_with_a_day(said) => {
                self.warn("it is now an all-day event; to keep its time of day, give `all_day: false`".to_owned());
                said
            }
            (When::Day(_), Some(was @ When::At(instant)), _) => {
                When::At(time::days_later("start", instant, days_between(was.day(self.zone), day), clock)?)
            }
            (When::Day(_), _, Some(false)) => return Err(needs_a_time()),
            (When::Day(_), ..) => said,
        };
        let pinned = match old {
            None => Some(phrase.exactly(start)),
            Some(_) if counts_from_old => None,
            Some(_) => phrase.pinned(said),
        };
        self.pinned.extend(pinned.map(|text| ("start".to_owned(), text.into())));
        Ok(start)
    }

    /// From one day to another, with no time in either, is how people give whole days.
    fn ends_with_a_day(&self, start: When) -> bool {
        let end = self.phrase("end", &self.wishes.end).filter(|end| !end.shape().is_a_distance());
        end.is_some_and(|end| matches!(end.read(Origin::After(start.start(self.zone))), Ok(When::Day(_))))
    }

    /// The length of an event for which none is given.
    fn kept_length(&mut self, start: When, old: Option<Old>) -> i64 {
        match (start, old) {
            (_, Some(old)) if old.is_all_day() == matches!(start, When::Day(_)) => old.length(),
            (When::Day(_), Some(old)) if old.length() >= DAY => {
                (days_between(old.start.day(self.zone), old.last_day(self.zone)) + 1) * DAY
            }
            (When::Day(_), _) => DAY,
            (When::At(_), old) => {
                if let Some(days) = old.map(|old| old.length() / DAY).filter(|days| *days > 1) {
                    self.warn(format!("it lasted {days} whole days, and now lasts an hour; give `end` for longer"));
                }
                USUAL_SECONDS
            }
        }
    }

    /// The old time, if a distance such as `a day later` counts from its end. It does unless the start is given anew.
    fn shifted(&self, end: Phrase<'_>, start: When, old: Option<Old>) -> Option<Old> {
        let start_is_shifted = self.start_phrase().is_none_or(|start| start.shape().is_a_distance());
        old.filter(|old| end.shape().is_a_distance() && (start_is_shifted || old.start == start))
    }

    fn length_through(&mut self, last_day: Phrase<'_>, start: When, old: Option<Old>) -> Result<i64> {
        let first = start.day(self.zone);
        let origin = match self.shifted(last_day, start, old) {
            Some(old) => Origin::At(When::Day(old.last_day(self.zone))),
            None => origin_of_an_end(last_day, start, self.zone),
        };
        let When::Day(last) = last_day.read(origin)? else {
            return Err(Error::field("last_day", "must be a day, with no time"));
        };
        if last < first {
            return Err(Error::field("last_day", format!("{last} is before the start, {first}")));
        }
        self.pinned.insert("last_day".to_owned(), last.to_string().into());
        Ok((days_between(first, last) + 1) * DAY)
    }

    fn length_until(&mut self, phrase: Phrase<'_>, start: When, old: Option<Old>) -> Result<i64> {
        let end = self.end(phrase, start, old)?;
        self.pinned.insert("end".to_owned(), end.value(self.zone).into());
        let ((frame, first), (end_frame, last)) = (number(start), number(end));
        let problem = match frame {
            Frame::Day if end_frame != frame => "must be a date, as `start` is; or give both a time".to_owned(),
            _ if end_frame != frame => "needs a time of day, as `start` has one".to_owned(),
            // The end of an all-day event is not included, but one that ends on its first day can only mean that day.
            Frame::Day if last == first => return Ok(DAY),
            _ if last <= first => {
                format!("{} must be later than the start, {}", end.value(self.zone), start.value(self.zone))
            }
            // Programs give one day as a date and the next. People who name two days mostly mean both.
            Frame::Day if !phrase.shape().is_a_distance() && (last - first > DAY || phrase.shape() != Shape::Date) => {
                let [included, left_out] = [last - DAY, last].map(|wall| time::day_label(time::wall(wall).date()));
                self.warn(format!(
                    "`end` is not included, so the last day is {included}; to include {left_out}, give that as `last_day`"
                ));
                return Ok(last - first);
            }
            _ => return Ok(last - first),
        };
        Err(Error::field("end", problem))
    }

    fn end(&self, phrase: Phrase<'_>, start: When, old: Option<Old>) -> Result<When> {
        // With a new start, the old end has something to say only where it is shifted, or is to keep its time of day.
        let keeps_its_clock = self.wishes.all_day == Some(false) && phrase.shape() != Shape::Clock;
        let shifted = self.shifted(phrase, start, old);
        let old = shifted.or(old.filter(|old| old.start == start || keeps_its_clock));
        let end = match (phrase.shape(), old) {
            (_, Some(old)) if shifted.is_some() => phrase.read_exactly(Origin::At(old.end))?,
            (Shape::Clock, Some(old)) => {
                // A night's event may be cut short before midnight, but one that lasts days keeps its last.
                let on_the_first_day = phrase.read(Origin::At(start))?;
                let fits = old.length() < DAY && on_the_first_day.start(self.zone) > start.start(self.zone);
                phrase.read_exactly(Origin::At(if fits { start } else { old.end }))?
            }
            _ => phrase.read_exactly(origin_of_an_end(phrase, start, self.zone))?,
        };
        let length_overnight = |end: i64| end + DAY - start.start(self.zone);
        Ok(match (end, old.map(|old| old.end)) {
            (When::At(end), _) if phrase.shape() == Shape::Clock && length_overnight(end) < LONGEST_NIGHT => {
                When::At(time::days_later("end", end, 1, self.zone)?)
            }
            (When::Day(day), Some(was @ When::At(instant))) if phrase.shape() != Shape::Date => {
                When::At(time::days_later("end", instant, days_between(was.day(self.zone), day), self.zone)?)
            }
            _ => end,
        })
    }
}

/// `5pm` is on the day of the start, and `friday` is the first from there.
fn origin_of_an_end(end: Phrase<'_>, start: When, zone: &TimeZone) -> Origin {
    match end.shape() {
        Shape::Clock | Shape::Weekday | Shape::Shift | Shape::Signed => Origin::At(start),
        Shape::Date | Shape::Other => Origin::After(start.start(zone)),
    }
}

fn span_of(start: When, length: i64) -> Result<Span> {
    let (frame, start) = number(start);
    if start + length > time::LATEST - 2 * DAY {
        return Err(Error::field("end", "is too far in the future"));
    }
    Ok(Span { frame, start, end: start + length })
}
