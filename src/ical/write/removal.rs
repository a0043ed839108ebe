//! Which occurrences a write takes away.

use super::object::Object;
use crate::{
    ical::{Occurrence, Span},
    time::{self, DAY, Window},
};

/// How far a series without an end is followed. Even a rule that skips years shows its pattern by then.
const YEARS_AHEAD: i64 = 6;

const MOST_COUNTED: usize = 50_000;

#[derive(Default)]
pub struct Removal {
    /// In order.
    pub spans: Vec<Span>,
    /// Those of them that had been changed separately.
    pub changed: Vec<Span>,
    /// Whether more follow than were counted.
    pub goes_on: bool,
}

impl Object {
    /// An instant by which the series has ended, or has gone on for years after both `since` and now.
    pub(super) fn horizon(&self, since: i64) -> i64 {
        let (first, last) = self.series.rough_bounds();
        if self.series.rule_reach().is_some() {
            return last.max(since) + 2 * DAY;
        }
        let last_changed = self.series.overrides.last().map_or(first, |instance| instance.key);
        last_changed.max(since).max(time::now_millis() / 1000) + YEARS_AHEAD * 366 * DAY
    }

    pub(super) fn occurrences_before(&self, horizon: i64) -> Vec<Occurrence<'_>> {
        self.occurrences(
            &Window { to: horizon.min(time::LATEST), ..Window::all_time(&self.setting.zone) },
            MOST_COUNTED,
        )
    }

    /// Its occurrences up to `horizon` whose keys are gone.
    pub(super) fn removal(&self, horizon: i64, is_gone: impl Fn(i64) -> bool) -> Removal {
        let all = self.occurrences_before(horizon);
        let mut removal = Removal::default();
        for occurrence in all.iter().filter(|occurrence| is_gone(occurrence.key)) {
            removal.spans.push(occurrence.span);
            if self.series.overrides.iter().any(|instance| instance.key == occurrence.key) {
                removal.changed.push(occurrence.span);
            }
        }
        let is_cut = self.series.rule_reach().is_none() || all.len() == MOST_COUNTED;
        removal.goes_on = is_cut && !removal.spans.is_empty();
        removal
    }
}
