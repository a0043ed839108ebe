//! The edits that a caller can ask for, each giving the whole new document.

use std::{collections::BTreeMap, ops::Range};

use super::{
    Node,
    atoms::{self, Originals},
    merge, parse, render,
    runs::{self, Unit},
};
use crate::{
    error::{Error, Result},
    text::{self, quote},
};

/// A heading and the blocks under it, to the next heading of its level or above.
#[derive(Clone)]
pub struct Section {
    /// The heading's text, numbered where several headings share it.
    pub name: String,
    pub level: usize,
    pub blocks: Range<usize>,
}

/// Where the footnotes begin. They stand last, and belong to no section.
fn body_end(doc: &Node) -> usize {
    doc.content.iter().position(|block| block.is("footnotes")).unwrap_or(doc.content.len())
}

pub fn sections(doc: &Node) -> Vec<Section> {
    let level = |node: &Node| node.number("level").unwrap_or(1).clamp(1, 6) as usize;
    let headings = doc.content.iter().enumerate().filter(|(_, block)| block.is("heading"));
    let headings: Vec<(usize, usize, String)> =
        headings.map(|(at, heading)| (at, level(heading), text::one_line(&heading.plain_text()))).collect();
    let section = |(n, (at, level, name)): (usize, &(usize, usize, String))| {
        let end =
            headings[n + 1..].iter().find(|next| next.1 <= *level).map_or(body_end(doc).max(at + 1), |next| next.0);
        let twins = |among: &[(usize, usize, String)]| among.iter().filter(|other| other.2 == *name).count();
        let name = if twins(&headings) > 1 { format!("{name} ({})", twins(&headings[..=n])) } else { name.clone() };
        Section { name, level: *level, blocks: *at..end }
    };
    headings.iter().enumerate().map(section).collect()
}

impl Section {
    pub fn named(doc: &Node, name: &str) -> Result<Self> {
        let all = sections(doc);
        let bare = text::one_line(name.trim().trim_start_matches('#'));
        let folded = text::fold(&bare.replace('\\', ""));
        let mut found: Vec<&Self> = all.iter().filter(|section| section.name == bare || section.name == name).collect();
        if found.is_empty() {
            let is_it = |section: &&Self| {
                text::fold(&section.name) == folded
                    || text::fold(&text::one_line(&doc.content[section.blocks.start].plain_text())) == folded
            };
            found = all.iter().filter(is_it).collect();
        }
        let names =
            |among: &[&Self]| among.iter().take(40).map(|section| quote(&section.name)).collect::<Vec<_>>().join(", ");
        match found.as_slice() {
            [one] => Ok((*one).clone()),
            [] if all.is_empty() => Err(Error::field("section", "the page has no headings; leave `section` out")),
            [] => Err(Error::field(
                "section",
                format!("no heading reads {}; the page has {}", quote(name), names(&all.iter().collect::<Vec<_>>())),
            )),
            several => Err(Error::field(
                "section",
                format!("several headings read {}; name one of {}", quote(name), names(several)),
            )),
        }
    }
}

fn read(markdown: &str, originals: &Originals<'_>) -> Result<Vec<Node>> {
    parse::blocks(markdown.trim_start_matches('\u{feff}'), originals)
        .map_err(|problem| Error::field("content", problem))
}

