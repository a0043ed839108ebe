//! One series in full, by its uid.

use std::{collections::HashMap, sync::Arc};

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    calendar::{CalendarStore, CalendarView, Event, Naming, Placed, feeds::Feed, meetings::Reached},
    db::{placeholders, sql},
    error::{Kind, Result},
    ical::{Budget, Details, Occurrence, Person, Series},
    text,
    time::{self, DAY, When, Window},
};

const NEXT_OCCURRENCES: usize = 5;
/// How many occurrences are looked at, since some that began earlier may still be going on.
const MOST_ONGOING: usize = 400;
const LONGEST_DESCRIPTION: usize = 20_000;
const MOST_ATTENDEES: usize = 100;

/// An event at the occurrence asked for: by default its next, or its last if all are past.
#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct FullEvent {
    #[serde(flatten)]
    pub event: Event,
    pub description: Option<String>,
    pub(super) meeting_url: Option<String>,
    organizer: Option<Person>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(in crate::calendar) attendees: Vec<Attendee>,
    /// Set where you were invited through Almanac, and so can answer it even in a read-only calendar.
    pub(in crate::calendar) invitation: Option<bool>,
    tentative: Option<bool>,
    /// The RRULE.
    repeats: Option<String>,
    /// Its usual start by the clock that `repeats` goes by, where that is on another day than by yours.
    own_clock: Option<String>,
    /// How long before its start each of its alarms rings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    alarm_minutes: Vec<i64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    next_occurrences: Vec<Event>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The key of the occurrence.
    #[serde(skip)]
    pub(in crate::calendar) key: i64,
}

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, JsonSchema)]
pub struct Attendee {
    #[serde(flatten)]
    pub person: Person,
    /// How they got the meeting as it now is. Absent if they have not.
    pub reached: Option<Reached>,
    /// Why they have not been told, or not by mail.
    pub not_told: Option<String>,
    /// After a write, for a guest who was not reached: a secret link for them alone, by which they answer.
    pub answer_url: Option<String>,
    /// With it, the meeting as a file for their calendar.
    pub ics_url: Option<String>,
}

/// Which occurrence of a series is wanted.
#[derive(Clone, Copy)]
pub enum Which {
    /// The first from this instant on, or else the last before it.
    Nearest(i64),
    /// This one, and no other.
    Named(Naming),
}

impl CalendarStore {
    /// The series with this uid in each of `feeds` that has one, in their order.
    pub(in crate::calendar) async fn series_in(
        &self,
        feeds: &[Arc<Feed>],
        uid: &str,
    ) -> Result<Vec<(Arc<Feed>, Series)>> {
        let mut bodies = HashMap::new();
        for feeds in feeds.chunks(100) {
            let pairs: Vec<String> = (0..feeds.len()).map(|at| placeholders(2 * at + 1, 2)).collect();
            // SQLite keeps the order of a cross join.
            let select = format!(
                "WITH wanted (feed, id) AS (VALUES ({})) SELECT wanted.feed, body FROM wanted CROSS JOIN feeds CROSS JOIN series
                 WHERE feeds.id = wanted.feed AND series.shelf = feeds.shelf AND series.id = wanted.id",
                pairs.join("), (")
            );
            let select = sql(select).bind_all(feeds.iter().flat_map(|feed| [feed.id, feed.series_id(uid)]));
            bodies.extend(select.all::<(i64, String)>(&self.db).await?);
        }
        let found = feeds.iter().filter_map(|feed| Some((feed, bodies.get(&feed.id)?)));
        found.map(|(feed, body)| Ok((feed.clone(), serde_json::from_str(body)?))).collect()
    }
}

impl CalendarView {
    /// One occurrence, from the first of the named feeds, or of all, that has it. `field` is the uid's argument.
    pub async fn find(
        &self,
        field: &str,
        uid: &str,
        names: &[String],
        which: Which,
        zone: &TimeZone,
    ) -> Result<FullEvent> {
        let feeds = self.select("feed", names)?;
        let states = self.settled_states(&feeds).await?;
        let warnings = self.warnings(&feeds, &states);
        let (mut found, mut near_misses) = (vec![], vec![]);
        for (feed, series) in self.series_as_shown(&feeds, uid).await? {
            let (occurrences, is_past) = self.occurrences_from(&series, which, zone);
            let Some(first) = occurrences.first() else { continue };
            let event = self.in_full(&feed, &series, first, if is_past { &[] } else { &occurrences }, zone);
            match which {
                Which::Named(Naming::Start(start)) if !is_named_by(start, first, &series, zone) => {
                    near_misses.push(event.event)
                }
                _ => found.push((feed, event)),
            }
        }

        let mut found = found.into_iter();
        if let Some((feed, mut event)) = found.next() {
            self.add_guests(&mut event, &feed).await?;
            let others: Vec<String> = found.map(|(_, other)| format!("{:?}", other.event.feed)).collect();
            if !others.is_empty() {
                event.warnings.push(format!("this uid is also in feed {}; choose with `feed`", others.join(" and ")));
            }
            event.warnings.extend(warnings);
            return Ok(event);
        }
        let problem = match (which, near_misses.first()) {
            (Which::Named(Naming::Key(_)), _) => {
                format!("`start`: {} has no occurrence with this id; `list_events` shows them", text::quote(uid))
            }
            (Which::Named(Naming::Start(start)), Some(other)) => format!(
                "`start`: the event has no occurrence on {}; it may have been cancelled or moved, and there is one at {}",
                start.label(zone),
                other.start
            ),
            _ => {
                let place = names.first().map(|name| format!(" in feed {name:?}")).unwrap_or_default();
                let uid = text::quote(uid);
                format!("`{field}`: no event{place} has the uid {uid}; take one from `list_events` or `search_events`")
            }
        };
        let caveats: String = warnings.iter().map(|warning| format!(" ({warning})")).collect();
        Err(Kind::NotFound.error(problem + &caveats))
    }

