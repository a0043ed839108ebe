//! Repeat rules in words.
//!
//! A wording is a cadence (`every 2 weeks`), some days (`on the first monday`), or one of each in either order.
//! Each part must account for every word that it is given, so a wording is either understood whole or refused.

mod cadence;
mod days;
mod describe;
mod ending;
#[cfg(test)]
mod tests;

pub use cadence::Cadence;
pub use describe::describe;
pub use ending::{Occasion, read_with_ending};

use super::{
    recurrence::{Frequency, Rule},
    words::{self, ORDINALS, WEEKDAYS, number, ordinal},
};
use crate::text;

const LONGEST_INTERVAL: i64 = 1000;
const LONGEST_WORDING: usize = 200;

const SYNONYMS: [(&[&str], &str); 13] = [
    (&["each"], "every"),
    (&["everyday"], "every day"),
    (&["once a", "once per", "once every"], "every"),
    (&["alternate", "alternating"], "every other"),
    (&["biweekly", "bi weekly", "fortnightly"], "every 2 weeks"),
    (&["semiannually", "semi annually", "half yearly"], "every 6 months"),
    (&["daily"], "every day"),
    (&["weekly"], "every week"),
    (&["monthly"], "every month"),
    (&["quarterly"], "every 3 months"),
    (&["yearly", "annually"], "every year"),
    (&["every every", "of every", "in every"], "every"),
    (&["through", "thru"], "to"),
];

/// The rule that `wording` or an RRULE stands for, or a message that says what would work.
pub fn read(wording: &str) -> Result<Rule, String> {
    let lower = wording.trim().to_lowercase();
    let refuse = |advice: &str| format!("{} is not a way to repeat; {advice}", text::quote(wording));
    if lower.contains("freq=") {
        return lower.trim_start_matches("rrule:").parse().map_err(|problem: String| refuse(&problem));
    }
    let plain = normalize(&text::clip(&lower, LONGEST_WORDING));
    let words: Vec<&str> = plain.split(' ').filter(|word| *word != "the").collect();
    if let Some(readings) = two_readings(&words) {
        return Err(format!("{} is ambiguous; say {readings}", text::quote(wording)));
    }
    let rule = rule_of(&words).filter(|_| lower.len() <= LONGEST_WORDING);
    rule.ok_or_else(|| refuse(advice(&words)))
}

fn normalize(lower: &str) -> String {
    let spaced =
        lower.trim_end_matches('.').replace(['–', '-'], " - ").replace('/', " / ").replace([',', '&'], " and ");
    let raw: Vec<&str> = spaced.split_whitespace().collect();
    let is_weekday = |index: Option<usize>| index.and_then(|index| days::weekday(raw.get(index)?)).is_some();
    let plain = raw.iter().enumerate().map(|(index, word)| {
        let is_between_weekdays = is_weekday(index.checked_sub(1)) && is_weekday(Some(index + 1));
        let is_word = |index: Option<usize>| {
            index.and_then(|index| raw.get(index)).is_some_and(|word| word.chars().all(char::is_alphabetic))
        };
        match *word {
            "/" if is_between_weekdays => "and",
            "/" => "per",
            "-" if is_between_weekdays => "to",
            // A dash joins "bi-weekly". Anywhere else it may be a sign or a range, and no rule takes it.
            "-" if is_word(index.checked_sub(1)) && is_word(Some(index + 1)) => "",
            word => word,
        }
    });
    words::normalize(&plain.collect::<Vec<_>>().join(" "), &SYNONYMS).replace(" and and ", " and ")
}

/// `every 3rd friday` may count the Fridays of a month, or the weeks.
fn two_readings(words: &[&str]) -> Option<String> {
    match *words {
        ["every", "second"] => Some("\"every 2 days\" or \"monthly on the 2nd\"".into()),
        ["every", nth, "weekday"] if ordinal(nth)? > 1 => {
            Some(format!("\"{nth} weekday of the month\", or name the days"))
        }
        ["every", nth, name] | [nth, name] => {
            let nth = ordinal(nth).filter(|nth| (2..=5).contains(nth))?;
            let name = WEEKDAYS[days::weekday(name)? as usize].to_lowercase();
            Some(format!("\"{} {name} of the month\" or \"every {nth} weeks on {name}\"", ORDINALS[nth as usize - 1]))
        }
        ["bimonthly"] | ["bi", "every", "month"] => {
            Some("\"every 2 months\" or \"monthly on the 1st and 15th\"".into())
        }
        _ => None,
    }
}

