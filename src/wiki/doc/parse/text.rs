//! The inline part of Markdown: text, marks, and the links that stand for nodes.

use pulldown_cmark::{Event, LinkType, Tag, TagEnd};

use super::{Parsed, Reader};
use crate::wiki::doc::{
    Node,
    runs::{self, VISIBLE_MARKS},
};

/// HTML tags and the marks that they stand for. The first for each mark is the one that we write.
pub const TAGS: [(&str, &str); 11] = [
    ("strong", "bold"),
    ("b", "bold"),
    ("em", "italic"),
    ("i", "italic"),
    ("del", "strike"),
    ("s", "strike"),
    ("u", "underline"),
    ("mark", "highlight"),
    ("sup", "superscript"),
    ("sub", "subscript"),
    ("code", "code"),
];

/// Put before a line so that it cannot start a block. It reads as nothing at all.
pub const NOTHING: &str = "<nothing/> ";

pub fn is_inline(event: &Event<'_>) -> bool {
    let end = match event {
        Event::Start(tag) => tag.to_end(),
        Event::End(end) => *end,
        other => return !matches!(other, Event::Rule | Event::Html(_)),
    };
    matches!(end, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link | TagEnd::Image)
}

pub fn paragraph(text: &str) -> Node {
    Node::new("paragraph", Vec::from_iter((!text.is_empty()).then(|| Node::text(text, &[]))))
}

pub fn reference(number: u64) -> Node {
    let id = uuid::Uuid::from_u64_pair(crate::text::fingerprint(number.to_string()) as u64, number).to_string();
    Node::leaf("footnoteReference")
        .with("class", "footnote-ref")
        .with("data-id", id)
        .with("referenceNumber", number.to_string())
}

fn mark(kind: &str) -> Node {
    Node { attrs: Some(Default::default()), ..Node::leaf(kind) }
}

/// The text so far, cut wherever a block such as an image stands in it.
struct Pieces<'k> {
    kind: &'k str,
    blocks: Vec<Node>,
    line: Vec<Node>,
    marks: Vec<Node>,
}

impl Pieces<'_> {
    fn text(&mut self, text: &str) {
        let marks: Vec<Node> =
            VISIBLE_MARKS.iter().filter_map(|kind| self.marks.iter().find(|mark| mark.is(kind))).cloned().collect();
        match self.line.last_mut() {
            Some(Node { text: Some(before), marks: same, .. }) if *same == marks => before.push_str(text),
            _ if text.is_empty() => {}
            _ => self.line.push(Node::text(text, &marks)),
        }
    }

    fn close(&mut self, kind: &str) -> bool {
        self.marks.iter().rposition(|mark| mark.is(kind)).map(|at| self.marks.remove(at)).is_some()
    }

    /// Breaks beside a block only set it apart, so `trim` drops them.
    fn end_line(&mut self, trim: bool) {
        let line = std::mem::take(&mut self.line);
        let units = runs::split(&line);
        let is_content = |unit: &runs::Unit<'_>| !trim || !unit.c.is_whitespace();
        if let Some((first, last)) = units.iter().position(is_content).zip(units.iter().rposition(is_content)) {
            self.blocks.push(Node::new(self.kind, runs::join(&units[first..=last])));
        }
    }

    fn block(&mut self, block: Node) {
        self.end_line(true);
        self.blocks.push(block);
    }
}

impl Reader<'_, '_> {
    pub(super) fn reference(&self, label: &str) -> Option<Node> {
        let new =
            self.notes.new.iter().find(|(known, _)| known.eq_ignore_ascii_case(label)).map(|(_, reference)| reference);
        new.or(self.originals.references.get(label).copied()).cloned()
    }

