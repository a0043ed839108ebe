//! Tools for people.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    calendar::Absence,
    changes::Preview,
    error::Result,
    people::{self, MeetingReminders, ProfileEdit, ProfileRequest},
    registry::Context,
    text, time,
};

const MOST_LISTED: usize = 100;

/// How far ahead absences are listed, and how many of one person.
const ABSENCE_DAYS: i64 = 60;
const MOST_ABSENCES: usize = 10;

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Person {
    email: String,
    name: String,
    timezone: String,
    work_start: String,
    work_end: String,
    work_days: Vec<&'static str>,
    /// Their absences in the next 60 days.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    away: Vec<Absence>,
    /// True for the caller.
    me: Option<bool>,
    /// These and the rest are shown to the caller alone.
    built_in_only: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    away_words: Vec<String>,
    meeting_reminders: Option<MeetingReminders>,
    reminder_minutes: Option<u16>,
}

impl Person {
    pub fn new(person: &people::Person, is_caller: bool) -> Self {
        let [work_start, work_end] = person.profile.hours.edges();
        let reminded = Some(&person.profile).filter(|it| is_caller && it.meeting_reminders != MeetingReminders::Off);
        Self {
            meeting_reminders: reminded.map(|profile| profile.meeting_reminders),
            reminder_minutes: reminded.map(|profile| profile.reminder_minutes),
            email: person.email.clone(),
            name: person.profile.name.clone(),
            timezone: time::zone_name(&person.zone).to_owned(),
            work_start,
            work_end,
            work_days: person.profile.hours.day_names(),
            away: vec![],
            me: is_caller.then_some(true),
            built_in_only: (is_caller && person.profile.built_in_only).then_some(true),
            away_words: if is_caller { person.profile.away_words.clone() } else { vec![] },
        }
    }
}

/// List the people here, with their zones, working hours and absences.
#[derive(Deserialize, JsonSchema)]
pub struct List {
    /// Part of a name or email.
    query: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct People {
    people: Vec<Person>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

pub async fn list(cx: Context, args: List) -> Result<People> {
    let query = text::fold(args.query.as_deref().unwrap_or_default());
    let is_caller = |person: &people::Person| cx.viewer.email() == Some(&person.email);
    let mut found = cx.directory().await?.all().to_vec();
    found.retain(|person| {
        let known_as = text::fold(&format!("{} {}", person.profile.name, person.email));
        query.split_whitespace().all(|word| known_as.contains(word))
    });
    found.sort_by_key(|person| !is_caller(person));
    let cut = format!("only {MOST_LISTED} of {} people are shown; use `query`", found.len());
    let mut warnings = Vec::from_iter((found.len() > MOST_LISTED).then_some(cut));
    found.truncate(MOST_LISTED);

    let now = time::now_millis() / 1000;
    let absences = cx.absences(&found, (now, now + ABSENCE_DAYS * time::DAY)).await?;
    let mut people = vec![];
    for (person, mut away) in found.iter().zip(absences) {
        if away.len() > MOST_ABSENCES {
            warnings.push(format!(
                "only the first {MOST_ABSENCES} of {} absences of {} are shown",
                away.len(),
                person.email
            ));
            away.truncate(MOST_ABSENCES);
        }
        people.push(Person { away, ..Person::new(person, is_caller(person)) });
    }
    Ok(People { people, warnings })
}

/// Change your own profile.
#[derive(Deserialize, JsonSchema)]
pub struct Update {
    name: Option<String>,
    /// An IANA zone.
    timezone: Option<String>,
    /// Such as 09:00.
    work_start: Option<String>,
    work_end: Option<String>,
    /// Weekday names.
    #[serde(default)]
    work_days: Vec<String>,
    /// You have no calendar but Almanac's, so an empty one means free.
    built_in_only: Option<bool>,
    /// Words such as OOO that make an all-day event an absence. The whole list.
    away_words: Option<Vec<String>>,
    /// `alarms`: by events' own alarms. `all`: else `reminder_minutes` before.
    meeting_reminders: Option<MeetingReminders>,
    #[schemars(range(max = 1440))]
    reminder_minutes: Option<u16>,
}

impl From<Update> for ProfileEdit {
    fn from(args: Update) -> Self {
        let Update { name, timezone, work_start, work_end, work_days, built_in_only, away_words, .. } = args;
        let Update { meeting_reminders, reminder_minutes, .. } = args;
        Self {
            name,
            timezone,
            work_start,
            work_end,
            work_days,
            built_in_only,
            away_words,
            meeting_reminders,
            reminder_minutes,
        }
    }
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Updated {
    #[serde(flatten)]
    person: Person,
    change_id: Option<i64>,
}

pub async fn update(cx: Context, args: Update) -> Result<Updated> {
    let (person, change_id) = cx.change_me(&cx.actor, &ProfileRequest::Edit(args.into())).await?;
    Ok(Updated { person: Person::new(&person, true), change_id })
}

pub async fn preview_update(cx: Context, args: Update) -> Result<Preview> {
    cx.preview_me(&ProfileRequest::Edit(args.into())).await
}
