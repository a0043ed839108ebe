//! Replaces one exact piece of text, keeping the marks around it.

use std::ops::Range;

use super::{
    Node, Section,
    atoms::Originals,
    parse, render, replace,
    runs::{self, Unit},
};
use crate::{
    error::{Error, Result},
    text::quote,
};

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
