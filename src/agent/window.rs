//! The part of a conversation that a model is shown.
//!
//! Providers cache a prompt from its start, so any cut has what follows it read anew. Cuts are therefore few and large,
//! and each is stored, so that the prompt stays the same until the next.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::log::{Log, LogEntry};
use crate::{
    llm::Message,
    registry::{Effect, Registry},
};

/// A cautious guess that holds for JSON and for most languages.
pub const BYTES_PER_TOKEN: usize = 3;

/// What a provider's form adds to a message.
const OVERHEAD: usize = 60;

/// The most that a shortened result takes. One that is no longer stays as it is.
const NOTE_BYTES: usize = 400;

/// Earlier turns' results stay whole until they come to this much, so that a question about them needs no new read.
const OLD_RESULT_BYTES: usize = 32_000;

/// Each field is a place in the log.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Cut {
    /// Where the first turn that is shown starts.
    pub from: usize,
    /// Results before this are shortened.
    pub whole_from: usize,
}

impl Cut {
    pub fn shortens(self, at: usize, content: &str) -> bool {
        at < self.from || at < self.whole_from && content.len() > NOTE_BYTES
    }
}

fn is_question(entry: &LogEntry) -> bool {
    matches!(entry, LogEntry::User { .. })
}

/// Stands for a result. A write must not be made again for the sake of its result.
fn note(tool: &str, content: &str, is_error: bool, registry: &Registry) -> String {
    let only_reads = registry.catalog().iter().any(|known| known.name == tool && known.effect == Effect::Read);
    let result: Value = serde_json::from_str(content).unwrap_or_default();
    let page = result["title"].as_str().zip(result["url"].as_str()).filter(|_| result["page_id"].is_string());
    let subject = page.map(|(title, url)| format!(" It was from {} at {url}.", crate::text::quote(title)));
    match (is_error, only_reads) {
        (true, _) => crate::text::clip(content, NOTE_BYTES / 2),
        (false, true) => format!(
            "[Left out to save space.{} To read it again, call {tool} with the same arguments.]",
            subject.unwrap_or_default()
        ),
        (false, false) => {
            "[Left out to save space. The call worked, so do not repeat a change for its result.]".to_owned()
        }
    }
}

impl Log {
    pub fn cut(&self) -> Cut {
        let stored = |entry: &LogEntry| if let LogEntry::Cut(cut) = entry { Some(*cut) } else { None };
        self.entries.iter().rev().find_map(stored).unwrap_or_default()
    }

    /// Makes a new cut if the last has become too small for `tokens`, or too dear.
    pub fn fit(&mut self, tokens: usize) {
        let (room, mut cut) = (tokens.saturating_mul(BYTES_PER_TOKEN), self.cut());
        let sizes: Vec<(usize, usize)> = self.entries.iter().map(sizes).collect();
        let size = |cut: Cut| -> usize {
            let shown = sizes.iter().enumerate().skip(cut.from);
            shown.map(|(at, (whole, short))| if at < cut.whole_from { short } else { whole }).sum()
        };
        let (turn, is_full) = (self.turn_start(), size(cut) > room);
        let without_old_results = Cut { whole_from: turn.max(cut.whole_from), ..cut };
        if is_full || size(cut) - size(without_old_results) > OLD_RESULT_BYTES {
            cut = without_old_results;
        }
        // Whole turns go, so a call never loses its result. They stay where the present turn alone is what does not fit.
        if is_full && size(cut) - size(Cut { from: turn, ..cut }) > room / 4 {
            while cut.from < turn && size(cut) > room / 2 {
                cut.from += 1 + self.entries[cut.from + 1..].iter().position(is_question).unwrap_or_default();
            }
        }
        if size(cut) > room {
            let newest = self.entries.iter().rposition(|entry| matches!(entry, LogEntry::Assistant(_))).unwrap_or(0);
            while cut.whole_from < newest && size(cut) > room / 2 {
                cut.whole_from += 1;
            }
        }
        if size(cut) > room {
            cut.from = turn;
        }
        if cut != self.cut() {
            self.entries.push(LogEntry::Cut(cut));
        }
    }

    fn turns_left_out(&self) -> usize {
        self.entries[..self.cut().from].iter().filter(|entry| is_question(entry)).count()
    }

    /// What the caller should know of what the model did not see.
    pub fn warnings(&self) -> Vec<String> {
        let (cut, turns) = (self.cut(), self.turns_left_out());
        let is_shortened = |(at, entry): (usize, &LogEntry)| match entry {
            LogEntry::Result { content, .. } => cut.shortens(at, content),
            _ => false,
        };
        let has_lost_results = self.entries.iter().enumerate().skip(self.turn_start()).any(is_shortened);
        let which = if turns == 1 { "turn".to_owned() } else { format!("{turns} turns") };
        let dropped = format!("the conversation is too long for the model, so its first {which} had to be left out");
        let shortened = "this turn read more than the model can hold, so its earlier results were left out".to_owned();
        (turns > 0).then_some(dropped).into_iter().chain(has_lost_results.then_some(shortened)).collect()
    }

    pub fn messages(&self, registry: &Registry) -> Vec<Message<'_>> {
        let (cut, mut messages) = (self.cut(), vec![]);
        if cut.from > 0 {
            let notice = format!(
                "[Earlier turns of this conversation, {} in all, are left out to save space. If the user refers to \
                 them, say that you no longer have them.]",
                self.turns_left_out()
            );
            messages.push(Message::User(notice.into()));
        }
        for (at, entry) in self.entries.iter().enumerate().skip(cut.from) {
            match entry {
                LogEntry::User { text, today, .. } => {
                    messages.extend(today.iter().chain([text]).map(|it| Message::User(it.into())));
                }
                LogEntry::Today(text) | LogEntry::Note(text) => messages.push(Message::User(text.into())),
                LogEntry::Assistant(blocks) => messages.push(Message::Assistant(blocks)),
                LogEntry::Result { id, tool, content, is_error, .. } => {
                    let content = match cut.shortens(at, content) {
                        true => Cow::from(note(tool, content, *is_error, registry)),
                        false => Cow::from(content),
                    };
                    messages.push(Message::Result { id, content, is_error: *is_error });
                }
                _ => {}
            }
        }
        messages
    }
}

/// The bytes that an entry takes, whole and shortened.
fn sizes(entry: &LogEntry) -> (usize, usize) {
    let whole = match entry {
        LogEntry::Result { content, .. } => {
            return (content.len() + OVERHEAD, content.len().min(NOTE_BYTES) + OVERHEAD);
        }
        LogEntry::User { text, today, .. } => text.len() + today.as_ref().map_or(0, String::len) + OVERHEAD,
        LogEntry::Today(text) | LogEntry::Note(text) => text.len() + OVERHEAD,
        LogEntry::Assistant(blocks) => serde_json::to_vec(blocks).map_or(0, |json| json.len()),
        _ => 0,
    };
    (whole, whole)
}
