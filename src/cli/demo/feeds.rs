//! The demo's calendar feeds, which the whole team sees.

use std::path::Path;

use jiff::civil::Date;

use super::working_day;
use crate::{
    config::Feed,
    error::{Error, Result},
};

/// The feed, uid, title, working days from today, start and end (none for all day), place, and further ICS lines.
type Sample =
    (&'static str, &'static str, &'static str, i64, Option<(&'static str, &'static str)>, &'static str, &'static str);

#[rustfmt::skip]
const EVENTS: [Sample; 13] = [
    ("team", "standup", "Stand-up", -10, Some(("0930", "0950")), "Room 2", "RRULE:FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR"),
    ("team", "design-review", "Design review", 0, Some(("1100", "1200")), "Room 4", "DESCRIPTION:Walk through the new onboarding flow."),
    ("team", "roadmap", "Roadmap planning", 0, Some(("1400", "1530")), "Board room", "DESCRIPTION:Agree on next quarter's three goals."),
    ("team", "budget-review", "Budget review", 1, Some(("1030", "1200")), "Board room", "DESCRIPTION:Bring the forecast and the hiring plan."),
    ("team", "retro", "Retrospective", -6, Some(("1600", "1700")), "Room 2", "RRULE:FREQ=WEEKLY"),
    ("team", "pairing", "Pairing: search ranking", -7, Some(("1300", "1500")), "", "RRULE:FREQ=WEEKLY"),
    ("team", "interview", "Interview: platform engineer", -3, Some(("1100", "1230")), "Room 1", "RRULE:FREQ=WEEKLY;COUNT=3"),
    ("releases", "release", "Release train", -9, Some(("1500", "1600")), "", "RRULE:FREQ=WEEKLY"),
    ("releases", "freeze", "Code freeze", 2, None, "", "TRANSP:TRANSPARENT"),
    ("releases", "vendor-call", "Vendor call", 0, Some(("1500", "1600")), "Phone", ""),
    ("personal", "lunch", "Lunch at the café", -1, Some(("1200", "1300")), "Café Central", "RRULE:FREQ=WEEKLY"),
    ("personal", "swim", "Swimming", -9, Some(("0800", "0900")), "Pool", "RRULE:FREQ=WEEKLY"),
    ("personal", "dentist", "Dentist", 3, Some(("0830", "0915")), "", ""),
];

/// Writes each feed to a file in `folder`.
pub fn write(folder: &Path, today: Date) -> Result<Vec<Feed>> {
    let mut feeds = vec![];
    for samples in EVENTS.chunk_by(|a, b| a.0 == b.0) {
        let name = samples[0].0;
        let events = samples.iter().map(|sample| event(sample, today)).collect::<String>();
        let path = folder.join(format!("{name}.ics"));
        std::fs::write(&path, format!("BEGIN:VCALENDAR\n{events}END:VCALENDAR\n")).map_err(Error::internal)?;
        feeds.push(Feed { name: name.to_owned(), url: path.display().to_string().into(), ..Feed::default() });
    }
    Ok(feeds)
}

fn event(&(_, uid, title, days, times, place, more): &Sample, today: Date) -> String {
    let day = working_day(today, days).strftime("%Y%m%d");
    let when = times.map_or_else(
        || format!("DTSTART:{day}"),
        |(start, end)| format!("DTSTART:{day}T{start}00\nDTEND:{day}T{end}00"),
    );
    format!("BEGIN:VEVENT\nUID:{uid}@demo\nSUMMARY:{title}\n{when}\nLOCATION:{place}\n{more}\nEND:VEVENT\n")
}
