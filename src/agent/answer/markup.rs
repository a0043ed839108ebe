//! Makes Markdown in which no image or HTML is live, a line at a time.
//!
//! Code must come through as it is, so this has to agree with every reader on what is code. Where readers could
//! differ, or a later line could change an earlier one, it escapes the marks that would leave the doubt.

use super::{LONGEST_ADDRESS, addresses::Given};

/// Entities that stand for nothing that could be a part of an address, or drive a terminal.
const HARMLESS_ENTITIES: [&str; 5] = ["&lt;", "&gt;", "&amp;", "&quot;", "&nbsp;"];

/// With more, whether a line of backticks starts a block of code depends on the list that it is in.
const DEEPEST_FENCE: usize = 3;
const SHORTEST_FENCE: usize = 3;

#[derive(Default)]
pub struct Markup {
    fence: Option<Fence>,
    is_mid_line: bool,
}

/// A block of code that is open.
struct Fence {
    /// Its backticks or tildes.
    marks: String,
    /// What the model's lines in it start with.
    margin: String,
    /// Whether it is shown without its margin. Only then is a deep block sure to be code.
    is_lifted: bool,
}

fn run_of(mark: char, text: &str) -> usize {
    text.len() - text.trim_start_matches(mark).len()
}

/// What follows the marks of the lists and quotes that a line is in.
fn content_of(line: &str) -> &str {
    line.trim_start_matches(|c: char| c.is_ascii_digit() || " \t>-+*.)".contains(c))
}

impl Fence {
    /// The block that `line` opens, if it does, and its language.
    fn opened_by(line: &str) -> Option<(Self, &str)> {
        let content = content_of(line);
        let (marks, info) = content.split_at(run_of('`', content).max(run_of('~', content)));
        let lead = &line[..line.len() - content.len()];
        let is_lifted = lead.len() > DEEPEST_FENCE || run_of(' ', lead) < lead.len();
        let margin = lead.replace(|c| c != '>' && c != '\t', " ");
        let language = info.trim().split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        let opens = marks.len() >= SHORTEST_FENCE && !info.contains(['`', '~']);
        opens.then(|| (Self { marks: marks.to_owned(), margin, is_lifted }, language))
    }

    fn line(&self) -> String {
        format!("{}{}", if self.is_lifted { "" } else { &self.margin }, self.marks)
    }

    /// `None` for a line that has left the margin. In a list that would end the block, and outside one it would not.
    fn inside<'l>(&self, line: &'l str) -> Option<&'l str> {
        if line.trim_ascii_end() == self.margin.trim_end() || line.trim_ascii().is_empty() {
            return Some(&line[line.trim_end_matches('\n').len()..]);
        }
        line.strip_prefix(&self.margin).map(|code| if self.is_lifted { code } else { line })
    }

    fn is_closed_by(&self, line: &str) -> bool {
        let marks = self.inside(line).unwrap_or(line).trim_ascii();
        marks.starts_with(&self.marks) && marks.chars().all(|mark| self.marks.contains(mark))
    }
}

impl Markup {
    pub fn is_in_code(&self) -> bool {
        self.fence.is_some()
    }

    pub fn is_mid_line(&self) -> bool {
        self.is_mid_line
    }

    /// `piece` is the rest of a line, or whole words of one that have no bracket, backtick or tilde. With `given`, only the
    /// links to those addresses stay links.
    pub fn inert(&mut self, piece: &str, given: Option<&Given>) -> String {
        let starts_line = !std::mem::replace(&mut self.is_mid_line, !piece.ends_with('\n'));
        if !starts_line {
            return inline(piece, given);
        }
        let (mut written, ending) = (String::new(), if self.is_mid_line { "" } else { "\n" });
        if let Some(fence) = &self.fence {
            if fence.is_closed_by(piece) {
                return self.close() + ending;
            }
            if let Some(code) = fence.inside(piece) {
                return code.to_owned();
            }
            written = self.close() + "\n";
        }
        if let Some((fence, language)) = Fence::opened_by(piece) {
            return format!("{written}{}{language}{ending}", self.fence.insert(fence).line());
        }
        written + &inline(&without_definition(piece), given)
    }

    /// What ends a block of code that the text has left open, so that it cannot take in what follows.
    pub fn finish(&mut self) -> String {
        let gap = if std::mem::take(&mut self.is_mid_line) && self.is_in_code() { "\n" } else { "" };
        format!("{gap}{}", self.close())
    }

    fn close(&mut self) -> String {
        self.fence.take().map(|fence| fence.line()).unwrap_or_default()
    }
}

/// A line such as `[name]: address` would turn brackets anywhere in the text into a link.
fn without_definition(line: &str) -> String {
    let content = content_of(line);
    let may_be_one = match content.split_once(']') {
        Some((label, after)) => after.starts_with(':') || label.ends_with('\\'),
        None => true,
    };
    match content.starts_with('[') && may_be_one {
        true => format!("{}\\{content}", &line[..line.len() - content.len()]),
        false => line.to_owned(),
    }
}

