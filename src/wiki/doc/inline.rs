//! A block's text as Markdown, escaped so that text which looks like Markdown stays text.

use super::{
    Node,
    atoms::{self, Originals},
    parse,
    runs::{self, Unit, VISIBLE_MARKS, look_alike},
};

/// `one_line` is for headings, which cannot go on after a break.
pub fn markdown(content: &[Node], one_line: bool) -> String {
    let units = prepare(content);
    let starred = write(&units, false, one_line);
    let has_emphasis = units.iter().flat_map(|unit| &unit.marks).any(|mark| is_emphasis(mark));
    // Whether `*` opens or closes depends on its neighbours, so ask the parser. Tags always work.
    if has_emphasis && !reads_back(&starred, &units) { write(&units, true, one_line) } else { starred }
}

fn is_emphasis(mark: &Node) -> bool {
    matches!(&*mark.kind, "bold" | "italic" | "strike")
}

/// Only visible marks, in nesting order, with emphasis moved off the spaces at its edges.
fn prepare(content: &[Node]) -> Vec<Unit<'_>> {
    let mut units = runs::split(content);
    for unit in &mut units {
        let is_text = unit.node.text.is_some();
        unit.marks = VISIBLE_MARKS
            .iter()
            .filter_map(|kind| unit.marks.iter().copied().find(|mark| is_text && mark.is(kind)))
            .collect();
        if is_text && unit.c.is_control() && unit.c != '\t' {
            unit.c = ' ';
        }
    }
    for _ in 0..2 {
        let mut before: Vec<&Node> = vec![];
        for unit in &mut units {
            if unit.c.is_whitespace() {
                unit.marks.retain(|mark| !is_emphasis(mark) || before.iter().any(|open| open.kind == mark.kind));
            }
            before.clone_from(&unit.marks);
        }
        units.reverse();
    }
    units
}

