//! Throwaway sample data dated around today. It goes through the same reader and store as real data.

mod feeds;
mod team;
mod wiki;

use jiff::{
    ToSpan,
    civil::{Date, Weekday},
    tz::TimeZone,
};
use tempfile::TempDir;

use crate::{
    access::OWNER,
    changes::Actor,
    config::{Config, sqlite_url},
    error::{Error, Result},
    registry::{Caller, Registry},
    routines,
    tasks::{Edit, Priority, Status, TaskRequest},
    time,
};

/// How long after the start these two arrive. A newcomer has opened the page by then.
const REMINDER_AFTER_SECONDS: i64 = 20;
const BRIEFING_AFTER_SECONDS: i64 = 40;

/// Points the settings at a new folder with sample feeds, and at a sample wiki.
pub fn configure(config: &mut Config) -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("almanac-demo").tempdir().map_err(Error::internal)?;
    config.feeds = feeds::write(folder.path(), time::now(&config.zone()).date())?;
    config.database.url = sqlite_url(&folder.path().join("demo.db")).into();
    config.docmost = wiki::settings()?;
    Ok(folder)
}

/// Fills the new database.
pub async fn fill(registry: &Registry) -> Result<()> {
    // No job runs yet, and the team's bookings would wait for feeds that nobody is fetching.
    registry.views(&Caller::owner("demo")).await?.calendar.refresh(&[]).await?;
    add_tasks(registry).await?;
    add_a_briefing(registry, &Caller::owner("demo")).await?;
    registry.services.wikis()?.service.sync_if_due().await?;
    team::add(registry).await
}

/// The day that lies `count` working days from today. On a weekend, Monday stands in for today.
fn working_day(today: Date, count: i64) -> Date {
    let is_working = |day: &Date| !matches!(day.weekday(), Weekday::Saturday | Weekday::Sunday);
    let first = today.series(1.day()).find(is_working).unwrap_or(today);
    let step = if count < 0 { -1 } else { 1 };
    first.series(step.days()).filter(is_working).nth(count.unsigned_abs() as usize).unwrap_or(first)
}

fn reminder_time(zone: &TimeZone) -> String {
    time::rfc3339(time::now_seconds() + REMINDER_AFTER_SECONDS, zone)
}

async fn add_tasks(registry: &Registry) -> Result<()> {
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
            remind_at: Some(reminder_time(&views.zone)),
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

async fn add_a_briefing(registry: &Registry, caller: &Caller) -> Result<()> {
    let views = registry.views(caller).await?;
    let at = views.zone.to_datetime(time::timestamp(time::now_seconds() + BRIEFING_AFTER_SECONDS)).time();
    let edit = routines::Edit { repeat: Some("daily".to_owned()), at: Some(at.to_string()), ..Default::default() };
    let request = routines::Request { name: "Daily briefing".to_owned(), edit: Some(edit) };
    views.routines().set(&Actor::new(&caller.name, "demo", "set_routine"), None, request).await.map(drop)
}
