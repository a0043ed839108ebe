//! Working hours, and the gaps that busy times leave in them.

use jiff::civil::{Time, Weekday, time as clock};
use serde::{Deserialize, Serialize};

use super::{DAY, WORK_END_HOUR, When, Window, instant, time_of_day, weekday};
use crate::{
    error::{Error, Result},
    text::quote,
};

const DAY_NAMES: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

/// A start and an end, in seconds.
pub type Stretch = (i64, i64);

/// An end that is not after the start falls on the next day.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hours {
    start: Time,
    end: Time,
    /// From Monday on.
    days: [bool; 7],
}

impl Default for Hours {
    fn default() -> Self {
        let days = [true, true, true, true, true, false, false];
        Self { start: clock(9, 0, 0, 0), end: clock(WORK_END_HOUR, 0, 0, 0), days }
    }
}

fn time_or_hour(field: &str, text: &str) -> Result<Time> {
    let problem = || Error::field(field, format!("{} is not a time of day such as 09:00 or 5pm", quote(text)));
    time_of_day(text).ok_or_else(problem)
}

/// Reads the argument `field`, which is a time of day. An hour alone must leave no doubt which half of the day is meant.
pub fn clock_time(field: &str, text: &str) -> Result<Time> {
    match text.trim().parse::<u8>() {
        Ok(hour @ 1..=12) if !text.trim().starts_with('0') => {
            Err(Error::field(field, format!("`{hour}` is ambiguous; write {hour}am, {hour}pm or {hour:02}:00")))
        }
        _ => time_or_hour(field, text),
    }
}

fn place_of(day: Weekday) -> usize {
    day.to_monday_zero_offset().unsigned_abs().into()
}

impl Hours {
    pub const ALWAYS: Self = Self { start: Time::midnight(), end: Time::midnight(), days: [true; 7] };

    pub fn every_day(start: Time, end: Time) -> Self {
        Self { start, end, days: [true; 7] }
    }

    /// These hours with the arguments `work_start`, `work_end` and `work_days`, where they are given.
    pub fn with(&self, start: Option<&str>, end: Option<&str>, days: &[String]) -> Result<Self> {
        let hour = |field, text: Option<&str>, default| match text {
            None => Ok(default),
            Some("24:00" | "24") => Ok(Time::midnight()),
            Some(text) => time_or_hour(field, text),
        };
        let mut hours = Self {
            start: hour("work_start", start, self.start)?,
            end: hour("work_end", end, self.end)?,
            days: if days.is_empty() { self.days } else { [false; 7] },
        };
        for name in days {
            let problem = || Error::field("work_days", format!("{} is not a weekday such as `mon`", quote(name)));
            hours.days[place_of(weekday(&name.to_lowercase()).ok_or_else(problem)?)] = true;
        }
        let is_new = (hours.start, hours.end) != (self.start, self.end);
        let says_morning = end.is_some_and(|end| end.contains(char::is_alphabetic));
        if is_new && !says_morning && hours.is_likely_a_slip() {
            let [from, to] = hours.edges();
            let twelve_hour = |half: &str| hours.end.strftime("%-I:%M").to_string().replace(":00", "") + half;
            let advice = match hours.end.hour() {
                ..12 => format!("write {}, or {} for the next morning", twelve_hour("pm"), twelve_hour("am")),
                _ => format!("give a later one, or {} for the next day", twelve_hour("pm")),
            };
            return Err(Error::field(
                "work_end",
                format!("{from} to {to} is ambiguous, as it runs overnight; {advice}"),
            ));
        }
        Ok(hours)
    }

    /// Whether they run overnight in a way that no night shift does, as 09:00 to 05:00.
    fn is_likely_a_slip(&self) -> bool {
        const LONGEST_NIGHT_HOURS: i64 = 16;
        let is_overnight = Time::midnight() < self.end && self.end < self.start;
        let hours = 24 + self.end.duration_since(self.start).as_hours();
        is_overnight && (self.start.hour() <= 12 && self.end.hour() > 0 || hours > LONGEST_NIGHT_HOURS)
    }

    /// The start and the end, such as `09:00`.
    pub fn edges(&self) -> [String; 2] {
        [self.start, self.end].map(|edge| edge.strftime("%H:%M").to_string())
    }

    pub fn day_names(&self) -> Vec<&'static str> {
        DAY_NAMES.into_iter().zip(self.days).filter(|(_, works)| *works).map(|(name, _)| name).collect()
    }

    /// The working time in `window`, by the clock of its zone.
    pub fn shifts(&self, window: &Window) -> Vec<Stretch> {
        let first_day = When::At(window.from - DAY).day(&window.zone);
        let mut shifts: Vec<Stretch> = vec![];
        for day in first_day.series(jiff::Span::new().days(1)).filter(|day| self.days[place_of(day.weekday())]) {
            let last_day = if self.end <= self.start { day.tomorrow().unwrap_or(day) } else { day };
            let start = instant(day.to_datetime(self.start), &window.zone).max(window.from);
            let end = instant(last_day.to_datetime(self.end), &window.zone).min(window.to);
            match shifts.last_mut() {
                _ if start >= window.to => break,
                Some(last) if last.1 == start => last.1 = end,
                _ if start < end => shifts.push((start, end)),
                _ => {}
            }
        }
        shifts
    }

    /// Every gap that the `taken` stretches, in order of start, leave in these hours.
    pub fn gaps(&self, taken: &[Stretch], window: &Window) -> Vec<Stretch> {
        let mut taken = taken.iter().peekable();
        let (mut gaps, mut free_from) = (vec![], i64::MIN);
        for (start, end) in self.shifts(window) {
            free_from = free_from.max(start);
            loop {
                let next = taken.next_if(|(taken_from, _)| *taken_from < end);
                let free_to = next.map_or(end, |(taken_from, _)| *taken_from);
                if free_to > free_from {
                    gaps.push((free_from, free_to));
                }
                let Some((_, taken_to)) = next else { break };
                free_from = free_from.max(*taken_to);
            }
        }
        gaps
    }
}
