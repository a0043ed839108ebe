//! When people are away. Colleagues learn the days, and never the reason.

use std::sync::Arc;

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    participant::{Participant, join},
    reader::Reader,
};
use crate::{
    calendar::{CalendarView, Placed},
    error::Result,
    ical::Warnings,
    people::Person,
    time::{self, DAY, Stretch, When, Window},
};

/// An absence may be written as one event for each day, so this much is read on either side to find its edges.
const MARGIN: i64 = 30 * DAY;

/// The most of a day's meetings whose guests are looked up.
const MOST_MEETINGS: usize = 100;

#[derive(Clone, Serialize, JsonSchema)]
pub struct Absence {
    /// The first day, by their clock.
    from: String,
    /// Included.
    last_day: String,
    /// The same for people, with the times of day if it is not for whole days.
    pub when: String,
    #[serde(skip)]
    stretch: Stretch,
}

/// Somebody who is away during a meeting with them.
#[derive(Serialize, JsonSchema)]
pub struct AbsentGuest {
    /// Their email.
    person: String,
    /// The meeting's title.
    event: String,
    uid: String,
    #[serde(flatten)]
    absence: Absence,
}

impl Absence {
    pub(super) fn new(stretch: Stretch, zone: &TimeZone) -> Self {
        let (start, end) = stretch;
        let [first, last] = [start, end - 1].map(|instant| When::At(instant).day(zone));
        let is_midnight = |instant: i64| When::Day(When::At(instant).day(zone)).start(zone) == instant;
        let when = match is_midnight(start) && is_midnight(end) {
            true if first == last => time::day_label(first),
            true => format!("{} – {}", time::day_label(first), time::day_label(last)),
            false => time::range_label(start, end, zone),
        };
        Self { from: first.to_string(), last_day: last.to_string(), when, stretch }
    }

    pub fn covers(&self, (start, end): Stretch) -> bool {
        self.stretch.0 <= start && end <= self.stretch.1
    }

    pub fn overlaps(&self, (start, end): Stretch) -> bool {
        self.stretch.0 < end && start < self.stretch.1
    }
}

impl CalendarView {
    /// Each person's absences that overlap `time`, in order.
    pub async fn absences(&self, people: &[Arc<Person>], time: Stretch) -> Result<Vec<Vec<Absence>>> {
        if people.is_empty() {
            return Ok(vec![]);
        }
        let roster = self.store.roster().await?;
        let colleagues: Vec<Participant> =
            people.iter().map(|person| Participant::colleague(person, &roster)).collect();
        let read = async move |mut reader: Reader| {
            let mut all = vec![];
            for Participant { diary, feeds, zone, .. } in colleagues {
                reader.diary = diary;
                let around = Window { from: time.0 - MARGIN, to: time.1 + MARGIN, zone };
                let (events, _) = reader.occurrences(&around, &feeds, None, &mut Warnings::default()).await?;
                let away = events.iter().filter(|event| event.away && event.blocks_time());
                let mut stretches = away.map(|event| (event.start, event.end)).collect();
                join(&mut stretches);
                let absences = stretches.into_iter().map(|stretch| Absence::new(stretch, &around.zone));
                all.push(absences.filter(|absence| absence.overlaps(time)).collect());
            }
            Ok(all)
        };
        self.reader(&[]).await?.on_snapshot(read).await
    }

    /// The colleagues who are away during those of the viewer's `events` that they attend.
    pub async fn absent_guests(&self, events: &[Placed], day: &Window) -> Result<Vec<AbsentGuest>> {
        let (directory, mut expected) = (self.store.people.directory().await?, vec![]);
        let meetings = events.iter().filter(|event| event.attendee_count.is_some() && !event.away);
        for event in meetings.take(MOST_MEETINGS) {
            let feed = self.named("feed", &event.feed)?;
            let Some((_, series)) = self.series_as_shown(&[feed], &event.uid).await?.into_iter().next() else {
                continue;
            };
            let Some(occurrence) = series.occurrence(event.key(), &day.zone) else { continue };
            let mut emails = occurrence.details.emails();
            emails.retain(|email| Some(email.as_str()) != self.viewer.email());
            expected.extend(emails.iter().filter_map(|email| Some((event, directory.get(email)?))));
        }

        let mut people: Vec<Arc<Person>> = expected.iter().map(|(_, person)| Arc::clone(person)).collect();
        people.sort_by(|first, second| first.email.cmp(&second.email));
        people.dedup_by(|first, second| first.email == second.email);
        // A meeting for a whole day lies by each one's own clock.
        let absences = self.absences(&people, (day.from - DAY, day.to + DAY)).await?;
        let absent = |(event, person): (&Placed, &Arc<Person>)| {
            let own = &absences[people.iter().position(|other| other.email == person.email)?];
            let absence = own.iter().find(|absence| absence.overlaps(event.span.place(&person.zone)))?.clone();
            Some(AbsentGuest {
                person: person.email.clone(),
                event: event.title.clone(),
                uid: event.uid.clone(),
                absence,
            })
        };
        Ok(expected.into_iter().filter_map(absent).collect())
    }
}
