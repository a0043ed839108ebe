//! Markdown as nodes that DocMost's schema accepts. HTML that we do not write ourselves stays text.

mod containers;
mod lenient;
mod prices;
mod table;
mod text;

use std::{iter::Peekable, ops::Range};

pub use lenient::link_addresses;
use pulldown_cmark::{Alignment, CodeBlockKind, Event, OffsetIter, Options, Parser, Tag, TagEnd};
use table::Cell;
pub use text::TAGS;

use super::{
    Node,
    atoms::Originals,
    syntax::{ABOVE, CALLOUTS, LEFT, LIST_BREAK},
};

/// Well below what the JSON reader takes, so that whatever we write can be read back.
const MAX_DEPTH: usize = 40;

const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_FOOTNOTES)
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_MATH)
    .union(Options::ENABLE_GFM);

type Parsed<T> = Result<T, String>;

/// The blocks, then a `footnotes` block if any are defined.
pub fn blocks(markdown: &str, originals: &Originals<'_>) -> Parsed<Vec<Node>> {
    let mut notes = Notes::default();
    if markdown.contains("[^") {
        let mut next = originals.references.keys().filter_map(|number| number.parse::<u64>().ok()).max().unwrap_or(0);
        let events = Parser::new_ext(markdown, OPTIONS);
        for label in
            events.filter_map(
                |event| if let Event::Start(Tag::FootnoteDefinition(label)) = event { Some(label) } else { None },
            )
        {
            if !originals.references.contains_key(&*label)
                && !notes.new.iter().any(|(known, _)| **known == *label)
                && notes.new.len() < 1000
            {
                next = label
                    .parse()
                    .ok()
                    .filter(|number| (next + 1..1_000_000).contains(number))
                    .unwrap_or(next.saturating_add(1));
                notes.new.push((label.to_string(), text::reference(next)));
            }
        }
    }
    let mut blocks = nested(markdown, originals, &mut notes, 0)?;
    blocks
        .extend((!notes.defined.is_empty()).then(|| Node::new("footnotes", notes.defined).with("class", "footnotes")));
    lenient::drop_fillers(&mut blocks);
    link_addresses(&mut blocks, &originals.bare_addresses);
    Ok(blocks)
}

/// Text with marks, whatever block syntax it seems to start with.
pub fn inline(markdown: &str, originals: &Originals<'_>) -> Parsed<Vec<Node>> {
    let mut blocks = unblocked(markdown, originals, &mut Notes::default(), 0)?;
    lenient::drop_fillers(&mut blocks);
    match blocks.into_iter().map(|block| block.is("paragraph").then_some(block.content)).collect::<Option<Vec<_>>>() {
        Some(paragraphs) => Ok(paragraphs.join(&Node::leaf("hardBreak"))),
        None => Err("only text can stand there, not an image, a list or another block".to_owned()),
    }
}

/// A node that may not be empty, and for a list item must start with a paragraph.
pub fn filled(kind: &str, content: Vec<Node>) -> Node {
    let mut node = Node::new(kind, content);
    fill(&mut node);
    node
}

pub fn fill(node: &mut Node) {
    let is_item = node.is("listItem") || node.is("taskItem");
    if node.content.first().is_none_or(|first| is_item && !first.is("paragraph") || first.is("footnotes")) {
        node.content.insert(0, Node::leaf("paragraph"));
    }
}

#[derive(Default)]
struct Notes {
    /// References for the labels that the page did not have.
    new: Vec<(String, Node)>,
    defined: Vec<Node>,
}

fn unblocked(markdown: &str, originals: &Originals<'_>, notes: &mut Notes, depth: usize) -> Parsed<Vec<Node>> {
    nested(&format!("{}{markdown}", text::NOTHING), originals, notes, depth)
}

