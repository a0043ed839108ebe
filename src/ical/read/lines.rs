//! Content lines and components (RFC 5545, 3.1 and 3.4), as leniently as real exports need.

use std::borrow::Cow;

use encoding_rs::Encoding;

pub const MAX_DEPTH: usize = 16;
const USUAL_PROPERTIES: usize = 16;

/// An unfolded line.
#[derive(Clone, PartialEq)]
pub struct Property<'a> {
    line: Cow<'a, str>,
    name_end: usize,
    /// Without any space around it. Looking a property up compares this first.
    name_length: usize,
    value_start: usize,
}

impl<'a> Property<'a> {
    /// `params` is empty, or starts with a semicolon. Both it and `value` are escaped already.
    pub fn new(name: &str, params: &str, value: &str) -> Self {
        let line = format!("{name}{params}:{value}").into();
        Self { line, name_end: name.len(), name_length: name.len(), value_start: name.len() + params.len() + 1 }
    }

    pub fn parse(line: Cow<'a, str>) -> Option<Self> {
        let name_end = line.bytes().position(|byte| matches!(byte, b';' | b':'))?;
        let mut quoted = false;
        let is_value_mark = |byte: u8| {
            quoted ^= byte == b'"';
            byte == b':' && !quoted
        };
        let mut colon = line.bytes().position(is_value_mark).or_else(|| line.find(':'))?;
        // Outlook leaves the colon in `TZID=(UTC+01:00) Berlin` unquoted.
        let is_offset =
            |zone: &str| zone.len() > 3 && zone.as_bytes()[zone.len() - 3..].iter().any(|byte| b"+-".contains(byte));
        if is_offset(&line[..colon])
            && line[..colon].contains("TZID=")
            && !line[colon + 1..].bytes().take(8).all(|byte| byte.is_ascii_digit())
        {
            colon = line.rfind(':')?;
        }
        let name_length = line[..name_end].trim().len();
        Some(Self { line, name_end, name_length, value_start: colon + 1 })
    }

    pub fn whole(&self) -> &str {
        &self.line
    }

    pub fn name(&self) -> &str {
        self.line[..self.name_end].trim()
    }

    #[inline(always)]
    pub fn is(&self, name: &str) -> bool {
        self.name_length == name.len() && self.name().eq_ignore_ascii_case(name)
    }

    pub fn value(&self) -> &str {
        self.line[self.value_start..].trim()
    }

    pub fn value_is(&self, value: &str) -> bool {
        self.value().eq_ignore_ascii_case(value)
    }

    /// Each parameter as it is written, such as `CN="Ada"`.
    pub fn params(&self) -> impl Iterator<Item = &str> {
        let mut quoted = false;
        let is_separator = move |c: char| {
            quoted ^= c == '"';
            c == ';' && !quoted
        };
        let params = self.line.get(self.name_end..self.value_start - 1).unwrap_or_default();
        params.split(is_separator).filter(|param| !param.is_empty())
    }

    pub fn param(&self, name: &str) -> Option<&str> {
        let mut params = self.params().filter_map(|param| param.split_once('='));
        params.find(|(key, _)| key.trim().eq_ignore_ascii_case(name)).map(|(_, value)| value.trim().trim_matches('"'))
    }

    /// The value with its backslash escapes undone, unless it is empty.
    pub fn text(&self) -> Option<String> {
        let mut text = String::with_capacity(self.value().len());
        let mut rest = self.value();
        while let Some((plain, escaped)) = rest.split_once('\\') {
            text.push_str(plain);
            let (c, length) = match escaped.bytes().next() {
                Some(b'n' | b'N') => ('\n', 1),
                Some(byte @ (b'\\' | b',' | b';' | b':' | b'"')) => (byte.into(), 1),
                _ => ('\\', 0),
            };
            text.push(c);
            rest = &escaped[length..];
        }
        text.push_str(rest);
        // A fold with no early exit is done many bytes at a time.
        if text.bytes().fold(false, |found, byte| found | (byte < b' ' && byte != b'\n')) {
            text = crate::text::printable(&text);
        }
        if text.trim().len() == text.len() {
            Some(text).filter(|text| !text.is_empty())
        } else {
            crate::text::non_empty(&text)
        }
    }
}

pub struct Component<'a> {
    pub name: String,
    pub line: usize,
    pub properties: Vec<Property<'a>>,
    pub children: Vec<Component<'a>>,
    /// False when another component began, or its parent ended, before its END line.
    pub closed: bool,
    /// The first of its lines that is not a property at all.
    pub garbled_line: Option<usize>,
}

impl<'a> Component<'a> {
    pub fn all(&self, name: &str) -> impl Iterator<Item = &Property<'a>> {
        self.properties.iter().filter(move |property| property.is(name))
    }

    pub fn get(&self, name: &str) -> Option<&Property<'a>> {
        self.all(name).next()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.all(name).find_map(Property::text)
    }
}

