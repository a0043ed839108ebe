//! Reads calendars from the outside world: fetches a feed, and turns ICS or a web page into series.

mod assemble;
mod entry;
mod expand;
pub mod fetch;
mod ics;
mod page;
mod series;
#[cfg(test)]
mod tests;
mod zone;

use encoding_rs::Encoding;
pub use expand::{Budget, Occurrence};
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use series::{Details, Frame, Person, Series, Span};
use url::Url;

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
}

impl Warnings {
    pub fn note(&mut self, line: String) {
        if self.lines.len() >= 50 {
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

    pub fn into_lines(mut self) -> Vec<String> {
        self.lines.extend((self.more > 0).then(|| format!("and {} more warnings", self.more)));
        self.lines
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

pub const CUT_OFF: &str = "the calendar is cut off: it ends without END:VCALENDAR";

/// Bytes as they were fetched.
pub struct Document {
    pub bytes: Vec<u8>,
    /// The charset that the server declared.
    pub charset: Option<&'static Encoding>,
    pub url: Option<Url>,
}

pub enum Content {
    Calendar(Reading),
    /// A page whose first layers hold nothing: its linked calendars come next, and then `fallback`.
    Page {
        links: Vec<Url>,
        fallback: Result<Reading, String>,
    },
}

/// Reads a document by what it holds, whatever its Content-Type says. `zone` is the feed's own setting.
pub fn read(document: &Document, zone: Option<&TimeZone>) -> Result<Content, String> {
    let encoding = document.charset.unwrap_or(encoding_rs::UTF_8);
    let (head, ..) = encoding.decode(&document.bytes[..document.bytes.len().min(4096)]);
    match head.trim_start() {
        "" => Err("the body is empty".to_owned()),
        head if head.starts_with('<') => page::read(document, zone),
        head if head.lines().any(|line| line.trim().to_ascii_uppercase().starts_with("BEGIN:V")) => {
            ics::read(&document.bytes, encoding, zone).map(Content::Calendar)
        }
        head if head.contains('<') => page::read(document, zone),
        _ => Err("the body is neither an ICS calendar nor a web page".to_owned()),
    }
}
