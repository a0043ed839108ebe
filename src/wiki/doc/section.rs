//! A page's sections, and finding one by its heading.

use std::{collections::HashMap, ops::Range};

use super::Node;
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
pub(super) fn body_end(doc: &Node) -> usize {
    doc.content.iter().position(|block| block.is("footnotes")).unwrap_or(doc.content.len())
}

pub fn sections(doc: &Node) -> Vec<Section> {
    let level = |node: &Node| node.number("level").unwrap_or(1).clamp(1, 6) as usize;
    let headings = doc.content.iter().enumerate().filter(|(_, block)| block.is("heading"));
    let headings: Vec<(usize, usize, String)> =
        headings.map(|(at, heading)| (at, level(heading), text::one_line(&heading.plain_text()))).collect();
    let mut totals: HashMap<&str, usize> = HashMap::new();
    for (_, _, name) in &headings {
        *totals.entry(name).or_default() += 1;
    }
    let (last, mut seen) = (body_end(doc), HashMap::<&str, usize>::new());
    let mut sections = vec![];
    for (n, (at, level, name)) in headings.iter().enumerate() {
        let end = headings[n + 1..].iter().find(|next| next.1 <= *level).map_or(last.max(at + 1), |next| next.0);
        let number = seen.entry(name).or_default();
        *number += 1;
        let name = if totals[name.as_str()] > 1 { format!("{name} ({number})") } else { name.clone() };
        sections.push(Section { name, level: *level, blocks: *at..end });
    }
    sections
}

/// The blocks of `section`, or else of the whole page.
pub fn extent(doc: &Node, section: Option<&Section>) -> Range<usize> {
    section.map_or(0..doc.content.len(), |section| section.blocks.clone())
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
