//! A three-way merge that puts back what Markdown could not carry.
//!
//! The three are the original node, its base (what its own Markdown parses to) and the caller's
//! version. Where the caller's equals the base, they left it alone, and the original is kept whole.

use std::collections::{HashMap, HashSet};

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};

use super::{Node, atoms::Originals, marks, parse, render};

/// An original block with what it parses back to, and the blocks beside it that show as nothing.
struct Source<'a> {
    leading: &'a [Node],
    node: &'a Node,
    trailing: &'a [Node],
    base: Vec<Node>,
}

pub fn blocks(original: &[Node], mut edited: Vec<Node>, originals: &Originals<'_>) -> Vec<Node> {
    edited.retain(|node| !node.is_blank());
    let base_of = |node: &Node| {
        parse::blocks(&render::markdown(std::slice::from_ref(node)), originals).unwrap_or_else(|_| vec![node.clone()])
    };
    let shown: Vec<(usize, Vec<Node>)> =
        original.iter().map(base_of).enumerate().filter(|(_, base)| !base.is_empty()).collect();
    if shown.is_empty() && edited.is_empty() {
        return original.to_vec();
    }
    let ends: Vec<usize> = shown.iter().skip(1).map(|(at, _)| *at).chain([original.len()]).collect();
    let source = |(n, ((at, base), end)): (usize, ((usize, Vec<Node>), usize))| Source {
        leading: if n == 0 { &original[..at] } else { &[] },
        node: &original[at],
        trailing: &original[at + 1..end],
        base,
    };
    align(&shown.into_iter().zip(ends).enumerate().map(source).collect::<Vec<_>>(), edited, originals)
}

/// Gives a paragraph its original back where its text only went into another block, as when bullets become numbers.
pub fn reunite(original: &[Node], merged: &mut [Node]) {
    fn paragraphs<'a>(nodes: &'a mut [Node], found: &mut Vec<&'a mut Node>) {
        for node in nodes {
            if node.is("paragraph") { found.push(node) } else { paragraphs(&mut node.content, found) }
        }
    }
    let exact = |node: &Node| serde_json::to_string(node).unwrap_or_default();
    let shown = |node: &Node| render::markdown(std::slice::from_ref(node));
    let mut known = vec![];
    for block in original {
        block.walk(&mut |node| known.extend((node.is("paragraph") && !node.is_blank()).then(|| (exact(node), node))));
    }
    let mut missing: HashMap<&str, usize> = HashMap::new();
    for (key, _) in &known {
        *missing.entry(key).or_default() += 1;
    }
    let mut take = |key: &str| missing.get_mut(key).filter(|count| **count > 0).map(|count| *count -= 1).is_some();
    let mut fresh = vec![];
    paragraphs(merged, &mut fresh);
    fresh.retain(|node| !take(&exact(node)) && node.attrs.is_none());
    let mut by_text: HashMap<String, Vec<&Node>> = HashMap::new();
    for (_, node) in known.iter().rev().filter(|(key, _)| take(key)) {
        by_text.entry(shown(node)).or_default().push(node);
    }
    for node in fresh {
        if let Some(original) = by_text.get_mut(&shown(node)).and_then(Vec::pop) {
            node.clone_from(original);
        }
    }
}

/// Hashes, so that long blocks compare quickly.
fn keys<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> Vec<String> {
    nodes.into_iter().map(Node::signature).collect()
}

/// Among blocks that read the same, a diff may match any with any. So if comparing place by place does as well, that is used.
fn differences(old: &[String], new: &[String]) -> Vec<DiffOp> {
    let diff = capture_diff_slices(Algorithm::Patience, old, new);
    let matched = |changes: &[DiffOp]| {
        changes
            .iter()
            .filter(|change| change.tag() == DiffTag::Equal)
            .map(|change| change.old_range().len())
            .sum::<usize>()
    };
    let compare = |(at, (old, new))| match old == new {
        true => DiffOp::Equal { old_index: at, new_index: at, len: 1 },
        false => DiffOp::Replace { old_index: at, old_len: 1, new_index: at, new_len: 1 },
    };
    let in_place: Vec<DiffOp> = old.iter().zip(new).enumerate().map(compare).collect();
    if old.len() == new.len() && matched(&in_place) >= matched(&diff) { in_place } else { diff }
}

