//! Decides which blocks of two versions of a page are the same block. Their order is kept, so one that has moved is gone
//! from one place and new in another.

use std::{ops::Range, time::Instant};

use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use super::{
    Node,
    origins::{LEAST_OVERLAP, MOST_PAIRS, overlap, trigrams},
    words::PATIENCE,
};

type Pairs = Vec<(usize, usize)>;
type Method = fn(&[Node], &[Node]) -> Pairs;

/// The place in `old` and in `new` of each block that is in both, in order. The two are of one kind.
pub fn pairs(old: &[Node], new: &[Node]) -> Pairs {
    let surest_first: [Method; 5] = [
        |old, new| by_key(old, new, |node| Some(node.signature() + first_id(node).unwrap_or_default())),
        |old, new| by_key(old, new, |node| Some(format!("{} {}", node.kind, first_id(node)?))),
        |old, new| by_key(old, new, |node| Some(node.signature())),
        by_wording,
        |old, new| by_key(old, new, |node| Some(node.kind.clone())),
    ];
    let mut found: Pairs = vec![];
    for method in surest_first {
        for (olds, news) in gaps(&found, old.len(), new.len()) {
            let more = method(&old[olds.clone()], &new[news.clone()]);
            found.extend(more.into_iter().map(|(was, now)| (olds.start + was, news.start + now)));
        }
        found.sort_unstable();
    }
    found
}

/// The stretches between pairs that have blocks on both sides.
fn gaps(pairs: &Pairs, olds: usize, news: usize) -> Vec<(Range<usize>, Range<usize>)> {
    let (mut gaps, mut next_old, mut next_new) = (vec![], 0, 0);
    for (was, now) in pairs.iter().copied().chain([(olds, news)]) {
        if was > next_old && now > next_new {
            gaps.push((next_old..was, next_new..now));
        }
        (next_old, next_new) = (was + 1, now + 1);
    }
    gaps
}

/// Only paragraphs and headings have ids, so a list item or a row goes by that of its first.
fn first_id(node: &Node) -> Option<&str> {
    match node.str("id") {
        "" if node.holds_text() => None,
        "" => first_id(node.content.first()?),
        id => Some(id),
    }
}

/// A block without a key pairs with none.
fn by_key(old: &[Node], new: &[Node], key: fn(&Node) -> Option<String>) -> Pairs {
    let keyed = |nodes: &[Node]| -> (Vec<usize>, Vec<String>) {
        nodes.iter().enumerate().filter_map(|(at, node)| Some((at, key(node)?))).unzip()
    };
    let ((old_places, old_keys), (new_places, new_keys)) = (keyed(old), keyed(new));
    let mut pairs = vec![];
    for step in capture_diff_slices_deadline(Algorithm::Myers, &old_keys, &new_keys, Some(Instant::now() + PATIENCE)) {
        if let DiffOp::Equal { old_index, new_index, len } = step {
            pairs.extend((0..len).map(|ahead| (old_places[old_index + ahead], new_places[new_index + ahead])));
        }
    }
    pairs
}

/// The most alike are paired first, unless that would cross a pair.
fn by_wording(old: &[Node], new: &[Node]) -> Pairs {
    if old.len() * new.len() > MOST_PAIRS {
        return vec![];
    }
    let [old_texts, new_texts] = [old, new].map(|nodes| Vec::from_iter(nodes.iter().map(trigrams)));
    let mut candidates: Vec<(f64, usize, usize)> = vec![];
    for (was, old_text) in old_texts.iter().enumerate() {
        for (now, new_text) in new_texts.iter().enumerate().filter(|(now, _)| new[*now].kind == old[was].kind) {
            candidates.push((overlap(old_text, new_text), was, now));
        }
    }
    candidates.retain(|(shared, ..)| *shared >= LEAST_OVERLAP);
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut pairs: Pairs = vec![];
    for (_, was, now) in candidates {
        if pairs.iter().all(|other| other.0 < was && other.1 < now || other.0 > was && other.1 > now) {
            pairs.push((was, now));
        }
    }
    pairs
}