/// The bytes up to the next line break, and whether a fold continues them.
fn next_piece<'a>(rest: &mut &'a [u8], line_number: &mut usize) -> (&'a [u8], bool) {
    let (piece, after) = rest.split_at(memchr::memchr2(b'\r', b'\n', rest).unwrap_or(rest.len()));
    let break_length = after.iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
    let (breaks, after) = after.split_at(break_length);
    *line_number += breaks.iter().filter(|byte| **byte == b'\n').count().max(1);
    let is_continued = matches!(after.first(), Some(b' ' | b'\t'));
    *rest = &after[usize::from(is_continued)..];
    (piece, is_continued)
}

/// The next line without its folds. They go before decoding, because some writers fold inside a character.
pub fn unfold<'a>(rest: &mut &'a [u8], line_number: &mut usize) -> Cow<'a, [u8]> {
    let (first, mut is_continued) = next_piece(rest, line_number);
    if !is_continued {
        return Cow::Borrowed(first);
    }
    let mut line = Vec::with_capacity(first.len() * 4);
    line.extend_from_slice(first);
    while is_continued {
        let piece;
        (piece, is_continued) = next_piece(rest, line_number);
        line.extend_from_slice(piece);
    }
    Cow::Owned(line)
}

/// Exports that descend from vCalendar declare a charset on each line that needs one.
fn own_charset(line: &[u8]) -> Option<&'static Encoding> {
    let params = line.split(|byte| *byte == b':').next().filter(|_| !line.is_ascii())?;
    let label = params
        .split(|byte| *byte == b';')
        .filter_map(|param| param.split_at_checked(8))
        .find(|(name, _)| name.eq_ignore_ascii_case(b"CHARSET="))?
        .1;
    Some(Encoding::for_label(label)?.output_encoding())
}

/// Hands over each component named in `wanted` as it ends, so that a large feed is never held whole.
/// Gives the first line with bytes that `encoding` does not allow.
pub fn components<'a>(
    bytes: &'a [u8],
    encoding: &'static Encoding,
    wanted: &[&str],
    visit: &mut dyn FnMut(Component<'a>),
) -> Result<Option<usize>, String> {
    let (mut rest, mut next_line, mut malformed) = (bytes, 1, None);
    let mut open: Vec<(Component<'a>, bool)> = vec![];
    let mut close = |open: &mut Vec<(Component<'a>, bool)>, depth: usize, closed: bool| {
        while open.len() > depth
            && let Some((mut component, kept)) = open.pop()
        {
            component.closed = closed && open.len() == depth;
            match open.last_mut() {
                _ if wanted.contains(&component.name.as_str()) => visit(component),
                Some((parent, _)) if kept => parent.children.push(component),
                _ => {}
            }
        }
    };
    while !rest.is_empty() {
        let line = next_line;
        let is_kept = open.last().is_some_and(|(_, kept)| *kept);
        if !is_kept && rest[0].is_ascii_uppercase() && !matches!(rest[0], b'B' | b'E') {
            // Its folds need not be joined, since it is neither a BEGIN nor an END.
            while next_piece(&mut rest, &mut next_line).1 {}
            continue;
        }
        let raw = unfold(&mut rest, &mut next_line);
        if !is_kept && !matches!(raw.first(), Some(b'B' | b'E' | b'b' | b'e' | 0xef)) {
            continue;
        }
        let encoding = own_charset(&raw).unwrap_or(encoding);
        let (text, had_errors) = match raw {
            Cow::Borrowed(raw) => encoding.decode_with_bom_removal(raw),
            Cow::Owned(raw) => {
                let (text, had_errors) = encoding.decode_with_bom_removal(&raw);
                (Cow::Owned(text.into_owned()), had_errors)
            }
        };
        malformed = malformed.or(had_errors.then_some(line));
        let is_blank = text.trim().is_empty();
        let Some(property) = Property::parse(text) else {
            if let Some((component, _)) = open.last_mut().filter(|_| !is_blank) {
                component.garbled_line.get_or_insert(line);
            }
            continue;
        };
        if property.is("BEGIN") {
            let name = property.value().to_ascii_uppercase();
            if let Some(depth) = open.iter().position(|(component, _)| component.name == name) {
                close(&mut open, depth, false);
            }
            if open.len() >= MAX_DEPTH {
                return Err(format!("line {line}: components nest more than {MAX_DEPTH} deep"));
            }
            let kept = wanted.contains(&name.as_str())
                || open.last().is_some_and(|(parent, kept)| *kept && (parent.name == "VTIMEZONE" || name == "VALARM"));
            let properties = Vec::with_capacity(if kept { USUAL_PROPERTIES } else { 0 });
            let component = Component { name, line, properties, children: vec![], closed: false, garbled_line: None };
            open.push((component, kept));
        } else if property.is("END") {
            if let Some(depth) = open.iter().position(|(component, _)| property.value_is(&component.name)) {
                close(&mut open, depth, true);
            }
        } else if let Some((component, true)) = open.last_mut() {
            component.properties.push(property);
        }
    }
    match open.last() {
        // It ends between two events. The caller sees an unclosed calendar, and decides.
        Some((inner, _)) if inner.name == "VCALENDAR" => {
            close(&mut open, 0, false);
            Ok(malformed)
        }
        Some((inner, _)) => {
            Err(format!("the calendar is cut off: it ends without END:{}", crate::text::clip(&inner.name, 20)))
        }
        None => Ok(malformed),
    }
}
