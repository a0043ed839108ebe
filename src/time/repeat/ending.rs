//! How a series ends, in words: `until 30 july`, `for 6 weeks`, `10 times`.

use jiff::{Span, civil::Date, tz::TimeZone};

use crate::{
    text,
    time::{self, When, Window, phrase, recurrence::Rule, words},
};

const UNTIL: [&str; 7] = ["until", "till", "til", "through", "thru", "ending", "ends"];
const TIMES: [&str; 6] = ["times", "time", "occurrences", "occurrence", "sessions", "meetings"];

enum Ending {
    /// A phrase for its last day.
    Until(String),
    For(Span),
    Times(u64),
}

/// The series that a wording is read for.
pub struct Occasion<'a> {
    /// The start that `for 6 weeks` counts from.
    pub start: When,
    pub zone: &'a TimeZone,
    /// Its RRULE so far, which a wording that is only an ending keeps.
    pub rule: Option<&'a str>,
}

/// Like [`super::read`], for a series of events, which can end.
pub fn read_with_ending(wording: &str, series: &Occasion<'_>) -> Result<Rule, String> {
    let endless = super::read(wording);
    let plain = text::one_line(&wording.to_lowercase().replace(',', " , "));
    let words: Vec<&str> = plain.trim_end_matches('.').split(' ').collect();
    let Some((days, ending)) = split(&words).filter(|_| endless.is_err() && plain.len() <= super::LONGEST_WORDING)
    else {
        return endless;
    };
    let mut rule = match (days.strip_suffix(&[","]).unwrap_or(days), series.rule) {
        ([], Some(rule)) => Rule { count: None, until: None, ..rule.parse()? },
        ([], None) => return Err(format!("say how often too, as in `weekly {plain}`")),
        (days, _) => super::read(&days.join(" "))?,
    };
    let last_day = match ending {
        Ending::Times(count) => return Ok(Rule { count: Some(count), ..rule }),
        Ending::Until(phrase) => last_day(&phrase, series)?,
        Ending::For(length) => {
            let after = series.start.day(series.zone).checked_add(length).and_then(Date::yesterday);
            after.map_err(|_| "that is too far in the future")?
        }
    };
    rule.until = Some(last_day.strftime("%Y%m%d").to_string());
    Ok(rule)
}

/// The words that give the days, and the ending after them.
fn split<'w>(words: &'w [&'w str]) -> Option<(&'w [&'w str], Ending)> {
    match words {
        [days @ .., count, unit] if TIMES.contains(unit) => {
            let count = u64::try_from(words::number(count)?).ok().filter(|count| *count > 0)?;
            Some((days.strip_suffix(&["for"]).unwrap_or(days), Ending::Times(count)))
        }
        [days @ .., "for", count, unit] | [days @ .., "for", "the", "next", count, unit] => {
            let count =
                if matches!(*count, "a" | "an") { 1 } else { words::number(count).filter(|count| *count > 0)? };
            let length = match unit.trim_end_matches('s') {
                "day" => Span::new().try_days(count),
                "week" => Span::new().try_weeks(count),
                "month" => Span::new().try_months(count),
                "year" => Span::new().try_years(count),
                _ => return None,
            };
            Some((days, Ending::For(length.ok()?)))
        }
        _ => {
            let at = words.iter().rposition(|word| UNTIL.contains(word))?;
            Some((&words[..at], Ending::Until(words[at + 1..].join(" "))))
        }
    }
}

fn last_day(text: &str, series: &Occasion<'_>) -> Result<Date, String> {
    if Window::of_period(text, series.zone).is_some() {
        return Err(format!("`until {text}` is ambiguous; name the last day, or say `until the end of {text}`"));
    }
    // A series that began years ago is not meant to end years ago.
    let now = time::now(series.zone);
    let from = series.start.start(series.zone).max(now.timestamp().as_second());
    Ok(phrase::resolve_end(text, from, &now)?.day(series.zone))
}
