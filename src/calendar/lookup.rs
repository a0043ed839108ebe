//! One series in full, by its uid.

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Calendar, Event, Placed};
use crate::{
    db::sql,
    error::{Kind, Result},
    scraper::{Budget, Details, Occurrence, Person, Series},
    text,
    time::{self, DAY, Window},
};

const NEXT_OCCURRENCES: usize = 5;
const LONGEST_DESCRIPTION: usize = 20_000;
const MOST_ATTENDEES: usize = 100;

/// An event at the occurrence asked for: by default its next, or its last if all are past.
#[derive(Serialize, JsonSchema)]
pub struct FullEvent {
    #[serde(flatten)]
    pub event: Event,
    description: Option<String>,
    meeting_url: Option<String>,
    organizer: Option<Person>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    attendees: Vec<Person>,
    /// Whether it blocks time.
    busy: bool,
    tentative: Option<bool>,
    /// The RRULE.
    repeats: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    next_occurrences: Vec<Event>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl Calendar {
    /// The series at its first occurrence from the instant `from` on, or else at its last before.
    pub async fn get(&self, field: &str, uid: &str, from: i64, zone: &TimeZone) -> Result<FullEvent> {
        let states = self.settled_states(&self.feeds).await?;
        let mut warnings = self.warnings(&self.feeds, &states);
        for feed in &self.feeds {
            let body = sql("SELECT body FROM series WHERE id = $1")
                .bind(feed.series_id(uid))
                .optional::<(String,)>(&self.db)
                .await?;
            let Some((body,)) = body else { continue };
            let series: Series = serde_json::from_str(&body)?;
            let (mut occurrences, is_past) =
                self.nearest(&series, &Window::all_time(zone), from, NEXT_OCCURRENCES, &|_| true);
            // One that starts just then is meant, even if an earlier one is still going on.
            occurrences.drain(..occurrences.iter().position(|next| next.span.place(zone).0 == from).unwrap_or(0));
            let Some(first) = occurrences.first() else { continue };
            let show = |occurrence| Placed::new(occurrence, feed.name(), uid, zone).show(zone);
            let details = first.details;
            if details.attendees.len() > MOST_ATTENDEES {
                warnings.push(format!(
                    "only the first {MOST_ATTENDEES} of {} attendees are shown",
                    details.attendees.len()
                ));
            }
            return Ok(FullEvent {
                event: show(first),
                description: details
                    .description
                    .as_deref()
                    .map(|description| text::clip(description, LONGEST_DESCRIPTION)),
                meeting_url: details.meeting_url.clone(),
                organizer: details.organizer.as_deref().cloned(),
                attendees: details.attendees.iter().take(MOST_ATTENDEES).cloned().collect(),
                busy: !details.free,
                tentative: details.tentative.then_some(true),
                repeats: series.rule_text().map(str::to_owned),
                next_occurrences: occurrences.iter().filter(|_| !is_past).map(show).collect(),
                warnings,
            });
        }
        let caveats: String = warnings.iter().map(|warning| format!(" ({warning})")).collect();
        Err(Kind::NotFound.error(format!(
            "`{field}`: no event has the uid {}; take one from `list_events` or `search_events`{caveats}",
            text::quote(uid)
        )))
    }

    /// The wanted ones among the `count` occurrences in `window` that follow `now`, or else the last before it,
    /// with a flag that says so.
    pub(super) fn nearest<'a>(
        &self,
        series: &'a Series,
        window: &Window,
        now: i64,
        count: usize,
        wanted: &dyn Fn(&Details) -> bool,
    ) -> (Vec<Occurrence<'a>>, bool) {
        let between = |from: i64, to: i64, most: usize| {
            let mut budget = Budget::new(&self.limits);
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
}
