//! Gives a whole series other times or another rule. Its exceptions follow.

use std::{collections::HashSet, ops::ControlFlow};

use super::{
    Edit, Repeat,
    clock::Clock,
    exceptions::Exceptions,
    node::Node,
    object::{Object, beyond_us, define_zone, nominal_wall},
    removal::Removal,
    rule,
};
use crate::{
    error::{Error, Result},
    ical::{Frame, Span, series::Master},
    time::{DAY, recurrence::Rule},
};

/// The work allowed for counting the instances of one rule.
const COUNTING_STEPS: u64 = 2_000_000;

/// How many times `rule` gives from `start` on and before `wall`. The start always counts.
pub fn count_before(rule: &Rule, start: i64, wall: i64) -> Result<u64> {
    let (mut count, mut steps) = (u64::from(start < wall), COUNTING_STEPS);
    let walked = rule.walk(start, start + 1..=wall - 1, &mut steps, &mut |_| {
        count += 1;
        ControlFlow::Continue(())
    });
    walked.map(|()| count).map_err(|_| beyond_us("the series repeats too often"))
}

/// The one rule of a series, as it is written and as it was read.
pub struct OnlyRule<'a> {
    pub text: &'a str,
    pub rule: Rule,
    /// The last key that it allows.
    pub last: Option<i64>,
}

pub fn only_rule<'a>(master: &Master, event: &'a Node) -> Result<Option<OnlyRule<'a>>> {
    let rules = master.repeats.as_ref().map_or(&[][..], |repeats| &repeats.rules);
    if rules.len() > 1 || event.has("EXRULE") {
        return Err(beyond_us("the series has several rules"));
    }
    let line = event.all("RRULE").find(|line| !line.value().is_empty());
    Ok(line.zip(rules.first()).map(|(line, bound)| OnlyRule {
        text: line.value(),
        rule: bound.rule.clone(),
        last: bound.last,
    }))
}

/// How the instances of a series move.
pub(super) struct Move<'a> {
    master: &'a Master,
    old_clock: Clock,
    new_clock: Clock,
    /// Seconds on the wall clock.
    by: i64,
    /// The new frame and length. `None` when only the rule changes.
    wanted: Option<Span>,
}

impl Move<'_> {
    fn wall(&self, key: i64) -> i64 {
        nominal_wall(self.master, &self.old_clock, key) + self.by
    }

    fn first_wall(&self) -> i64 {
        self.wall(self.master.key(self.master.start))
    }

    /// Puts `event`, which stands for the instance `key`, at that instance's new time.
    fn place(&self, event: &mut Node, key: i64, length: i64) {
        let (wall, clock) = (self.wall(key), &self.new_clock);
        let (frame, start) = if clock.is_day() {
            (Frame::Day, wall.div_euclid(DAY) * DAY)
        } else {
            (Frame::Instant, clock.instant(wall))
        };
        clock.set_span(event, Span { frame, start, end: start + length });
        // The rule goes by this time, even if the clocks skip it on this one day.
        clock.set(event, "DTSTART", wall);
    }
}

/// How a new rule differs from the old one.
pub(super) struct NewDays {
    pub removal: Removal,
    pub adds_any: bool,
}

