//! The words that put a reminder by its task's due time: `1 hour before`, `the night before`, `when due`.

use crate::{
    error::Result,
    time::{Origin, Phrase, Shape, When},
};

const NAMES_OF_DUE: [&str; 6] = [" it is due", " it's due", " the due date", " the due time", " the deadline", " due"];
const PARTS_OF_A_DAY: [&str; 4] = ["morning", "afternoon", "evening", "night"];

pub struct Lead {
    /// Such as `1 hour earlier`.
    shift: Option<String>,
    /// The time on the day that this leads to, such as `evening` or `at 5pm`.
    clock: Option<String>,
}

impl Lead {
    pub fn read(text: &str) -> Option<Self> {
        let lower = text.trim().to_lowercase();
        let (words, clock) = match lower.rsplit_once(" at ") {
            Some((words, time)) => (words, Some(format!("at {time}"))),
            None => (lower.as_str(), None),
        };
        let before_due = NAMES_OF_DUE.iter().find_map(|name| words.strip_suffix(name));
        let words = before_due.unwrap_or(words).trim_start_matches("on ").trim_start_matches("the ");
        let words: Vec<&str> = words.split_whitespace().collect();
        let (distance, usual_clock) = match words[..] {
            ["when" | "at"] if before_due.is_some() => (None, None),
            ["day"] | ["day", "of"] => (None, Some("morning")),
            [part, "of"] if PARTS_OF_A_DAY.contains(&part) => (None, Some(part)),
            [part, "before"] if PARTS_OF_A_DAY.contains(&part) => (Some("1 day".to_owned()), Some(part)),
            [unit @ ("day" | "week"), "before"] => (Some(format!("1 {unit}")), None),
            [ref distance @ .., "before" | "early" | "ahead"] => (Some(distance.join(" ")), None),
            _ => (Some(words.join(" ").strip_prefix('-')?.to_owned()), None),
        };
        let shift = distance.map(|distance| format!("{distance} earlier"));
        let is_understood = shift.as_deref().is_none_or(|shift| Shape::of(shift) == Shape::Shift);
        is_understood.then(|| Self { shift, clock: clock.or(usual_clock.map(str::to_owned)) })
    }

    /// `said` is the argument that it was read from.
    pub fn before(&self, due: When, said: Phrase<'_>) -> Result<When> {
        let mut when = due;
        if let Some(text) = &self.shift {
            when = Phrase { text, ..said }.read(Origin::At(when))?;
        }
        if let Some(text) = &self.clock {
            when = Phrase { text, ..said }.read(Origin::At(When::Day(when.day(said.zone))))?;
        }
        Ok(when)
    }
}

/// Before a time, it says that a habit's reminder is put off for one turn alone.
pub const UNTIL: &str = "until ";

/// The time in words by which people put a reminder off once, such as `in 3 hours` or `until 4pm`.
pub fn put_off_to(text: &str) -> Option<&str> {
    let lower = text.trim().to_lowercase();
    let distance = lower.strip_prefix("in ").or(lower.strip_prefix('+'));
    let counts_from_now = distance.is_some_and(|it| Shape::of(&format!("{it} later")) == Shape::Shift);
    text.trim().strip_prefix(UNTIL).or(counts_from_now.then_some(text))
}
