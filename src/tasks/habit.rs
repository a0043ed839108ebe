//! Repeating tasks: when one is next due, and how long its streak is.

use jiff::{
    civil::{Date, Time},
    tz::TimeZone,
};
use serde::{Deserialize, Serialize};

use crate::time::{self, When, repeat::Cadence};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Habit {
    /// As the user wrote it.
    pub repeat: String,
    #[serde(flatten)]
    cadence: Cadence,
    /// The time of day that it is due, which a skipped hour must not shift for good.
    time: Option<Time>,
    /// The zone of that time. Whoever does the habit, it stays by this clock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    zone: Option<String>,
    pub streak: u32,
    /// While `due` has been moved: the day on which the rule had put that turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    turn: Option<Date>,
}

impl Habit {
    /// The habit and its first due time. That is `due` if `keeps_due`, else the first day that fits the rule from
    /// `due` or `today` on.
    pub fn start(
        repeat: &str,
        due: Option<When>,
        keeps_due: bool,
        today: Date,
        streak: u32,
        zone: &TimeZone,
    ) -> Result<(Self, When), String> {
        let from = due.map_or(today, |due| due.day(zone));
        let mut cadence = Cadence::start(repeat, from, "habit")?;
        if keeps_due {
            cadence.first = from;
        }
        let first = cadence.first;
        let time = match due {
            Some(When::At(seconds)) => Some(zone.to_datetime(time::timestamp(seconds)).time()),
            _ => None,
        };
        let own_zone = time.and(zone.iana_name()).map(str::to_owned);
        let habit = Self { repeat: repeat.trim().to_owned(), cadence, time, zone: own_zone, streak, turn: None };
        let due = due.filter(|due| due.day(zone) == first).unwrap_or_else(|| habit.due_on(first, zone));
        Ok((habit, due))
    }

    /// The zone in which its days are counted. One with no time of day goes by the zone of whoever looks at it.
    pub fn clock(&self, viewers: &TimeZone) -> TimeZone {
        self.zone.as_deref().and_then(|name| time::zone(name).ok()).unwrap_or_else(|| viewers.clone())
    }

    /// The rule as it is applied, whatever was written.
    pub fn in_words(&self) -> String {
        self.cadence.in_words()
    }

    fn due_on(&self, day: Date, zone: &TimeZone) -> When {
        self.time.map_or(When::Day(day), |time| When::At(time::instant(day.to_datetime(time), zone)))
    }

    /// Moves the turn that is due at `old` alone. Gives false, and changes nothing, where `new` is a whole turn earlier
    /// or more: that is no single turn's move, and the turns in between would be lost.
    pub fn move_turn(&mut self, old: When, new: When, zone: &TimeZone) -> bool {
        let turn = self.turn.unwrap_or(old.day(zone));
        let gap = self.cadence.day_after(turn).map(|next| next.duration_since(turn));
        let is_one_turn = gap.is_none_or(|gap| turn.duration_since(new.day(zone)) < gap);
        if is_one_turn {
            self.turn = Some(turn);
        }
        is_one_turn
    }

    /// When the turn after the one that is due at `due` comes, or the first after `today` if that is later.
    pub fn next_turn(&self, due: When, today: Date, zone: &TimeZone) -> Option<When> {
        Some(self.due_on(self.cadence.day_after(self.last_day_of_turn(due, zone).max(today))?, zone))
    }

    /// A turn that was brought forward still stands for its own day.
    fn last_day_of_turn(&self, due: When, zone: &TimeZone) -> Date {
        self.turn.map_or(due.day(zone), |turn| turn.max(due.day(zone)))
    }

    pub fn streak_now(&self, due: When, viewers: &TimeZone) -> u32 {
        let clock = self.clock(viewers);
        self.streak_on(time::now(&clock).date(), due, &clock)
    }

    /// A streak holds until the day comes on which the habit is due again.
    fn streak_on(&self, today: Date, due: When, zone: &TimeZone) -> u32 {
        let is_missed = self.cadence.day_after(self.last_day_of_turn(due, zone)).is_some_and(|next| next <= today);
        if is_missed { 0 } else { self.streak }
    }

    /// Counts it as done `today`, and gives the next due time. Missed days are not owed.
    pub fn complete(&mut self, due: When, today: Date, zone: &TimeZone) -> Option<When> {
        self.streak = self.streak_on(today, due, zone) + 1;
        let next = self.next_turn(due, today, zone);
        self.turn = None;
        next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The due value and streak after doing it on each of `days`.
    fn after(repeat: &str, due: &str, days: &[&str]) -> (String, u32) {
        let zone = time::zone("Europe/Berlin").unwrap();
        let due = When::parse("due", due, &zone).unwrap();
        let (mut habit, mut due) = Habit::start(repeat, Some(due), true, due.day(&zone), 0, &zone).unwrap();
        for day in days {
            due = habit.complete(due, day.parse().unwrap(), &zone).unwrap();
        }
        (due.value(&zone), habit.streak)
    }

    #[test]
    fn doing_it_moves_the_due_day_and_counts_the_streak() {
        assert_eq!(after("daily", "2027-01-04", &["2027-01-04", "2027-01-05"]), ("2027-01-06".into(), 2));
        assert_eq!(after("daily", "2027-01-04", &["2027-01-04", "2027-01-07"]), ("2027-01-08".into(), 1));
        assert_eq!(after("weekdays", "2027-01-08", &["2027-01-08", "2027-01-11"]), ("2027-01-12".into(), 2));
        assert_eq!(after("every other week", "2027-01-08", &["2027-01-06", "2027-01-25"]), ("2027-02-05".into(), 2));
        assert_eq!(after("Mondays and Thursdays", "2027-01-04", &["2027-01-04"]), ("2027-01-07".into(), 1));
    }

    #[test]
    fn with_no_day_named_it_is_first_due_on_the_next_that_fits() {
        let zone = time::zone("Europe/Berlin").unwrap();
        let friday = When::parse("due", "2026-12-25T09:00", &zone).unwrap();
        let first = |repeat, due| Habit::start(repeat, due, false, friday.day(&zone), 0, &zone).unwrap().1.value(&zone);
        assert_eq!(first("every 2 weeks on tuesday", None), "2026-12-29");
        assert_eq!(first("monthly", None), "2026-12-25");
        assert_eq!(first("every monday", Some(friday)), "2026-12-28T09:00:00+01:00");
    }

    #[test]
    fn short_months_and_clock_changes_do_not_make_it_drift() {
        assert_eq!(after("monthly", "2027-01-31", &["2027-01-31"]).0, "2027-02-28");
        assert_eq!(after("monthly", "2027-01-31", &["2027-01-31", "2027-02-28"]).0, "2027-03-31");
        assert_eq!(after("monthly on 30", "2027-01-30", &["2027-01-30"]).0, "2027-02-28");
        assert_eq!(after("yearly", "2028-02-29", &["2028-02-29"]).0, "2029-02-28");
        assert_eq!(after("daily", "2027-03-27T02:30", &["2027-03-27", "2027-03-28"]).0, "2027-03-29T02:30:00+02:00");
    }
}
