//! Replaces a stretch of one block's text, keeping the marks around it.

use std::ops::Range;

use super::{
    Node,
    runs::{self, Unit},
};

/// `content` with `replacement` in place of the characters in `range`.
pub fn replace(content: &[Node], range: Range<usize>, replacement: &[Node]) -> Vec<Node> {
    let (mut units, new) = (runs::split(content), runs::split(replacement));
    let blended = word_by_word(&units[range.clone()], &new).unwrap_or_else(|| blend(&units[range.clone()], &new));
    units.splice(range, blended);
    let mut new = runs::join(&units);
    follow_addresses(content, &mut new);
    new
}

/// Where the two have as many words and none has moved, each word takes the marks of the one that it replaces.
fn word_by_word<'a>(old: &[Unit<'a>], new: &[Unit<'a>]) -> Option<Vec<Unit<'a>>> {
    let [old, new] = [old, new].map(|units| Vec::from_iter(units.chunk_by(|a, b| (a.c == ' ') == (b.c == ' '))));
    let same = |a: &[Unit<'_>], b: &[Unit<'_>]| a.iter().map(|unit| unit.c).eq(b.iter().map(|unit| unit.c));
    let pairs = || old.iter().zip(&new);
    let has_moved = || pairs().any(|(was, now)| !same(was, now) && old.iter().any(|other| same(other, now)));
    (old.len() == new.len() && old.len() < 1000 && !has_moved())
        .then(|| pairs().flat_map(|(was, now)| blend(was, now)).collect())
}

/// What the two texts share at their ends keeps its marks. The rest takes those that all it replaces had.
fn blend<'a>(old: &[Unit<'a>], new: &[Unit<'a>]) -> Vec<Unit<'a>> {
    let same = |(a, b): &(&Unit<'_>, &Unit<'_>)| a.c == b.c && b.marks.is_empty() && b.node.text.is_some();
    let head = old.iter().zip(new).take_while(same).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(same).count();
    let replaced = Some(&old[head..old.len() - tail]).filter(|middle| !middle.is_empty()).unwrap_or(old);
    let is_shared = |mark: &&Node| replaced.iter().all(|unit| unit.marks.contains(mark));
    let shared: Vec<&Node> = replaced[0].marks.iter().copied().filter(is_shared).collect();
    let mut middle = new[head..new.len() - tail].to_vec();
    for unit in &mut middle {
        let inherited = shared.iter().filter(|mark| unit.marks.iter().all(|own| own.kind != mark.kind));
        unit.marks = inherited.chain(&unit.marks).copied().collect();
    }
    [&old[..head], &middle, &old[old.len() - tail..]].concat()
}

fn link(node: &Node) -> Option<&Node> {
    node.marks.iter().find(|mark| mark.is("link"))
}

/// A link whose text changes to an address leads there, if the text was its address or now is a whole one.
fn follow_addresses(old: &[Node], new: &mut [Node]) {
    let text = |run: &[Node]| run.iter().map(Node::plain_text).collect::<String>();
    let old: Vec<&[Node]> = old.chunk_by(|a, b| link(a) == link(b)).collect();
    for run in new.chunk_by_mut(|a, b| link(a) == link(b)) {
        let (Some(mark), now) = (link(&run[0]).cloned(), text(run)) else { continue };
        let were: Vec<String> = old.iter().filter(|run| link(&run[0]) == Some(&mark)).map(|run| text(run)).collect();
        let scheme = |was: &String| mark.str("href").trim_end_matches('/').strip_suffix(was.trim_end_matches('/'));
        let is_address = now.contains(['.', '/']) && !now.contains(char::is_whitespace);
        let href = match were.iter().find_map(scheme) {
            _ if !is_address || were.is_empty() || were.contains(&now) => continue,
            _ if now.starts_with("http://") || now.starts_with("https://") => now,
            Some(scheme @ ("http://" | "https://" | "mailto:")) => format!("{scheme}{now}"),
            _ => continue,
        };
        for known in run.iter_mut().flat_map(|node| &mut node.marks).filter(|known| known.is("link")) {
            *known = mark.clone().with("href", &*href);
        }
    }
}