fn nested(markdown: &str, originals: &Originals<'_>, notes: &mut Notes, depth: usize) -> Parsed<Vec<Node>> {
    // A reference counts only beside its definition, so those that stand elsewhere on the page are named first.
    let known =
        originals.references.keys().chain(notes.new.iter().map(|(label, _)| label)).filter(|_| markdown.contains("[^"));
    let mut source: String = known.map(|label| format!("[^{label}]: .\n\n")).collect();
    source.extend((!source.is_empty()).then(|| format!("{LIST_BREAK}\n\n")));
    let own_from = source.len();
    source.push_str(&lenient::with_fillers(&prices::with_plain_dollars(markdown)));
    let mut reader = Reader {
        events: Parser::new_ext(&source, OPTIONS).into_offset_iter().peekable(),
        source: &source,
        originals,
        notes,
        depth,
        checked: None,
    };
    while reader.events.next_if(|(_, range)| range.start < own_from).is_some() {}
    reader.blocks()
}

struct Reader<'a, 'o> {
    events: Peekable<OffsetIter<'a>>,
    source: &'a str,
    originals: &'a Originals<'o>,
    notes: &'a mut Notes,
    depth: usize,
    /// The box of the list item being read.
    checked: Option<bool>,
}

impl Reader<'_, '_> {
    fn descend(&mut self, levels: usize) -> Parsed<()> {
        self.depth += levels;
        if self.depth > MAX_DEPTH {
            Err("blocks nest too deeply; flatten the lists and quotes".to_owned())
        } else {
            Ok(())
        }
    }

    /// Reads to the end of the enclosing block.
    fn blocks(&mut self) -> Parsed<Vec<Node>> {
        self.descend(1)?;
        // Containers that are written as HTML tags, with the block being read at the bottom.
        let mut open = vec![Node::default()];
        loop {
            let new = match self.events.next_if(|(event, _)| !text::is_inline(event)) {
                None if self.events.peek().is_some() => self.paragraphs("paragraph")?,
                None | Some((Event::End(_), _)) => break,
                Some((Event::Start(Tag::HtmlBlock), _)) => {
                    let html = self.raw_text();
                    self.html(&html, &mut open)?
                }
                Some((Event::Start(tag), _)) => self.block(tag)?,
                Some(_) => vec![Node::leaf("horizontalRule")],
            };
            if let Some(parent) = open.last_mut() {
                parent.content.extend(new);
            }
        }
        while self.close(&mut open) {}
        self.depth -= 1;
        Ok(open.pop().unwrap_or_default().content)
    }

    fn block(&mut self, tag: Tag<'_>) -> Parsed<Vec<Node>> {
        Ok(match tag {
            Tag::Paragraph | Tag::Heading { .. } => {
                let level = if let Tag::Heading { level, .. } = tag { Some(level as u8) } else { None };
                let mut blocks = self.paragraphs(if level.is_some() { "heading" } else { "paragraph" })?;
                self.events.next();
                blocks.extend((blocks.is_empty() && level.is_some()).then(|| Node::leaf("heading")));
                blocks
                    .into_iter()
                    .map(|block| if block.is("heading") { block.with("level", level) } else { block })
                    .collect()
            }
            Tag::BlockQuote(None) => vec![filled("blockquote", self.blocks()?)],
            Tag::BlockQuote(Some(alert)) => {
                let kind = CALLOUTS
                    .iter()
                    .find(|(_, known)| known.eq_ignore_ascii_case(&format!("{alert:?}")))
                    .map(|(kind, _)| *kind);
                vec![filled("callout", self.blocks()?).with("type", kind)]
            }
            Tag::CodeBlock(kind) => {
                let language =
                    if let CodeBlockKind::Fenced(info) = kind { crate::text::non_empty(&info) } else { None };
                let code = self.raw_text();
                let code = code.strip_suffix('\n').unwrap_or(&code);
                match language.as_deref() {
                    Some("math") => vec![Node::leaf("mathBlock").with("text", code)],
                    _ => vec![
                        Node::new("codeBlock", Vec::from_iter((!code.is_empty()).then(|| Node::text(code, &[]))))
                            .with("language", language),
                    ],
                }
            }
            Tag::List(start) => self.lists(start)?,
            Tag::Table(columns) => vec![self.table(&columns)?],
            Tag::FootnoteDefinition(label) => {
                let as_paragraph =
                    |block: Node| if block.is("paragraph") { block } else { text::paragraph(&block.plain_text()) };
                let note = filled("footnote", self.blocks()?.into_iter().map(as_paragraph).collect());
                if let Some(reference) = self.reference(&label) {
                    let number = super::atoms::reference_number(&reference);
                    self.notes
                        .defined
                        .push(note.with("id", format!("fn:{number}")).with("data-id", reference.str("data-id")));
                }
                vec![]
            }
            _ => self.blocks()?,
        })
    }