    /// Reads inline events into blocks of `kind`.
    pub(super) fn paragraphs(&mut self, kind: &str) -> Parsed<Vec<Node>> {
        let mut out = Pieces { kind, blocks: vec![], line: vec![], marks: vec![] };
        let mut after_nothing = false;
        while let Some((event, range)) = self.events.next_if(|(event, _)| is_inline(event)) {
            let skip_space = std::mem::take(&mut after_nothing);
            if out.marks.len() > 32 {
                return Err("marks nest too deeply".to_owned());
            }
            match event {
                Event::Text(text) => out.text(text.strip_prefix(' ').filter(|_| skip_space).unwrap_or(&text)),
                Event::Code(code) => {
                    out.marks.push(mark("code"));
                    out.text(&code);
                    out.marks.pop();
                }
                // As in DocMost's own Markdown, a new line is a line break.
                Event::SoftBreak | Event::HardBreak => out.line.push(Node::leaf("hardBreak")),
                Event::InlineMath(tex) => out.line.push(Node::leaf("mathInline").with("text", &*tex)),
                Event::DisplayMath(tex) => out.block(Node::leaf("mathBlock").with("text", tex.trim())),
                Event::FootnoteReference(label) => match self.reference(&label) {
                    Some(reference) => out.line.push(reference),
                    None => out.text(&self.source[range]),
                },
                Event::TaskListMarker(checked) => self.checked = Some(checked),
                Event::InlineHtml(html) if *html == *NOTHING.trim_end() => after_nothing = true,
                Event::InlineHtml(html) => self.tag(&html, range.end, &mut out),
                Event::Start(Tag::Strong) => out.marks.push(mark("bold")),
                Event::Start(Tag::Emphasis) => out.marks.push(mark("italic")),
                // One tilde a side is "about", as in "~5 to ~7".
                Event::Start(Tag::Strikethrough) | Event::End(TagEnd::Strikethrough)
                    if !self.source[range.clone()].starts_with("~~") =>
                {
                    out.text("~")
                }
                Event::Start(Tag::Strikethrough) => out.marks.push(mark("strike")),
                Event::End(TagEnd::Strong) => drop(out.close("bold")),
                Event::End(TagEnd::Emphasis) => drop(out.close("italic")),
                Event::End(TagEnd::Strikethrough) => drop(out.close("strike")),
                Event::Start(Tag::Image { dest_url, .. }) => {
                    let alt = self.words_until(TagEnd::Image);
                    let image = self.originals.images.get(&*dest_url).map_or_else(
                        || Node::leaf("image").with("src", &*dest_url).with("align", "center"),
                        |known| (*known).clone(),
                    );
                    let is_same = crate::text::one_line(image.str("alt")) == alt;
                    out.block(if is_same { image } else { image.with("alt", &*alt) });
                    // DocMost's images cannot be links, so the link goes on words below it.
                    if out.marks.iter().any(|mark| mark.is("link")) {
                        out.text(if alt.is_empty() { "link" } else { &alt });
                    }
                }
                Event::Start(Tag::Link { link_type, dest_url, title, .. }) => {
                    let written = &self.source[range];
                    let words = written.get(1..written.rfind("](").unwrap_or(0)).map(unescape).unwrap_or_default();
                    match self.originals.atom(&words, &dest_url, &title)? {
                        Some((node, inline)) => {
                            self.words_until(TagEnd::Link);
                            if inline { out.line.push(node) } else { out.block(node) }
                        }
                        None => out.marks.push(link(&format!(
                            "{}{dest_url}",
                            if link_type == LinkType::Email { "mailto:" } else { "" }
                        ))),
                    }
                }
                Event::End(TagEnd::Link) => drop(out.close("link") || out.close("unsafe")),
                _ => {}
            }
        }
        out.end_line(!out.blocks.is_empty());
        Ok(out.blocks)
    }

    fn tag(&self, html: &str, end: usize, out: &mut Pieces<'_>) {
        let name = html.trim_matches(['<', '>', '/', ' ']).to_ascii_lowercase();
        // Without its closing tag it is text, as in "the <b> element".
        let is_closed = || {
            self.source[end..self.source.floor_char_boundary(end + 100_000)]
                .split("\n\n")
                .next()
                .is_some_and(|rest| rest.contains(&format!("</{name}>")))
        };
        match TAGS.iter().find(|(tag, _)| *tag == name) {
            None if name == "br" => out.line.push(Node::leaf("hardBreak")),
            Some((_, kind)) if html.starts_with("</") && out.close(kind) => {}
            Some((_, kind)) if !html.starts_with("</") && is_closed() => out.marks.push(mark(kind)),
            _ => out.text(&html.replace('\n', " ")),
        }
    }

    fn words_until(&mut self, end: TagEnd) -> String {
        let (mut words, mut depth) = (String::new(), 1);
        while depth > 0
            && let Some((event, _)) = self.events.next()
        {
            match event {
                Event::Text(text) | Event::Code(text) => words.push_str(&text),
                Event::Start(tag) if tag.to_end() == end => depth += 1,
                Event::End(tag) if tag == end => depth -= 1,
                _ => {}
            }
        }
        words
    }
}

/// A link that would run a script becomes a mark that is never written, so only its text is left.
pub fn link(href: &str) -> Node {
    let runs_code = url::Url::parse(href).is_ok_and(|url| matches!(url.scheme(), "javascript" | "data" | "vbscript"));
    mark(if runs_code { "unsafe" } else { "link" })
        .with("href", href)
        .with("target", "_blank")
        .with("rel", "noopener noreferrer nofollow")
}

fn unescape(written: &str) -> String {
    written.split("\\\\").map(|part| part.replace('\\', "")).collect::<Vec<_>>().join("\\")
}
