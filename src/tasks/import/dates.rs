//! Dates as spreadsheets write them. Whether 03/04 is in March is settled by the file's other dates, and never guessed.

use jiff::{ToSpan, civil::date, tz::TimeZone};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Options, draft::Drafts};
use crate::{
    text::{self, quote},
    time::{self, Origin, Phrase, When},
};

/// A spreadsheet counts days from the end of 1899. These are the years 1982 to 2119.
const SERIAL_DAYS: std::ops::Range<i32> = 30_000..80_000;

/// A year of two digits that lies further off than this is more likely a day.
const FARTHEST_SHORT_YEAR: i16 = 10;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    // Day first.
    Dmy,
    // Month first.
    Mdy,
}

/// A date in numbers alone that does not begin with its year.
struct Numeric<'a> {
    first: u8,
    second: u8,
    year: Option<&'a str>,
    has_dots: bool,
    /// What follows it, such as a time.
    rest: &'a str,
}

impl<'a> Numeric<'a> {
    /// A weekday may stand before it.
    fn read(cell: &'a str) -> Option<Self> {
        let weekday = cell
            .split_once(' ')
            .filter(|(word, _)| time::weekday(&word.trim_end_matches([',', '.']).to_lowercase()).is_some());
        let cell = weekday.map_or(cell, |(_, rest)| rest);
        let (day, rest) = cell.split_once(' ').unwrap_or((cell, ""));
        let parts: Vec<&str> = day.trim_end_matches([',', '.']).split(['/', '.', '-']).collect();
        let small = |part: &str| part.parse::<u8>().ok().filter(|_| part.len() <= 2);
        let (first, second, year) = match parts[..] {
            [first, second] => (first, second, None),
            [first, second, year] if matches!(year.len(), 2 | 4) && year.parse::<u16>().is_ok() => {
                (first, second, Some(year))
            }
            _ => return None,
        };
        Some(Self { first: small(first)?, second: small(second)?, year, has_dots: day.contains('.'), rest })
    }

    /// The order that it can only be in.
    fn order(&self) -> Option<DateOrder> {
        match (self.first, self.second) {
            (13..=31, 1..=12) => Some(DateOrder::Dmy),
            (1..=12, 13..=31) => Some(DateOrder::Mdy),
            _ => None,
        }
    }
}

pub struct Dates {
    pub zone: TimeZone,
    order: Option<DateOrder>,
    /// A date in each order, if the file has both.
    clash: Option<[String; 2]>,
    /// The cells that could be either, and those whose day depends on today's date. Each has its place.
    ambiguous: Vec<(usize, String)>,
    unanchored: Vec<(usize, String)>,
    /// The cells whose year could also be their first number.
    year_last: Vec<(usize, String)>,
}

impl Dates {
    pub fn new(cells: &[&str], options: &Options) -> Self {
        let example = |order| cells.iter().find(|cell| Numeric::read(cell).and_then(|it| it.order()) == Some(order));
        let (order, clash) = match (options.date_order, example(DateOrder::Dmy), example(DateOrder::Mdy)) {
            (Some(stated), ..) => (Some(stated), None),
            (None, Some(day_first), Some(month_first)) => (None, Some([quote(day_first), quote(month_first)])),
            (None, Some(_), None) => (Some(DateOrder::Dmy), None),
            (None, None, month_first) => (month_first.map(|_| DateOrder::Mdy), None),
        };
        Self { zone: options.zone.clone(), order, clash, ambiguous: vec![], unanchored: vec![], year_last: vec![] }
    }

