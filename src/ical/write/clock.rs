//! The form in which an event writes its times. An edit keeps that form, and with it the event's zone.

use jiff::tz::TimeZone;

use super::node::{Line, Node, params_without};
use crate::{
    ical::{Frame, Span},
    time::{self, DAY},
};

#[derive(Clone, PartialEq)]
pub enum Form {
    Day,
    Floating,
    Utc,
    /// With its TZID.
    Zoned(String),
}

#[derive(Clone)]
pub struct Clock {
    pub form: Form,
    /// The zone in which its wall-clock times are read.
    pub zone: TimeZone,
    /// The clock of the event's end, where that is another, as for a flight.
    pub of_the_end: Option<Box<Clock>>,
}

pub fn wall_text(wall: i64) -> String {
    time::wall(wall).strftime("%Y%m%dT%H%M%S").to_string()
}

pub fn utc_text(instant: i64) -> String {
    wall_text(instant) + "Z"
}

impl Clock {
    pub fn new(form: Form, zone: TimeZone) -> Self {
        Self { form, zone, of_the_end: None }
    }

    pub fn days() -> Self {
        Self::new(Form::Day, TimeZone::UTC)
    }

    pub fn utc() -> Self {
        Self::new(Form::Utc, TimeZone::UTC)
    }

    /// For new times in `zone`. One that has no name can only be written as UTC.
    pub fn of_zone(zone: &TimeZone) -> Self {
        match zone.iana_name() {
            None | Some("UTC" | "Etc/UTC") => Self::utc(),
            Some(name) => Self::new(Form::Zoned(name.to_owned()), zone.clone()),
        }
    }

    pub fn is_day(&self) -> bool {
        self.form == Form::Day
    }

    /// The wall-clock time of a number in `frame`.
    pub fn wall(&self, frame: Frame, number: i64) -> i64 {
        match frame {
            Frame::Instant => number + i64::from(self.zone.to_offset(time::timestamp(number)).seconds()),
            Frame::Floating | Frame::Day => number,
        }
    }

    pub fn instant(&self, wall: i64) -> i64 {
        time::instant(time::wall(wall), &self.zone)
    }

    /// False for the second pass through an hour that the clocks repeat, because a wall-clock time means the first.
    pub fn can_write(&self, frame: Frame, number: i64) -> bool {
        frame != Frame::Instant || self.instant(self.wall(frame, number)) == number
    }

    pub fn value(&self, wall: i64) -> String {
        match self.form {
            Form::Day => time::wall(wall).strftime("%Y%m%d").to_string(),
            Form::Utc => utc_text(wall),
            Form::Floating | Form::Zoned(_) => wall_text(wall),
        }
    }

    pub fn params(&self) -> String {
        match &self.form {
            Form::Day => ";VALUE=DATE".to_owned(),
            Form::Floating | Form::Utc => String::new(),
            Form::Zoned(name) if name.contains([':', ';', ',']) => format!(";TZID=\"{name}\""),
            Form::Zoned(name) => format!(";TZID={name}"),
        }
    }

    pub fn line(&self, name: &str, wall: i64) -> Line {
        Line::new(name, &self.params(), &self.value(wall))
    }

    /// The UNTIL of a series on this clock, which is in UTC where the series has a zone (RFC 5545, 3.3.10).
    pub fn until(&self, wall: i64) -> String {
        match self.form {
            Form::Zoned(_) => utc_text(self.instant(wall)),
            _ => self.value(wall),
        }
    }

    /// Sets a time of `event`, and keeps the parameters that have nothing to do with its form.
    pub fn set(&self, event: &mut Node, name: &str, wall: i64) {
        let others = event.get(name).map(|old| params_without(old, &["VALUE", "TZID"])).unwrap_or_default();
        event.put(Line::new(name, &(self.params() + &others), &self.value(wall)));
    }

    /// Sets when `event` starts and ends. One that states a DURATION goes on doing so.
    pub fn set_span(&self, event: &mut Node, span: Span) {
        self.set_exactly(event, "DTSTART", span.frame, span.start);
        let length = span.end - span.start;
        if length == 0 {
            event.remove("DTEND");
            event.remove("DURATION");
        } else if event.has("DURATION") && !event.has("DTEND") {
            event.set("DURATION", &if self.is_day() { format!("P{}D", length / DAY) } else { duration_text(length) });
        } else {
            event.remove("DURATION");
            self.of_the_end.as_deref().unwrap_or(self).set_exactly(event, "DTEND", span.frame, span.end);
        }
    }

    fn set_exactly(&self, event: &mut Node, name: &str, frame: Frame, number: i64) {
        if self.can_write(frame, number) {
            self.set(event, name, self.wall(frame, number));
        } else {
            Self::utc().set(event, name, number);
        }
    }
}

fn duration_text(seconds: i64) -> String {
    if seconds % 60 == 0 { format!("PT{}M", seconds / 60) } else { format!("PT{seconds}S") }
}
