//! Takes an edit back from a page that has changed since.
//!
//! Three versions meet: the page as the edit `left` it, as it was `before`, and as it is `now`. Whatever differs between
//! the first two is put back, unless it has been touched since.

use serde_json::{Map, Value};

use super::{
    Node, is_stored_form,
    pairing::pairs,
    runs,
    words::{self, Hunk},
};

/// `None` where taking it back would erase or garble a later change.
pub fn take_back(left: &Node, before: &Node, now: &Node) -> Option<Node> {
    let as_left = left.signature();
    if as_left == before.signature() {
        return Some(now.clone());
    }
    if as_left == now.signature() {
        return Some(before.clone());
    }
    let content = match [left, before, now].into_iter().any(Node::holds_text) {
        true => text(&left.content, &before.content, &now.content)?,
        false => blocks(&left.content, &before.content, &now.content)?,
    };
    let merged = Node { attrs: attrs(left, before, now)?, content, ..Node::leaf(&now.kind) };
    is_well_formed(&merged, left, before, now).then_some(merged)
}

fn attrs(left: &Node, before: &Node, now: &Node) -> Option<Option<Map<String, Value>>> {
    let mut merged = now.attrs.clone();
    let names = left.attrs.iter().chain(&before.attrs).flat_map(Map::keys);
    for name in names.filter(|name| *name != "id" && left.attr(name) != before.attr(name)) {
        if now.attr(name) != left.attr(name) {
            return None;
        }
        merged.get_or_insert_default().insert(name.clone(), before.attr(name).clone());
    }
    Some(merged)
}

/// Two changes that are each harmless can leave a list with no item, or a table with rows of different lengths.
fn is_well_formed(merged: &Node, left: &Node, before: &Node, now: &Node) -> bool {
    let shape = |table: &Node| Vec::from_iter(table.content.iter().map(|row| row.content.len()));
    if merged.is("table") && shape(left) != shape(before) && shape(left) != shape(now) {
        return shape(merged).chunk_by(PartialEq::eq).count() == 1;
    }
    let is_item = merged.is("listItem") || merged.is("taskItem");
    match merged.content.first() {
        Some(first) => !is_item || first.is("paragraph"),
        None => merged.is("doc") || before.holds_text() || before.content.is_empty(),
    }
}

/// For each block of `left`, what it is in `other`. And before each, and after the last, the blocks that only `other` has.
fn compare<'a>(left: &[Node], other: &'a [Node]) -> (Vec<Option<&'a Node>>, Vec<&'a [Node]>) {
    let (mut versions, mut additions) = (vec![None; left.len()], vec![&other[..0]; left.len() + 1]);
    let mut next = 0;
    for (was, at) in pairs(left, other).into_iter().chain([(left.len(), other.len())]) {
        additions[was] = &other[next..at];
        if let Some(version) = versions.get_mut(was) {
            *version = Some(&other[at]);
        }
        next = at + 1;
    }
    (versions, additions)
}

fn blocks(left: &[Node], before: &[Node], now: &[Node]) -> Option<Vec<Node>> {
    let ((earlier, removed), (later, added)) = (compare(left, before), compare(left, now));
    // Somebody may have put back already what the edit removed.
    let is_back = |block: &Node| added.iter().copied().flatten().any(|new| is_stored_form(new, block));
    if removed.iter().copied().flatten().any(|block| !block.is_blank() && is_back(block)) {
        return None;
    }
    let mut merged = vec![];
    for (at, block) in left.iter().enumerate() {
        merged.extend([removed[at], added[at]].concat());
        match (earlier[at], later[at]) {
            (Some(earlier), Some(later)) => merged.push(take_back(block, earlier, later)?),
            (None, Some(later)) if is_stored_form(later, block) => {}
            (Some(earlier), None) if earlier.signature() == block.signature() => {}
            _ => return None,
        }
    }
    merged.extend([removed[left.len()], added[left.len()]].concat());
    Some(merged)
}

/// Words that are put back need their neighbours, so they also clash with a change that only borders on their place.
fn clashes(ours: &Hunk, theirs: &Hunk) -> bool {
    match ours.old.is_empty() {
        true => theirs.old.start <= ours.old.start && ours.old.end <= theirs.old.end,
        false => theirs.old.start < ours.old.end && ours.old.start < theirs.old.end,
    }
}

fn text(left: &[Node], before: &[Node], now: &[Node]) -> Option<Vec<Node>> {
    let [left, before, now] = [left, before, now].map(runs::split);
    let (ours, theirs) = (words::changes(&left, &before), words::changes(&left, &now));
    if ours.iter().any(|ours| theirs.iter().any(|theirs| clashes(ours, theirs))) {
        return None;
    }
    let mut merged = now;
    for hunk in ours.iter().rev() {
        let last_before = theirs.iter().rfind(|theirs| theirs.old.end <= hunk.old.start);
        let start = last_before.map_or(hunk.old.start, |theirs| theirs.new.end + hunk.old.start - theirs.old.end);
        merged.splice(start..start + hunk.old.len(), before[hunk.new.clone()].iter().cloned());
    }
    Some(runs::join(&merged))
}
