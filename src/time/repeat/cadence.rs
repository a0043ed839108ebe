//! The days of something that repeats for ever, and at most once a day.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::time::{
    self, DAY,
    recurrence::{Frequency, Rule, Skip},
};

/// Its JSON is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cadence {
    rule: Rule,
    /// The day that the rule counts from.
    pub first: Date,
}

impl Cadence {
    /// It begins on the first day from `from` on that fits. `noun` is what repeats, for the errors.
    pub fn start(wording: &str, from: Date, noun: &str) -> Result<Self, String> {
        let mut rule = super::read(wording)?;
        if rule.repeats_within_a_day() {
            return Err(format!("a {noun} repeats at most once a day"));
        }
        if rule.count.is_some() || rule.until.is_some() {
            return Err(format!("a {noun} has no COUNT or UNTIL; it goes on until you end it"));
        }
        // "Every other Tuesday" starts on the next Tuesday, not in the second week from now.
        let start = time::wall_seconds(from.into());
        let fitting =
            Rule { interval: 1, ..rule.clone() }.next_after(start, start - 1).ok_or("that rule never gives a day")?;
        // A calendar skips months that have no 31st. A chore falls on their last day instead.
        let is_plain = rule.weekdays.is_empty()
            && rule.month_days.is_empty()
            && rule.year_days.is_empty()
            && rule.weeks.is_empty()
            && rule.months.is_empty();
        if rule.frequency >= Frequency::Monthly && is_plain && rule.skip == Skip::Omit {
            rule.skip = Skip::Backward;
        }
        Ok(Self { rule, first: time::wall(fitting).date() })
    }

    /// The rule as it is applied, whatever was written.
    pub fn in_words(&self) -> String {
        super::describe(&self.rule, self.first)
    }

    pub fn day_after(&self, day: Date) -> Option<Date> {
        let [first, day] = [self.first, day].map(|day| time::wall_seconds(day.into()));
        Some(time::wall(self.rule.next_after(first, day + DAY - 1)?).date())
    }
}
