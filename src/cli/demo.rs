//! Throwaway sample data dated around today. It goes through the same reader and store as real data.

use jiff::{ToSpan, civil::Date};
use tempfile::TempDir;

use crate::{
    access::OWNER,
    changes::Actor,
    config::{Config, Feed, sqlite_url},
    error::{Error, Result},
    registry::{Caller, Registry},
    routines,
    tasks::{Edit, Priority, Status, TaskRequest},
    time,
};

/// The feed, uid, title, days from today, start and end (none for all day), place, and further ICS lines.
type Sample =
    (&'static str, &'static str, &'static str, i64, Option<(&'static str, &'static str)>, &'static str, &'static str);

#[rustfmt::skip]
const EVENTS: [Sample; 13] = [
    ("team", "standup", "Stand-up", -14, Some(("0930", "0950")), "Room 2", "RRULE:FREQ=DAILY"),
    ("team", "design-review", "Design review", 0, Some(("1100", "1200")), "Room 4", "DESCRIPTION:Walk through the new onboarding flow."),
    ("team", "roadmap", "Roadmap planning", 0, Some(("1400", "1530")), "Board room", "DESCRIPTION:Agree on next quarter's three goals."),
    ("team", "budget-review", "Budget review", 1, Some(("1030", "1200")), "Board room", "DESCRIPTION:Bring the forecast and the hiring plan."),
    ("team", "retro", "Retrospective", -8, Some(("1600", "1700")), "Room 2", "RRULE:FREQ=WEEKLY"),
    ("team", "pairing", "Pairing: search ranking", -9, Some(("1300", "1500")), "", "RRULE:FREQ=WEEKLY"),
    ("team", "interview", "Interview: platform engineer", -3, Some(("1100", "1230")), "Room 1", "RRULE:FREQ=DAILY;INTERVAL=6;COUNT=3"),
    ("releases", "release", "Release train", -10, Some(("1500", "1600")), "", "RRULE:FREQ=WEEKLY"),
    ("releases", "freeze", "Code freeze", 2, None, "", "TRANSP:TRANSPARENT"),
    ("releases", "vendor-call", "Vendor call", 0, Some(("1500", "1600")), "Phone", ""),
    ("personal", "lunch", "Lunch at the café", -2, Some(("1200", "1300")), "Café Central", "RRULE:FREQ=DAILY;INTERVAL=4"),
    ("personal", "swim", "Swimming", -11, Some(("0800", "0900")), "Pool", "RRULE:FREQ=DAILY;INTERVAL=3"),
    ("personal", "dentist", "Dentist", 5, Some(("0830", "0915")), "", ""),
];

/// How long after the start these two arrive. A newcomer has opened the page by then.
const REMINDER_AFTER_SECONDS: i64 = 20;
const BRIEFING_AFTER_SECONDS: i64 = 40;

/// Points the settings at a new folder with sample feeds, and at a sample wiki.
pub fn configure(config: &mut Config) -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("almanac-demo").tempdir().map_err(Error::internal)?;
    let today = time::now(&config.zone()).date();
    config.feeds.clear();
    for feed in EVENTS.chunk_by(|a, b| a.0 == b.0) {
        let name = feed[0].0;
        let events = feed.iter().map(|sample| event(sample, today)).collect::<String>();
        let path = folder.path().join(format!("{name}.ics"));
        std::fs::write(&path, format!("BEGIN:VCALENDAR\n{events}END:VCALENDAR\n")).map_err(Error::internal)?;
        config.feeds.push(Feed { name: name.to_owned(), url: path.display().to_string().into(), ..Feed::default() });
    }
    config.database.url = sqlite_url(&folder.path().join("demo.db")).into();
    config.docmost = super::demo_wiki::settings()?;
    Ok(folder)
}

fn event(&(_, uid, title, days, times, place, more): &Sample, today: Date) -> String {
    let day = today.saturating_add(days.days()).strftime("%Y%m%d");
    let when = times.map_or_else(
        || format!("DTSTART:{day}"),
        |(start, end)| format!("DTSTART:{day}T{start}00\nDTEND:{day}T{end}00"),
    );
    format!("BEGIN:VEVENT\nUID:{uid}@demo\nSUMMARY:{title}\n{when}\nLOCATION:{place}\n{more}\nEND:VEVENT\n")
}

pub async fn add_tasks(registry: &Registry) -> Result<()> {
    let views = registry.views(&Caller::owner("demo")).await?;
    let actor = Actor::new(OWNER, "demo", "create_task");
    let today = time::now(&views.zone).date();
    let task = |title: &str, area: &str, days: i64, priority| Edit {
        title: Some(title.to_owned()),
        area: Some(area.to_owned()),
        due: Some(today.saturating_add(days.days()).to_string()),
        priority: Some(priority),
        ..Edit::default()
    };
    let tasks = [
        Edit {
            event: Some(("roadmap@demo".to_owned(), "Roadmap planning".to_owned())),
            ..task("Draft the roadmap goals", "Planning", 0, Priority::High)
        },
        Edit {
            remind_at: Some(time::rfc3339(time::now_seconds() + REMINDER_AFTER_SECONDS, &views.zone)),
            ..task("Renew the TLS certificate", "Operations", -1, Priority::Urgent)
        },
        task("Write the release notes", "Releases", 2, Priority::Medium),
        task("Book the offsite venue", "Planning", 9, Priority::Low),
        Edit {
            repeat: Some("daily".to_owned()),
            status: Some(Status::Done),
            ..task("Triage new bugs", "Operations", 0, Priority::Medium)
        },
        Edit { repeat: Some("weekly".to_owned()), ..task("Test a backup", "Operations", 3, Priority::Medium) },
    ];
    for task in tasks {
        views.tasks.write(&actor, vec![TaskRequest::Create(task)]).await?;
    }
    Ok(())
}

pub async fn add_a_briefing(registry: &Registry) -> Result<()> {
    let views = registry.views(&Caller::owner("demo")).await?;
    let at = views.zone.to_datetime(time::timestamp(time::now_seconds() + BRIEFING_AFTER_SECONDS)).time();
    let edit = routines::Edit { repeat: Some("daily".to_owned()), at: Some(at.to_string()), ..Default::default() };
    let request = routines::Request { name: "Daily briefing".to_owned(), edit: Some(edit) };
    views.routines().set(&Actor::new(OWNER, "demo", "set_routine"), None, request).await.map(drop)
}
