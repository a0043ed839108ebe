//! Changes the words of one block of a live document.
//!
//! The block's children are texts, and between them the nodes that stand in text, such as mentions. A text is emptied
//! and never removed, since it would take along what a colleague types into it at this moment.

use std::{ops::Range, sync::Arc};

use yrs::{
    Any, Text, TransactionMut, XmlElementRef, XmlFragment, XmlOut, XmlTextPrelim, XmlTextRef,
    types::{Attrs, Delta},
};

use super::{mark_of, nodes_of, patch, runs, to_any};
use crate::wiki::doc::{
    Node,
    runs::{Unit, split},
    words,
};

/// A stretch of the new content that becomes one child.
struct Piece {
    units: Range<usize>,
    /// The old child that it goes on in.
    heir_of: Option<usize>,
}

pub(super) fn change(txn: &mut TransactionMut<'_>, block: &XmlElementRef, new: &[Node]) -> Option<()> {
    let children: Vec<XmlOut> = block.children(txn).collect();
    let contents: Vec<Vec<Node>> = children.iter().map(|child| nodes_of(txn, child, 0)).collect::<Option<_>>()?;
    let (mut old, mut owners) = (vec![], vec![]);
    for (child, content) in contents.iter().enumerate() {
        old.extend(split(content));
        owners.resize(old.len(), child);
    }
    let new = split(new);
    let pieces = cut(&new, &heirs(&old, &owners, &new));

    let (mut next_child, mut at) = (0, 0);
    for (number, piece) in pieces.iter().enumerate() {
        let units = &new[piece.units.clone()];
        let is_text = units[0].node.text.is_some();
        let next_heir = pieces[number..].iter().find_map(|piece| piece.heir_of).unwrap_or(children.len());
        let spare_text = || (next_child..next_heir).find(|child| matches!(children[*child], XmlOut::Text(_)));
        match piece.heir_of.or_else(|| spare_text().filter(|_| is_text)) {
            Some(child) => {
                at = retire(txn, block, &children[next_child..child], at)?;
                if let XmlOut::Text(text) = &children[child] {
                    reword(txn, text, &split(&contents[child]), units)?;
                }
                next_child = child + 1;
            }
            None if is_text => {
                let text = block.insert(txn, at, XmlTextPrelim::new(""));
                reword(txn, &text, &[], units)?;
            }
            None => patch::insert(txn, block, at, units[0].node)?,
        }
        at += 1;
    }
    retire(txn, block, &children[next_child..], at).map(drop)
}

/// For each new unit that is kept, the child that it stays in.
///
/// A new mention cuts a text in two, and only one part can stay in it. That is the last, since people mostly type at
/// the end.
fn heirs(old: &[Unit<'_>], owners: &[usize], new: &[Unit<'_>]) -> Vec<Option<usize>> {
    let mut heirs = vec![None; new.len()];
    for (was, now) in words::kept(old, new) {
        heirs[now] = Some(owners[was]);
    }
    // The children that have been met, going backwards: all, and those before the last node.
    let (mut lowest, mut lowest_beyond_a_node) = (usize::MAX, usize::MAX);
    for (heir, unit) in heirs.iter_mut().zip(new).rev() {
        *heir = heir.filter(|child| *child < lowest_beyond_a_node);
        lowest = lowest.min(heir.unwrap_or(usize::MAX));
        if unit.node.text.is_none() {
            lowest_beyond_a_node = lowest;
        }
    }
    heirs
}

/// New characters join the kept ones before them, or else those after them.
fn cut(new: &[Unit<'_>], heirs: &[Option<usize>]) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = vec![];
    for (at, heir) in heirs.iter().copied().enumerate() {
        let goes_on_in_text = at > 0 && new[at - 1].node.text.is_some() && new[at].node.text.is_some();
        let fits = |last: &&mut Piece| heir.is_none() || last.heir_of.is_none() || last.heir_of == heir;
        match pieces.last_mut().filter(|_| goes_on_in_text).filter(fits) {
            Some(last) => (last.units.end, last.heir_of) = (at + 1, last.heir_of.or(heir)),
            None => pieces.push(Piece { units: at..at + 1, heir_of: heir }),
        }
    }
    pieces
}

/// Takes out `children`, which begin at `at`. Gives the place after what is left of them.
fn retire(txn: &mut TransactionMut<'_>, block: &XmlElementRef, children: &[XmlOut], mut at: u32) -> Option<u32> {
    for child in children {
        if let XmlOut::Text(text) = child {
            let content = nodes_of(txn, child, 0)?;
            reword(txn, text, &split(&content), &[])?;
            at += 1;
        } else {
            block.remove_range(txn, at, 1);
        }
    }
    Some(at)
}

/// `old` is what `text` holds.
fn reword(txn: &mut TransactionMut<'_>, text: &XmlTextRef, old: &[Unit<'_>], new: &[Unit<'_>]) -> Option<()> {
    let names = Names(runs(txn, text)?.into_iter().flat_map(|(_, formats)| formats).collect());
    let length = |units: &[Unit<'_>]| units.iter().map(|unit| unit.c.len_utf16() as u32).sum::<u32>();
    let mut delta: Vec<Delta<Any>> = vec![];
    let (mut next_old, mut next_new) = (0, 0);
    for (was, now) in words::kept(old, new).into_iter().chain([(old.len(), new.len())]) {
        // The new words go before the old, so that what is being typed after those stays after them.
        for run in new[next_new..now].chunk_by(|a, b| a.marks == b.marks) {
            let words: String = run.iter().map(|unit| unit.c).collect();
            delta.push(Delta::Inserted(words.into(), Some(Box::new(names.formats(&run[0].marks)))));
        }
        if was > next_old {
            delta.push(Delta::Deleted(length(&old[next_old..was])));
        }
        if was < old.len() {
            let (step, formats) = (length(&old[was..=was]), names.difference(&old[was].marks, &new[now].marks));
            match delta.last_mut() {
                Some(Delta::Retain(kept, same)) if *same == formats => *kept += step,
                _ => delta.push(Delta::Retain(step, formats)),
            }
        }
        (next_old, next_new) = (was + 1, now + 1);
    }
    text.apply_delta(txn, delta);
    Some(())
}

/// The formats that a text has, by which a mark keeps the name and the value that it has there.
struct Names(Vec<(Arc<str>, Any)>);

impl Names {
    fn formats(&self, marks: &[&Node]) -> Attrs {
        let format = |mark: &&Node| {
            let known = self.0.iter().find(|(name, value)| mark_of(name, value) == **mark).cloned();
            known.unwrap_or_else(|| (mark.kind.as_str().into(), to_any(&mark.attrs.clone().unwrap_or_default().into())))
        };
        marks.iter().map(format).collect()
    }

    /// What turns the marks `old` into `new`. A null takes a format away.
    fn difference(&self, old: &[&Node], new: &[&Node]) -> Option<Box<Attrs>> {
        if old == new {
            return None;
        }
        let (old, mut formats) = (self.formats(old), self.formats(new));
        for name in old.keys() {
            formats.entry(name.clone()).or_insert(Any::Null);
        }
        formats.retain(|name, value| old.get(name) != Some(value));
        Some(Box::new(formats))
    }
}
