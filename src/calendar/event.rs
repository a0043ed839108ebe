//! An occurrence placed in the reader's zone, and how it is shown.

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Naming;
use crate::{
    ical::{Budget, Details, Frame, Length, Occurrence, Series, Span},
    text::{self, quote},
    time::{self, DAY, Window},
};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Event {
    /// Left out, as `feed` is, where you see only that a colleague is busy.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub uid: String,
    pub title: String,
    /// RFC 3339, or a date when `all_day`.
    pub start: String,
    /// Not included: an all-day event ends on the day after its last.
    pub end: String,
    pub all_day: bool,
    /// The same for people, with the weekday.
    pub when: String,
    /// Of an occurrence that has been moved: names it as `occurrence`, even where another starts at the same time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occurrence_id: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub feed: String,
    /// Whether it blocks time: false when it is marked free, or the feed's owner declined it.
    pub busy: bool,
    /// Whether the feed's owner is absent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub away: bool,
    /// Of an invitation: whether its organizer has left the team.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub organizer_left: bool,
    /// The answer of the feed's owner, if invited: `accepted`, `tentative`, `declined`, `delegated` or `needs-action`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attendee_count: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

/// Its JSON is what the index stores, which leaves out the two instants that depend on the reader's zone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Placed {
    #[serde(skip)]
    pub start: i64,
    #[serde(skip)]
    pub end: i64,
    pub span: Span,
    /// Its key, where that is not its start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<i64>,
    pub busy: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub away: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub organizer_left: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attendee_count: Option<usize>,
    pub feed: String,
    pub uid: String,
    pub title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alarms: Vec<Length>,
}

impl Placed {
    pub fn new(occurrence: &Occurrence<'_>, feed: &str, uid: &str, zone: &TimeZone) -> Self {
        let Occurrence { key, span, details } = *occurrence;
        let (start, end) = occurrence.span.place(zone);
        Self {
            start,
            end,
            span,
            moved_from: Some(key).filter(|key| *key != span.start),
            busy: details.is_busy(),
            away: details.is_away(),
            organizer_left: details.organizer_left,
            response: details.response.clone(),
            attendee_count: Some(details.attendees.len()).filter(|count| *count > 0),
            feed: feed.to_owned(),
            uid: uid.to_owned(),
            title: details.title.clone(),
            location: details.location.clone(),
            url: details.url.clone(),
            alarms: details.alarms.clone(),
        }
    }

    pub fn is_all_day(&self) -> bool {
        self.span.frame == Frame::Day
    }

    pub fn blocks_time(&self) -> bool {
        self.busy && self.end > self.start
    }

    /// Its key, which names it wherever it has been moved to.
    pub fn key(&self) -> i64 {
        self.moved_from.unwrap_or(self.span.start)
    }

    /// By start, with all-day events first. The rest only makes the order the same every time.
    pub fn sort(all: &mut [Self]) {
        fn key(event: &Placed) -> impl Ord {
            (event.start, !event.is_all_day(), event.end, &event.title, &event.uid, &event.feed, event.moved_from)
        }
        all.sort_unstable_by(|a, b| key(a).cmp(&key(b)));
    }

    pub fn show(self, zone: &TimeZone) -> Event {
        let all_day = self.is_all_day();
        let (start, end, when) = if all_day {
            let [first, last, after] =
                [self.span.start, self.span.end - DAY, self.span.end].map(|wall| time::wall(wall).date());
            let through = if first == last { String::new() } else { format!(" – {}", time::day_label(last)) };
            (first.to_string(), after.to_string(), format!("{}{through}, all day", time::day_label(first)))
        } else {
            (
                time::rfc3339(self.start, zone),
                time::rfc3339(self.end, zone),
                time::range_label(self.start, self.end, zone),
            )
        };
        Event {
            uid: self.uid,
            title: self.title,
            start,
            end,
            all_day,
            when,
            occurrence_id: self.moved_from.map(|key| Naming::Key(key).value(zone)),
            feed: self.feed,
            busy: self.busy,
            away: self.away,
            organizer_left: self.organizer_left,
            response: self.response,
            attendee_count: self.attendee_count,
            location: self.location,
            url: self.url,
        }
    }
}

/// A time for people, with the weekday.
pub fn label(span: Span, zone: &TimeZone) -> String {
    let occurrence = Occurrence { key: span.start, span, details: &Details::default() };
    Placed::new(&occurrence, "", "", zone).show(zone).when
}

/// Adds a series' occurrences in `window` to `found`. Gives a warning when a limit cut them short.
pub fn expand_into(
    found: &mut Vec<Placed>,
    series: &Series,
    feed: &str,
    window: &Window,
    budget: &mut Budget,
) -> Option<String> {
    let (occurrences, whole) = series.expand(window, budget);
    found.extend(occurrences.iter().map(|occurrence| Placed::new(occurrence, feed, &series.uid, &window.zone)));
    (!whole)
        .then(|| format!("event {} repeats too often to list in full; ask for a shorter window", quote(&series.uid)))
}

/// The folded text in which a search looks for its words.
pub fn searchable(details: &Details) -> String {
    let texts = [Some(&details.title), details.location.as_ref(), details.description.as_ref()];
    let people = details.organizer.as_deref().into_iter().chain(&details.attendees);
    let names = people.flat_map(|person| [person.name.as_ref(), person.email.as_ref()]);
    texts.into_iter().chain(names).flatten().map(|part| text::fold(part)).collect::<Vec<_>>().join("\n")
}
