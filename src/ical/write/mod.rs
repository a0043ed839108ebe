//! Writes iCalendar. An edit patches the lines of a stored object, so whatever it does not name stays as it was.

mod aftermath;
mod answers;
mod clock;
mod edit;
mod exceptions;
mod fields;
mod guest_copy;
mod in_words;
pub mod invitations;
pub mod itip;
mod node;
mod object;
mod parts;
mod removal;
mod reschedule;
mod restoring;
mod rule;
mod split;
mod stamps;
mod vtimezone;

use clock::Clock;
pub use fields::{Fields, Guest};
pub use guest_copy::{Organizer, is_unreadable};
use jiff::tz::TimeZone;
use node::Node;
pub use node::{escape, fold};
pub use object::{Object, Setting};
use object::{define_zone, finish};
pub use removal::Removal;
pub use restoring::restore;
pub use stamps::{add_for_diff, says_the_same};

use super::{Frame, Span};
use crate::{
    error::{Error, Result},
    time::recurrence::Rule,
};

#[derive(Clone, Default)]
pub enum Repeat {
    #[default]
    AsBefore,
    By(Box<Rule>),
    Never,
}

#[derive(Clone, Default)]
pub struct Edit {
    pub fields: Fields,
    /// The new time of the occurrence that the target names, as instants or as days. For a series, it is the time
    /// that the series is to give that occurrence.
    pub span: Option<Span>,
    /// The new time of the occurrence that the caller named, which differs if it has been moved by itself.
    pub own_span: Option<Span>,
    /// The zone by whose clock the series is to repeat.
    pub zone: Option<TimeZone>,
    pub repeat: Repeat,
}

/// The part of a series that is meant. Each holds the key of an occurrence.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    This(i64),
    Following(i64),
    /// The whole series moves as this occurrence does.
    All(i64),
}

#[derive(Default)]
pub struct Edited {
    /// The object's new text. `None` when nothing is left of it.
    pub body: Option<String>,
    /// The object that takes over the rest of a divided series.
    pub continuation: Option<String>,
    pub removal: Removal,
    pub warnings: Vec<String>,
}

fn repeated_hour() -> Error {
    Error::field("start", "the clocks pass that time twice, and a series can only start at the first; pick another")
}

fn drop_children(calendar: &mut Node, places: &[usize]) {
    let children = std::mem::take(&mut calendar.children).into_iter().enumerate();
    calendar.children = children.filter(|(place, _)| !places.contains(place)).map(|(_, child)| child).collect();
}

/// The text of a new event.
pub fn create(uid: &str, fields: &Fields, span: Span, rule: Option<&Rule>, setting: &Setting) -> Result<String> {
    let clock = if span.frame == Frame::Day { Clock::days() } else { Clock::of_zone(&setting.zone) };
    let mut event = Node::new("VEVENT");
    event.add("UID", &escape(uid));
    for stamp in ["DTSTAMP", "CREATED", "LAST-MODIFIED"] {
        event.add(stamp, &stamps::now_text());
    }
    event.add("SEQUENCE", "0");
    clock.set_span(&mut event, span);
    if let Some(rule) = rule {
        if !clock.is_day() && setting.zone.iana_name().is_none() {
            return Err(Error::field("timezone", "a series needs a zone with a name, such as Europe/Berlin"));
        }
        if !clock.can_write(span.frame, span.start) {
            return Err(repeated_hour());
        }
        event.add("RRULE", &rule::text_of(rule, &clock, clock.wall(span.frame, span.start))?);
    }
    fields.apply(&mut event, None, &setting.owner);
    let mut calendar = Node::calendar();
    define_zone(&mut calendar, &clock, span.start);
    calendar.children.push(event);
    Ok(finish(calendar))
}

/// Many objects as one calendar, in which each zone is defined once.
pub fn combine<'a>(name: &str, bodies: impl Iterator<Item = &'a str>) -> Result<String> {
    let mut calendar = Node::calendar();
    calendar.add("X-WR-CALNAME", &escape(name));
    let mut zones = std::collections::BTreeMap::<Option<String>, Node>::new();
    for body in bodies {
        for child in Node::parse(body).map_err(Error::internal)?.children {
            if child.name != "VTIMEZONE" {
                calendar.children.push(child);
                continue;
            }
            // Each definition starts shortly before its own event, so the earliest serves them all.
            let first_change = |zone: &Node| zone.children.get(1).and_then(|part| part.text("DTSTART"));
            let known = zones.entry(child.text("TZID")).or_insert_with(|| child.clone());
            if first_change(&child).is_some()
                && (first_change(known).is_none() || first_change(&child) < first_change(known))
            {
                *known = child;
            }
        }
    }
    calendar.children.extend(zones.into_values());
    Ok(finish(calendar))
}
