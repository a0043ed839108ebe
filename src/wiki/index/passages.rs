//! Cuts a page into the passages that are ranked, and a passage down to a snippet.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::terms;
use crate::{
    text,
    wiki::doc::{self, Node},
};

const PASSAGE_CHARS: usize = 2000;

const SNIPPET_CHARS: usize = 400;

const LONGEST_SENTENCE: usize = 600;

/// A passage as the index holds it. A page's own come first, and those of its annexes after them.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StoredPassage {
    /// The name of its section, or of its file.
    pub heading: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub annex: Option<Annex>,
}

/// Something that hangs on a page, and is open to whoever can open the page.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Annex {
    Comment { id: String, author: Option<String>, created_at: String, is_resolved: bool },
    File { id: String, size: Option<u64> },
}

/// A row or a checkbox counts as one sentence.
pub(super) fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let (limit, is_one_line) = (rest.ceil_char_boundary(LONGEST_SENTENCE), doc::stands_alone(rest));
        let ends_here = |&(at, mark): &(usize, &str)| match mark {
            "\n" => true,
            _ if is_one_line => false,
            "." => rest[at + 1..].starts_with(' '),
            _ => true,
        };
        let end = rest[..limit]
            .match_indices(['.', '\n', '。', '?', '!', '।'])
            .find(ends_here)
            .map(|(at, mark)| at + mark.len());
        let end = end.or_else(|| rest[..limit].rfind(' ').filter(|at| limit < rest.len() && *at > 0)).unwrap_or(limit);
        let sentence;
        (sentence, rest) = rest.split_at(end);
        Some(sentence).filter(|sentence| !sentence.is_empty())
    })
}

/// Adds `text` to the last of `passages`, and to new ones like it once that is full.
fn pour(passages: &mut Vec<StoredPassage>, text: &str) {
    let mut first_row = None;
    for sentence in sentences(text) {
        let Some(current) = passages.last_mut() else { break };
        let is_row = doc::is_row(sentence);
        if current.text.chars().count() < PASSAGE_CHARS {
            current.text.push_str(sentence);
        } else {
            // A table's first row says what its columns mean.
            let text = format!("{}{sentence}", first_row.filter(|_| is_row).unwrap_or_default());
            let next = StoredPassage { heading: current.heading.clone(), text, annex: current.annex.clone() };
            passages.push(next);
        }
        first_row = first_row.or(Some(sentence)).filter(|_| is_row);
    }
}

/// The page's text under each section's name, with long stretches cut between sentences.
pub(super) fn passages(doc: &Node) -> Vec<StoredPassage> {
    let mut passages = vec![StoredPassage::default()];
    let mut names = doc::sections(doc).into_iter().map(|section| section.name);
    for block in &doc.content {
        if block.is("heading") {
            passages.pop_if(|last| last.heading.is_empty() && last.text.trim().is_empty());
            passages.push(StoredPassage { heading: names.next().unwrap_or_default(), ..StoredPassage::default() });
        } else {
            pour(&mut passages, &(block.indexed_text() + "\n"));
        }
    }
    passages
}

impl Annex {
    /// There is at least one, even for no text.
    pub fn passages(self, heading: &str, text: &str) -> Vec<StoredPassage> {
        let mut passages = vec![StoredPassage { heading: heading.to_owned(), text: String::new(), annex: Some(self) }];
        pour(&mut passages, text);
        passages
    }
}

/// Prose on one line, and each row and checkbox on a line of its own.
fn tidy(text: &str) -> String {
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let runs = lines.chunk_by(|above, below| !doc::stands_alone(above) && !doc::stands_alone(below));
    runs.map(|run| text::one_line(&run.join(" "))).collect::<Vec<_>>().join("\n")
}

/// The passage from its most telling sentence on, or from just before it where that fits.
pub(super) fn snippet(passage: &str, weights: &HashMap<String, f32>) -> String {
    if passage.chars().count() <= SNIPPET_CHARS {
        return tidy(passage);
    }
    let parts: Vec<&str> = sentences(passage).collect();
    let score = |sentence: &str| {
        terms::terms(sentence)
            .iter()
            .collect::<HashSet<_>>()
            .into_iter()
            .filter_map(|term| weights.get(term))
            .sum::<f32>()
    };
    let best = parts
        .iter()
        .map(|sentence| score(sentence))
        .enumerate()
        .rev()
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map_or(0, |(at, _)| at);
    let from = (0..best)
        .find(|from| parts[*from..].iter().map(|part| part.chars().count()).sum::<usize>() <= SNIPPET_CHARS)
        .unwrap_or(best);
    let room = SNIPPET_CHARS.max(parts[best].chars().count());
    let mut shown = text::clip(&tidy(&parts[from..].concat()), room);
    // Half a row would give half a number.
    if let Some((whole_lines, _)) =
        shown.rsplit_once('\n').filter(|(_, last)| doc::stands_alone(last) && last.ends_with('…'))
    {
        shown = format!("{whole_lines}\n…");
    }
    lead_in(&parts[..from], parts[from]) + &shown
}

/// What stands for the `skipped` sentences before `first`. Within a table, that includes the table's first row.
fn lead_in(skipped: &[&str], first: &str) -> String {
    let rows = skipped.iter().rev().take_while(|part| doc::is_row(first) && doc::is_row(part)).count();
    match rows {
        _ if skipped.is_empty() => String::new(),
        0 if doc::stands_alone(first) => "…\n".to_owned(),
        0 => "…".to_owned(),
        1 => skipped[skipped.len() - 1].to_owned(),
        _ => format!("{}…\n", skipped[skipped.len() - rows]),
    }
}