impl Object {
    /// The move by which the instance `anchor` takes the time that `edit` gives.
    pub(super) fn movement(&self, anchor: i64, edit: &Edit) -> Result<Move<'_>> {
        self.check_understood()?;
        let ((master, place), wanted) = (self.master()?, edit.span);
        let old_clock = self.clock_of(&self.calendar.children[place], master.frame)?;
        let mut new_clock = self.clock_for(&old_clock, wanted.map_or(master.frame, |span| span.frame));
        if let Some(zone) = edit.zone.as_ref().filter(|zone| !new_clock.is_day() && new_clock.zone != **zone) {
            new_clock = Clock { of_the_end: new_clock.of_the_end, ..Clock::of_zone(zone) };
        }
        if wanted.is_some_and(|span| !new_clock.can_write(span.frame, span.start)) {
            return Err(super::repeated_hour());
        }
        let anchor_wall = nominal_wall(master, &old_clock, anchor);
        let is_where_it_was =
            |span: &Span| span.frame == master.frame && span.start == anchor && new_clock.form == old_clock.form;
        let moved = wanted.filter(|span| !is_where_it_was(span));
        let by = moved.map_or(0, |span| new_clock.wall(span.frame, span.start) - anchor_wall);
        Ok(Move { master, old_clock, new_clock, by, wanted })
    }

    /// Moves the series and changes its rule. Gives the places of the overrides that lie past its new end, which are
    /// left for the caller to drop, so that every child keeps its place until then.
    pub(super) fn reschedule(&self, calendar: &mut Node, anchor: i64, edit: &Edit) -> Result<Vec<usize>> {
        let (movement, (master, place)) = (self.movement(anchor, edit)?, self.master()?);
        let mut event = self.calendar.children[place].clone();
        if let Some(span) = movement.wanted {
            movement.place(&mut event, master.key(master.start), span.end - span.start);
            if movement.old_clock.form != movement.new_clock.form {
                define_zone(calendar, &movement.new_clock, movement.first_wall());
            }
        }
        self.move_repeats(&mut event, &movement, &edit.repeat)?;
        let mut past_the_end = vec![];
        for (key, place) in self.override_places() {
            if matches!(edit.repeat, Repeat::By(_)) && ends_before(&event, &movement, movement.wall(key))? {
                past_the_end.push(place);
            }
        }
        calendar.children[place] = event;
        self.move_overrides(calendar, &movement, edit.own_span.map(|span| (anchor, span)))?;
        Ok(past_the_end)
    }

    /// Compares the series, as `movement` moves it, with what it has become under a new rule.
    pub(super) fn new_days(&self, movement: &Move<'_>, after: &Self) -> Result<NewDays> {
        let (clock, (new_master, _)) = (&movement.new_clock, after.master()?);
        let moved =
            |key: i64| if clock.is_day() { movement.wall(key).div_euclid(DAY) * DAY } else { movement.wall(key) };
        let horizon = self.horizon(after.horizon(i64::MIN));
        let new_walls = |horizon: i64| {
            after.occurrences_before(horizon).into_iter().map(|it| nominal_wall(new_master, clock, it.key))
        };
        // Each side looks a little further than the other, so that nothing counts as missing for lying at the edge.
        let slack = movement.by.abs() + 2 * DAY;
        let kept: HashSet<i64> = new_walls(horizon + slack).collect();
        let had: HashSet<i64> = self.occurrences_before(horizon + slack).iter().map(|it| moved(it.key)).collect();
        Ok(NewDays {
            removal: self.removal(horizon, |key| !kept.contains(&moved(key))),
            adds_any: new_walls(horizon).any(|wall| !had.contains(&wall)),
        })
    }

    fn move_repeats(&self, event: &mut Node, movement: &Move<'_>, repeat: &Repeat) -> Result<()> {
        let Move { master, old_clock, new_clock, by, .. } = movement;
        let start = movement.first_wall();
        let before = Exceptions::of(master, old_clock);
        let mut exceptions = before.clone().moved(*by);
        let has_moved = *by != 0 || old_clock.form != new_clock.form;
        match repeat {
            Repeat::By(new_rule) => {
                event.remove("EXRULE");
                event.set("RRULE", &rule::text_of(new_rule, new_clock, start)?);
                // An occurrence that somebody changed by hand stays, even if the new rule does not give its day.
                let written = written_rule(event)?;
                for instance in self.series.overrides.iter().filter(|instance| !instance.cancelled) {
                    let wall = movement.wall(instance.key);
                    let is_added = exceptions.added.iter().any(|(added, _)| *added == wall);
                    if !is_added && !rule::gives(&written, start, wall) {
                        exceptions.added.push((wall, None));
                    }
                }
                // Nothing stays beyond the end that was asked for.
                for (wall, length) in std::mem::take(&mut exceptions.added) {
                    if !ends_before(event, movement, wall)? {
                        exceptions.added.push((wall, length));
                    }
                }
            }
            Repeat::AsBefore if has_moved => {
                let has_exceptions = !before.is_empty() || !self.series.overrides.is_empty();
                if let Some(text) = moved_rule(event, movement, has_exceptions)? {
                    event.set("RRULE", &text);
                }
            }
            Repeat::AsBefore | Repeat::Never => {}
        }
        if has_moved || exceptions != before {
            exceptions.write(event, new_clock);
        }
        Ok(())
    }

    /// An override that only says something else moves with the series. One with a time of its own keeps that time,
    /// unless it is the one that is `named`, with its key and its new time.
    fn move_overrides(&self, calendar: &mut Node, movement: &Move<'_>, named: Option<(i64, Span)>) -> Result<()> {
        let Some(wanted) = movement.wanted else { return Ok(()) };
        let has_moved = movement.by != 0 || movement.old_clock.form != movement.new_clock.form;
        for (instance, (key, place)) in self.series.overrides.iter().zip(self.override_places()) {
            let usual = movement.master.span(key);
            let is_at_the_usual_start = (instance.span.frame, instance.span.start) == (usual.frame, usual.start);
            let keeps_its_kind = movement.old_clock.is_day() == movement.new_clock.is_day();
            if instance.span == usual {
                movement.place(&mut calendar.children[place], key, wanted.end - wanted.start);
            } else if let Some((_, span)) = named.filter(|(named_key, _)| *named_key == key) {
                self.move_one(calendar, place, instance.span.frame, span)?;
            } else if is_at_the_usual_start && keeps_its_kind && has_moved {
                movement.place(&mut calendar.children[place], key, instance.span.end - instance.span.start);
            }
            if has_moved {
                movement.new_clock.set(&mut calendar.children[place], "RECURRENCE-ID", movement.wall(key));
            }
        }
        Ok(())
    }
}

