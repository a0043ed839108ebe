//! Tools for people.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    changes::Preview,
    error::Result,
    people::{self, ProfileEdit, ProfileRequest},
    registry::Context,
    text, time,
};

const MOST_LISTED: usize = 100;

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Person {
    email: String,
    name: String,
    timezone: String,
    work_start: String,
    work_end: String,
    work_days: Vec<&'static str>,
    /// True for the caller.
    me: Option<bool>,
}

impl Person {
    pub fn new(person: &people::Person, is_caller: bool) -> Self {
        let [work_start, work_end] = person.profile.hours.edges();
        Self {
            email: person.email.clone(),
            name: person.profile.name.clone(),
            timezone: time::zone_name(&person.zone).to_owned(),
            work_start,
            work_end,
            work_days: person.profile.hours.day_names(),
            me: is_caller.then_some(true),
        }
    }
}

/// List the people here, with their zones and working hours.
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
    let mut people = vec![];
    for person in cx.directory().await?.all() {
        let known_as = text::fold(&format!("{} {}", person.profile.name, person.email));
        if query.split_whitespace().all(|word| known_as.contains(word)) {
            people.push(Person::new(person, cx.viewer.email() == Some(&person.email)));
        }
    }
    people.sort_by_key(|person| person.me.is_none());
    let cut = format!("only {MOST_LISTED} of {} people are shown; use `query`", people.len());
    let warnings = Vec::from_iter((people.len() > MOST_LISTED).then_some(cut));
    people.truncate(MOST_LISTED);
    Ok(People { people, warnings })
}

/// Change your own name, zone or working hours.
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
}

impl From<Update> for ProfileEdit {
    fn from(Update { name, timezone, work_start, work_end, work_days }: Update) -> Self {
        Self { name, timezone, work_start, work_end, work_days }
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
