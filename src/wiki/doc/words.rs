//! Compares two versions of a block's text, word by word.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::runs::Unit;
use crate::text::is_spaced_word_part;

/// Two long texts that share little take long to compare. After this, the rest of them counts as replaced.
pub const PATIENCE: Duration = Duration::from_secs(1);

/// The units `old` of one version became the units `new` of the other.
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Scripts without spaces have no words that we could tell, so each of their characters is one.
fn words<'a>(units: &'a [Unit<'a>]) -> Vec<&'a [Unit<'a>]> {
    units.chunk_by(|a, b| is_spaced_word_part(a.c) && is_spaced_word_part(b.c)).collect()
}

fn spelling(word: &[Unit<'_>]) -> String {
    match word[0].node.text {
        Some(_) => word.iter().map(|unit| unit.c).collect(),
        None => format!("\0{}{}", word[0].node.signature(), word[0].node.str("id")),
    }
}

fn spelling_and_marks(word: &[Unit<'_>]) -> String {
    let mut key = spelling(word);
    for run in word.chunk_by(|a, b| a.marks == b.marks).filter(|run| !run[0].marks.is_empty()) {
        let mut marks: Vec<String> = run[0].marks.iter().map(|mark| mark.signature()).collect();
        marks.sort();
        key += &format!("\0{} {}", run.len(), marks.concat());
    }
    key
}

fn hunks(old: &[Unit<'_>], new: &[Unit<'_>], key: fn(&[Unit<'_>]) -> String) -> Vec<Hunk> {
    let [(old_keys, old_starts), (new_keys, new_starts)] = [old, new].map(|units| {
        let (mut keys, mut starts) = (vec![], vec![0]);
        for word in words(units) {
            starts.push(starts[keys.len()] + word.len());
            keys.push(key(word));
        }
        (keys, starts)
    });
    let (mut hunks, mut next) = (vec![], [0, 0]);
    let steps = capture_diff_slices_deadline(Algorithm::Myers, &old_keys, &new_keys, Some(Instant::now() + PATIENCE));
    for step in steps {
        let ends = [next[0] + step.old_range().len(), next[1] + step.new_range().len()];
        if step.tag() != DiffTag::Equal {
            hunks.push(Hunk {
                old: old_starts[next[0]]..old_starts[ends[0]],
                new: new_starts[next[1]]..new_starts[ends[1]],
            });
        }
        next = ends;
    }
    hunks
}

/// Where words or their marks differ.
pub fn changes(old: &[Unit<'_>], new: &[Unit<'_>]) -> Vec<Hunk> {
    hunks(old, new, spelling_and_marks)
}

/// The place in `old` and in `new` of each unit whose word stays, whatever its marks.
pub fn kept(old: &[Unit<'_>], new: &[Unit<'_>]) -> Vec<(usize, usize)> {
    let end = Hunk { old: old.len()..old.len(), new: new.len()..new.len() };
    let (mut kept, mut next_old, mut next_new) = (vec![], 0, 0);
    for hunk in hunks(old, new, spelling).into_iter().chain([end]) {
        kept.extend((next_old..hunk.old.start).zip(next_new..));
        (next_old, next_new) = (hunk.old.end, hunk.new.end);
    }
    kept
}
