//! Meeting notes whose titles differ only by a date, such as "Weekly 2026-12-21".

use jiff::civil::Date;

use crate::text;

/// The ways to write a date that leave no doubt, with commas and ordinal endings taken out.
const WITH_A_YEAR: [&str; 11] = [
    "%d.%m.%y",
    "%d.%m.%Y",
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y%m%d",
    "%d %B %Y",
    "%d %b %Y",
    "%B %d %Y",
    "%b %d %Y",
    "%Y年%m月%d日",
];
const WITHOUT_A_YEAR: [&str; 5] = ["%d %B", "%d %b", "%B %d", "%b %d", "%d.%m."];

const MOST_WORDS_IN_A_DATE: usize = 3;

/// One page of a series.
pub struct Instalment {
    /// Its title's other words.
    pub series: String,
    pub date: Date,
}

fn plain_word(word: &str) -> &str {
    let word = word.trim_matches(|c: char| !c.is_alphanumeric() && c != '.');
    let is_number = |digits: &&str| digits.parse::<u8>().is_ok();
    let ordinal = ["st", "nd", "rd", "th", "."].iter().find_map(|ending| word.strip_suffix(ending).filter(is_number));
    ordinal.unwrap_or(word)
}

fn date_in(text: &str, edited_on: Date) -> Option<Date> {
    // A shorter one is more likely a version, such as 1.2.3.
    let forms = WITH_A_YEAR.iter().filter(|_| text.len() >= "21.12.26".len());
    let stated = forms.filter_map(|form| Date::strptime(form, text).ok()).find(|date| date.year() > 1990);
    let in_year = |year: i16| {
        WITHOUT_A_YEAR.iter().find_map(|form| Date::strptime(format!("%Y {form}"), format!("{year} {text}")).ok())
    };
    let nearby = (edited_on.year() - 1..=edited_on.year() + 1).filter_map(in_year);
    stated.or_else(|| nearby.min_by_key(|date| date.duration_since(edited_on).abs()))
}

impl Instalment {
    /// `None` for a title with no date. One without a year is in that nearest to `edited_on`.
    pub fn of(title: &str, edited_on: Date) -> Option<Self> {
        let words: Vec<&str> = title.split([' ', '_']).map(plain_word).filter(|word| !word.is_empty()).collect();
        for length in (1..=MOST_WORDS_IN_A_DATE).rev() {
            for (at, written) in words.windows(length).enumerate() {
                if let Some(date) = date_in(&written.join(" "), edited_on) {
                    return Some(Self { series: [&words[..at], &words[at + length..]].concat().join(" "), date });
                }
            }
        }
        None
    }

    pub fn is_of(&self, series: &str) -> bool {
        text::fold(&self.series) == text::fold(series)
    }

    /// Less is better for a meeting on `day`: the latest up to that day, and only then those that are written ahead.
    pub fn distance(&self, day: Date) -> impl Ord + use<> {
        (self.date > day, self.date.duration_since(day).abs())
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn a_date_is_found_however_it_is_written() {
        let read = |title| Instalment::of(title, date(2027, 1, 4)).map(|it| (it.series, it.date));
        for title in [
            "Team weekly 2026-12-21",
            "2026-12-21: Team weekly",
            "Team weekly (21.12.2026)",
            "Team weekly – 21.12.26",
            "Team weekly, Dec 21st, 2026",
            "Team weekly 21. December",
            "Team_weekly_20261221",
        ] {
            assert_eq!(read(title), Some(("Team weekly".to_owned(), date(2026, 12, 21))), "{title}");
        }
        for title in ["Release 1.2.3", "Budget 2026", "May we go", "Weekly 03/04"] {
            assert_eq!(read(title), None, "{title}");
        }
    }
}
