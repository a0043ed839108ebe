//! Dates as people write them out, and the names of months and weekdays.

use jiff::civil::{Date, Weekday};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

fn named(word: &str, names: &[&str]) -> Option<i8> {
    let word = word.trim_end_matches('.');
    names.iter().position(|name| word.len() >= 3 && name.starts_with(word)).map(|index| index as i8 + 1)
}

/// A weekday from its English name, or the first three letters or more.
pub fn weekday(word: &str) -> Option<Weekday> {
    Weekday::from_monday_one_offset(named(word, &WEEKDAYS)?).ok()
}

/// `4 March 2027`, `Mar 4th`, `2027/3/4` or `25/12/2026`, after a weekday if it is the right one.
pub(super) fn written_day(words: &[&str], today: Date) -> Result<Option<Date>, String> {
    if let [first, rest @ ..] = words
        && let Some(said) = weekday(first)
    {
        return match written_day(rest, today)? {
            Some(day) if day.weekday() != said => Err(format!("{day} is a {:?}, not a {said:?}", day.weekday())),
            day => Ok(day),
        };
    }
    let number = |word: &str| word.trim_end_matches(['s', 't', 'n', 'd', 'r', 'h', '.']).parse::<i16>().ok();
    let date = |year: Option<i16>, month: i16, day: i16| {
        let in_year = |year| Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok();
        match year {
            Some(year) => in_year(year).filter(|_| year >= 1000),
            None => (today.year()..today.year() + 9).filter_map(in_year).find(|day| *day >= today),
        }
    };
    let parts: Vec<&str> =
        words.iter().flat_map(|word| word.split(['/', '-', '.'])).filter(|part| !part.is_empty()).collect();
    let (a, b, year) = match *parts.as_slice() {
        [year, month, day] if year.len() == 4 && number(year).is_some() => {
            let month = number(month).or_else(|| named(month, &MONTHS).map(i16::from));
            return Ok(month.zip(number(day)).and_then(|(month, day)| date(number(year), month, day)));
        }
        [a, b] => (a, b, None),
        [a, b, year] if number(year).is_some() => (a, b, number(year)),
        _ => return Ok(None),
    };
    Ok(match (named(a, &MONTHS), named(b, &MONTHS), number(a), number(b)) {
        (Some(month), _, _, Some(day)) | (_, Some(month), Some(day), _) => date(year, month.into(), day),
        (_, _, Some(a), Some(b)) => {
            let year = year.map(|year| if year < 100 { year + 2000 } else { year });
            match (date(year, b, a), date(year, a, b)) {
                (Some(one), Some(other)) if one != other => {
                    return Err(format!(
                        "{:?} is ambiguous: it could be {one} or {other}; write one of those",
                        words.join(" ")
                    ));
                }
                (one, other) => one.or(other),
            }
        }
        _ => None,
    })
}
