//! A diff with structure, so that whoever shows it never has to tell a field from text that looks like one.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, ChangeTag};

/// The most text that is shown of the removed lines, and likewise of the added and of the unchanged ones. Each has its
/// own share, so that a long rewrite never looks like a deletion.
const BYTES_OF_A_KIND: usize = 24_000;

/// What a row costs besides its text, which bounds the number of empty ones.
const ROW_BYTES: usize = 8;

/// One line of a page, or of a field's value.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Line {
    /// The field that it belongs to. An event's fields have their iCalendar names.
    field: Option<String>,
    /// An iCalendar line's, such as `TZID`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    parameters: BTreeMap<String, String>,
    text: String,
}

/// What a thing says before a change, or after it.
#[derive(Default)]
pub struct Side {
    /// For a unified diff.
    pub text: String,
    lines: Vec<Line>,
}

impl Side {
    pub fn of_prose(text: &str) -> Self {
        let mut side = Self::default();
        side.add_prose(text);
        side
    }

    pub fn add_prose(&mut self, text: &str) {
        self.text += text;
        self.lines.extend(text.lines().map(|line| Line { text: line.to_owned(), ..Line::default() }));
    }

    pub fn of_fields<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> Self {
        let mut side = Self::default();
        for (name, value) in fields {
            side.add_field(name, &value);
        }
        side
    }

    pub fn add_field(&mut self, name: &str, value: &str) {
        let separator = if self.text.is_empty() { "" } else { "\n" };
        self.add_written(&format!("{separator}{name}: {value}"), name, BTreeMap::new(), value);
    }

    /// A field that a unified diff shows as `written`.
    pub fn add_written(&mut self, written: &str, name: &str, parameters: BTreeMap<String, String>, value: &str) {
        self.text += written;
        let line =
            |text: &str| Line { field: Some(name.to_owned()), parameters: parameters.clone(), text: text.into() };
        self.lines.extend(value.split('\n').map(line));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RowKind {
    Removed,
    Added,
    Same,
    Gap,
    Cut,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Row {
    /// `gap` stands for lines that are the same, and `cut` for changes that there is no room to show.
    kind: RowKind,
    #[serde(flatten)]
    line: Line,
}

impl Row {
    fn mark(kind: RowKind) -> Self {
        Self { kind, line: Line::default() }
    }
}

/// The rows so far, and how many bytes are left for removed, added and unchanged lines.
struct Shown {
    rows: Vec<Row>,
    room: [usize; 3],
    is_cut: bool,
}

impl Shown {
    fn add(&mut self, tag: ChangeTag, mut line: Line) {
        let (kind, room) = match tag {
            ChangeTag::Delete => (RowKind::Removed, &mut self.room[0]),
            ChangeTag::Insert => (RowKind::Added, &mut self.room[1]),
            ChangeTag::Equal => (RowKind::Same, &mut self.room[2]),
        };
        let fits = line.text.len() <= *room && *room > 0;
        if *room > 0 {
            line.text.truncate(line.text.floor_char_boundary(*room));
            *room = room.saturating_sub(line.text.len() + ROW_BYTES);
            self.rows.push(Row { kind, line });
        }
        if !fits && kind != RowKind::Same {
            self.cut();
        }
    }

    fn cut(&mut self) {
        self.is_cut = true;
        if self.rows.last().is_none_or(|last| last.kind != RowKind::Cut) {
            self.rows.push(Row::mark(RowKind::Cut));
        }
    }
}

/// What differs between the two, with one line of context.
pub fn rows([before, after]: &[Side; 2]) -> Vec<Row> {
    let deadline = Instant::now() + Duration::from_secs(2);
    let steps = similar::capture_diff_slices_deadline(Algorithm::Myers, &before.lines, &after.lines, Some(deadline));
    let mut shown = Shown { rows: vec![], room: [BYTES_OF_A_KIND; 3], is_cut: false };
    for hunk in similar::group_diff_ops(steps, 1) {
        if !shown.rows.is_empty() {
            shown.rows.push(Row::mark(RowKind::Gap));
        }
        for step in hunk {
            for change in step.iter_changes(&before.lines, &after.lines) {
                shown.add(change.tag(), change.value());
            }
            // Further on, lines would be shown as removed without those that replace them.
            if shown.is_cut {
                shown.cut();
                return shown.rows;
            }
        }
    }
    shown.rows
}

#[cfg(test)]
mod tests {
    use super::{RowKind::*, *};

    fn kinds(before: &str, after: &str) -> Vec<RowKind> {
        let mut kinds: Vec<RowKind> = rows(&[before, after].map(Side::of_prose)).iter().map(|row| row.kind).collect();
        kinds.dedup();
        kinds
    }

    #[test]
    fn a_long_rewrite_shows_both_sides_and_where_each_is_cut() {
        let [before, after] = ["old words\n", "new words\n"].map(|line| line.repeat(5000));
        assert_eq!(kinds(&before, &after), [Removed, Cut, Added, Cut]);
        assert_eq!(kinds("", &"é".repeat(BYTES_OF_A_KIND / 2)), [Added]);
        assert_eq!(kinds("", &"é".repeat(BYTES_OF_A_KIND / 2 + 1)), [Added, Cut]);
    }

    #[test]
    fn many_small_edits_are_cut_once_and_on_both_sides() {
        let page = |word: &str| (0..400).map(|number| format!("{number:120}{word}\n## {number}\n")).collect::<String>();
        let rows = rows(&[page(""), page(" and more")].map(|text| Side::of_prose(&text)));
        let count = |kind| rows.iter().filter(|row| row.kind == kind).count();
        assert!(count(Cut) == 1 && count(Removed) - count(Added) <= 1);
    }

    #[test]
    fn what_is_the_same_is_passed_over() {
        assert_eq!(kinds("a\nb\nc\nd\ne\nf", "b\nc\nd\ne\nf\ng"), [Removed, Same, Gap, Same, Added]);
        assert_eq!(kinds("a\nb", "a\nb"), []);
    }
}