pub fn new_page(markdown: &str) -> Result<Node> {
    Ok(parse::filled("doc", read(markdown, &Originals::default())?))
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

/// Adds blocks at the start or end of the page or a section. Gives them too, for DocMost's own operations.
pub fn add(doc: &Node, markdown: &str, section: Option<&Section>, at_end: bool) -> Result<(Node, Vec<Node>)> {
    let mut new = doc.clone();
    let blocks = read_part(&mut new, markdown)?;
    let at = match (section, at_end) {
        (Some(section), true) => section.blocks.end,
        (Some(section), false) => section.blocks.start + 1,
        (None, true) => body_end(doc),
        (None, false) => 0,
    };
    new.content.splice(at..at, blocks.iter().cloned());
    Ok((new, blocks))
}

/// Replaces the page, or a section. A section keeps its heading unless `markdown` starts with one of its level.
pub fn replace(doc: &Node, markdown: &str, section: Option<&Section>) -> Result<Node> {
    let mut range = section.map_or(0..doc.content.len(), |section| section.blocks.clone());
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
    new.content.splice(range.clone(), merge::blocks(&doc.content[range], blocks, &originals));
    parse::fill(&mut new);
    Ok(new)
}

/// Replaces the one place that reads `find`, as plain text or else as Markdown.
pub fn find_and_replace(doc: &Node, find: &str, content: &str, section: Option<&Section>) -> Result<Node> {
    let range = section.map_or(0..doc.content.len(), |section| section.blocks.clone());
    let wanted: Vec<char> = find.chars().collect();
    let mut places = vec![];
    for at in range.clone() {
        locate(&doc.content[at], &wanted, &mut vec![at], &mut places);
    }
    let markdown = render::markdown(&doc.content[range]);
    let (path, start) = match (places.as_slice(), markdown.matches(find).count()) {
        ([], 1) => return replace(doc, &markdown.replacen(find, content, 1), section),
        ([], 0) => {
            return Err(Error::field(
                "find",
                format!("{} is not on the page; read it again and copy the exact text", quote(find)),
            ));
        }
        ([one], _) => one,
        (several, count) => {
            let count = if several.is_empty() { count } else { several.len() };
            return Err(Error::field(
                "find",
                format!("{} occurs {count} times; add the words around it, or name a `section`", quote(find)),
            ));
        }
    };
    let mut new = doc.clone();
    let block = path.iter().fold(&mut new, |node, at| &mut node.content[*at]);
    let is_code = block.is("codeBlock");
    // New lines may be new blocks, which only the Markdown can take.
    if content.contains('\n') && !is_code && path.len() == 1 && markdown.matches(find).count() == 1 {
        return replace(doc, &markdown.replacen(find, content, 1), section);
    }
    let words = content.trim_matches(' ');
    let (before, after) = content.split_once(words).filter(|_| !words.is_empty()).unwrap_or((content, ""));
    let parsed = if is_code {
        vec![Node::text(words, &[])]
    } else {
        parse::inline(words, &Originals::of(doc)).map_err(|problem| Error::field("content", problem))?
    };
    let replacement = [vec![Node::text(before, &[])], parsed, vec![Node::text(after, &[])]].concat();
    let old = std::mem::take(&mut block.content);
    block.content = runs::join(&splice(runs::split(&old), *start..start + wanted.len(), runs::split(&replacement)));
    Ok(new)
}

/// Collects the path of the block and the offset of each match, overlapping ones too.
fn locate(node: &Node, wanted: &[char], path: &mut Vec<usize>, places: &mut Vec<(Vec<usize>, usize)>) {
    if node.holds_text() {
        let letters: Vec<char> = runs::split(&node.content).iter().map(|unit| unit.c).collect();
        places.extend(
            letters
                .windows(wanted.len().max(1))
                .enumerate()
                .filter(|(_, window)| *window == wanted)
                .map(|(at, _)| (path.clone(), at)),
        );
        return;
    }
    for (at, child) in node.content.iter().enumerate() {
        path.push(at);
        locate(child, wanted, path, places);
        path.pop();
    }
}

/// What the two texts share at their ends keeps its marks. The rest takes those that all it replaces had.
fn splice<'a>(mut units: Vec<Unit<'a>>, range: Range<usize>, mut new: Vec<Unit<'a>>) -> Vec<Unit<'a>> {
    let old = &units[range.clone()];
    let same = |(a, b): &(&Unit<'_>, &Unit<'_>)| a.c == b.c && b.marks.is_empty() && b.node.text.is_some();
    let head = old.iter().zip(&new).take_while(same).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(same).count();
    let replaced = Some(&old[head..old.len() - tail]).filter(|middle| !middle.is_empty()).unwrap_or(old);
    let shared: Vec<&Node> = replaced[0]
        .marks
        .iter()
        .copied()
        .filter(|mark| replaced.iter().all(|unit| unit.marks.contains(mark)))
        .collect();
    new.truncate(new.len() - tail);
    for unit in &mut new[head..] {
        let inherited = shared.iter().filter(|mark| unit.marks.iter().all(|own| own.kind != mark.kind));
        unit.marks = inherited.chain(&unit.marks).copied().collect();
    }
    units.splice(range.start + head..range.end - tail, new.split_off(head));
    units
}

/// What an edit removed that the caller may not have seen as more than text, such as `2 drawio, 1 comment`.
pub fn lost(before: &Node, after: &Node) -> Option<String> {
    let census = |doc: &Node| {
        let (mut counts, mut comments) = (BTreeMap::<String, usize>::new(), std::collections::HashSet::new());
        doc.walk(&mut |node| {
            comments.extend(
                node.marks.iter().filter(|mark| mark.is("comment")).map(|mark| mark.str("commentId").to_owned()),
            );
            if node.is("image") || atoms::is_atom(node, false) {
                *counts.entry(node.kind.clone()).or_default() += 1;
            }
        });
        counts.insert("comment anchor".to_owned(), comments.len());
        counts
    };
    let left = census(after);
    let gone = census(before)
        .into_iter()
        .map(|(kind, count)| (count.saturating_sub(left.get(&kind).copied().unwrap_or(0)), kind));
    text::non_empty(
        &gone
            .filter(|(count, _)| *count > 0)
            .map(|(count, kind)| format!("{count} {kind}"))
            .collect::<Vec<_>>()
            .join(", "),
    )
}