    pub(in crate::calendar) fn show(
        &self,
        feed: &Feed,
        series: &Series,
        which: Which,
        zone: &TimeZone,
    ) -> Option<FullEvent> {
        let (occurrences, is_past) = self.occurrences_from(series, which, zone);
        let next = if is_past || !series.has_instances() { &[][..] } else { &occurrences };
        Some(self.in_full(feed, series, occurrences.first()?, next, zone))
    }

    /// The occurrence that comes closest to `which` and those after it, with a flag that says that all are past.
    fn occurrences_from<'a>(&self, series: &'a Series, which: Which, zone: &TimeZone) -> (Vec<Occurrence<'a>>, bool) {
        let asked = match which {
            Which::Nearest(from) => moment_or_day(When::At(from), zone),
            Which::Named(Naming::Start(start)) => moment_or_day(start, zone),
            Which::Named(Naming::Key(key)) => {
                let Some(named) = series.occurrence(key, zone) else { return (vec![], false) };
                let (mut next, _) = self.occurrences_from(series, Which::Nearest(named.span.place(zone).0), zone);
                next.retain(|other| other.key != key);
                next.insert(0, named);
                next.truncate(NEXT_OCCURRENCES);
                return (next, false);
            }
        };
        let always = Window::all_time(zone);
        let (mut occurrences, is_past) = self.nearest(series, &always, asked.from, MOST_ONGOING, &|_| true);
        // One that starts just then is meant, even if earlier ones are still going on.
        let meant = occurrences.iter().position(|next| (asked.from..asked.to).contains(&next.span.place(zone).0));
        occurrences.drain(..meant.unwrap_or(0));
        occurrences.truncate(NEXT_OCCURRENCES);
        (occurrences, is_past)
    }

    /// The wanted ones among the `count` occurrences in `window` that follow `now`, or else the last before it,
    /// with a flag that says so.
    pub(in crate::calendar) fn nearest<'a>(
        &self,
        series: &'a Series,
        window: &Window,
        now: i64,
        count: usize,
        wanted: &dyn Fn(&Details) -> bool,
    ) -> (Vec<Occurrence<'a>>, bool) {
        let between = |from: i64, to: i64, most: usize| {
            let mut budget = Budget::new(&self.store.limits);
            budget.per_series = budget.per_series.min(most);
            let mut found = if from < to {
                series.expand(&Window { from, to, zone: window.zone.clone() }, &mut budget).0
            } else {
                vec![]
            };
            found.retain(|occurrence| wanted(occurrence.details));
            found.truncate(most);
            found
        };
        let coming = between(window.from.max(now), window.to, count);
        if !coming.is_empty() {
            return (coming, false);
        }
        let end = window.to.min(now).min(series.rough_bounds().1 + 2 * DAY);
        let last = [10 * DAY, 400 * DAY, 2 * time::LATEST]
            .into_iter()
            .find_map(|back| between(window.from.max(end - back), end, usize::MAX).pop());
        (last.into_iter().collect(), true)
    }

    fn in_full(
        &self,
        feed: &Feed,
        series: &Series,
        shown: &Occurrence<'_>,
        next: &[Occurrence<'_>],
        zone: &TimeZone,
    ) -> FullEvent {
        let diary = self.diary();
        let show = |occurrence: &Occurrence<'_>| {
            let mut event = Placed::new(occurrence, feed.name(), &series.uid, zone);
            diary.iter().for_each(|diary| diary.mark_absence(&mut event));
            event.show(zone)
        };
        let attendee = |person: &Person| Attendee { person: person.clone(), ..Attendee::default() };
        let details = shown.details;
        let mut warnings = vec![];
        if details.attendees.len() > MOST_ATTENDEES {
            warnings
                .push(format!("only the first {MOST_ATTENDEES} of {} attendees are shown", details.attendees.len()));
        }
        let own_clock = series.on_own_clock(shown.key).filter(|start| start.date() != When::At(shown.key).day(zone));
        FullEvent {
            event: show(shown),
            description: details.description.as_deref().map(|description| text::clip(description, LONGEST_DESCRIPTION)),
            meeting_url: details.meeting_url.clone(),
            organizer: details.organizer.as_deref().cloned(),
            attendees: details.attendees.iter().take(MOST_ATTENDEES).map(attendee).collect(),
            invitation: None,
            tentative: details.tentative.then_some(true),
            repeats: series.rule_text().map(str::to_owned),
            own_clock: own_clock.map(|start| start.strftime("%Y-%m-%dT%H:%M").to_string()),
            alarm_minutes: details.alarms.iter().map(|alarm| -alarm.roughly() / 60).collect(),
            next_occurrences: next.iter().map(show).collect(),
            warnings,
            key: shown.key,
        }
    }
}

fn moment_or_day(when: When, zone: &TimeZone) -> Window {
    match when {
        When::Day(_) => Window::days(when, 1, zone),
        When::At(from) => Window { from, to: from + 1, zone: zone.clone() },
    }
}

/// Any time within an occurrence names it too, unless that could pass last night's shift off as today's.
fn is_named_by(start: When, occurrence: &Occurrence<'_>, series: &Series, zone: &TimeZone) -> bool {
    let asked = moment_or_day(start, zone);
    let (from, to) = occurrence.span.place(zone);
    let starts_that_day = When::At(from).day(zone) == start.day(zone);
    let lasts_days = to - from > DAY;
    asked.holds(from, to) && (starts_that_day || lasts_days || !series.has_instances())
}