    /// The cell in words that mean one thing. `None` if it could be two days.
    fn spelled_out(&self, cell: &str) -> Result<Option<String>, String> {
        // A cell that was formatted as a date and time has midnight for a day alone.
        let midnights = [" 00:00:00", " 00:00", " 0:00:00", " 0:00", "T00:00:00", " 12:00:00 AM", " 12:00 AM"];
        let cell = midnights.iter().find_map(|midnight| cell.strip_suffix(midnight)).unwrap_or(cell);
        let this_year = time::now(&self.zone).year();
        let full_year = |year: &str| match year.parse::<i16>().unwrap_or_default() {
            short @ ..100 if (2000 + short - this_year).abs() <= FARTHEST_SHORT_YEAR => Ok(2000 + short),
            ..100 => Err(format!("write the year of {} with four digits", quote(cell))),
            year => Ok(year),
        };
        if let Some(days) = cell.parse().ok().filter(|days| SERIAL_DAYS.contains(days)) {
            return Ok(Some(date(1899, 12, 30).saturating_add(i32::days(days)).to_string()));
        }
        // A month's name may stand between dashes or slashes, as in `15/Jan/27 9:15 AM`.
        let parts: Vec<&str> = cell.splitn(4, ['-', '/', ' ']).collect();
        if let [day, month, year, ref clock @ ..] = parts[..]
            && day.parse::<u8>().is_ok()
            && year.parse::<u16>().is_ok()
            && (year.len() == 4 || year.len() == 2 && (clock.is_empty() || !cell.starts_with(&format!("{day} "))))
            && month.chars().all(char::is_alphabetic)
        {
            return Ok(Some(text::one_line(&format!("{day} {month} {} {}", full_year(year)?, clock.concat()))));
        }
        let Some(numeric) = Numeric::read(cell) else { return Ok(Some(cell.to_owned())) };
        // Wherever dates are written with dots, the day comes first.
        let is_plain = numeric.first == numeric.second || numeric.has_dots && self.clash.is_none();
        let (day, month) = match self.order.or(numeric.order()).or(is_plain.then_some(DateOrder::Dmy)) {
            Some(DateOrder::Dmy) => (numeric.first, numeric.second),
            Some(DateOrder::Mdy) => (numeric.second, numeric.first),
            None if numeric.first.max(numeric.second) <= 12 && numeric.first.min(numeric.second) > 0 => {
                return Ok(None);
            }
            None => (numeric.first, numeric.second),
        };
        let month = jiff::civil::Date::new(this_year, month as i8, 1).map_err(|_| not_a_date(cell))?.strftime("%B");
        let year = numeric.year.map(full_year).transpose()?.map(|year| year.to_string()).unwrap_or_default();
        Ok(Some(text::one_line(&format!("{day} {month} {year} {}", numeric.rest))))
    }

    /// When it is due, and its words if they would mean another day at another time.
    pub fn due(&mut self, place: usize, cell: &str) -> Result<(Option<When>, Option<String>), String> {
        // Of a range, as Notion writes it, the end is when it is due.
        let end = text::one_line(cell.rsplit('→').next().unwrap_or(cell));
        let Some(words) = self.spelled_out(&end)? else {
            self.ambiguous.push((place, quote(cell)));
            return Ok((None, None));
        };
        // A list that is being moved has dates on both sides of today, so one without a year is the nearest.
        let when = When::parse_nearest("due", &words, &self.zone).map_err(|_| not_a_date(cell))?;
        if may_begin_with_its_year(&end, time::now(&self.zone).year()) {
            self.year_last.push((place, format!("{} is {}", quote(cell), when.label(&self.zone))));
        }
        let years_on = When::Day(time::now(&self.zone).date().saturating_add(3.years()));
        let is_anchored =
            Phrase { field: "due", text: &words, zone: &self.zone }.read(Origin::At(years_on)).ok() == Some(when);
        if is_anchored {
            return Ok((Some(when), None));
        }
        self.unanchored.push((place, format!("{} is {}", quote(cell), when.label(&self.zone))));
        Ok((Some(when), Some(words)))
    }

    pub fn instant(&mut self, place: usize, cell: &str) -> Result<Option<i64>, String> {
        Ok(self.due(place, cell)?.0.map(|when| when.start(&self.zone)))
    }

    /// Asks about the dates that could be two days, and warns of those that had no year.
    pub fn report(self, drafts: &mut Drafts) {
        drafts.warn("dates without a year are taken as the nearest, past or future", self.unanchored);
        drafts.warn("a year of two digits is taken to stand last", self.year_last);
        let Some((place, cell)) = self.ambiguous.first() else { return };
        let why = match self.clash {
            Some([day_first, month_first]) => format!("the file has both {day_first} and {month_first}"),
            None => "no other date in its column settles it".to_owned(),
        };
        let more = Some(self.ambiguous.len() - 1).filter(|more| *more > 0).map(|more| format!(", like {more} more"));
        let problem = format!(
            "{cell} is ambiguous{}, and {why}; give `date_order` as `dmy` if the day comes first, or as `mdy`",
            more.unwrap_or_default()
        );
        drafts.problems.push((*place, problem));
    }
}

/// `26-12-31` may be short for 2026-12-31.
fn may_begin_with_its_year(cell: &str, this_year: i16) -> bool {
    let is_near = |first: u8| (2000 + i16::from(first) - this_year).abs() <= 1;
    Numeric::read(cell)
        .is_some_and(|date| date.year.is_some_and(|year| year.len() == 2) && is_near(date.first) && date.second <= 12)
        && cell.contains('-')
}

fn not_a_date(cell: &str) -> String {
    format!("{} is not a date; write it as 2027-03-04, or as 2027-03-04 14:30", quote(cell))
}
