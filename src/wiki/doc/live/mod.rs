//! A page's content in its live document. A node is an XML element there, and a run of text an XML text whose
//! attributes are its marks.

mod inline;
mod patch;
#[cfg(test)]
mod tests;

pub use patch::patch;
use serde_json::{Map, Value};
use yrs::{
    Any, Out, ReadTxn, Text, Xml, XmlFragment, XmlFragmentRef, XmlOut, XmlTextRef,
    types::{Attrs, text::YChange},
};

use super::Node;

/// Deeper content could not be read back from the change log.
const MAX_DEPTH: usize = 56;

/// Kinds that we can write, and that not every DocMost since 0.70.0 knows.
const YOUNG_KINDS: [&str; 4] = ["footnotes", "footnote", "footnoteReference", "pageBreak"];

/// A kind that `after` brings to a page, and that this DocMost may not know. Nothing checks what goes into a live
/// document, and an editor that opens it deletes an unknown node with all its text.
pub fn doubtful_kind(before: &Node, after: &Node) -> Option<&'static str> {
    let has = |doc: &Node, kind: &str| {
        let mut is_found = false;
        doc.walk(&mut |node| is_found |= node.is(kind));
        is_found
    };
    YOUNG_KINDS.into_iter().find(|kind| has(after, kind) && !has(before, kind))
}

/// The content as DocMost would save it. `None` if it is not a page's.
pub fn read(txn: &impl ReadTxn, content: &XmlFragmentRef) -> Option<Node> {
    Some(Node::new("doc", children(txn, content, 0)?))
}

fn children(txn: &impl ReadTxn, parent: &impl XmlFragment, depth: usize) -> Option<Vec<Node>> {
    let mut nodes = vec![];
    for child in parent.children(txn) {
        for node in nodes_of(txn, &child, depth)? {
            // Text may stand in several pieces, which are one to a reader.
            match (nodes.last_mut(), &node.text) {
                (Some(Node { text: Some(text), marks, .. }), Some(more)) if *marks == node.marks => text.push_str(more),
                _ => nodes.push(node),
            }
        }
    }
    Some(nodes)
}

/// One node for an element, and one for each run of a text.
fn nodes_of(txn: &impl ReadTxn, child: &XmlOut, depth: usize) -> Option<Vec<Node>> {
    match child {
        XmlOut::Text(text) => {
            Some(runs(txn, text)?.iter().map(|(words, formats)| Node::text(words, &marks_of(formats))).collect())
        }
        XmlOut::Element(element) if depth < MAX_DEPTH => {
            let mut attrs = Map::new();
            for (name, value) in element.attributes(txn) {
                match value {
                    Out::Any(Any::Undefined) => {}
                    Out::Any(value) => _ = attrs.insert(name.to_owned(), to_json(&value)),
                    _ => return None,
                }
            }
            attrs.sort_keys();
            let node = Node::new(element.try_tag()?, children(txn, element, depth + 1)?);
            Some(vec![Node { attrs: (!attrs.is_empty()).then_some(attrs), ..node }])
        }
        XmlOut::Element(_) | XmlOut::Fragment(_) => None,
    }
}

fn runs(txn: &impl ReadTxn, text: &XmlTextRef) -> Option<Vec<(String, Attrs)>> {
    let mut runs = vec![];
    for run in text.diff(txn, YChange::identity) {
        let Out::Any(Any::String(words)) = run.insert else { return None };
        runs.push((words.to_string(), run.attributes.map(|formats| *formats).unwrap_or_default()));
    }
    Some(runs)
}

fn marks_of(formats: &Attrs) -> Vec<Node> {
    let mut marks: Vec<Node> = formats.iter().map(|(name, value)| mark_of(name, value)).collect();
    marks.sort_by_cached_key(|mark| (mark.kind.clone(), mark.signature()));
    marks
}

/// Where marks of one kind may overlap, the editor adds `--` and a hash to the name.
fn mark_of(name: &str, value: &Any) -> Node {
    let kind = name.rsplit_once("--").filter(|(_, hash)| hash.len() == 8).map_or(name, |(kind, _)| kind);
    let attrs = match to_json(value) {
        Value::Object(attrs) => attrs,
        _ => Map::new(),
    };
    Node { attrs: Some(attrs), ..Node::leaf(kind) }
}

/// Its keys are sorted, so that the same content has the same version at every reading.
fn to_json(value: &Any) -> Value {
    let mut json = serde_json::to_value(value).unwrap_or_default();
    json.sort_all_objects();
    json
}

fn to_any(value: &Value) -> Any {
    serde_json::from_value(value.clone()).unwrap_or(Any::Null)
}
