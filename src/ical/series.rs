//! A series: everything that shares one uid, with its dates resolved. Its JSON is what the database stores.

use std::collections::BTreeSet;

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::zone::Zone;
use crate::time::{self, DAY, recurrence::Rule};

/// What a span's numbers mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Frame {
    /// Seconds since 1970.
    Instant,
    /// Wall-clock seconds, in whatever zone the reader is.
    Floating,
    /// Midnights as wall-clock seconds.
    Day,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub frame: Frame,
    pub start: i64,
    pub end: i64,
}

impl Span {
    /// The two instants, for a reader in `zone`.
    pub fn place(self, zone: &TimeZone) -> (i64, i64) {
        if self.frame == Frame::Instant {
            return (self.start, self.end);
        }
        let [start, end] = [self.start, self.end].map(|wall| time::instant(time::wall(wall), zone));
        (start, end.max(start))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    pub title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meeting_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub organizer: Option<Box<Person>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attendees: Vec<Person>,
    /// How the feed's owner answered, if they are among the attendees.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub free: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub tentative: bool,
    /// Whether it marks the calendar's owner as absent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub away: bool,
    /// Set in a guest's copy of a meeting whose organizer has been removed from Almanac.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub organizer_left: bool,
    /// The LAST-MODIFIED of a meeting, in seconds. It tells how old a guest's answer in it can be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modified: Option<i64>,
    /// How far from its start each of its alarms is. Those before it are negative.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alarms: Vec<Length>,
}

/// Whether someone with this answer stays away. One who delegates sends another in their place.
pub fn stays_away(answer: &str) -> bool {
    matches!(answer, "declined" | "delegated")
}

impl Details {
    pub fn is_busy(&self) -> bool {
        !self.free && !self.response.as_deref().is_some_and(stays_away)
    }

    /// The lower-case addresses of its organizer and attendees.
    pub fn emails(&self) -> BTreeSet<String> {
        let people = self.organizer.as_deref().into_iter().chain(&self.attendees);
        people.filter_map(|person| Some(person.email.as_ref()?.to_lowercase())).collect()
    }

    pub fn is_away(&self) -> bool {
        self.away && self.is_busy()
    }

