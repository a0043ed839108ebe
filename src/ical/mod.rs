//! The calendar format: reading and writing iCalendar, zones, and the occurrences of a series. It does no I/O.

mod answers;
pub mod assemble;
mod compare;
pub mod entry;
mod expand;
mod read;
pub mod series;
#[cfg(test)]
mod tests;
pub mod write;
pub mod zone;

pub use answers::{Answer, Answers, NewTimes};
pub use expand::{Budget, Occurrence};
pub use read::{
    read,
    todos::{Todo, read_todos},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use series::{Details, Frame, Length, Person, Series, Span};

/// Where in a feed its events were found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Layer {
    Ics,
    JsonLd,
    Microdata,
    DataAttributes,
    LinkedIcs,
    HEvent,
    Aria,
}

/// What was wrong with parts of a feed, capped so that a feed of faults cannot flood a result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Warnings {
    lines: Vec<String>,
    more: usize,
    /// Events that were left out, whole or in part.
    pub incomplete: usize,
    /// Why the feed has no events, when that is not for lack of plans. Every result repeats it.
    #[serde(default)]
    pub why_empty: Option<String>,
    /// Stretches of time, in seconds, that may hold busy events which we do not know of.
    #[serde(default)]
    pub unread: Vec<(i64, i64)>,
}

const MOST_WARNINGS: usize = 50;

impl Warnings {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.why_empty.is_none() && self.unread.is_empty()
    }

    pub fn note(&mut self, line: String) {
        if self.lines.len() >= MOST_WARNINGS {
            self.more += 1;
        } else if !self.lines.contains(&line) {
            self.lines.push(line);
        }
    }

    /// Notes something that costs occurrences.
    pub fn loss(&mut self, line: String) {
        self.incomplete += 1;
        self.note(line);
    }

    /// Past the cap, the last stretch grows to hold the new one, so no unread time is forgotten.
    pub fn mark_unread(&mut self, from: i64, to: i64) {
        let is_full = self.unread.len() >= MOST_WARNINGS;
        match self.unread.last_mut() {
            _ if from >= to => {}
            Some(last) if is_full => *last = (last.0.min(from), last.1.max(to)),
            _ => self.unread.push((from, to)),
        }
    }

    /// Takes over the warnings of a calendar that is a part of this feed.
    pub fn absorb(&mut self, mut part: Self) {
        self.incomplete += part.incomplete;
        self.why_empty = self.why_empty.take().or(part.why_empty.take());
        part.unread.iter().for_each(|(from, to)| self.mark_unread(*from, *to));
        part.into_lines().into_iter().for_each(|line| self.note(line));
    }

    pub fn into_lines(mut self) -> Vec<String> {
        self.lines.extend((self.more > 0).then(|| format!("and {} more warnings", self.more)));
        self.why_empty.into_iter().chain(self.lines).collect()
    }
}

/// A feed, read.
#[derive(Debug)]
pub struct Reading {
    pub series: Vec<Series>,
    pub layer: Layer,
    pub warnings: Warnings,
    /// The calendar has no end, so events may be missing. It can be looked at, but must not replace stored ones.
    pub is_cut_off: bool,
}

impl Reading {
    /// Makes no event block time.
    pub fn set_free(&mut self) {
        self.series.iter_mut().flat_map(Series::details_mut).for_each(|details| details.free = true);
        self.warnings.unread.clear();
    }

    /// Notes on each event how the person with these addresses answered it.
    pub fn set_owner(&mut self, addresses: &[String]) {
        let addresses: Vec<String> = addresses.iter().map(|address| address.to_lowercase()).collect();
        for details in self.series.iter_mut().flat_map(Series::details_mut) {
            details.response = details.response_of(&addresses);
        }
    }
}

pub const CUT_OFF: &str = "the calendar is cut off: it ends without END:VCALENDAR";
