//! The demo's sample people, and what they have been doing.

use jiff::{civil::Date, tz::TimeZone};
use serde_json::{Value, json};

use super::{add_a_briefing, reminder_time, working_day};
use crate::{
    access::Scope,
    docmost::sample::{DESIGNER, ENGINEER, LEAD, MEMBERS, Member},
    error::Result,
    people::{self, ProfileEdit},
    registry::{Caller, Registry},
    services::Services,
    time,
    wiki::Proof,
};

const ZONES: [&str; 15] = [
    "America/Los_Angeles",
    "America/Denver",
    "America/Chicago",
    "America/New_York",
    "America/Sao_Paulo",
    "Europe/London",
    "Europe/Berlin",
    "Europe/Helsinki",
    "Asia/Dubai",
    "Asia/Kolkata",
    "Asia/Bangkok",
    "Asia/Singapore",
    "Asia/Tokyo",
    "Australia/Sydney",
    "Pacific/Auckland",
];

/// Zones whose clocks differ from `home`'s, the nearest first, so that the team's working hours overlap wherever it is.
fn other_zones(home: &TimeZone) -> impl Iterator<Item = &'static str> {
    let now = time::timestamp(time::now_seconds());
    let distance = |name: &str| {
        time::zone(name).map_or(0, |zone| (zone.to_offset(now).seconds() - home.to_offset(now).seconds()).abs())
    };
    let mut zones: Vec<&str> = ZONES.into_iter().filter(|name| distance(name) > 0).collect();
    zones.sort_by_key(|name| distance(name));
    zones.into_iter()
}

async fn add_people(services: &Services) -> Result<()> {
    let wikis = services.wikis()?;
    // The first of them has the server's own zone.
    let zones = [None].into_iter().chain(other_zones(&services.zone).map(|name| Some(name.to_owned())));
    for (Member { id, name, email }, timezone) in MEMBERS.into_iter().zip(zones) {
        let profile =
            ProfileEdit { name: Some(name.to_owned()), timezone, built_in_only: Some(true), ..ProfileEdit::default() };
        services.people.add(email, &profile).await?;
        let account = wikis.open_account(Proof::Key(id.to_owned().into())).await?;
        services.people.set_wiki_account(email, Some((id, &wikis.seal(email, &account)?))).await?;
    }
    Ok(())
}

/// Who called which tool, with what. Each gives times by their own clock.
#[rustfmt::skip]
fn calls(today: Date, home: &TimeZone) -> Vec<(Member, &'static str, Value)> {
    let day = |days: i64| working_day(today, days).to_string();
    let at = |days: i64, time: &str| format!("{} {time}", day(days));
    let weekly = |title: &str, start: String, minutes: u32| {
        json!({ "title": title, "start": start, "duration_minutes": minutes, "repeat": "weekly" })
    };
    vec![
        (ENGINEER, "create_event", weekly("Focus time", at(1, "09:00"), 150)),
        (ENGINEER, "create_event", json!({ "title": "On leave", "start": day(3), "last_day": day(4), "away": true })),
        (DESIGNER, "create_event", weekly("User interviews", at(1, "10:00"), 120)),
        (LEAD, "create_event", json!({
            "title": "Sharing kick-off", "start": at(2, "13:00"), "attendees": [DESIGNER.email, ENGINEER.email],
        })),
        (DESIGNER, "create_event", json!({
            "title": "Prototype walk-through", "start": at(1, "13:00"), "timezone": time::zone_name(home),
            "duration_minutes": 45, "attendees": [LEAD.email],
        })),
        (LEAD, "create_task", json!({ "title": "Draft the empty states", "assignee": DESIGNER.email, "due": day(2) })),
        (LEAD, "create_task", json!({ "title": "Estimate the sharing API", "assignee": ENGINEER.email, "due": day(1) })),
        (ENGINEER, "create_task", json!({
            "title": "Decide on the importer's last day", "assignee": LEAD.email, "due": day(0),
            "remind_at": reminder_time(home),
        })),
    ]
}

fn caller(member: &Member) -> Caller {
    Caller::new(people::caller_name(member.email), "demo", Scope::Write)
}

pub async fn add(registry: &Registry) -> Result<()> {
    let home = &registry.services.zone;
    add_people(&registry.services).await?;
    for (member, tool, arguments) in calls(time::now(home).date(), home) {
        registry.call_for_tree(&caller(&member), tool, arguments).await?;
    }
    add_a_briefing(registry, &caller(&LEAD)).await
}
