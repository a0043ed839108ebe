//! The occurrences of a series within a window.

use std::{collections::HashSet, ops::ControlFlow};

use jiff::tz::TimeZone;

use super::series::{BoundedRule, Details, Frame, Master, Override, Repeats, Series, Span};
use crate::{
    config::Limits,
    time::{self, DAY, Window},
};

#[derive(Clone, Copy, Debug)]
pub struct Occurrence<'a> {
    pub span: Span,
    pub details: &'a Details,
}

/// What expanding one feed may cost.
pub struct Budget {
    pub per_series: usize,
    occurrences: usize,
    steps: u64,
}

impl Budget {
    pub fn new(limits: &Limits) -> Self {
        let occurrences = limits.occurrences_per_feed;
        Self {
            per_series: limits.occurrences_per_series,
            occurrences,
            steps: (occurrences as u64).saturating_mul(50).max(1_000_000),
        }
    }

    pub fn is_spent(&self) -> bool {
        self.occurrences == 0 || self.steps == 0
    }
}

impl Series {
    /// Those that overlap `window`, in order, and whether that is all of them or the budget cut them short.
    pub fn expand(&self, window: &Window, budget: &mut Budget) -> (Vec<Occurrence<'_>>, bool) {
        let limit = budget.per_series.min(budget.occurrences);
        let allowed = budget.steps.min(2_000_000);
        let mut expansion = Expansion { series: self, window, limit, steps: allowed, found: vec![], whole: true };
        let repeats = self.master.as_ref().and_then(|master| Some((master, master.repeats.as_deref()?)));
        for instance in self.overrides.iter().filter(|instance| !instance.cancelled) {
            if !repeats.is_some_and(|(master, repeats)| repeats.excludes(master, instance.key)) {
                expansion.add(instance.span, &instance.details);
            }
        }
        match (repeats, &self.master) {
            (Some((master, repeats)), _) => expansion.repeating(master, repeats),
            (None, Some(master)) if !self.is_overridden(master.start) => {
                expansion.add(master.span(master.start), &master.details)
            }
            _ => {}
        }
        let Expansion { mut found, whole, steps, .. } = expansion;
        found.sort_by_key(|occurrence| occurrence.span.start);
        let whole = whole && found.len() <= limit;
        // Single events cost no more than the bytes that state them, so no rule can crowd them out.
        if repeats.is_none() {
            return (found, true);
        }
        found.truncate(limit);
        budget.occurrences -= found.len();
        budget.steps -= allowed - steps;
        (found, whole)
    }

    fn is_overridden(&self, key: i64) -> bool {
        self.overrides.binary_search_by_key(&key, |instance| instance.key).is_ok()
    }
}

impl Repeats {
    fn excludes(&self, master: &Master, key: i64) -> bool {
        self.except_keys.binary_search(&key).is_ok()
            || !self.except_days.is_empty()
                && self.except_days.binary_search(&(master.wall(key).div_euclid(DAY) * DAY)).is_ok()
    }
}

struct Expansion<'a, 'w> {
    series: &'a Series,
    window: &'w Window,
    limit: usize,
    steps: u64,
    found: Vec<Occurrence<'a>>,
    whole: bool,
}