    /// The answer of the attendee who has one of the lower-case `addresses`.
    pub(super) fn response_of(&self, addresses: &[String]) -> Option<String> {
        let theirs = self.attendees.iter().filter(|person| addresses.iter().any(|address| person.has_address(address)));
        let answers = theirs.map(|person| person.status.as_deref().unwrap_or("needs-action"));
        // Someone who is listed twice has declined only if both lines say so.
        answers.min_by_key(|answer| stays_away(answer)).map(str::to_owned)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Person {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub email: Option<String>,
    /// Their reply, such as `accepted` or `declined`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    /// The EMAIL parameter, which can differ from the `mailto:` address. It is needed only while a feed is read.
    #[serde(skip)]
    pub stated_email: Option<String>,
}

impl Person {
    pub fn has_address(&self, lower_case: &str) -> bool {
        self.email.iter().chain(&self.stated_email).any(|address| address.to_lowercase() == lower_case)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Series {
    pub uid: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) master: Option<Master>,
    /// In order of their keys.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) overrides: Vec<Override>,
}

/// The first instance, and how it repeats.
///
/// An instance is named by its key: its original start, in the master's frame.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Master {
    pub details: Details,
    pub frame: Frame,
    /// The zone whose wall clock it repeats by. Instants without one are in UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone: Option<Zone>,
    /// Wall-clock seconds.
    pub start: i64,
    pub length: Length,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeats: Option<Box<Repeats>>,
}

/// Days follow the wall clock and seconds do not: the two differ when the clocks change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Length {
    pub days: i64,
    pub seconds: i64,
}

impl Length {
    pub fn roughly(self) -> i64 {
        self.days * DAY + self.seconds
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Repeats {
    /// The rules as written, for people.
    pub text: String,
    pub rules: Vec<BoundedRule>,
    pub except_rules: Vec<BoundedRule>,
    /// Keys, each with its own end when it is a period.
    pub dates: Vec<(i64, Option<i64>)>,
    /// Keys, in order.
    pub except_keys: Vec<i64>,
    /// Wall-clock midnights of days that are left out whole, in order.
    pub except_days: Vec<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct BoundedRule {
    pub rule: Rule,
    /// The last key that COUNT or UNTIL allows.
    pub last: Option<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Override {
    pub key: i64,
    pub span: Span,
    pub details: Details,
    pub cancelled: bool,
    /// RANGE=THISANDFUTURE: later instances move and change with it.
    pub and_future: bool,
    /// Which of its document's events states it. It is known only while that document is at hand.
    #[serde(skip)]
    pub position: usize,
}

impl Master {
    pub fn key(&self, wall: i64) -> i64 {
        self.zone.as_ref().map_or(wall, |zone| zone.instant(wall))
    }

    pub fn wall(&self, key: i64) -> i64 {
        self.zone.as_ref().map_or(key, |zone| zone.wall(key))
    }

    pub fn ends_before(&self, key: i64) -> bool {
        self.repeats.as_ref().is_some_and(|repeats| {
            repeats.dates.is_empty() && repeats.rules.iter().all(|rule| rule.last.is_some_and(|last| last < key))
        })
    }

    pub fn span(&self, key: i64) -> Span {
        let base = if self.length.days == 0 { key } else { self.key(self.wall(key) + self.length.days * DAY) };
        Span { frame: self.frame, start: key, end: (base + self.length.seconds).clamp(key, time::LATEST.max(key)) }
    }
}

impl Series {
    /// The master's details, then each override's.
    pub fn details(&self) -> impl Iterator<Item = &Details> {
        let overrides = self.overrides.iter().filter(|instance| !instance.cancelled);
        self.master.iter().map(|master| &master.details).chain(overrides.map(|instance| &instance.details))
    }

    pub(super) fn details_mut(&mut self) -> impl Iterator<Item = &mut Details> {
        let overrides = self.overrides.iter_mut().map(|instance| &mut instance.details);
        self.master.iter_mut().map(|master| &mut master.details).chain(overrides)
    }

    /// The keys of the instances that have been changed separately.
    pub fn override_keys(&self) -> impl Iterator<Item = i64> {
        self.overrides.iter().map(|instance| instance.key)
    }

    /// Whether it is more than one plain event.
    pub fn has_instances(&self) -> bool {
        self.repeats().is_some() || self.overrides.len() > 1
    }

    /// The time of the instance `key` on the clock by which the series repeats, unless that is its reader's own.
    pub fn on_own_clock(&self, key: i64) -> Option<jiff::civil::DateTime> {
        let master = self.master.as_ref().filter(|master| master.frame == Frame::Instant && self.has_instances())?;
        Some(time::wall(master.wall(key)))
    }

    pub(super) fn repeats(&self) -> Option<&Repeats> {
        self.master.as_ref()?.repeats.as_deref()
    }

    /// The RRULE as written.
    pub fn rule_text(&self) -> Option<&str> {
        self.repeats().map(|repeats| repeats.text.as_str()).filter(|text| !text.is_empty())
    }

    /// For how many seconds its rules go on, or `None` when they never end.
    pub fn rule_reach(&self) -> Option<i64> {
        let start = self.master.as_ref().map_or(0, |master| master.start);
        self.repeats()
            .iter()
            .flat_map(|repeats| &repeats.rules)
            .try_fold(0, |reach, rule| Some(reach.max(rule.last? - start)))
    }

    /// Times before and after which it surely does not happen, give or take a day.
    pub fn rough_bounds(&self) -> (i64, i64) {
        let own = self.master.iter().map(|master| (master.start, master.start + master.length.roughly()));
        let dates =
            self.repeats().into_iter().flat_map(|repeats| &repeats.dates).map(|(key, end)| (*key, end.unwrap_or(*key)));
        let moved = self.overrides.iter().map(|instance| (instance.span.start, instance.span.end));
        let (first, last) = own
            .chain(dates)
            .chain(moved)
            .fold((time::LATEST, time::EARLIEST), |all, next| (all.0.min(next.0), all.1.max(next.1)));
        let Some((master, reach)) = self.master.as_ref().zip(self.rule_reach()) else { return (first, time::LATEST) };
        let shifts = self
            .overrides
            .iter()
            .filter(|instance| instance.and_future)
            .map(|instance| instance.span.end - instance.key);
        (first, last.max(master.start + reach) + shifts.fold(master.length.roughly(), i64::max))
    }
}
