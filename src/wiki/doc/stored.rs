//! Recognising what we wrote in what DocMost has stored, which is never quite the same JSON.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{Node, render, runs};

/// Attributes that are empty until a person sets them. DocMost fills in any other that we leave out.
const SET_BY_PEOPLE: [&str; 10] = [
    "textAlign",
    "indent",
    "backgroundColor",
    "backgroundColorName",
    "colwidth",
    "language",
    "alt",
    "icon",
    "width",
    "height",
];

/// Whether `stored` is `sent` and nothing else, but for defaults and empty paragraphs.
pub fn is_stored_form(stored: &Node, sent: &Node) -> bool {
    if !is_same_node(stored, sent) {
        return false;
    }
    if sent.holds_text() {
        let [stored, sent] = [stored, sent].map(|block| runs::split(&block.content));
        return stored.len() == sent.len() && stored.iter().zip(&sent).all(|(a, b)| is_same_unit(a, b));
    }
    let [stored, sent] = [stored, sent].map(|node| Vec::from_iter(node.content.iter().filter(|it| !it.is_blank())));
    stored.len() == sent.len() && stored.iter().zip(sent).all(|(a, b)| is_stored_form(a, b))
}

fn is_same_unit(stored: &runs::Unit<'_>, sent: &runs::Unit<'_>) -> bool {
    let has_same_marks = || {
        stored.marks.len() == sent.marks.len()
            && sent.marks.iter().all(|mark| stored.marks.iter().any(|kept| is_same_node(kept, mark)))
    };
    stored.c == sent.c && is_same_node(stored.node, sent.node) && (sent.node.text.is_none() || has_same_marks())
}

/// The kind and the attributes alone.
fn is_same_node(stored: &Node, sent: &Node) -> bool {
    let is_empty = |value: &Value| value.is_null() || *value == false || *value == 0 || *value == "";
    let is_kept = |(name, value): (&String, &Value)| match sent.attr(name) {
        Value::Null => is_empty(value) || !SET_BY_PEOPLE.contains(&name.as_str()),
        given => given == value || name == "id",
    };
    stored.kind == sent.kind && stored.attrs.iter().flatten().all(is_kept)
}

/// `sent` without the kinds of node that occur in none of `known`. An older DocMost puts their children in their
/// place, and answers 200.
pub fn without_unknown_kinds(sent: &Node, known: [&Node; 2]) -> Node {
    fn prune(node: &mut Node, kinds: &HashSet<&str>) {
        for mut child in std::mem::take(&mut node.content) {
            prune(&mut child, kinds);
            if kinds.contains(child.kind.as_str()) {
                node.content.push(child);
            } else {
                node.content.append(&mut child.content);
            }
        }
    }
    let mut kinds = HashSet::from(["paragraph", "text"]);
    for doc in known {
        doc.walk(&mut |node| _ = kinds.insert(&node.kind));
    }
    let mut pruned = sent.clone();
    prune(&mut pruned, &kinds);
    pruned
}

/// Whether `now` shows the step from `before` to `after`, whatever else has been changed in it.
pub fn shows_change(now: &Node, before: &Node, after: &Node) -> bool {
    let [now, before, after] = [now, before, after].map(line_counts);
    let count = |counts: &HashMap<String, usize>, line: &str| counts.get(line).copied().unwrap_or(0);
    let added: Vec<&String> = after.keys().filter(|line| count(&after, line) > count(&before, line)).collect();
    let removed: Vec<&String> = before.keys().filter(|line| count(&before, line) > count(&after, line)).collect();
    // A removal is weaker evidence, since anybody's edit of a line removes it too.
    if added.is_empty() {
        return !removed.is_empty() && removed.iter().all(|line| count(&now, line) <= count(&after, line));
    }
    added.iter().all(|line| count(&now, line) >= count(&after, line))
}

fn line_counts(doc: &Node) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    for line in render::markdown(&doc.content).lines().map(str::trim).filter(|line| !line.is_empty()) {
        *counts.entry(line.to_owned()).or_default() += 1;
    }
    counts
}
