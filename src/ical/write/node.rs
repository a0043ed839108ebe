//! A component as a tree of lines. A line that nobody touches is written back as it was read.

use std::borrow::Cow;

use crate::{
    ical::read::lines::{MAX_DEPTH, Property, unfold},
    text,
};

pub type Line = Property<'static>;

/// The longest piece of a folded line, in bytes, without the space that begins it.
const PIECE_BYTES: usize = 74;

#[derive(Clone, PartialEq)]
pub struct Node {
    pub name: String,
    pub lines: Vec<Line>,
    pub children: Vec<Node>,
}

impl Node {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), lines: vec![], children: vec![] }
    }

    /// A calendar with nothing in it yet.
    pub fn calendar() -> Self {
        let mut calendar = Self::new("VCALENDAR");
        calendar.add("VERSION", "2.0");
        calendar.add("PRODID", "-//Almanac//Calendar//EN");
        calendar
    }

    /// Reads one calendar. Unlike the reader it forgives nothing, because what it skipped would be lost by a write.
    pub fn parse(body: &str) -> Result<Self, String> {
        let mut rest = body.trim_start_matches('\u{feff}').as_bytes();
        let (mut open, mut next_number) = (Vec::<Self>::new(), 1);
        while !rest.is_empty() {
            let number = next_number;
            let unfolded = String::from_utf8_lossy(&unfold(&mut rest, &mut next_number)).into_owned();
            if unfolded.trim().is_empty() {
                continue;
            }
            let malformed = || format!("line {number} is not well-formed");
            let line = Property::parse(Cow::Owned(unfolded)).ok_or_else(malformed)?;
            if line.is("BEGIN") {
                if open.len() >= MAX_DEPTH {
                    return Err(malformed());
                }
                open.push(Self::new(&line.value().to_ascii_uppercase()));
            } else if line.is("END") {
                let closed = open.pop().filter(|node| line.value_is(&node.name)).ok_or_else(malformed)?;
                match open.last_mut() {
                    Some(parent) => parent.children.push(closed),
                    None if rest.trim_ascii().is_empty() => return Ok(closed),
                    None => return Err("it holds more than one calendar".to_owned()),
                }
            } else {
                open.last_mut().ok_or_else(malformed)?.lines.push(line);
            }
        }
        Err("it is cut off".to_owned())
    }

    pub fn render(&self) -> String {
        let mut body = fold(&format!("BEGIN:{}", self.name));
        body.extend(self.lines.iter().map(|line| fold(line.whole())));
        body.extend(self.children.iter().map(Self::render));
        body + &fold(&format!("END:{}", self.name))
    }

    pub fn is_event(&self) -> bool {
        self.name == "VEVENT"
    }

    pub fn events(&self) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(|child| child.is_event())
    }

    pub fn events_mut(&mut self) -> impl Iterator<Item = &mut Self> {
        self.children.iter_mut().filter(|child| child.is_event())
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(move |line| line.is(name))
    }

    pub fn get(&self, name: &str) -> Option<&Line> {
        self.all(name).next()
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.all(name).find_map(Line::text)
    }

    /// `value` is escaped already.
    pub fn add(&mut self, name: &str, value: &str) {
        self.lines.push(Line::new(name, "", value));
    }

    pub fn remove(&mut self, name: &str) {
        self.lines.retain(|line| !line.is(name));
    }

    /// Puts `line` in the place of all those with its name.
    pub fn put(&mut self, line: Line) {
        let place = self.lines.iter().position(|old| old.is(line.name())).unwrap_or(self.lines.len());
        self.remove(line.name());
        self.lines.insert(place, line);
    }

    /// Gives a property a new value, which is escaped already. It keeps its parameters.
    pub fn set(&mut self, name: &str, value: &str) {
        // These say how the old value was encoded, or where another form of it is.
        let params = self.get(name).map(|old| params_without(old, &["ALTREP", "CHARSET", "ENCODING"]));
        self.put(Line::new(name, &params.unwrap_or_default(), value));
    }
}

/// The parameters of `line` as they are written, but for those named.
pub fn params_without(line: &Line, names: &[&str]) -> String {
    let is_named = |param: &str| {
        let (name, _) = param.split_once('=').unwrap_or((param, ""));
        names.iter().any(|unwanted| name.trim().eq_ignore_ascii_case(unwanted))
    };
    line.params().filter(|param| !is_named(param)).map(|param| format!(";{param}")).collect()
}

/// `line` without a server's note on how a message to its person fared.
pub fn without_status(line: &Line) -> Line {
    match line.param("SCHEDULE-STATUS") {
        Some(_) => Line::new(line.name(), &params_without(line, &["SCHEDULE-STATUS"]), line.value()),
        None => line.clone(),
    }
}

/// Text as a property's value (RFC 5545, 3.3.11).
pub fn escape(value: &str) -> String {
    // Some readers break lines at the Unicode separators too.
    let one_kind_of_break = value.replace("\r\n", "\n").replace(['\r', '\u{85}', '\u{2028}', '\u{2029}'], "\n");
    text::printable(&one_kind_of_break)
        .replace('\\', "\\\\")
        .replace(';', "\\;")
        .replace(',', "\\,")
        .replace('\n', "\\n")
}

/// Text as a parameter's value (RFC 6868).
pub fn quote_param(value: &str) -> String {
    format!("\"{}\"", text::printable_line(value).replace('^', "^^").replace('"', "^'"))
}

/// A content line of at most 75 bytes a piece, never split inside a character.
pub fn fold(mut line: &str) -> String {
    let mut pieces = vec![];
    while !line.is_empty() {
        let (piece, rest) = line.split_at(line.floor_char_boundary(PIECE_BYTES));
        pieces.push(piece);
        line = rest;
    }
    pieces.join("\r\n ") + "\r\n"
}