impl<'a> Expansion<'a, '_> {
    fn add(&mut self, span: Span, details: &'a Details) {
        let (start, end) = span.place(&self.window.zone);
        if self.window.holds(start, end) {
            self.found.push(Occurrence { span, details });
        }
    }

    /// Each THISANDFUTURE override starts a stretch of the series with its own shift, length and details.
    fn repeating(&mut self, master: &'a Master, repeats: &'a Repeats) {
        let turns: Vec<&Override> = self.series.overrides.iter().filter(|instance| instance.and_future).collect();
        for stretch in 0..=turns.len() {
            let turn = stretch.checked_sub(1).map(|index| turns[index]);
            if turn.is_some_and(|turn| turn.cancelled) {
                continue;
            }
            let keys = turn.map_or(i64::MIN, |turn| turn.key)..turns.get(stretch).map_or(i64::MAX, |next| next.key);
            let shift = turn.map_or(0, |turn| master.wall(turn.span.start) - master.wall(turn.key));
            let span_of = |key: i64, end: Option<i64>| {
                let Some(turn) = turn else {
                    return end.map_or_else(|| master.span(key), |end| Span { frame: master.frame, start: key, end });
                };
                let moved = master.wall(key) - master.wall(turn.key);
                let start = match turn.span.frame {
                    Frame::Instant => master.key(master.wall(key) + shift),
                    Frame::Floating => turn.span.start + moved,
                    Frame::Day => turn.span.start + moved.div_euclid(DAY) * DAY,
                };
                Span { frame: turn.span.frame, start, end: start + turn.span.end - turn.span.start }
            };
            let length = turn.map_or(master.length.roughly(), |turn| turn.span.end - turn.span.start);
            let slack = if turn.is_some() { 2 * DAY } else { 0 };
            let zone = match master.frame {
                Frame::Instant => master.zone.as_ref().map_or(&UTC, |zone| zone.rules()),
                Frame::Floating | Frame::Day => &self.window.zone,
            };
            let first =
                wall_bounds(self.window.from - length, zone).0.min(wall_bounds(self.window.from, zone).0 - length);
            let first = (first - shift - slack).max(keys.start.saturating_sub(DAY));
            let last = (wall_bounds(self.window.to, zone).1 - shift + slack).min(keys.end.saturating_add(DAY));

            let mut excepted = HashSet::new();
            for rule in &repeats.except_rules {
                self.whole &= walk(master, rule, first, last, &mut self.steps, &mut |key| {
                    excepted.insert(key);
                    ControlFlow::Continue(())
                });
            }
            let details = turn.map_or(&master.details, |turn| &turn.details);
            let mut steps = self.steps.saturating_sub(repeats.dates.len() as u64);
            if steps == 0 {
                (self.whole, self.steps) = (false, 0);
                return;
            }
            let mut whole = true;
            let mut offer = |key: i64, end: Option<i64>, room: &mut usize| {
                let is_free = !repeats.excludes(master, key) && !self.series.is_overridden(key);
                if keys.contains(&key) && is_free && excepted.insert(key) {
                    let before = self.found.len();
                    self.add(span_of(key, end), details);
                    *room += self.found.len() - before;
                }
                if *room > self.limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            for (key, end) in repeats.dates.iter().copied().chain([(master.key(master.start), None)]) {
                let _ = offer(key, end, &mut 0);
            }
            for rule in &repeats.rules {
                let mut taken = 0;
                whole &= walk(master, rule, first, last, &mut steps, &mut |key| offer(key, None, &mut taken));
            }
            self.whole &= whole;
            self.steps = steps;
        }
    }
}

static UTC: TimeZone = TimeZone::UTC;

/// Visits a rule's keys between two wall-clock times. Gives false when it ran out of steps.
fn walk(
    master: &Master,
    bound: &BoundedRule,
    first: i64,
    last: i64,
    steps: &mut u64,
    visit: &mut dyn FnMut(i64) -> ControlFlow<()>,
) -> bool {
    let zone = master.zone.as_ref().map_or(&UTC, |zone| zone.rules());
    let last = bound.last.map_or(last, |key| last.min(wall_bounds(key, zone).1));
    let mut visit = |wall: i64| {
        let key = master.key(if master.frame == Frame::Day { wall.div_euclid(DAY) * DAY } else { wall });
        if bound.last.is_none_or(|last| key <= last) { visit(key) } else { ControlFlow::Continue(()) }
    };
    bound.rule.walk(master.start, first..=last, steps, &mut visit).is_ok()
}

/// The least and the greatest wall-clock time that `instant` can stand for near a change of the clocks.
fn wall_bounds(instant: i64, zone: &TimeZone) -> (i64, i64) {
    let [before, after] =
        [-2 * DAY, 2 * DAY].map(|away| i64::from(zone.to_offset(time::timestamp(instant + away)).seconds()));
    (instant + before.min(after), instant + before.max(after))
}