fn reads_back(markdown: &str, units: &[Unit<'_>]) -> bool {
    fn emphasis<'a>(units: &'a [Unit<'a>]) -> impl Iterator<Item = (char, [bool; 3])> {
        let styled = units.iter().filter(|unit| !unit.c.is_whitespace());
        styled
            .map(|unit| (unit.c, ["bold", "italic", "strike"].map(|kind| unit.marks.iter().any(|mark| mark.is(kind)))))
    }
    let page = Node::new(
        "doc",
        vec![Node::new(
            "paragraph",
            units.iter().filter(|unit| unit.node.text.is_none()).map(|unit| unit.node.clone()).collect(),
        )],
    );
    parse::inline(markdown, &Originals::of(&page))
        .is_ok_and(|parsed| emphasis(&runs::split(&parsed)).eq(emphasis(units)))
}

fn delimiters(mark: &Node, as_tags: bool) -> (String, String) {
    let tag = match (&*mark.kind, as_tags) {
        ("link", _) => return ("[".into(), format!("]({})", destination(mark.str("href")))),
        ("bold", false) => return ("**".into(), "**".into()),
        ("italic", false) => return ("*".into(), "*".into()),
        ("strike", false) => return ("~~".into(), "~~".into()),
        (kind, _) => parse::TAGS.iter().find(|(_, mark)| *mark == kind).map_or("span", |(tag, _)| tag),
    };
    (format!("<{tag}>"), format!("</{tag}>"))
}

fn write(units: &[Unit<'_>], as_tags: bool, one_line: bool) -> String {
    let same_marks = |a: &Unit<'_>, b: &Unit<'_>| {
        a.marks.len() == b.marks.len() && a.marks.iter().zip(&b.marks).all(|(a, b)| look_alike(a, b))
    };
    let last_word = units.iter().rposition(|unit| !unit.c.is_whitespace()).unwrap_or(0);
    let (mut out, mut open, mut at) = (String::new(), Vec::<&Node>::new(), 0);
    for run in units.chunk_by(|a, b| a.node.text.is_some() && b.node.text.is_some() && same_marks(a, b)) {
        let (node, is_code) = (run[0].node, run[0].marks.iter().any(|mark| mark.is("code")));
        let wanted: Vec<&Node> = run[0].marks.iter().copied().filter(|mark| !mark.is("code")).collect();
        let kept = open.iter().take_while(|mark| wanted.iter().any(|wanted| look_alike(mark, wanted))).count();
        out.extend(open.drain(kept..).rev().map(|mark| delimiters(mark, as_tags).1));
        for mark in wanted {
            if !open.iter().any(|known| look_alike(known, mark)) {
                push_markup(&mut out, &delimiters(mark, as_tags).0);
                open.push(mark);
            }
        }
        let text: String = run.iter().map(|unit| unit.c).collect();
        let starts_line = out.is_empty() || out.ends_with('\n');
        match &*node.kind {
            _ if is_code => out.push_str(&code_span(&text)),
            _ if node.text.is_some() && starts_line => {
                out.push_str(&escape_line_start(&escape(text.trim_start_matches([' ', '\t']))))
            }
            _ if node.text.is_some() && out.ends_with(']') && text.starts_with([':', '(']) => {
                out.extend(["\\", &escape(&text)])
            }
            _ if node.text.is_some() => out.push_str(&escape(&text)),
            // A tag alone on its line would start a block of HTML, so there the break is left out.
            "hardBreak" if starts_line && at >= last_word => {}
            "hardBreak" if one_line || starts_line || at >= last_word => out.push_str("<br/>"),
            "hardBreak" if out.ends_with("<br/>") => out.push_str("<br/>"),
            "hardBreak" => out.push_str("  \n"),
            "footnoteReference" => push_markup(&mut out, &format!("[^{}]", atoms::reference_number(node))),
            "mathInline" if !atoms::is_atom(node, true) => out.extend(["$", node.str("text"), "$"]),
            _ => push_markup(&mut out, &token_link(node)),
        }
        at += run.len();
    }
    out.extend(open.into_iter().rev().map(|mark| delimiters(mark, as_tags).1));
    out.trim_end_matches([' ', '\t', '\n']).to_owned()
}

/// A `!` before a link would make it an image.
fn push_markup(out: &mut String, markup: &str) {
    if markup.starts_with('[') && out.ends_with('!') {
        out.insert(out.len() - 1, '\\');
    }
    out.push_str(markup);
}

pub fn token_link(node: &Node) -> String {
    format!("[{}]({} \"{}\")", escape(&atoms::label(node)), destination(&atoms::target(node)), atoms::token(node))
}

pub fn destination(href: &str) -> String {
    let href = href.replace(char::is_control, "").replace('\\', "\\\\").replace('<', "\\<").replace('>', "\\>");
    let href = if href.contains(';') { href.replace('&', "\\&") } else { href };
    if href.is_empty() || href.contains([' ', '(', ')']) { format!("<{href}>") } else { href }
}

fn code_span(code: &str) -> String {
    let fence = "`".repeat(longest_run(code, '`') + 1);
    let needs_padding = code.starts_with(['`', ' ']) && !code.trim().is_empty() || code.ends_with('`');
    let pad = if needs_padding { " " } else { "" };
    format!("{fence}{pad}{code}{pad}{fence}")
}

pub fn longest_run(text: &str, of: char) -> usize {
    text.split(|c| c != of).map(str::len).max().unwrap_or(0)
}

pub fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let is_special = match c {
            '\\' | '`' | '*' | '[' | ']' | '~' | '$' => true,
            '<' => !after.starts_with(' '),
            '_' => !(before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)),
            '&' => after.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '#').starts_with(';'),
            _ => false,
        };
        out.extend(is_special.then_some('\\').into_iter().chain([c]));
    }
    out
}

fn escape_line_start(text: &str) -> String {
    let after_digits = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = &text[..text.len() - after_digits.len()];
    let is_marker = match digits {
        "" => text.starts_with(['#', '>', '-', '+', '=', '|', ':', '^']),
        _ => after_digits.strip_prefix(['.', ')']).is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t'])),
    };
    if is_marker { format!("{digits}\\{after_digits}") } else { text.to_owned() }
}
