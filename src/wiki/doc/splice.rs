//! Replaces a stretch of one block's text, keeping the marks around it.

use std::ops::Range;

use super::{
    Node,
    runs::{self, Unit},
};

/// `content` with `replacement` in place of the characters in `range`.
pub fn replace(content: &[Node], range: Range<usize>, replacement: &[Node]) -> Vec<Node> {
    let mut new = runs::join(&splice(runs::split(content), range, runs::split(replacement)));
    follow_addresses(content, &mut new);
    new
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

fn link(node: &Node) -> Option<&Node> {
    node.marks.iter().find(|mark| mark.is("link"))
}

/// A link whose text was its address leads to the new address when that text changes.
fn follow_addresses(old: &[Node], new: &mut [Node]) {
    let text = |run: &[Node]| run.iter().map(Node::plain_text).collect::<String>();
    let old: Vec<&[Node]> = old.chunk_by(|a, b| link(a) == link(b)).collect();
    for run in new.chunk_by_mut(|a, b| link(a) == link(b)) {
        let (Some(mark), now) = (link(&run[0]).cloned(), text(run)) else { continue };
        let were: Vec<String> = old.iter().filter(|run| link(&run[0]) == Some(&mark)).map(|run| text(run)).collect();
        let scheme = |was: &String| mark.str("href").trim_end_matches('/').strip_suffix(was.trim_end_matches('/'));
        let is_address = now.contains(['.', '/']) && !now.contains(char::is_whitespace);
        let href = match were.iter().find_map(scheme).filter(|_| is_address && !were.contains(&now)) {
            Some("" | "http://" | "https://") if now.starts_with("http://") || now.starts_with("https://") => now,
            Some(scheme @ ("http://" | "https://" | "mailto:")) => format!("{scheme}{now}"),
            _ => continue,
        };
        for known in run.iter_mut().flat_map(|node| &mut node.marks).filter(|known| known.is("link")) {
            *known = mark.clone().with("href", &*href);
        }
    }
}
