//! The edits that a caller can ask for, each giving the whole new document.

use super::{
    Node,
    atoms::Originals,
    boxes, merge, parse, render,
    section::{Section, body_end, extent},
    syntax::LIST_BREAK,
};
use crate::error::{Error, Result};

fn read(markdown: &str, originals: &Originals<'_>) -> Result<Vec<Node>> {
    parse::blocks(markdown.trim_start_matches('\u{feff}'), originals)
        .map_err(|problem| Error::field("content", problem))
}

pub fn new_page(markdown: &str) -> Result<Node> {
    Ok(parse::filled("doc", read(markdown, &Originals::default())?))
}

/// DocMost's comment editor knows fewer kinds than its pages, and cannot show a comment that has another.
pub fn new_comment(markdown: &str) -> Result<Node> {
    const KINDS: &str = "doc paragraph text hardBreak mention heading blockquote bulletList orderedList listItem \
                         codeBlock horizontalRule bold italic strike underline code link";
    let (comment, mut foreign) = (new_page(markdown)?, None);
    comment.walk(&mut |node| {
        let mut kinds = node.marks.iter().chain([node]).map(|it| it.kind.as_str());
        foreign = foreign.or(kinds.find(|kind| KINDS.split(' ').all(|known| known != *kind)));
    });
    match foreign {
        Some(kind) => Err(Error::field("content", format!("a comment cannot hold a {kind}; use text, lists and code"))),
        None if comment.plain_text().trim().is_empty() => Err(Error::field("content", "there is nothing to say")),
        None => Ok(comment),
    }
}

/// A file that DocMost has stored.
pub struct Upload<'a> {
    pub id: &'a str,
    pub path: &'a str,
    pub name: &'a str,
    pub mime_type: &'a str,
    pub size: usize,
}

/// The page with the file at its end, unless it shows that file already.
pub fn with_file(doc: &Node, file: &Upload<'_>) -> Node {
    let (mut new, mut is_shown) = (doc.clone(), false);
    doc.walk(&mut |node| is_shown |= node.str("attachmentId") == file.id);
    let block = match file.mime_type.starts_with("image/") {
        true => Node::leaf("image").with("src", file.path).with("alt", file.name).with("align", "center"),
        false => Node::leaf("attachment").with("url", file.path).with("name", file.name).with("mime", file.mime_type),
    };
    if !is_shown {
        new.content.insert(body_end(doc), block.with("size", file.size).with("attachmentId", file.id));
    }
    new
}

/// Blocks for part of `doc`. Footnotes that they define are new ones, numbered after the page's, and go into `doc`.
fn read_part(doc: &mut Node, markdown: &str) -> Result<Vec<Node>> {
    let page = doc.clone();
    let originals = Originals::of(&page);
    let mut markdown = markdown.to_owned();
    for number in originals.references.keys() {
        if markdown.lines().any(|line| line.starts_with(&format!("[^{number}]:"))) {
            markdown = markdown.replace(&format!("[^{number}]"), &format!("[^new-{number}]"));
        }
    }
    let mut blocks = read(&markdown, &originals)?;
    if let Some(notes) = blocks.pop_if(|last| last.is("footnotes")) {
        match doc.content.iter_mut().find(|block| block.is("footnotes")) {
            Some(known) => known.content.extend(notes.content),
            None => doc.content.push(notes),
        }
    }
    Ok(blocks)
}

#[derive(Clone, Copy)]
pub struct Addition {
    pub at_end: bool,
    /// Whether new items go into a list of their kind that they come to stand beside.
    pub joins_lists: bool,
}

/// Adds blocks at the start or end of the page or a section. Gives them too.
pub fn add(doc: &Node, markdown: &str, section: Option<&Section>, addition: Addition) -> Result<(Node, Vec<Node>)> {
    let Addition { at_end, joins_lists } = addition;
    let mut new = doc.clone();
    let blocks = read_part(&mut new, markdown)?;
    let first_line = markdown.trim_start().lines().next().unwrap_or_default().trim_end();
    if first_line.starts_with('|')
        && first_line.ends_with('|')
        && blocks.first().is_some_and(|first| first.is("paragraph"))
    {
        return Err(Error::field(
            "content",
            "table rows cannot stand alone; to add one, `find` the row before it and give both rows",
        ));
    }
    let at = match (section, at_end) {
        (Some(section), true) => section.blocks.end,
        (Some(section), false) => section.blocks.start + 1,
        (None, true) => body_end(doc),
        (None, false) => 0,
    };
    new.content.splice(at..at, blocks.iter().cloned());
    let follows_list = new.content[..at].iter().rfind(|block| !block.is_blank()).is_some_and(Node::is_list);
    if follows_list && markdown.trim_start_matches('\n').starts_with("  ") && blocks.first().is_some_and(Node::is_list)
    {
        let problem =
            "an indented item would not be nested; `find` the item before it and give both, or drop the indent";
        return Err(Error::field("content", problem));
    }
    let edge = if at_end { markdown.trim_start().lines().next() } else { markdown.trim_end().lines().last() };
    if joins_lists && !blocks.is_empty() && edge.map(str::trim) != Some(LIST_BREAK) {
        join_lists(&mut new.content, if at_end { at } else { at + blocks.len() }, at_end);
    }
    Ok((new, blocks))
}

/// Makes one list of two of a kind that meet at `seam`. The old one, which is the upper if `is_appended`, stays.
fn join_lists(blocks: &mut Vec<Node>, seam: usize, is_appended: bool) {
    // DocMost's editor keeps an empty paragraph after a list that ends a page.
    let upper = blocks[..seam].iter().rposition(|block| !block.is_blank());
    let lower = (seam..blocks.len()).find(|at| !blocks[*at].is_blank());
    let Some((upper, lower)) = upper.zip(lower) else { return };
    if !blocks[upper].is_list() || blocks[upper].kind != blocks[lower].kind {
        return;
    }
    let items = [&blocks[upper].content[..], &blocks[lower].content].concat();
    let (old, new) = if is_appended { (upper, lower) } else { (lower, upper) };
    blocks[old].content = items;
    blocks.remove(new);
}

/// Replaces the page, or a section. A section keeps its heading unless `markdown` starts with one of its level.
pub fn replace(doc: &Node, markdown: &str, section: Option<&Section>) -> Result<Node> {
    let mut range = extent(doc, section);
    let mut new = doc.clone();
    if markdown.replace("\r\n", "\n").trim() == render::markdown(&doc.content[range.clone()]).trim() {
        return Ok(new);
    }
    let originals = Originals::of(doc);
    let blocks = if section.is_some() { read_part(&mut new, markdown)? } else { read(markdown, &originals)? };
    if let Some(section) = section {
        let is_own_heading = |first: &Node| {
            first.number("level") == Some(section.level as u64)
                || first.plain_text() == doc.content[section.blocks.start].plain_text()
        };
        range.start += usize::from(!blocks.first().is_some_and(|first| first.is("heading") && is_own_heading(first)));
    }
    let mut merged = merge::blocks(&doc.content[range.clone()], blocks, &originals);
    merge::reunite(&doc.content[range.clone()], &mut merged);
    new.content.splice(range, merged);
    parse::fill(&mut new);
    boxes::part_from_replaced(doc, &mut new);
    Ok(new)
}
