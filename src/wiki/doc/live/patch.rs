//! Makes a live document read as a new version, by changing only what differs. What is left alone keeps its identity,
//! and with that whatever a colleague is typing in it, and their cursor.

use serde_json::Value;
use yrs::{
    Doc, Transact, TransactionMut, Xml, XmlElementPrelim, XmlElementRef, XmlFragment, XmlFragmentRef, XmlOut,
    XmlTextPrelim,
};

use super::{inline, read, to_any};
use crate::wiki::doc::{Node, pairing};

/// The editor sets these by itself, so a node that lacks them does not ask for their removal.
const SET_BY_THE_EDITOR: [&str; 2] = ["id", "dir"];

/// Changes `content`, which is in `doc`. Gives the update that does the same to other copies, and the content as it now
/// is. `None` if the content is not a page's.
pub fn patch(doc: &Doc, content: &XmlFragmentRef, new: &Node) -> Option<(Vec<u8>, Node)> {
    let mut txn = doc.transact_mut();
    let old = read(&txn, content)?;
    blocks(&mut txn, content, &old.content, &new.content)?;
    // A document names only the writers who have added something. So an edit that only removes adds something too, and
    // takes it out again. Whether any edit has arrived can then be told for certain.
    let end = content.len(&txn);
    content.insert(&mut txn, end, XmlTextPrelim::new(""));
    content.remove_range(&mut txn, end, 1);
    txn.commit();
    Some((txn.encode_update_v1(), read(&txn, content)?))
}

/// `old` is what `parent` holds, a node for each child.
fn blocks(txn: &mut TransactionMut<'_>, parent: &impl XmlFragment, old: &[Node], new: &[Node]) -> Option<()> {
    let elements: Vec<XmlElementRef> = parent.children(txn).map(XmlOut::into_xml_element).collect::<Option<_>>()?;
    let (mut next_old, mut next_new) = (0, 0);
    for (was, now) in pairing::pairs(old, new).into_iter().chain([(old.len(), new.len())]) {
        // All before `next_new` is in its final place by now.
        if was > next_old {
            parent.remove_range(txn, next_new as u32, (was - next_old) as u32);
        }
        for (at, node) in new.iter().enumerate().take(now).skip(next_new) {
            insert(txn, parent, at as u32, node)?;
        }
        if let Some(element) = elements.get(was) {
            change(txn, element, &old[was], &new[now])?;
        }
        (next_old, next_new) = (was + 1, now + 1);
    }
    Some(())
}

pub(super) fn insert(txn: &mut TransactionMut<'_>, parent: &impl XmlFragment, at: u32, node: &Node) -> Option<()> {
    let element = parent.insert(txn, at, XmlElementPrelim::empty(node.kind.as_str()));
    change(txn, &element, &Node::leaf(&node.kind), node)
}

fn change(txn: &mut TransactionMut<'_>, element: &XmlElementRef, old: &Node, new: &Node) -> Option<()> {
    if old == new {
        return Some(());
    }
    for (name, value) in new.attrs.iter().flatten() {
        if !value.is_null() && old.attr(name) != value {
            element.insert_attribute(txn, name.as_str(), to_any(value));
        }
    }
    for (name, value) in old.attrs.iter().flatten() {
        if *value != Value::Null && new.attr(name).is_null() && !SET_BY_THE_EDITOR.contains(&name.as_str()) {
            element.remove_attribute(txn, name);
        }
    }
    match old.holds_text() || new.holds_text() {
        _ if old.content == new.content => Some(()),
        true => inline::change(txn, element, &new.content),
        false => blocks(txn, element, &old.content, &new.content),
    }
}