fn advice(words: &[&str]) -> &'static str {
    let has = |any: &[&str]| words.iter().any(|word| any.contains(word));
    if has(&["per", "a", "times", "twice", "thrice"]) {
        "name the days, as in `every mon, wed and fri` or `monthly on the 1st and 15th`"
    } else if has(&["at", "am", "pm", "morning", "evening"]) {
        "give only the days here, and the time of day in its own field, such as `start`, `due` or `at`"
    } else {
        "use daily, weekdays, weekly, monthly, yearly, `every 2 weeks`, `every monday and thursday`, \
         `monthly on the 15th`, `last friday of the month`, or an RRULE"
    }
}

fn rule_of(words: &[&str]) -> Option<Rule> {
    let days_alone = || days::read(words.strip_prefix(&["every"]).unwrap_or(words), false);
    let of_both = |at: usize| {
        let (before, after) = words.split_at(at);
        let before = before.strip_suffix(&["and"]).unwrap_or(before);
        cadence_then_days(before, after).or_else(|| days_then_cadence(before, after))
    };
    cadence(words).or_else(days_alone).or_else(|| (1..words.len()).find_map(of_both))
}

/// `every 2 weeks`, `every other month`, `3 days`.
fn cadence(words: &[&str]) -> Option<Rule> {
    let (count, unit) = match *words {
        ["every", unit] | [unit] => (1, unit),
        ["every", count, unit] => (every_how_many(count)?, unit),
        [count, unit] if unit.ends_with('s') || number(count) == Some(1) => (number(count)?, unit),
        _ => return None,
    };
    let (frequency, length) = match unit.strip_suffix('s').unwrap_or(unit) {
        "day" => (Frequency::Daily, 1),
        "week" | "wk" => (Frequency::Weekly, 1),
        "fortnight" => (Frequency::Weekly, 2),
        "month" => (Frequency::Monthly, 1),
        "quarter" => (Frequency::Monthly, 3),
        "year" => (Frequency::Yearly, 1),
        _ => return None,
    };
    (1..=LONGEST_INTERVAL).contains(&count).then(|| Rule {
        frequency,
        interval: count as u32 * length,
        ..Rule::default()
    })
}

/// The word after `every`: `2`, `other` or `2nd`.
fn every_how_many(word: &str) -> Option<i64> {
    let as_ordinal = || ordinal(word).filter(|nth| *nth > 1).map(i64::from);
    if word == "other" { Some(2) } else { number(word).or_else(as_ordinal) }
}

fn cadence_then_days(before: &[&str], after: &[&str]) -> Option<Rule> {
    match *before {
        // In "every other friday" the unit goes unsaid. "Every other weekday" counts days and not weeks.
        ["every", count] if (count == "other" || number(count).is_some()) && !after.concat().contains("weekday") => {
            combine(cadence(&["every", count, "weeks"])?, days::read(after, false)?)
        }
        ["every", ..] => combine(cadence(before)?, days::read(after, true)?),
        [_, _] if after.first() == Some(&"on") => combine(cadence(before)?, days::read(after, true)?),
        _ => None,
    }
}

fn days_then_cadence(before: &[&str], after: &[&str]) -> Option<Rule> {
    let days = days::read(before.strip_prefix(&["every"]).unwrap_or(before), false)?;
    match *after {
        ["of" | "in", "month"] => combine(cadence(&["month"])?, days),
        ["of" | "in" | "every", "quarter"] => at_edge(days, &[1, 4, 7, 10], &[3, 6, 9, 12]),
        ["of" | "in" | "every", "year"] if days.months.is_empty() => at_edge(days, &[1], &[12]),
        ["every", ..] => combine(cadence(after)?, days),
        _ => None,
    }
}

/// Days that are counted from the start or from the end of a calendar quarter or year lie in its first or last month.
fn at_edge(days: Rule, first_months: &[i16], last_months: &[i16]) -> Option<Rule> {
    let nths = days.weekdays.iter().map(|(nth, _)| nth).filter(|nth| **nth != 0);
    let counts: Vec<i16> = nths.chain(&days.month_days).chain(&days.positions).copied().collect();
    // Every month has 28 days, four of each weekday and 20 working days. A higher count may lie in the next.
    let most = match (days.month_days.is_empty(), days.positions.is_empty()) {
        (false, _) => 28,
        (true, false) => 20,
        (true, true) => 4,
    };
    let months = match () {
        () if days.frequency != Frequency::Monthly => return None,
        () if counts.iter().all(|count| (1..=most).contains(count)) => first_months,
        () if counts.iter().all(|count| *count < 0) => last_months,
        () => return None,
    };
    Some(Rule { months: months.to_vec(), ..days })
}

/// Weekdays go with weeks, days of the month with months, and dates with years.
fn combine(cadence: Rule, days: Rule) -> Option<Rule> {
    let is_daily_on_weekdays =
        cadence.frequency == Frequency::Daily && cadence.interval == 1 && days.frequency == Frequency::Weekly;
    (cadence.frequency == days.frequency || is_daily_on_weekdays).then_some(Rule { interval: cadence.interval, ..days })
}