/// The place and the length of the first run of backticks that is not escaped.
fn first_ticks(text: &str) -> Option<(usize, usize)> {
    let mut characters = text.char_indices();
    while let Some((at, c)) = characters.next() {
        match c {
            '\\' => drop(characters.next()),
            '`' => return Some((at, run_of('`', &text[at..]))),
            _ => {}
        }
    }
    None
}

/// Where the next run of exactly `length` backticks starts.
fn closing_ticks(text: &str, length: usize) -> Option<usize> {
    let mut from = 0;
    while let Some(at) = text[from..].find('`').map(|at| from + at) {
        from = at + run_of('`', &text[at..]);
        if from - at == length {
            return Some(at);
        }
    }
    None
}

/// Code stays within its line. Backticks that find no partner there are escaped.
fn inline(mut rest: &str, given: Option<&Given>) -> String {
    let (mut written, mut may_be_a_row) = (String::new(), false);
    while let Some((at, length)) = first_ticks(rest) {
        let (before, ticks, after) = (&rest[..at], &rest[at..at + length], &rest[at + length..]);
        written += &prose(before, given);
        // Some readers would take the backticks for a part of an address that runs up to them.
        let last_word = before.rsplit([' ', '\t']).next().unwrap_or_default().to_lowercase();
        if last_word.contains("//") || last_word.contains("www.") {
            written.push(' ');
        }
        let Some(end) = closing_ticks(after, length) else {
            written += &"\\`".repeat(length);
            rest = after;
            continue;
        };
        // A table is cut into cells before code is looked for, so from a bar on, this may not be code.
        may_be_a_row |= after[..end].replace("\\\\", "").replace("\\|", "").contains('|');
        let code = if may_be_a_row { prose(&after[..end], given) } else { after[..end].to_owned() };
        written.extend([ticks, &code, ticks]);
        rest = &after[end + length..];
    }
    written + &prose(rest, given)
}

/// The destination in `text`, which follows `](`, if every reader would find the same one.
fn destination(text: &str) -> Option<&str> {
    let text = &text[..text.floor_char_boundary(LONGEST_ADDRESS)];
    let is_doubtful = |c: char| !c.is_ascii_graphic() && !c.is_alphanumeric() || "`<>\\\"".contains(c);
    if let Some(bracketed) = text.strip_prefix('<') {
        let (address, after) = bracketed.split_at(bracketed.find(is_doubtful)?);
        return (after.starts_with(">)") && is_an_autolink(bracketed, None)).then_some(address);
    }
    let mut depth = 0;
    let end = text.find(|c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth < 0 || is_doubtful(c)
    })?;
    let after_title = text[end..].strip_prefix(" \"").and_then(|title| {
        title.trim_start_matches(|c: char| c.is_alphanumeric() || " :.,-".contains(c)).strip_prefix('"')
    });
    after_title.unwrap_or(&text[end..]).starts_with(')').then_some(&text[..end])
}

fn is_an_autolink(text: &str, given: Option<&Given>) -> bool {
    let inside = text.split_once('>').map(|(inside, _)| inside);
    inside.is_some_and(|inside| {
        ["https://", "http://"].iter().any(|scheme| inside.starts_with(scheme))
            && !inside.contains(|c: char| c.is_whitespace() || c == '<')
            && given.is_none_or(|given| given.has(inside))
    })
}

fn is_a_doubtful_entity(text: &str) -> bool {
    let name = text[1..].trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '#');
    name.starts_with(';') && !HARMLESS_ENTITIES.iter().any(|entity| text.starts_with(entity))
}

fn prose(mut rest: &str, given: Option<&Given>) -> String {
    let mut written = String::new();
    while let Some(c) = rest.chars().next() {
        let after = &rest[c.len_utf8()..];
        let starts_a_tag =
            after.starts_with(|c: char| c.is_ascii_graphic() && !c.is_ascii_digit() && !"=-".contains(c));
        let is_an_open_link = || destination(&after[1..]).is_some_and(|it| given.is_none_or(|given| given.has(it)));
        if c == '[' {
            written.truncate(written.trim_end_matches('!').len());
        }
        let (replacement, length) = match c {
            '\\' if after.starts_with('<') => ("&lt;", 2),
            '\\' if after.starts_with(|c: char| c.is_ascii_punctuation() && c != '!') => (&rest[..2], 2),
            // An exclamation mark before a bracket is dropped, and must leave no backslash behind.
            '\\' if after.starts_with('!') => ("", 1),
            '<' if starts_a_tag && !is_an_autolink(after, given) => ("&lt;", 1),
            ']' if after.starts_with('(') && !is_an_open_link() => ("]\\(", 2),
            '&' if is_a_doubtful_entity(rest) => ("&amp;", 1),
            // They could start a block of code that is not followed here.
            '~' if after.starts_with("~~") => ("\\~", 1),
            _ => (&rest[..c.len_utf8()], c.len_utf8()),
        };
        written.push_str(replacement);
        rest = &rest[length..];
    }
    written
}
