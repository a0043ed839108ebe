//! When a person wants to be reminded of their meetings, whichever of their calendars those are in.

use std::collections::HashSet;

use jiff::tz::TimeZone;

use crate::{
    calendar::{CalendarView, Naming, Placed, Which},
    error::Result,
    ical::{Length, series::stays_away},
    inbox::Gist,
    people::{MeetingReminders, Profile},
    time::{self, DAY, Window},
};

/// An alarm that is set further ahead of its event than this is not looked for.
const LONGEST_LEAD: i64 = 28 * DAY;

/// An event that has no length is still worth a reminder for this long.
const SHORTEST_EVENT: i64 = 15 * 60;

/// An event with the instants of its reminders, in order.
pub struct Ringing {
    pub gist: Gist,
    pub times: Vec<i64>,
}

fn is_to_be_attended(event: &Placed) -> bool {
    let is_over = event.end.max(event.start + SHORTEST_EVENT) <= time::now_seconds();
    !is_over && !event.response.as_deref().is_some_and(stays_away)
}

/// The days of an alarm follow the wall clock.
fn ringing_at(event: &Placed, alarm: Length, zone: &TimeZone) -> i64 {
    let wall = time::wall_seconds(zone.to_datetime(time::timestamp(event.start)));
    let day = if alarm.days == 0 { event.start } else { time::instant(time::wall(wall + alarm.days * DAY), zone) };
    day + alarm.seconds
}

impl CalendarView {
    /// The viewer's events that have not ended, and that may have a reminder before the instant `until`.
    pub async fn ringing(&self, profile: &Profile, until: i64) -> Result<Vec<Ringing>> {
        let zone = &self.viewer.zone;
        let window =
            Window { from: time::now_seconds() - SHORTEST_EVENT, to: until + LONGEST_LEAD, zone: zone.clone() };
        let (mut events, _) = self.all_in(&window).await?;
        events.retain(is_to_be_attended);
        let absences: Vec<(i64, i64)> = events.iter().filter(|it| it.away).map(|it| (it.start, it.end)).collect();
        // A meeting counts once however many feeds show it, and a copy that has alarms goes before one that has none.
        let mut seen = HashSet::new();
        events.sort_by_key(|event| event.alarms.is_empty());
        events.retain(|event| seen.insert((event.uid.clone(), event.start, event.title.clone())));

        let ringing = |event: Placed| {
            let mut times: Vec<i64> = event.alarms.iter().map(|alarm| ringing_at(&event, *alarm, zone)).collect();
            let is_away = absences.iter().any(|(start, end)| (*start..*end).contains(&event.start));
            let gets_the_usual =
                profile.meeting_reminders == MeetingReminders::All && event.busy && !event.is_all_day();
            if times.is_empty() && gets_the_usual && !is_away {
                times.push(event.start - i64::from(profile.reminder_minutes) * 60);
            }
            times.sort_unstable();
            Ringing { gist: Gist { uid: event.uid, title: event.title, span: event.span }, times }
        };
        Ok(events.into_iter().map(ringing).collect())
    }

    /// Where its call is. A reminder goes out without that, rather than not at all.
    pub async fn meeting_url_of(&self, event: &Placed) -> Option<String> {
        let (feed, which) = (std::slice::from_ref(&event.feed), Which::Named(Naming::Key(event.key())));
        self.find("uid", &event.uid, feed, which, &self.viewer.zone).await.ok()?.meeting_url
    }

    /// The event, if it still has this time, is not over, and has not been declined.
    pub async fn still_on(&self, gist: &Gist) -> Result<Option<Placed>> {
        let (start, _) = gist.span.place(&self.viewer.zone);
        let (mut events, _) =
            self.all_in(&Window { from: start, to: start + 1, zone: self.viewer.zone.clone() }).await?;
        events.retain(|event| event.uid == gist.uid && event.start == start && is_to_be_attended(event));
        // Two feeds may each use a uid such as `1`.
        Ok(events.into_iter().max_by_key(|event| event.title == gist.title))
    }
}
