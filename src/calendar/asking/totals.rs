//! How much time events take. Time that several take at once counts once.

use std::collections::{BTreeMap, HashSet};

use jiff::ToSpan;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    calendar::Placed,
    error::{Kind, Result},
    time::{self, Stretch, When, Window},
};

/// The most events that are added up in one call.
pub(super) const MOST_EVENTS: usize = 50_000;

const MOST_TITLES: usize = 30;
const MOST_WEEKS: usize = 110;

#[derive(Serialize, JsonSchema)]
pub struct Totals {
    /// Of the events that take time: not those that are declined, free, all-day or an absence.
    count: usize,
    /// Within the window, with overlapping time counted once.
    busy_minutes: i64,
    /// Weeks run from Monday, and `week` is that day. Those without an event are left out.
    by_week: Vec<WeekTotal>,
    /// Where events overlap, these and `by_title` add up to more than `busy_minutes`.
    by_calendar: Vec<CalendarTotal>,
    /// Longest first.
    by_title: Vec<TitleTotal>,
    /// What they leave out.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Sum {
    count: usize,
    busy_minutes: i64,
}

#[derive(Serialize, JsonSchema)]
struct WeekTotal {
    week: String,
    #[serde(flatten)]
    sum: Sum,
}

#[derive(Serialize, JsonSchema)]
struct CalendarTotal {
    feed: String,
    #[serde(flatten)]
    sum: Sum,
}

#[derive(Serialize, JsonSchema)]
struct TitleTotal {
    title: String,
    #[serde(flatten)]
    sum: Sum,
}

/// `stretches` are in the order of their starts.
fn minutes(stretches: &[Stretch]) -> i64 {
    let (mut seconds, mut counted_to) = (0, i64::MIN);
    for (start, end) in stretches.iter().copied() {
        seconds += (end - start.max(counted_to)).max(0);
        counted_to = counted_to.max(end);
    }
    (seconds + 30) / 60
}

fn sum(stretches: &[Stretch]) -> Sum {
    Sum { count: stretches.len(), busy_minutes: minutes(stretches) }
}

/// An event that runs into the next week gives that its minutes, and is counted in the week in which it begins.
fn by_week(stretches: &[Stretch], window: &Window) -> Vec<WeekTotal> {
    let mut weeks: BTreeMap<_, (usize, Vec<Stretch>)> = BTreeMap::new();
    for (mut start, end) in stretches.iter().copied() {
        let mut monday = time::monday_of(When::At(start).day(&window.zone));
        weeks.entry(monday).or_default().0 += 1;
        while start < end {
            let next = monday.saturating_add(7.days());
            let week_end = When::Day(next).start(&window.zone).max(start + 1);
            weeks.entry(monday).or_default().1.push((start, end.min(week_end)));
            (start, monday) = (week_end, next);
        }
    }
    let total = |(monday, (count, parts)): (jiff::civil::Date, (usize, Vec<Stretch>))| WeekTotal {
        week: monday.to_string(),
        sum: Sum { count, busy_minutes: minutes(&parts) },
    };
    weeks.into_iter().map(total).collect()
}

/// `events` are those in `window`, in order.
pub(super) fn add_up(events: &[Placed], window: &Window) -> Result<Totals> {
    if events.len() > MOST_EVENTS {
        return Err(
            Kind::TooLarge.error(format!("the window has more than {MOST_EVENTS} events; ask for a shorter one"))
        );
    }
    let (mut all, mut seen, mut whole_days) = (vec![], HashSet::new(), 0);
    let (mut feeds, mut titles) = (BTreeMap::<&str, Vec<Stretch>>::new(), BTreeMap::<&str, Vec<Stretch>>::new());
    for event in events.iter().filter(|event| event.blocks_time()) {
        if event.is_all_day() || event.away {
            whole_days += 1;
            continue;
        }
        let stretch = (event.start.max(window.from), event.end.min(window.to));
        if !event.feed.is_empty() {
            feeds.entry(&event.feed).or_default().push(stretch);
        }
        // One meeting can be in two calendars. What a colleague keeps to themselves has no uid.
        if event.uid.is_empty() || seen.insert((&event.uid, &event.title, event.start, event.end)) {
            all.push(stretch);
            titles.entry(&event.title).or_default().push(stretch);
        }
    }
    let mut by_title: Vec<TitleTotal> =
        titles.into_iter().map(|(title, own)| TitleTotal { title: title.to_owned(), sum: sum(&own) }).collect();
    by_title.sort_by_key(|total| std::cmp::Reverse(total.sum.busy_minutes));
    let (mut by_week, mut warnings) = (by_week(&all, window), vec![]);
    for (name, length, most) in [("by_title", by_title.len(), MOST_TITLES), ("by_week", by_week.len(), MOST_WEEKS)] {
        warnings.extend((length > most).then(|| format!("`{name}` has the first {most} of {length}")));
    }
    by_title.truncate(MOST_TITLES);
    by_week.truncate(MOST_WEEKS);
    warnings
        .extend((whole_days > 0).then(|| format!("all-day events and absences are not counted ({whole_days} here)")));
    let by_calendar = feeds.into_iter().map(|(feed, own)| CalendarTotal { feed: feed.to_owned(), sum: sum(&own) });
    Ok(Totals {
        count: all.len(),
        busy_minutes: minutes(&all),
        by_week,
        by_calendar: by_calendar.collect(),
        by_title,
        warnings,
    })
}