    fn raw_text(&mut self) -> String {
        let text = |(event, _)| match event {
            Event::Text(text) | Event::Html(text) => Some(text.into_string()),
            _ => None,
        };
        self.events.by_ref().map_while(text).collect()
    }

    /// DocMost has no list of both tasks and plain items, so each run of one kind is a list.
    fn lists(&mut self, start: Option<u64>) -> Parsed<Vec<Node>> {
        self.descend(1)?;
        let (mut lists, outer) = (Vec::<Node>::new(), self.checked.take());
        while let Some((Event::Start(_), _)) = self.events.next() {
            let blocks = self.blocks()?;
            let (list, item) = match (self.checked.take(), start) {
                (Some(checked), _) => (Node::leaf("taskList"), filled("taskItem", blocks).with("checked", checked)),
                (None, Some(start)) => (Node::leaf("orderedList").with("start", start), filled("listItem", blocks)),
                (None, None) => (Node::leaf("bulletList"), filled("listItem", blocks)),
            };
            match lists.last_mut() {
                Some(last) if last.kind == list.kind => last.content.push(item),
                _ => lists.push(Node { content: vec![item], ..list }),
            }
        }
        (self.checked, self.depth) = (outer, self.depth - 1);
        Ok(lists)
    }

    fn table(&mut self, columns: &[Alignment]) -> Parsed<Node> {
        let (mut rows, mut breaks, mut width) = (Vec::<Vec<Cell>>::new(), vec![], 0);
        while let Some((event, range)) = self.events.next() {
            match event {
                Event::Start(Tag::TableHead | Tag::TableRow) => rows.push(vec![]),
                Event::InlineHtml(tag) if &*tag == "<br>" => breaks.push(range),
                Event::End(TagEnd::TableCell) => {
                    width = width.max(range.end);
                    let cell = self.cell(range, std::mem::take(&mut breaks))?;
                    let row = rows.last_mut().ok_or("a cell stands outside a row")?;
                    row.push(match columns.get(row.len()) {
                        Some(Alignment::Center) => cell.aligned("center"),
                        Some(Alignment::Right) => cell.aligned("right"),
                        _ => cell,
                    });
                }
                // Markdown drops cells past the header's last without a word.
                Event::End(TagEnd::TableRow)
                    if self.source.get(width..range.end).is_some_and(|rest| rest.contains(char::is_alphanumeric)) =>
                {
                    return Err(format!(
                        "a table row has more cells than its header; write a | in a cell as \\|: {}",
                        crate::text::quote(self.source[range].trim())
                    ));
                }
                Event::End(TagEnd::Table) => break,
                _ => {}
            }
        }
        Ok(table::build(rows))
    }

    fn cell(&mut self, range: Range<usize>, breaks: Vec<Range<usize>>) -> Parsed<Cell> {
        let mut text = self.source[range.clone()].to_owned();
        for at in breaks.iter().rev() {
            text.replace_range(at.start - range.start..at.end - range.start, "\n");
        }
        let read = if breaks.is_empty() { unblocked } else { nested };
        Ok(match text.trim_matches([' ', '\t']) {
            LEFT => Cell::Left,
            ABOVE => Cell::Above,
            text => Cell::Own(read(&text.replace("\\|", "|"), self.originals, self.notes, self.depth + 2)?),
        })
    }
}