/// Decides, for each edited node, which original it is or was.
fn align(sources: &[Source<'_>], edited: Vec<Node>, originals: &Originals<'_>) -> Vec<Node> {
    let owners: Vec<usize> =
        sources.iter().enumerate().flat_map(|(n, source)| source.base.iter().map(move |_| n)).collect();
    let (old, new) = (keys(sources.iter().flat_map(|source| &source.base)), keys(&edited));
    let changes = differences(&old, &new);
    let mut origin: Vec<Option<usize>> = vec![None; edited.len()];
    let mut unused: Vec<bool> = vec![true; sources.len()];
    let first_of = |source: usize| owners.partition_point(|owner| *owner < source);
    let mut claim = |source: usize, at: usize, origin: &mut [Option<usize>], exact: bool| {
        let span = at..at + sources[source].base.len();
        let fits = unused[source] && origin.get(span.clone()).is_some_and(|free| free.iter().all(Option::is_none));
        let is_match = fits && (!exact || new[span.clone()] == old[first_of(source)..][..span.len()]);
        if is_match {
            unused[source] = false;
            origin[span].fill(Some(source));
        }
        is_match
    };
    // Unchanged and in place, then unchanged and moved, then changed.
    for change in changes.iter().filter(|change| change.tag() == DiffTag::Equal) {
        for (from, to) in change.old_range().zip(change.new_range()) {
            claim(owners[from], to, &mut origin, true);
        }
    }
    let mut by_key: HashMap<&str, Vec<usize>> = HashMap::new();
    for source in 0..sources.len() {
        by_key.entry(&old[first_of(source)]).or_default().push(source);
    }
    for at in 0..edited.len() {
        if let Some(candidates) = by_key.get(new[at].as_str()).filter(|_| origin[at].is_none()) {
            candidates.iter().any(|source| claim(*source, at, &mut origin, true));
        }
    }
    let taken: HashSet<usize> = origin.iter().flatten().copied().collect();
    let left: Vec<usize> =
        (0..sources.len()).filter(|source| !taken.contains(source) && sources[*source].base.len() == 1).collect();
    let open: Vec<usize> = (0..edited.len()).filter(|at| origin[*at].is_none()).collect();
    let mut pairs: Vec<(f64, usize, usize)> = vec![];
    if left.len() * open.len() <= 250_000 {
        let words: Vec<HashSet<String>> = open.iter().map(|at| trigrams(&edited[*at])).collect();
        for source in &left {
            let known = trigrams(sources[*source].node);
            pairs.extend(
                open.iter()
                    .zip(&words)
                    .map(|(at, words)| (overlap(&known, words), *source, *at))
                    .filter(|pair| pair.0 >= 0.3),
            );
        }
        pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    }
    // What stands exactly where an original stood is its new version, however little of its text is left.
    for change in changes.iter().filter(|change| change.old_range().len() == change.new_range().len()) {
        pairs.extend(change.old_range().zip(change.new_range()).map(|(from, to)| (0.0, owners[from], to)));
    }
    for (_, source, at) in pairs {
        if let [base] = sources[source].base.as_slice()
            && (base.kind == edited[at].kind || is_prose(base) && is_prose(&edited[at]))
        {
            claim(source, at, &mut origin, false);
        }
    }

    let mut merged = vec![];
    for (at, node) in edited.into_iter().enumerate() {
        match origin[at] {
            None => merged.push(node),
            Some(source) if at > 0 && origin[at - 1] == Some(source) => {}
            Some(index) => {
                let source = &sources[index];
                let is_same = new[at] == old[first_of(index)];
                let own =
                    if is_same { source.node.clone() } else { changed(source.node, &source.base[0], node, originals) };
                merged.extend(source.leading.iter().cloned().chain([own]).chain(source.trailing.iter().cloned()));
            }
        }
    }
    merged
}

/// A row with as many cells as before. A cell's width and colour belong to its place, and its content goes with its text.
fn cells(original: &[Node], base: &[Node], edited: Vec<Node>, originals: &Originals<'_>) -> Vec<Node> {
    let [old, new] = [base, &edited].map(|cells| Vec::from_iter(cells.iter().map(|cell| keys(&cell.content))));
    let mut leaving: Vec<usize> =
        (0..old.len()).filter(|at| old[*at] != new[*at] && !base[*at].plain_text().is_empty()).collect();
    let arrive =
        |at: usize| Some(leaving.remove(leaving.iter().position(|from| old[*from] == new[at] && old[at] != new[at])?));
    let came_from: Vec<Option<usize>> = (0..new.len()).map(arrive).collect();
    let merge = |(at, cell): (usize, Node)| {
        let content = match came_from[at] {
            Some(from) => Some(original[from].content.clone()),
            None => came_from.contains(&Some(at)).then(|| cell.content.clone()),
        };
        let merged = changed(&original[at], &base[at], cell, originals);
        Node { content: content.unwrap_or(merged.content), ..merged }
    };
    edited.into_iter().enumerate().map(merge).collect()
}

fn is_prose(node: &Node) -> bool {
    node.is("paragraph") || node.is("heading")
}

/// Runs of three letters, which works for any script.
fn trigrams(node: &Node) -> HashSet<String> {
    let letters: Vec<char> = node.plain_text().chars().take(2000).collect();
    letters.windows(3).map(String::from_iter).collect()
}

fn overlap(a: &HashSet<String>, b: &HashSet<String>) -> f64 {
    2.0 * a.intersection(b).count() as f64 / (a.len() + b.len()).max(1) as f64
}

/// The original with the caller's changes made to it.
fn changed(original: &Node, base: &Node, edited: Node, originals: &Originals<'_>) -> Node {
    let is_cell = |node: &Node| node.is("tableCell") || node.is("tableHeader");
    let is_comparable = original.kind == base.kind
        || is_cell(original) && is_cell(base)
        || base.is("paragraph") && original.holds_text();
    if !is_comparable
        || super::atoms::is_atom(original, false)
        || original.is("image") && original.attr("src") != edited.attr("src")
    {
        return edited;
    }
    let mut node = Node { content: vec![], ..original.clone() };
    if edited.kind != base.kind {
        node.kind.clone_from(&edited.kind);
        if let Some(attrs) = &mut node.attrs {
            attrs.remove("level");
        }
    }
    for (name, value) in edited.attrs.iter().flatten().filter(|(name, value)| base.attr(name) != *value) {
        node = node.with(name, value.clone());
    }
    let has_parts = matches!(
        &*base.kind,
        "bulletList" | "orderedList" | "taskList" | "table" | "tableRow" | "details" | "columns" | "footnotes"
    );
    node.content = match () {
        () if keys(&edited.content) == keys(&base.content) => original.content.clone(),
        () if original.holds_text() => marks::restore(&original.content, &edited.content),
        () if base.is("tableRow")
            && base.content.len() == edited.content.len()
            && base.content.len() == original.content.len() =>
        {
            cells(&original.content, &base.content, edited.content, originals)
        }
        () if has_parts => {
            // Such children have no Markdown of their own, so their bases come from the parent's.
            let sources: Vec<Source<'_>> = original
                .content
                .iter()
                .zip(&base.content)
                .map(|(node, base)| Source { leading: &[], node, trailing: &[], base: vec![base.clone()] })
                .collect();
            align(&sources, edited.content, originals)
        }
        () => {
            node.content = blocks(&original.content, edited.content, originals);
            parse::fill(&mut node);
            return node;
        }
    };
    node
}
