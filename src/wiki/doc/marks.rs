//! Carries the marks that Markdown cannot show, such as comment anchors, over to edited text.

use similar::{Algorithm, DiffTag};

use super::{
    Node,
    runs::{self, Unit, is_visible, look_alike},
};

/// The edited text, with the original's invisible marks on the words that it shares and on their replacements.
pub fn restore(original: &[Node], edited: &[Node]) -> Vec<Node> {
    let (old, mut new) = (runs::split(original), runs::split(edited));
    let ((old_words, old_starts), (new_words, new_starts)) = (words(&old), words(&new));
    let hidden = |unit: &Unit<'_>| unit.marks.iter().filter(|mark| !is_visible(mark)).count();
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(2);
    for change in similar::capture_diff_slices_deadline(Algorithm::Myers, &old_words, &new_words, Some(deadline)) {
        let was = old_starts[change.old_range().start]..old_starts[change.old_range().end];
        let now = new_starts[change.new_range().start]..new_starts[change.new_range().end];
        if change.tag() == DiffTag::Equal {
            for (before, at) in old[was].iter().zip(now) {
                // Markdown cannot show emphasis on a space at its edge, so there a neighbour's counts.
                let near =
                    if before.c.is_whitespace() { at.saturating_sub(1)..new.len().min(at + 2) } else { at..at + 1 };
                let written: Vec<&Node> = new[near].iter().flat_map(|unit| &unit.marks).copied().collect();
                carry_over(before, &mut new[at], &written);
            }
            continue;
        }
        let around = if was.is_empty() {
            old.get(was.start.wrapping_sub(1)..was.end + 1).unwrap_or_default()
        } else {
            &old[was]
        };
        let covered: Vec<&Unit<'_>> =
            around.iter().filter(|unit| hidden(unit) > 0 || unit.c.is_alphanumeric() || around.len() <= 2).collect();
        let shared = covered
            .iter()
            .take(1)
            .flat_map(|first| &first.marks)
            .filter(|mark| !is_visible(mark) && covered.iter().all(|unit| unit.marks.contains(mark)));
        let shared: Vec<&Node> = shared.copied().collect();
        for unit in &mut new[now] {
            // The original knows more of a mark than its Markdown does, such as a highlight's colour.
            for mark in &mut unit.marks {
                let mut known = around.iter().take(1000).flat_map(|before| &before.marks);
                *mark = known.find(|known| look_alike(known, mark)).unwrap_or(mark);
            }
            unit.marks.extend(&shared);
        }
    }
    runs::join(&new)
}

fn carry_over<'a>(before: &Unit<'a>, unit: &mut Unit<'a>, written: &[&Node]) {
    if before.node.text.is_none() || unit.node.text.is_none() {
        if before.node.kind == unit.node.kind
            && (unit.c == '\n' || before.node.is("mathInline") && before.node.attr("text") == unit.node.attr("text"))
        {
            unit.node = before.node;
        }
        return;
    }
    let stays = |mark: &&Node| !is_visible(mark) || written.iter().any(|written| look_alike(mark, written));
    let added = unit.marks.iter().filter(|written| !before.marks.iter().any(|mark| look_alike(mark, written)));
    unit.marks = before.marks.iter().copied().filter(stays).chain(added.copied()).collect();
}

/// The words and single other characters, and where each starts, with the end last.
fn words(units: &[Unit<'_>]) -> (Vec<String>, Vec<usize>) {
    let is_spaced = |unit: &Unit<'_>| unit.c.is_alphanumeric() && unit.c < '\u{e00}';
    let words: Vec<String> = units
        .chunk_by(|a, b| is_spaced(a) && is_spaced(b))
        .map(|word| word.iter().map(|unit| unit.c).collect())
        .collect();
    let ends = words.iter().scan(0, |end, word| {
        *end += word.chars().count();
        Some(*end)
    });
    let starts = [0].into_iter().chain(ends).collect();
    (words, starts)
}