/// The text of the series' rule after the move, if it has a rule.
fn moved_rule(event: &Node, movement: &Move<'_>, has_exceptions: bool) -> Result<Option<String>> {
    let Some(OnlyRule { text, rule, last }) = only_rule(movement.master, event)? else { return Ok(None) };
    let start = movement.first_wall();
    let is_possible = !(movement.new_clock.is_day() && rule.repeats_within_a_day());
    let must_be_exact = has_exceptions || rule.until.is_some();
    let moved = rule::moved(text, &rule, [start - movement.by, start], must_be_exact).filter(|_| is_possible);
    let moved = moved.ok_or_else(|| {
        Error::field(
            "repeat",
            format!("the series repeats by {text}, which cannot follow that start; say how it should"),
        )
    })?;
    let until = last.filter(|_| rule.until.is_some()).map(|last| movement.new_clock.until(movement.wall(last)));
    Ok(Some(rule::with_part(&moved, "UNTIL", until)))
}

/// The rule that we have just written into `event`.
fn written_rule(event: &Node) -> Result<Rule> {
    event.get("RRULE").map_or("", |line| line.value()).parse().map_err(Error::internal)
}

/// Whether that rule has ended before `wall`.
fn ends_before(event: &Node, movement: &Move<'_>, wall: i64) -> Result<bool> {
    let rule = written_rule(event)?;
    Ok(match (rule.count, &rule.until) {
        (Some(count), _) => count_before(&rule, movement.first_wall(), wall)? >= count,
        // Both are written in one form, so their texts compare as their times do.
        (None, Some(until)) => movement.new_clock.until(wall) > *until,
        (None, None) => false,
    })
}
